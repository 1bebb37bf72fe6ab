//! Finds the crossing and the gradient on an edge near a crease, from the smooth samples further off.
//!
//! Near a crease the samples belong to several faces, so differences blend them. Each sample around the edge therefore
//! proposes the quadric through its 18 neighbours, which is true to one face if they are smooth. At a convex crease the
//! field is at least the greatest of its faces, so the true crossing is the faces' first, and linear interpolation falls
//! short of it. At a concave one all is reversed. Either way the smooth quadric whose root is nearest to the linear one
//! is right.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use glam::Vec3;

use super::EdgeTangent;

/// How many steps from the ends of an edge a quadric's centre may be.
pub const RADIUS: i32 = 3;
pub const SIDE: usize = 2 * RADIUS as usize + 4;
/// The place of an edge's start along each axis of its neighbourhood.
const START: usize = RADIUS as usize + 1;

// The figures below were fitted to turned boxes with holes, pins, notches and fillets. Lengths are in steps.

/// A quadric is trusted if it is expected to be off by less than this.
const TRUSTED_ERROR: f32 = 0.15;
/// The sample on the inner side of a crease must be this near to some quadric.
const TRUSTED_GAP: f32 = 0.12;
/// A quadric with this score can hardly be bettered.
const GOOD_SCORE: f32 = 0.04;
/// How the expected error grows with the distance squared: for the roughness, for the curvature, and for its square.
const ERROR_GROWTH: [f32; 3] = [0.14, 0.03, 0.1];
/// Beside the distance to its root, a quadric's score counts its expected error, how far it is from crossing the edge,
/// and how far from the edge's samples.
const WEIGHTS: [f32; 3] = [3.0, 20.0, 0.02];

/// The values around an edge, by z, y and x. They are NaN where there are none.
#[derive(Default)]
pub struct Neighbourhood {
    pub values: [[[f32; SIDE]; SIDE]; SIDE],
    /// The z of each plane, from that of the edge's start.
    pub heights: [f32; SIDE],
}

/// An edge, in steps from its start.
struct Query {
    axis: usize,
    /// Where along it the quadrics are compared, and the value there.
    point: f32,
    value: f32,
    /// Its samples, each with its place. They are the same one twice on an edge to the padding.
    ends: [(f32, f32); 2],
    /// 1 if the values rise along it, −1 if they fall, and 0 on an edge to the padding.
    sense: f32,
}

/// What the quadrics of a row of eight samples say of an edge. Lengths are in steps.
struct Verdicts<S: Simd> {
    /// The least is the best.
    score: f32x8<S>,
    /// How far the surface is expected to be from the quadric's.
    error: f32x8<S>,
    /// At the query's point.
    value: f32x8<S>,
    gradient: [f32x8<S>; 3],
    /// The change of the gradient along the edge.
    bend: [f32x8<S>; 3],
    curvature: f32x8<S>,
    /// How far each of the edge's samples lies above the quadric.
    residuals: [f32x8<S>; 2],
}

/// The places of the quadrics' centres along an axis, within a radius of an edge along `edge_axis`.
pub fn centres(axis: usize, edge_axis: usize, radius: usize) -> Range<usize> {
    START - radius..START + radius + 1 + usize::from(axis == edge_axis)
}

impl Neighbourhood {
    /// `None` if no quadric can be trusted, or if the surface does not cross an edge to the padding before its middle.
    /// Short of the full radius along y and z, only a quadric that can hardly be bettered is taken.
    pub fn crossing(&self, level: Level, axis: usize, padded_end: Option<usize>, radius: usize) -> Option<EdgeTangent> {
        let length = if axis == 2 { self.heights[START + 1] } else { 1.0 };
        let next = |along: usize| START + usize::from(along == axis);
        let ends = [(0.0, self.values[START][START][START]), (length, self.values[next(2)][next(1)][next(0)])];
        let query = match padded_end {
            Some(end) => {
                let (point, value) = ends[1 - end];
                Query { axis, point, value, ends: [(point, value); 2], sense: 0.0 }
            }
            None => {
                let [(_, from), (_, to)] = ends;
                Query { axis, point: length * from / (from - to), value: 0.0, ends, sense: (to - from).signum() }
            }
        };
        let (root, crossing) = dispatch!(level, simd => self.best_root(simd, &query, radius))?;
        let fraction = f64::from(root / length);
        match padded_end {
            Some(end) => ((fraction - (1 - end) as f64) * (2.0 * end as f64 - 1.0) < 0.5
                && (crossing.gradient[axis] > 0.0) == (end == 1))
                .then_some(EdgeTangent { fraction: fraction.clamp(0.0, 1.0), ..crossing }),
            None => Some(EdgeTangent { fraction, ..crossing }),
        }
    }

    #[inline(always)]
    fn best_root<S: Simd>(&self, simd: S, query: &Query, radius: usize) -> Option<(f32, EdgeTangent)> {
        let infinite = f32x8::splat(simd, f32::INFINITY);
        let (mut least, mut best_row) = (infinite, f32x8::splat(simd, 0.0));
        // For each end, how well any quadric accounts for its sample.
        let mut gaps = [infinite; 2];
        for z in centres(2, query.axis, radius) {
            for y in centres(1, query.axis, radius) {
                let Verdicts { score, error, residuals, .. } = self.judge(simd, query, y, z);
                let is_better = score.simd_lt(least);
                least = is_better.select(score, least);
                best_row = is_better.select(f32x8::splat(simd, (z * SIDE + y) as f32), best_row);
                for end in 0..2 {
                    let gap = residuals[end].abs() + error;
                    gaps[end] = gap.simd_lt(gaps[end]).select(gap, gaps[end]);
                }
            }
        }
        let lanes = 0..8 - usize::from(query.axis != 0);
        let lane =
            lanes.clone().min_by(|&a, &b| least[a].total_cmp(&least[b])).filter(|&lane| least[lane].is_finite())?;
        if radius < RADIUS as usize && least[lane] > GOOD_SCORE {
            return None;
        }
        let row = best_row[lane] as usize;
        let best = self.judge(simd, query, row % SIDE, row / SIDE);
        let (error, residuals) = (best.error[lane], [best.residuals[0][lane], best.residuals[1][lane]]);

        // Within a sharp convex crease every sample belongs to one of the faces, and likewise outside a concave one.
        // That is not so in a fillet.
        let is_convex = residuals[0] + residuals[1] > 0.0;
        let gaps = gaps[usize::from(is_convex == (query.sense < 0.0))];
        let gap = lanes.map(|lane| gaps[lane]).fold(f32::INFINITY, f32::min);
        if error > TRUSTED_ERROR || gap > TRUSTED_GAP {
            return None;
        }

        let gradient = Vec3::new(best.gradient[0][lane], best.gradient[1][lane], best.gradient[2][lane]);
        let bend = Vec3::new(best.bend[0][lane], best.bend[1][lane], best.bend[2][lane]);
        let (value, slope) = (best.value[lane], gradient[query.axis]);
        let shift = -value / (slope - 0.5 * value / slope * bend[query.axis]);
        let has_root = query.sense * slope >= 0.0 && shift.abs() < 1.0;
        if !has_root && query.sense == 0.0 {
            return None;
        }
        let shift = if has_root { shift } else { 0.0 };
        let crossing = EdgeTangent {
            fraction: 0.0,
            gradient: (gradient + shift * bend).as_dvec3(),
            curvature: best.curvature[lane].into(),
        };
        Some((query.point + shift, crossing))
    }

    /// The eight middle samples of a row, between their left and their right neighbours.
    #[inline(always)]
    fn in_row<S: Simd>(&self, simd: S, y: usize, z: usize) -> [f32x8<S>; 3] {
        let row = &self.values[z][y];
        [f32x8::from_slice(simd, &row[..8]), f32x8::from_slice(simd, &row[1..9]), f32x8::from_slice(simd, &row[2..])]
    }

    #[inline(always)]
    fn judge<S: Simd>(&self, simd: S, query: &Query, y: usize, z: usize) -> Verdicts<S> {
        let [left, own, right] = self.in_row(simd, y, z);
        let (front, back) = (self.in_row(simd, y - 1, z), self.in_row(simd, y + 1, z));
        let (below, above) = (self.in_row(simd, y, z - 1), self.in_row(simd, y, z + 1));
        let (front_below, back_below) = (self.in_row(simd, y - 1, z - 1)[1], self.in_row(simd, y + 1, z - 1)[1]);
        let (front_above, back_above) = (self.in_row(simd, y - 1, z + 1)[1], self.in_row(simd, y + 1, z + 1)[1]);
        let (up, down) = (1.0 / (self.heights[z + 1] - self.heights[z]), 1.0 / (self.heights[z] - self.heights[z - 1]));

        let (rise, fall) = ((above[1] - own) * up, (below[1] - own) * down);
        let first = [(right - left) * 0.5, (back[1] - front[1]) * 0.5, (rise - fall) * 0.5];
        let (xx, yy) = (left + right - own - own, front[1] + back[1] - own - own);
        let zz = (rise + fall) * (2.0 / (self.heights[z + 1] - self.heights[z - 1]));
        // A mixed difference is taken in each of the four squares at the sample. How these vary measures the roughness.
        let (xy, xy_spread) = mixed([left, own, right], front, back, [1.0, 1.0]);
        let (xz, xz_spread) = mixed([left, own, right], below, above, [down, up]);
        let (yz, yz_spread) = mixed(
            [front[1], own, back[1]],
            [front_below, below[1], back_below],
            [front_above, above[1], back_above],
            [down, up],
        );
        let second = [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]];

        let mut point = [0.0; 3];
        point[query.axis] = query.point;
        let offset = [
            f32x8::from_slice(simd, &[3.0, 2.0, 1.0, 0.0, -1.0, -2.0, -3.0, -4.0]) + point[0],
            f32x8::splat(simd, point[1] + START as f32 - y as f32),
            f32x8::splat(simd, point[2] - self.heights[z]),
        ];
        let change = [dot(second[0], offset), dot(second[1], offset), dot(second[2], offset)];
        let gradient = [first[0] + change[0], first[1] + change[1], first[2] + change[2]];
        let curved = dot(change, offset) * 0.5;
        let value = own + dot(first, offset) + curved;

        let to_steps = f32x8::splat(simd, 1.0) / dot(first, first).sqrt();
        let curvature = (xx.abs() + yy.abs() + zz.abs() + xy.abs() + xz.abs() + yz.abs()) * to_steps;
        let reach = [offset[0].abs(), offset[1].abs(), offset[2].abs()];
        let squares = [offset[0] * offset[0], offset[1] * offset[1], offset[2] * offset[2]];
        let in_planes = [squares[0] + squares[1] + 0.5, squares[0] + squares[2] + 0.5, squares[1] + squares[2] + 0.5];
        let rough = dot([xy_spread, xz_spread, yz_spread], in_planes);
        let twisted =
            dot([xy.abs(), xz.abs(), yz.abs()], [reach[0] * reach[1], reach[0] * reach[2], reach[1] * reach[2]]);
        let bent = dot([xx.abs(), yy.abs(), zz.abs()], squares) + twisted * 2.0;
        let error = (rough * ERROR_GROWTH[0] + bent * (curvature * ERROR_GROWTH[2] + ERROR_GROWTH[1])) * to_steps
            + curvature * curvature * (0.5 * ERROR_GROWTH[2]);

        let (slope, bend) = (gradient[query.axis], second[query.axis]);
        let along = |to: f32| (to - query.point, 0.5 * (to - query.point) * (to - query.point));
        let ((a, a_square), (b, b_square)) = (along(query.ends[0].0), along(query.ends[1].0));
        let at_ends =
            [value + slope * a + bend[query.axis] * a_square, value + slope * b + bend[query.axis] * b_square];
        let residuals = [(-at_ends[0] + query.ends[0].1) * to_steps, (-at_ends[1] + query.ends[1].1) * to_steps];
        let misses_edge = ((at_ends[0] * query.sense).max(0.0) + (at_ends[1] * -query.sense).max(0.0)) * to_steps;
        let (least_slope, most_shift) = if query.sense == 0.0 { (0.1, 9.0) } else { (1e-3, 1.0) };
        let shift =
            ((value - query.value).abs() * to_steps + error) / (slope * to_steps * query.sense).max(least_slope);
        // Where the edge grazes a crease the root is far, and an exact quadric should still win.
        let score = shift.min(shift * 0.6 + 0.06).min(most_shift)
            + error * WEIGHTS[0]
            + misses_edge * WEIGHTS[1]
            + (residuals[0].abs() + residuals[1].abs()) * WEIGHTS[2];
        Verdicts { score, error, value, gradient, bend, curvature, residuals }
    }
}

#[inline(always)]
fn dot<S: Simd>(a: [f32x8<S>; 3], b: [f32x8<S>; 3]) -> f32x8<S> {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The mean of the four mixed differences in a plane of 3 × 3 samples, and the sum of their distances from it. `scales`
/// are the inverse gaps from the middle row to the other two.
#[inline(always)]
fn mixed<S: Simd>(
    middle: [f32x8<S>; 3],
    before: [f32x8<S>; 3],
    after: [f32x8<S>; 3],
    scales: [f32; 2],
) -> (f32x8<S>, f32x8<S>) {
    let (left, right) = (middle[1] - middle[0], middle[2] - middle[1]);
    let (a, b) = ((left - (before[1] - before[0])) * scales[0], (right - (before[2] - before[1])) * scales[0]);
    let (c, d) = ((after[1] - after[0] - left) * scales[1], (after[2] - after[1] - right) * scales[1]);
    let mean = (a + b + c + d) * 0.25;
    (mean, (a - mean).abs() + (b - mean).abs() + (c - mean).abs() + (d - mean).abs())
}
