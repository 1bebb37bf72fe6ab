//! The Hausdorff, mean and RMS distances between two surfaces, and how much of them lies within a tolerance.

use std::collections::BinaryHeap;

use glam::{DVec2, DVec3};
use rayon::prelude::*;

use isomarch_core::geometry::triangle::{Triangle, normal, squared_distance};
use isomarch_core::mesh::TriangleMesh;
use isomarch_core::parallel;
use isomarch_core::spatial::{Bvh, Nearest};

/// The relative error at which the search for the farthest point stops.
const TOLERANCE: f64 = 1e-5;
/// The search also stops after this many subdivisions for each sample.
const SPLITS_PER_SAMPLE: f64 = 0.25;
const CHUNK: usize = 1 << 10;

pub struct Comparison {
    pub hausdorff: f64,
    /// The greater of the two surfaces' 95th percentiles.
    pub hausdorff95: f64,
    /// The area-weighted mean over both surfaces together.
    pub mean: f64,
    /// The root mean square, weighted in the same way.
    pub rms: f64,
    /// The share of both areas that lies within the tolerance of the other surface.
    pub within_tolerance: f64,
}

impl Comparison {
    /// From about `count` points on each surface, and at least one on every triangle. Both must have an area.
    pub fn of(a: &TriangleMesh, b: &TriangleMesh, count: f64, tolerance: f64) -> Self {
        // Masks lie whole steps apart, and so does a tolerance. Rounding must not decide that tie.
        let tolerance = tolerance * (1.0 + 1e-4) + 1e-9 * a.bounds().diagonal();
        let directed = |from, to| Directed::of(from, to, count, tolerance);
        let (forward, backward) = parallel::join(|| directed(a, b), || directed(b, a));
        let [hausdorff, hausdorff95] = forward.extremes.max(backward.extremes).into();
        let [area, sum, sum_of_squares] = (forward.moments + backward.moments).into();
        let within_tolerance = (forward.near_area + backward.near_area) / area;
        Self { hausdorff, hausdorff95, mean: sum / area, rms: (sum_of_squares / area).sqrt(), within_tolerance }
    }
}

/// The distances from the points of one surface to another surface.
struct Directed {
    /// The maximum and the 95th percentile.
    extremes: DVec2,
    /// The integrals over the surface of 1, the distance and the squared distance.
    moments: DVec3,
    /// The area within the tolerance.
    near_area: f64,
}

impl Directed {
    fn of(from: &TriangleMesh, to: &TriangleMesh, sample_count: f64, tolerance: f64) -> Self {
        let bvh = Bvh::new(to);
        let mut samples = samples(from, &bvh, sample_count);
        samples.par_sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        let moment = |power| samples.iter().map(|[distance, area]| distance.powi(power) * area).sum::<f64>();
        let moments = DVec3::from([0, 1, 2].map(moment));
        let [max_sampled, _] = samples[samples.len() - 1];
        let mut remaining_area = 0.95 * moments.x;
        let at_percentile = samples.iter().find(|[_, area]| {
            remaining_area -= area;
            remaining_area <= 0.0
        });
        let percentile95 = at_percentile.map_or(max_sampled, |&[distance, _]| distance);
        let hausdorff = directed_hausdorff(from, &bvh, max_sampled, (SPLITS_PER_SAMPLE * sample_count) as usize);
        let near = samples.iter().take_while(|&&[distance, _]| distance <= tolerance);
        Self {
            extremes: DVec2::new(hausdorff, percentile95),
            moments,
            near_area: near.fold(0.0, |sum, [_, area]| sum + area),
        }
    }
}

/// `[distance, area]` for evenly spread points, where `area` is the part of the surface that the point
/// represents. Sampling only vertices or centroids would be biased, since that is where two meshes differ least
/// and most.
fn samples(from: &TriangleMesh, to: &Bvh, total: f64) -> Vec<[f64; 2]> {
    // The R2 low-discrepancy sequence: multiples of the plastic number's inverse powers fill the unit square evenly.
    const STRIDE: DVec2 = DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2);
    let density = total / from.measures().area();
    let of_chunk = |(chunk, triangles): (usize, &[[u32; 3]])| {
        let mut found = Vec::new();
        let mut previous = Nearest::default();
        for corners @ [a, b, c] in triangles.iter().map(|&triangle| from.corners(triangle)) {
            let area = normal(corners).length() / 2.0;
            let count = (area * density).ceil();
            for _ in 0..count as usize {
                let in_square = (STRIDE * (chunk + found.len() + 1) as f64).fract();
                let barycentric = if in_square.element_sum() > 1.0 { 1.0 - in_square } else { in_square };
                previous = to.nearest(a + (b - a) * barycentric.x + (c - a) * barycentric.y, previous.triangle);
                found.push([previous.distance, area / count]);
            }
        }
        found
    };
    parallel::map(from.triangles.chunks(CHUNK).enumerate(), of_chunk).concat()
}

/// The greatest distance from a point of `from` to `to`, by branch and bound. `max_distance` is a known lower bound.
///
/// The distance to one triangle is convex, so over a triangular piece of `from` it is greatest at a corner.
/// That is an upper bound on the piece's distance to all of `to`, and the pieces with the highest bounds are
/// subdivided.
fn directed_hausdorff(from: &TriangleMesh, to: &Bvh, mut max_distance: f64, max_splits: usize) -> f64 {
    let bound = |corners: Triangle, nearest: [Nearest; 3]| {
        let over = |near: Nearest| {
            corners.into_iter().map(|corner| squared_distance(to.corners(near.triangle), corner)).fold(0.0, f64::max)
        };
        nearest.into_iter().map(over).fold(f64::INFINITY, f64::min).sqrt()
    };
    let of_chunk = |points: &[[f64; 3]]| {
        let follow = |previous: &mut Nearest, &point: &[f64; 3]| {
            *previous = to.nearest(point.into(), previous.triangle);
            Some(*previous)
        };
        Vec::from_iter(points.iter().scan(Nearest::default(), follow))
    };
    let at_vertices = parallel::map(from.vertices.chunks(CHUNK), of_chunk).concat();
    max_distance = at_vertices.iter().fold(max_distance, |max_distance, nearest| max_distance.max(nearest.distance));

    let absolute_tolerance = 1e-12 * from.bounds().diagonal();
    let may_exceed = |bound: f64, max_distance: f64| bound > max_distance * (1.0 + TOLERANCE) + absolute_tolerance;
    let whole = |index: usize| {
        (from.corners(from.triangles[index]), from.triangles[index].map(|vertex| at_vertices[vertex as usize]))
    };
    let bounds = parallel::from_fn(from.triangles.len(), |index| bound(whole(index).0, whole(index).1))
        .into_iter()
        .zip(0usize..);
    // The bits of non-negative floats sort as the floats do. An index past the triangles refers to `pieces`.
    let mut queue: BinaryHeap<_> = bounds
        .filter(|&(bound, _)| may_exceed(bound, max_distance))
        .map(|(bound, index)| (bound.to_bits(), index))
        .collect();
    let mut pieces: Vec<(Triangle, [Nearest; 3])> = Vec::new();
    for _ in 0..max_splits {
        let Some((_, index)) = queue.pop().filter(|&(bits, _)| may_exceed(f64::from_bits(bits), max_distance)) else {
            break;
        };
        let (corners, nearest) =
            index.checked_sub(from.triangles.len()).map_or_else(|| whole(index), |piece| pieces[piece]);
        let midpoints = [0, 1, 2].map(|edge| corners[edge].midpoint(corners[(edge + 1) % 3]));
        let at_midpoints = [0, 1, 2].map(|edge| to.nearest(midpoints[edge], nearest[edge].triangle));
        max_distance =
            at_midpoints.iter().fold(max_distance, |max_distance, nearest| max_distance.max(nearest.distance));
        let at_corner = |corner: usize, previous_edge: usize| {
            (
                [corners[corner], midpoints[corner], midpoints[previous_edge]],
                [nearest[corner], at_midpoints[corner], at_midpoints[previous_edge]],
            )
        };
        for piece in [at_corner(0, 2), at_corner(1, 0), at_corner(2, 1), (midpoints, at_midpoints)] {
            queue.push((bound(piece.0, piece.1).to_bits(), from.triangles.len() + pieces.len()));
            pieces.push(piece);
        }
    }
    max_distance
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_near, cube};

    #[test]
    fn concentric_cubes_have_the_analytic_distances() {
        for (count, tolerance) in [(200_000.0, 1e-3), (4096.0, 3e-3)] {
            let comparison = Comparison::of(&cube(-1.0, 1.0), &cube(-2.0, 2.0), count, 0.0);
            assert_near(comparison.hausdorff, 3f64.sqrt(), 1e-9);
            // The mean squared distance is 1 from the inner cube, and 4/3 from the outer one, which has 4 times the area.
            assert_near(comparison.rms.powi(2), (1.0 + 4.0 * 4.0 / 3.0) / 5.0, tolerance);
            assert!(comparison.mean < comparison.rms && comparison.hausdorff95 < comparison.hausdorff);
        }
    }
}
