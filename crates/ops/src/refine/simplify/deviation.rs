//! Measures how far each label of a simplified mesh is from the original.
//!
//! First, every original vertex is measured against the simplified surface. Then the simplified triangles are searched
//! for points that are further than that from the original surface.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u32x16};
use foldhash::HashMap;
use glam::Vec3A;

use super::coarse::Coarse;
use super::cover::{Cover, FacePlane};
use super::gauge::Gauge;
use super::group::{GROUP, Labelled, Prepared, Triangle, Vectors};
use super::nearby::{Nearby, has_labels, split_into_groups};
use super::working::{Objects, Working};
use isomarch_core::parallel;
use isomarch_core::spatial::blocking::{BlockIndex, Blocking};
use isomarch_core::spatial::box_tree::{Aabb, lanes, morton_keys};

/// The fraction by which the distance of a triangle's farthest point may be underestimated.
const PRECISION: f32 = 0.04;
/// A distance that rounding alone can make.
const NEGLIGIBLE: f32 = 1e-3;
/// A vertex that has not moved is found to be no further than this from its own triangles.
const ROUNDING: f32 = 1e-6;
/// The triangles within this distance are tried first. The few vertices that they do not clear are searched for singly.
const NEAR: f32 = 0.15;

/// For each label below `labels`, the greatest distance in the blocks whose z is in `rows`. It can be too large only if it
/// exceeds the blocking's margin.
pub fn measure(
    (original, Working { mesh: simplified, states, .. }): (&Objects, &Working),
    labels: usize,
    gauge: &Gauge,
    blocking: &Blocking,
    rows: Range<i32>,
) -> Vec<f32> {
    let [originals, triangles] =
        [original, simplified].map(|mesh| blocking.bin(&mesh.positions, &mesh.triangles, rows.clone()));
    let blocks = BTreeSet::from_iter(originals.keys().chain(triangles.keys()).copied());
    let mut greatest = vec![0.0f32; labels];
    let found = parallel::map(&blocks, |&block| {
        let mesh = simplified.extract(in_block(&triangles, block)).0;
        let simplified = Coarse::new(&gauge.points(&mesh.positions), &mesh.triangles, &mesh.sides);
        let original = original.extract(in_block(&originals, block)).0;
        of_vertices(&labelled_vertices(&original, gauge, &gauge.walls(blocking, block)), &simplified)
    });
    keep_greatest(&mut greatest, found);
    let found = parallel::map(&blocks, |&block| {
        let corners = |&index: &u32| simplified.triangles[index as usize].map(|vertex| vertex as usize);
        let is_due = |index: &&u32| {
            let drift = corners(index).map(|at| states[at].drift).into_iter().fold(0.0, f32::max);
            simplified.sides_of(**index as usize).iter().any(|&label| label != 0 && drift > greatest[label as usize])
        };
        let mut due = in_block(&triangles, block).iter().filter(is_due).peekable();
        if due.peek().is_none() {
            return HashMap::default();
        }
        let labelled = |index: &u32| {
            (corners(index).map(|at| gauge.point(simplified.positions[at])), simplified.sides_of(*index as usize))
        };
        let original = original.extract(in_block(&originals, block)).0.nearby(gauge);
        of_triangles(&mut due.map(labelled), &original, &gauge.walls(blocking, block), &greatest)
    });
    keep_greatest(&mut greatest, found);
    greatest
}

fn in_block(bins: &BTreeMap<BlockIndex, Vec<u32>>, block: BlockIndex) -> &[u32] {
    bins.get(&block).map_or(&[], Vec::as_slice)
}

fn keep_greatest(greatest: &mut [f32], found: Vec<HashMap<u32, f32>>) {
    for (label, distance) in found.into_iter().flatten() {
        greatest[label as usize] = greatest[label as usize].max(distance);
    }
}

/// Each vertex within the walls, with each of its labels. Where labels meet, some come several times.
fn labelled_vertices(mesh: &Objects, gauge: &Gauge, walls: &[FacePlane; 6]) -> Vec<(Vec3A, [u32; 2])> {
    let (points, mut latest) = (gauge.points(&mesh.positions), vec![[0; 2]; mesh.positions.len()]);
    let mut all = Vec::with_capacity(points.len());
    for (triangle, &sides) in mesh.triangles.iter().zip(&mesh.sides) {
        for &vertex in triangle {
            let earlier = std::mem::replace(&mut latest[vertex as usize], sides);
            if (earlier != sides) & (earlier != [0; 2]) {
                all.push((points[vertex as usize], earlier));
            }
        }
    }
    all.extend(points.into_iter().zip(latest));
    all.retain(|&(point, _)| {
        walls.iter().fold(true, |all, &(normal, origin)| all & (normal.dot(point - origin) <= 0.0))
    });
    all
}

/// The greatest distance of each label's vertices.
fn of_vertices(vertices: &[(Vec3A, [u32; 2])], simplified: &Coarse) -> HashMap<u32, f32> {
    let (keys, mut groups) = (morton_keys(vertices.iter().map(|&(point, _)| point)), Vec::new());
    split_into_groups(&keys, &mut groups);
    let (mut greatest, mut near, level) = (HashMap::<u32, f32>::default(), Vec::new(), Level::new());
    let so_far = |greatest: &HashMap<u32, f32>, label: u32| match label {
        0 => f32::INFINITY,
        _ => greatest.get(&label).copied().unwrap_or(0.0).max(ROUNDING * ROUNDING),
    };
    for keys in groups {
        let member = |lane: usize| vertices[keys[lane] as u32 as usize];
        let (mut points, mut labels, mut aabb) = ([[0.0; GROUP]; 3], [[0; GROUP]; 2], Aabb::EMPTY);
        let (mut known, mut latest) = (f32::INFINITY, [0; 2]);
        for lane in 0..keys.len().min(GROUP) {
            let (point, sides) = member(lane);
            [points[0][lane], points[1][lane], points[2][lane]] = point.to_array();
            ([labels[0][lane], labels[1][lane]], aabb) = (sides, aabb.union(Aabb::of([point; 3])));
            if std::mem::replace(&mut latest, sides) != sides {
                known = known.min(so_far(&greatest, sides[0])).min(so_far(&greatest, sides[1]));
            }
        }
        // Most vertices are well within what is known of their labels.
        near.clear();
        simplified.tree.for_touching(aabb.grown(known.sqrt().min(NEAR)), |index| near.push(index));
        let far = dispatch!(level, simd => far_lanes(simd, (&points, &labels), (simplified, &near), known));
        for (side, lane) in (0..2).flat_map(|side| lanes(far[side]).map(move |lane| (side, lane))) {
            let (point, label) = (member(lane).0, labels[side][lane]);
            let counts = |index: usize| has_labels(simplified.triangles[index].1, [label, 0]);
            let nearest = simplified.nearest(point, [so_far(&greatest, label), f32::INFINITY], counts);
            raise(&mut greatest, (label, nearest.squared));
        }
    }
    greatest.values_mut().for_each(|squared| *squared = squared.sqrt());
    greatest
}

/// For either label of sixteen points, those that are not within this squared distance of a `near` triangle that has it.
#[inline(always)]
fn far_lanes<S: Simd>(
    simd: S,
    (points, labels): (&[[f32; GROUP]; 3], &[[u32; GROUP]; 2]),
    (simplified, near): (&Coarse, &[u32]),
    squared: f32,
) -> [u32; 2] {
    let (points, labels) =
        (Vectors::load(simd, points), [u32x16::from_slice(simd, &labels[0]), u32x16::from_slice(simd, &labels[1])]);
    let mut far = [(!labels[0].simd_eq(0)).to_bitmask() as u32, (!labels[1].simd_eq(0)).to_bitmask() as u32];
    for &index in near {
        let (triangle, [behind, ahead]) = simplified.triangles[index as usize];
        let is_near = Prepared::splat(simd, triangle).squared_distances(points).simd_le(squared);
        for side in 0..2 {
            far[side] &=
                !((is_near & (labels[side].simd_eq(behind) | labels[side].simd_eq(ahead))).to_bitmask() as u32);
        }
        if far == [0; 2] {
            break;
        }
    }
    far
}

fn raise(greatest: &mut HashMap<u32, f32>, (label, value): (u32, f32)) {
    if label != 0 {
        let known = greatest.entry(label).or_default();
        *known = known.max(value);
    }
}

/// The greatest distance of each label's simplified triangles within the walls, where that exceeds what is `known`.
fn of_triangles(
    simplified: &mut dyn Iterator<Item = Labelled>,
    original: &Nearby,
    walls: &[FacePlane; 6],
    known: &[f32],
) -> HashMap<u32, f32> {
    let (mut greatest, mut cover) = (HashMap::<u32, f32>::default(), Cover::new(original, 0.0, 0.0));
    let mut far_point = |triangle: &Triangle, labels: [u32; 2], greatest: &HashMap<u32, f32>| {
        let so_far = |label: u32| {
            if label == 0 { f32::INFINITY } else { greatest.get(&label).copied().unwrap_or(known[label as usize]) }
        };
        let least = Some(so_far(labels[0]).min(so_far(labels[1]))).filter(|least| least.is_finite())?;
        cover.limit = (1.0 + PRECISION) * least + NEGLIGIBLE;
        cover.slack = 0.5 * PRECISION * cover.limit;
        Some((cover.far_point(triangle, labels, walls)?, least))
    };
    for (triangle, sides) in simplified {
        // Nearly always, what is between two labels is near what was between both.
        if sides[1] != 0 && far_point(&triangle, sides, &greatest).is_none() {
            continue;
        }
        for &label in sides.iter().filter(|&&label| label != 0) {
            while let Some((point, least)) = far_point(&triangle, [label, 0], &greatest) {
                match original.squared_distance(point, label, [0.0, f32::MAX]).sqrt() {
                    distance if distance > least => raise(&mut greatest, (label, distance)),
                    _ => break,
                }
            }
        }
    }
    greatest
}
