//! How far two surfaces are from each other.

use std::collections::BinaryHeap;

use glam::{DVec2, DVec3};
use rayon::prelude::*;

use super::bvh::{Bvh, Nearest};
use crate::geometry::triangle::{Triangle, normal, squared_distance};
use crate::mesh::Surface;

/// Points on each surface, and at least one in each triangle.
const SAMPLES: f64 = 200_000.0;
/// The search for the farthest point ends within this share of its distance, or after so many splits.
const TOLERANCE: f64 = 1e-5;
const MAX_SPLITS: usize = 50_000;
const RUN: usize = 1 << 10;

pub struct Comparison {
    pub hausdorff: f64,
    /// The greater of the two surfaces' 95th percentiles.
    pub hausdorff95: f64,
    /// Over both surfaces together, by area.
    pub mean: f64,
    pub rms: f64,
}

impl Comparison {
    /// Both must have some area.
    pub fn of(a: &Surface, b: &Surface) -> Self {
        let one_way = |from: &Surface, to: &Surface| {
            let bvh = Bvh::new(to);
            let mut samples = samples(from, &bvh);
            samples.par_sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
            let sum = |power| samples.iter().map(|[distance, area]| distance.powi(power) * area).sum::<f64>();
            let sums = DVec3::from([0, 1, 2].map(sum));
            let most = samples[samples.len() - 1][0];
            let mut left = 0.95 * sums.x;
            let within = samples.iter().find(|[_, area]| {
                left -= area;
                left <= 0.0
            });
            (DVec2::new(farthest(from, &bvh, most), within.map_or(most, |sample| sample[0])), sums)
        };
        let (there, back) = rayon::join(|| one_way(a, b), || one_way(b, a));
        let [hausdorff, hausdorff95] = there.0.max(back.0).into();
        let sums = there.1 + back.1;
        Self { hausdorff, hausdorff95, mean: sums.y / sums.x, rms: (sums.z / sums.x).sqrt() }
    }
}

/// Distances at evenly spread points, each with the area that it stands for. Corners or centroids
/// alone would be biased, since meshes differ least and most just there.
fn samples(from: &Surface, to: &Bvh) -> Vec<[f64; 2]> {
    // The inverse powers of the plastic number, whose multiples fill a square evenly.
    const STRIDE: DVec2 = DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2);
    let density = SAMPLES / from.measures().area();
    let of_run = |(run, triangles): (usize, &[[u32; 3]])| {
        let mut found = Vec::new();
        let mut last = Nearest::default();
        for corners @ [a, b, c] in triangles.iter().map(|&triangle| from.corners(triangle)) {
            let area = normal(corners).length() / 2.0;
            let count = (area * density).ceil();
            for _ in 0..count as usize {
                let square = (STRIDE * (run + found.len() + 1) as f64).fract();
                let fraction = if square.element_sum() > 1.0 { 1.0 - square } else { square };
                last = to.nearest(a + (b - a) * fraction.x + (c - a) * fraction.y, last.triangle);
                found.push([last.distance, area / count]);
            }
        }
        found
    };
    from.triangles.par_chunks(RUN).enumerate().flat_map_iter(of_run).collect()
}

/// The distance to one triangle is convex, so over a piece it is greatest at a corner. That bounds the
/// distance to the whole surface, and the pieces with the highest bounds are split.
fn farthest(from: &Surface, to: &Bvh, mut most: f64) -> f64 {
    let bound = |corners: Triangle, nearest: [Nearest; 3]| {
        let over = |near: Nearest| {
            corners.into_iter().map(|corner| squared_distance(to.corners(near.triangle), corner)).fold(0.0, f64::max)
        };
        nearest.into_iter().map(over).fold(f64::INFINITY, f64::min).sqrt()
    };
    let of_run = |points: &[[f64; 3]]| {
        let follow = |last: &mut Nearest, &point: &[f64; 3]| {
            *last = to.nearest(point.into(), last.triangle);
            Some(*last)
        };
        Vec::from_iter(points.iter().scan(Nearest::default(), follow))
    };
    let at_vertices: Vec<_> = from.vertices.par_chunks(RUN).flat_map_iter(of_run).collect();
    most = at_vertices.iter().fold(most, |most, nearest| most.max(nearest.distance));

    let floor = 1e-12 * from.bounds().diagonal();
    let is_open = |bound: f64, most: f64| bound > most * (1.0 + TOLERANCE) + floor;
    let whole = |index: usize| {
        (from.corners(from.triangles[index]), from.triangles[index].map(|vertex| at_vertices[vertex as usize]))
    };
    let bounds = (0..from.triangles.len()).into_par_iter().map(|index| (bound(whole(index).0, whole(index).1), index));
    // The bits of positive floats are in the order of the floats.
    let mut queue: BinaryHeap<_> =
        bounds.filter(|&(bound, _)| is_open(bound, most)).map(|(bound, index)| (bound.to_bits(), index)).collect();
    let mut pieces: Vec<(Triangle, [Nearest; 3])> = Vec::new();
    for _ in 0..MAX_SPLITS {
        let Some((_, index)) = queue.pop().filter(|&(bits, _)| is_open(f64::from_bits(bits), most)) else { break };
        let (corners, nearest) =
            index.checked_sub(from.triangles.len()).map_or_else(|| whole(index), |piece| pieces[piece]);
        let middles = [0, 1, 2].map(|side| corners[side].midpoint(corners[(side + 1) % 3]));
        let at_middles = [0, 1, 2].map(|side| to.nearest(middles[side], nearest[side].triangle));
        most = at_middles.iter().fold(most, |most, nearest| most.max(nearest.distance));
        let at_corner = |own: usize, before: usize| {
            ([corners[own], middles[own], middles[before]], [nearest[own], at_middles[own], at_middles[before]])
        };
        for piece in [at_corner(0, 2), at_corner(1, 0), at_corner(2, 1), (middles, at_middles)] {
            queue.push((bound(piece.0, piece.1).to_bits(), from.triangles.len() + pieces.len()));
            pieces.push(piece);
        }
    }
    most
}
