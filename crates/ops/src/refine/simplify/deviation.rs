//! Measures how far a simplified mesh is from the original.
//!
//! First, every original vertex is measured against the simplified surface. Then simplified triangles are searched for
//! their farthest points from the original surface: those that the first step found to be far off, and all where the
//! original vertices are too sparse to tell.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use glam::{Vec3A, Vec4};

use super::gauge::Gauge;
use super::lanes::Lanes;
use super::nearby::{Cover, FacePlane, Nearby, Triangle, squared_distances};
use super::working::Objects;
use crate::refine::blocking::{BlockIndex, Blocking};
use crate::refine::box_tree::{Aabb, BoxTree, lanes, morton_keys};
use isomarch_core::parallel;

/// A triangle is far off if an original vertex is further from it than this part of the greatest distance.
const FAR_OFF: f32 = 0.6;
/// With fewer original vertices than this for each simplified triangle, they are too sparse.
const DENSE: usize = 2;
/// The fraction by which the distance of a triangle's farthest point may be underestimated.
const PRECISION: f32 = 0.04;
/// A distance that rounding alone can make.
const NEGLIGIBLE: f32 = 1e-3;

/// For each object, the greatest distance in the blocks whose z is in `rows`. It can be too large only if it exceeds
/// the blocking's margin.
pub fn measure(
    [original, simplified]: [&Objects; 2],
    objects: usize,
    gauge: &Gauge,
    blocking: &Blocking,
    rows: Range<i32>,
) -> Vec<f32> {
    let greatest = Vec::from_iter((0..objects).map(|_| AtomicU32::new(0)));
    let search = Search { original, simplified, gauge, greatest };
    let found = || Vec::from_iter((0..objects as u32).map(|object| search.known(object)));

    let vertices = blocking.bin_vertices(&original.positions, rows.clone());
    let triangles = blocking.bin(&simplified.positions, &simplified.triangles, rows.clone());
    let blocks = BTreeSet::from_iter(vertices.keys().chain(triangles.keys()).copied());
    let suspects = parallel::map(blocks, |block| {
        (block, search.measure_vertices(in_block(&vertices, block), in_block(&triangles, block)))
    });

    let of_vertices = found();
    let originals = blocking.bin(&original.positions, &original.triangles, rows);
    parallel::for_each(suspects, |(block, suspects)| {
        search.measure_suspects(suspects, in_block(&originals, block), &gauge.walls(blocking, block), &of_vertices);
    });
    found()
}

struct Search<'a> {
    original: &'a Objects,
    simplified: &'a Objects,
    gauge: &'a Gauge,
    /// For each object, the bits of the greatest distance so far, which sort as distances do. Sharing it between
    /// blocks only saves time: a point well within it cannot change the result.
    greatest: Vec<AtomicU32>,
}

/// A simplified triangle that may hold the farthest point.
struct Suspect {
    object: u32,
    /// From an original vertex. It is infinite where those are too sparse to tell.
    distance: f32,
    triangle: Triangle,
}

impl Search<'_> {
    fn known(&self, object: u32) -> f32 {
        f32::from_bits(self.greatest[object as usize].load(Relaxed))
    }

    fn raise(&self, object: u32, distance: f32) {
        self.greatest[object as usize].fetch_max(distance.to_bits(), Relaxed);
    }

    fn surfaces(&self, mesh: &Objects, triangles: &[u32]) -> BTreeMap<u32, Nearby> {
        let (submesh, points, objects) = mesh.extract(triangles, self.gauge);
        Nearby::by_object(&points, &submesh.triangles, &objects)
    }

    /// Measures a block's original vertices against its simplified triangles.
    fn measure_vertices(&self, vertices: &[u32], triangles: &[u32]) -> Vec<Suspect> {
        let surfaces = self.surfaces(self.simplified, triangles);
        let object_of = |vertex: &u32| self.original.objects[*vertex as usize];
        let point_of = |vertex: &u32| self.gauge.point(self.original.positions[*vertex as usize]);
        let mut suspects = Vec::new();
        let mut counts = BTreeMap::new();
        for run in vertices.chunk_by(|a, b| object_of(a) == object_of(b)) {
            let object = object_of(&run[0]);
            counts.insert(object, run.len());
            let Some(surface) = surfaces.get(&object) else {
                self.raise(object, f32::INFINITY);
                continue;
            };
            let points = Vec::from_iter(run.iter().map(point_of));
            let mut guess = 0;
            for point in points_beyond(&points, &surface.triangles, FAR_OFF * self.known(object)) {
                let enough = (FAR_OFF * self.known(object)).powi(2);
                let nearest = surface.nearest(point, guess, enough);
                guess = nearest.item;
                if nearest.squared > enough {
                    self.raise(object, nearest.squared.sqrt());
                    // Where the nearest point is on a side, the guess would decide which triangle has it.
                    let nearest = surface.nearest(point, 0, 0.0);
                    let triangle = surface.triangles[nearest.item as usize];
                    suspects.push(Suspect { object, distance: nearest.squared.sqrt(), triangle });
                }
            }
        }
        for (&object, surface) in &surfaces {
            if counts.get(&object).is_none_or(|&count| count < DENSE * surface.triangles.len()) {
                let suspect = |&triangle| Suspect { object, distance: f32::INFINITY, triangle };
                suspects.extend(surface.triangles.iter().map(suspect));
            }
        }
        suspects
    }

    /// Searches a block's suspects for their farthest points from its original triangles. `of_vertices` has each
    /// object's greatest distance of an original vertex.
    fn measure_suspects(
        &self,
        mut suspects: Vec<Suspect>,
        originals: &[u32],
        walls: &[FacePlane],
        of_vertices: &[f32],
    ) {
        let Self { original, gauge, .. } = *self;
        // A triangle in the block's margin is left to the block that it lies in, which sees its originals.
        let is_in_margin = |triangle: &Triangle| {
            walls.iter().any(|&(normal, origin)| triangle.iter().all(|&corner| normal.dot(corner - origin) > 0.0))
        };
        suspects.retain(|suspect| {
            suspect.distance > 1.01 * FAR_OFF * of_vertices[suspect.object as usize] && !is_in_margin(&suspect.triangle)
        });
        if suspects.is_empty() {
            return;
        }
        suspects.sort_by_key(|suspect| suspect.object);
        suspects.dedup_by_key(|suspect| (suspect.object, suspect.triangle));
        // A triangle is seldom much further off than the farthest vertex, so nearby originals are tried first.
        let reach = |object: u32| 1.5 * of_vertices[object as usize];
        let around = |suspect: &Suspect| {
            let corners = suspect.triangle.map(|point| gauge.to_position.transform_point3(point.as_dvec3()).as_vec3a());
            Aabb::of(corners).grown(gauge.in_output(reach(suspect.object)) as f32)
        };
        let tree = BoxTree::new(&Vec::from_iter(suspects.iter().map(around)));
        let is_near = |&triangle: &u32| {
            let corners =
                original.triangles[triangle as usize].map(|vertex| original.positions[vertex as usize].into());
            tree.touches(Aabb::of(corners))
        };
        let near = self.surfaces(original, &Vec::from_iter(originals.iter().copied().filter(is_near)));
        let mut all = None;
        for run in suspects.chunk_by(|a, b| a.object == b.object) {
            let object = run[0].object;
            let search = |surfaces: &BTreeMap<u32, Nearby>| {
                let triangles = run.iter().map(|suspect| &suspect.triangle);
                farthest(triangles, surfaces.get(&object), walls, of_vertices[object as usize])
            };
            let distance = Some(search(&near)).filter(|&distance| distance <= 0.9 * reach(object));
            let search_all = || search(all.get_or_insert_with(|| self.surfaces(original, originals)));
            self.raise(object, distance.unwrap_or_else(search_all));
        }
    }
}

fn in_block(bins: &BTreeMap<BlockIndex, Vec<u32>>, block: BlockIndex) -> &[u32] {
    bins.get(&block).map_or(&[], Vec::as_slice)
}

/// The greater of `known` and the greatest distance from a surface of the parts of some triangles within the walls.
fn farthest<'a>(
    triangles: impl Iterator<Item = &'a Triangle>,
    surface: Option<&Nearby>,
    walls: &[FacePlane],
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
