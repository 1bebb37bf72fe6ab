//! Measures how far each label of a simplified mesh is from the original.
//!
//! First, every original vertex is measured against the simplified surface. Then the simplified triangles are searched
//! for points that are further than that from the original surface.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;

use super::cover::{Cover, FacePlane};
use super::gauge::Gauge;
use super::group::GROUP;
use super::nearby::{Coarse, Guesses, Nearby};
use super::working::Objects;
use isomarch_core::parallel;
use isomarch_core::spatial::blocking::{BlockIndex, Blocking};
use isomarch_core::spatial::box_tree::lanes;

/// The fraction by which the distance of a triangle's farthest point may be underestimated.
const PRECISION: f32 = 0.04;
/// A distance that rounding alone can make.
const NEGLIGIBLE: f32 = 1e-3;

/// For each label below `labels`, the greatest distance in the blocks whose z is in `rows`. It can be too large only if it
/// exceeds the blocking's `margin`, which is in the gauge's units.
pub fn measure(
    [original, simplified]: [&Objects; 2],
    labels: usize,
    gauge: &Gauge,
    (blocking, margin): (&Blocking, f32),
    rows: Range<i32>,
) -> Vec<f32> {
    let [originals, triangles] =
        [original, simplified].map(|mesh| blocking.bin(&mesh.positions, &mesh.triangles, rows.clone()));
    let blocks = BTreeSet::from_iter(originals.keys().chain(triangles.keys()).copied());
    let mut greatest = vec![0.0f32; labels];
    for search in [of_vertices, of_triangles] {
        let found = parallel::map(&blocks, |&block| {
            let mesh = simplified.extract(in_block(&triangles, block)).0;
            let simplified = Coarse::new(&gauge.points(&mesh.positions), &mesh.triangles, &mesh.sides);
            let original = original.extract(in_block(&originals, block)).0.nearby(gauge);
            search(&Block { original, simplified, walls: gauge.walls(blocking, block), margin }, &greatest)
        });
        for (label, distance) in found.into_iter().flatten() {
            greatest[label as usize] = greatest[label as usize].max(distance);
        }
    }
    greatest
}

fn in_block(bins: &BTreeMap<BlockIndex, Vec<u32>>, block: BlockIndex) -> &[u32] {
    bins.get(&block).map_or(&[], Vec::as_slice)
}

struct Block {
    original: Nearby,
    simplified: Coarse,
    walls: [FacePlane; 6],
    margin: f32,
}

/// The greatest distance of each label's original vertices.
fn of_vertices(Block { original, simplified, walls, margin }: &Block, _: &[f32]) -> HashMap<u32, f32> {
    let (mut greatest, mut guesses) = (HashMap::<u32, f32>::default(), Guesses::default());
    for (group, &aabb) in original.boxes.iter().enumerate() {
        // Most groups are well within what is known of their labels.
        let sides = lanes(original.members(group)).map(|lane| original.sides(GROUP * group + lane)).dedup();
        let known =
            sides.flatten().filter(|&label| label != 0).map(|label| greatest.get(&label).copied().unwrap_or(0.0));
        let known = known.fold(margin * margin, f32::min).sqrt();
        if known > 0.0
            && original.beyond((group, original.members(group)), (simplified, &mut guesses), known, |_, _| {}) == 0
        {
            continue;
        }
        let (middle, half) = (aabb.min.midpoint(aabb.max), 0.5 * (aabb.max - aabb.min));
        let is_within =
            walls.iter().all(|&(normal, origin)| normal.dot(middle - origin) + normal.abs().dot(half) <= 0.0);
        let distances = original.corner_distances(
            group,
            simplified.near(aabb, *margin, &mut guesses.near).map(|index| simplified.triangles[index as usize]),
        );
        for (side, corners) in distances.iter().enumerate() {
            let mut run = (0, 0.0f32);
            for lane in lanes(original.members(group)) {
                let place = GROUP * group + lane;
                // Other blocks see to the vertices beyond the walls.
                let is_own = |corner: usize| {
                    is_within
                        || walls
                            .iter()
                            .all(|&(normal, origin)| normal.dot(original.triangle(place)[corner] - origin) <= 0.0)
                };
                let most = (0..3)
                    .filter(|&corner| is_own(corner))
                    .fold(0.0f32, |most, corner| most.max(corners[corner][lane]));
                match original.sides(place)[side] {
                    label if label == run.0 => run.1 = run.1.max(most),
                    label => raise(&mut greatest, std::mem::replace(&mut run, (label, most))),
                }
            }
            raise(&mut greatest, run);
        }
    }
    greatest.values_mut().for_each(|squared| *squared = squared.sqrt());
    greatest
}

fn raise(greatest: &mut HashMap<u32, f32>, (label, value): (u32, f32)) {
    if label != 0 {
        let known = greatest.entry(label).or_default();
        *known = known.max(value);
    }
}

/// The greatest distance of each label's simplified triangles within the walls, where that exceeds what is `known`.
fn of_triangles(Block { original, simplified, walls, .. }: &Block, known: &[f32]) -> HashMap<u32, f32> {
    let (mut greatest, mut cover) = (HashMap::<u32, f32>::default(), Cover::new(original, 0.0, 0.0));
    let mut far_point = |triangle, labels: [u32; 2], greatest: &HashMap<u32, f32>| {
        let so_far = |label: u32| {
            if label == 0 { f32::INFINITY } else { greatest.get(&label).copied().unwrap_or(known[label as usize]) }
        };
        let least = Some(so_far(labels[0]).min(so_far(labels[1]))).filter(|least| least.is_finite())?;
        cover.limit = (1.0 + PRECISION) * least + NEGLIGIBLE;
        cover.slack = 0.5 * PRECISION * cover.limit;
        Some((cover.far_point(triangle, labels, walls)?, least))
    };
    for (triangle, sides) in &simplified.triangles {
        // Nearly always, what is between two labels is near what was between both.
        if sides[1] != 0 && far_point(triangle, *sides, &greatest).is_none() {
            continue;
        }
        for &label in sides.iter().filter(|&&label| label != 0) {
            while let Some((point, least)) = far_point(triangle, [label, 0], &greatest) {
                match original.squared_distance(point, label, [0.0, f32::MAX]).sqrt() {
                    distance if distance > least => raise(&mut greatest, (label, distance)),
                    _ => break,
                }
            }
        }
    }
    greatest
}
