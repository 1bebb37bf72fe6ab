//! The contours of one plane, on a lattice. A point is inside if an odd number of them surround it.

use std::ops::Range;

use foldhash::HashSet;
use glam::{DVec2, Vec2Swizzles};
use itertools::Itertools;

/// So many sides in a row share a bounding box.
const RUN: usize = 12;

type Side = [DVec2; 2];

pub struct Outline {
    sides: Vec<Side>,
    boxes: Vec<[DVec2; 2]>,
}

impl Outline {
    pub fn new(loops: impl Iterator<Item = Vec<DVec2>>) -> Self {
        let mut sides = Vec::new();
        for points in loops {
            sides.extend(points.iter().circular_tuple_windows().filter(|(a, b)| a != b).map(|(&a, &b)| [a, b]));
        }
        // The cut by which a keyhole reaches its hole is gone along twice, and is no boundary.
        let bits = |side: Side| side.map(|end| end.to_array().map(f64::to_bits));
        let all = HashSet::from_iter(sides.iter().map(|&side| bits(side)));
        sides.retain(|&[a, b]| !all.contains(&bits([b, a])));
        let around = |run: &[Side]| {
            [DVec2::min, DVec2::max].map(|outer| run.as_flattened().iter().copied().fold(run[0][0], outer))
        };
        Self { boxes: sides.chunks(RUN).map(around).collect(), sides }
    }

    /// For each of so many rows, or columns if `axis` is 1, where the sides cross it, in rising order.
    pub fn cuts(&self, axis: usize, lines: usize) -> Vec<Vec<f64>> {
        let mut cuts = vec![Vec::new(); lines];
        for side in &self.sides {
            let [a, b] = side.map(|end| if axis == 0 { end } else { end.yx() });
            let [first, end] = [a.y.min(b.y), a.y.max(b.y)].map(|across| (across.ceil() as usize).min(lines));
            (first..end).for_each(|line| cuts[line].push(a.x + (b.x - a.x) * (line as f64 - a.y) / (b.y - a.y)));
        }
        cuts.iter_mut().for_each(|line| line.sort_by(f64::total_cmp));
        cuts
    }

    /// The samples of a plane that are inside.
    pub fn runs(&self, [width, height]: [usize; 2]) -> Vec<Range<usize>> {
        let mut runs = Vec::new();
        for (row, cuts) in self.cuts(0, height).into_iter().enumerate() {
            let index = |cut: f64| row * width + (cut.ceil() as usize).min(width);
            runs.extend(cuts.into_iter().tuples().map(|(start, end)| index(start)..index(end)));
        }
        runs
    }

    /// From the nearest point of the sides to this one. `None` if there are none.
    pub fn offset_of(&self, point: DVec2) -> Option<DVec2> {
        let beyond = |&[min, max]: &[DVec2; 2]| point.distance_squared(point.clamp(min, max));
        let nearest = self.boxes.iter().position_min_by(|a, b| beyond(a).total_cmp(&beyond(b)))?;
        let mut best = DVec2::INFINITY;
        for run in [nearest].into_iter().chain(0..self.boxes.len()) {
            if beyond(&self.boxes[run]) < best.length_squared() {
                for &[a, b] in self.sides[RUN * run..].iter().take(RUN) {
                    let offset = point - a.lerp(b, ((point - a).dot(b - a) / a.distance_squared(b)).clamp(0.0, 1.0));
                    best = if offset.length_squared() < best.length_squared() { offset } else { best };
                }
            }
        }
        Some(best).filter(|best| best.is_finite())
    }
}
