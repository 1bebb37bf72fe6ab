//! Measures how far a simplified mesh is from the original.
//!
//! First, every original vertex is measured against the simplified surface. Then simplified triangles are searched for
//! their farthest points from the original surface: those that the first step found to be far off, and all where the
//! original vertices are too sparse to tell.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use glam::{Vec3A, Vec4};

use super::frame::Frame;
use super::lanes::Lanes;
use super::nearby::{Cover, Nearby, Plane, Triangle, squared_distances};
use super::working::Objects;
use crate::parallel;
use crate::refine::box_tree::{Aabb, BoxTree, lanes, morton_keys};
use crate::refine::lattice::{BlockIndex, Lattice};

/// A triangle is far off if an original vertex is further from it than this part of the greatest distance.
const FAR_OFF: f32 = 0.6;
/// With fewer original vertices than this for each simplified triangle, they are too sparse.
const DENSE: usize = 2;
/// The fraction by which the distance of a triangle's farthest point may be underestimated.
const PRECISION: f32 = 0.04;
/// A distance that rounding alone can make.
const NEGLIGIBLE: f32 = 1e-3;

/// For each object, the greatest distance in the blocks whose z is in `rows`. It can be too large only if it exceeds
/// the lattice's margin.
pub fn measure(
    [original, simplified]: [&Objects; 2],
    objects: usize,
    frame: &Frame,
    lattice: &Lattice,
    rows: Range<i32>,
) -> Vec<f32> {
    // Blocks share what they have found so far. That only saves time: a point well within it cannot change the result.
    // The bits of distances sort as the distances do.
    let greatest = Vec::from_iter((0..objects).map(|_| AtomicU32::new(0)));
    let known = |object: u32| f32::from_bits(greatest[object as usize].load(Relaxed));
    let raise = |object: u32, distance: f32| greatest[object as usize].fetch_max(distance.to_bits(), Relaxed);

    let vertices = lattice.bin_vertices(&original.positions, rows.clone());
    let triangles = lattice.bin(&simplified.positions, &simplified.triangles, rows.clone());
    let blocks = std::collections::BTreeSet::from_iter(vertices.keys().chain(triangles.keys()).copied());
    let suspects = parallel::map(blocks, |block| {
        let (submesh, points, objects) = simplified.extract(in_block(&triangles, block), frame);
        let surfaces = Nearby::by_object(&points, &submesh.triangles, &objects);
        let vertices = in_block(&vertices, block);
        let object_of = |vertex: &u32| original.objects[*vertex as usize];
        let mut suspects = Vec::new();
        let mut counts = BTreeMap::new();
        for run in vertices.chunk_by(|a, b| object_of(a) == object_of(b)) {
            let object = object_of(&run[0]);
            counts.insert(object, run.len());
            let points = Vec::from_iter(run.iter().map(|&vertex| frame.point(original.positions[vertex as usize])));
            let Some(surface) = surfaces.get(&object) else {
                raise(object, f32::INFINITY);
                continue;
            };
            let mut guess = 0;
            for point in points_beyond(&points, &surface.triangles, FAR_OFF * known(object)) {
                let enough = (FAR_OFF * known(object)).powi(2);
                let nearest = surface.nearest(point, guess, enough);
                guess = nearest.item;
                if nearest.squared > enough {
                    raise(object, nearest.squared.sqrt());
                    // Where the nearest point is on a side, the guess would decide which triangle has it.
                    let nearest = surface.nearest(point, 0, 0.0);
                    suspects.push((object, nearest.squared.sqrt(), surface.triangles[nearest.item as usize]));
                }
            }
        }
        for (&object, surface) in &surfaces {
            if counts.get(&object).is_none_or(|&count| count < DENSE * surface.triangles.len()) {
                suspects.extend(surface.triangles.iter().map(|&triangle| (object, f32::INFINITY, triangle)));
            }
        }
        (block, suspects)
    });

    let from_vertices = Vec::from_iter((0..objects as u32).map(known));
    let triangles = lattice.bin(&original.positions, &original.triangles, rows);
    parallel::for_each(suspects, |(block, mut suspects)| {
        suspects.retain(|&(object, distance, _)| distance > 1.01 * FAR_OFF * from_vertices[object as usize]);
        if suspects.is_empty() {
            return;
        }
        suspects.sort_by_key(|&(object, ..)| object);
        suspects.dedup_by_key(|&mut (object, _, triangle)| (object, triangle));
        let walls = frame.walls(lattice, block);
        // A triangle is seldom much further off than the farthest vertex, so nearby originals are tried first.
        let reach = |object: u32| 1.5 * from_vertices[object as usize];
        let around = |&(object, _, triangle): &(u32, f32, Triangle)| {
            let corners = triangle.map(|point| frame.to_position.transform_point3(point.as_dvec3()).as_vec3a());
            Aabb::of(corners).grown(frame.in_output(reach(object)) as f32)
        };
        let tree = BoxTree::new(&Vec::from_iter(suspects.iter().map(around)));
        let corners = |triangle: u32| {
            original.triangles[triangle as usize].map(|vertex| original.positions[vertex as usize].into())
        };
        let all = in_block(&triangles, block);
        let near = Vec::from_iter(all.iter().copied().filter(|&triangle| tree.touches(Aabb::of(corners(triangle)))));
        let surfaces_of = |chosen: &[u32]| {
            let (submesh, points, objects) = original.extract(chosen, frame);
            Nearby::by_object(&points, &submesh.triangles, &objects)
        };
        let (near, mut everything) = (surfaces_of(&near), None);
        for run in suspects.chunk_by(|a, b| a.0 == b.0) {
            let object = run[0].0;
            let search = |surfaces: &BTreeMap<u32, Nearby>| {
                let triangles = run.iter().map(|(.., triangle)| triangle);
                farthest(triangles, surfaces.get(&object), &walls, from_vertices[object as usize])
            };
            let distance = Some(search(&near)).filter(|&distance| distance <= 0.9 * reach(object));
            raise(object, distance.unwrap_or_else(|| search(everything.get_or_insert_with(|| surfaces_of(all)))));
        }
    });
    (0..objects as u32).map(known).collect()
}

fn in_block(bins: &BTreeMap<BlockIndex, Vec<u32>>, block: BlockIndex) -> &[u32] {
    bins.get(&block).map_or(&[], Vec::as_slice)
}

/// The greater of `known` and the greatest distance from a surface of the parts of some triangles within the walls.
fn farthest<'a>(
    triangles: impl Iterator<Item = &'a Triangle>,
    surface: Option<&Nearby>,
    walls: &[Plane],
    mut known: f32,
) -> f32 {
    let Some(surface) = surface else { return f32::INFINITY };
    let cover = |known: f32| {
        let limit = (1.0 + PRECISION) * known + NEGLIGIBLE;
        Cover::new(surface, limit, 0.5 * PRECISION * limit)
    };
    let mut current = cover(known);
    for triangle in triangles {
        while let Some(point) = current.far_point(triangle, walls) {
            let distance = surface.nearest(point, 0, 0.0).squared.sqrt();
            if distance <= known {
                break;
            }
            (known, current) = (distance, cover(distance));
        }
    }
    known
}

/// The points that are further than `distance` from all the triangles. Each triangle strikes off those near it, which
/// is quicker than a search for each point.
fn points_beyond(points: &[Vec3A], triangles: &[Triangle], distance: f32) -> Vec<Vec3A> {
    let keys = morton_keys(points.iter().copied());
    let groups = Vec::from_iter(
        keys.chunks(4).map(|keys| [0, 1, 2, 3].map(|lane| points[keys[lane.min(keys.len() - 1)] as u32 as usize])),
    );
    let tree =
        BoxTree::new(&Vec::from_iter(groups.iter().map(|&[a, b, c, d]| Aabb::of([a, b, c]).union(Aabb::of([d; 3])))));
    let mut left = vec![0b1111; groups.len()];
    let mut near = Vec::new();
    for triangle in triangles {
        near.clear();
        tree.for_touching(Aabb::of(*triangle).grown(distance), |group| near.push(group as usize));
        for &group in &near {
            let squared = squared_distances(triangle, Lanes::new(groups[group]));
            left[group] &= !squared.cmplt(Vec4::splat(0.99 * distance * distance)).bitmask();
        }
    }
    let beyond = groups.iter().zip(left).flat_map(|(group, left)| lanes(left).map(|lane| group[lane]));
    beyond.collect()
}
