//! Measures how far a simplified mesh is from the original.
//!
//! First, every original vertex is measured against the simplified surface. Then the corners and the midpoints of the
//! sides of simplified triangles are measured against the original surface: of those that the first step found to be
//! far off, and of all where the original vertices are too sparse to tell. The greatest distance nearly always lies at
//! or close to one of these points.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use glam::{Vec3A, Vec4};

use super::frame::Frame;
use super::lanes::Lanes;
use super::nearby::{Nearby, Triangle, squared_distances};
use super::working::Objects;
use crate::parallel;
use crate::refine::box_tree::{Aabb, BoxTree, morton_keys};
use crate::refine::lattice::{BlockIndex, Lattice};

/// A triangle is far off if an original vertex is further from it than this part of the greatest distance.
const FAR_OFF: f32 = 0.6;
/// With fewer original vertices than this for each simplified triangle, they are too sparse.
const DENSE: usize = 2;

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
    let in_block =
        |bins: &'_ BTreeMap<BlockIndex, Vec<u32>>, block: BlockIndex| bins.get(&block).cloned().unwrap_or_default();
    let suspects = parallel::map(blocks, |block| {
        let (submesh, points, objects) = simplified.extract(&in_block(&triangles, block), frame);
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
        let is_here = |point: &Vec3A| {
            lattice.block_of(frame.to_position.transform_point3(point.as_dvec3()).as_vec3().into()) == block
        };
        let probes = suspects
            .into_iter()
            .flat_map(|(object, distance, triangle)| probes(triangle).map(|point| (object, distance, point)));
        (block, Vec::from_iter(probes.filter(|(.., point)| is_here(point))))
    });

    let from_vertices = Vec::from_iter((0..objects as u32).map(known));
    let is_far_off = |&(object, distance, _): &(u32, f32, Vec3A)| distance > 1.01 * FAR_OFF * known(object);
    let suspects = Vec::from_iter(
        suspects.into_iter().map(|(block, probes)| (block, Vec::from_iter(probes.into_iter().filter(is_far_off)))),
    );
    let triangles = lattice.bin(&original.positions, &original.triangles, rows);
    parallel::for_each(suspects.into_iter().filter(|(_, probes)| !probes.is_empty()), |(block, probes)| {
        let chosen = in_block(&triangles, block);
        // A probe is seldom much further off than what is known, so the triangles near the probes are tried first.
        let reach = |object: u32| 1.5 * from_vertices[object as usize];
        let around = |&(object, _, point): &(u32, f32, Vec3A)| {
            let position = frame.to_position.transform_point3(point.as_dvec3()).as_vec3a();
            Aabb::of([position; 3]).grown(frame.in_output(reach(object)) as f32)
        };
        let tree = BoxTree::new(&Vec::from_iter(probes.iter().map(around)));
        let corners = |triangle: u32| {
            original.triangles[triangle as usize].map(|vertex| original.positions[vertex as usize].into())
        };
        let near = Vec::from_iter(chosen.iter().copied().filter(|&triangle| tree.touches(Aabb::of(corners(triangle)))));
        let mut probes = probes;
        for (chosen, is_all) in [(near, false), (chosen, true)] {
            if probes.is_empty() {
                break;
            }
            let (submesh, points, objects) = original.extract(&chosen, frame);
            let surfaces = Nearby::by_object(&points, &submesh.triangles, &objects);
            let mut guess = (u32::MAX, 0);
            probes.retain(|&(object, _, point)| {
                let start = if guess.0 == object { guess.1 } else { 0 };
                let nearest =
                    surfaces.get(&object).map(|surface| surface.nearest(point, start, 0.99 * known(object).powi(2)));
                guess = (object, nearest.map_or(0, |nearest| nearest.item));
                let distance = nearest.map_or(f32::INFINITY, |nearest| nearest.squared.sqrt());
                let is_sure = is_all || distance <= 0.9 * reach(object);
                if is_sure && distance > known(object) {
                    raise(object, distance);
                }
                !is_sure
            });
        }
    });
    (0..objects as u32).map(known).collect()
}

fn probes([a, b, c]: Triangle) -> [Vec3A; 6] {
    [a, a.midpoint(b), b, b.midpoint(c), c, c.midpoint(a)]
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
    let beyond =
        groups.iter().zip(left).flat_map(|(group, left)| crate::refine::box_tree::lanes(left).map(|lane| group[lane]));
    beyond.collect()
}
