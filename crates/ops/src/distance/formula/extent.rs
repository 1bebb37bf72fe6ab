//! Finds a box around the inside of a formula, by interval arithmetic and bisection.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use glam::DVec3;

use super::Formula;
use super::pruning::Pruner;
use isomarch_core::geometry::Bounds;

/// A shape that reaches this far counts as endless.
const WORLD: f64 = 1e15;
/// The box is found to this part of its longest side.
const PRECISION: f64 = 2e-3;
/// The most boxes that are split in search of one side. The side is then further out than it need be.
const MAX_SPLITS: usize = 4000;

/// Why a formula has no box.
#[derive(Debug, PartialEq)]
pub enum Unbounded {
    Empty,
    /// Along this axis.
    Endless(usize),
}

/// A box that may hold some of the inside, ranked by how far it reaches and then by how small it is.
struct Candidate([f64; 2], Bounds);

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Candidate {}

impl Formula {
    /// The box around the points at which the formula is below this level.
    pub fn extent(&self, level: f64) -> Result<Bounds, Unbounded> {
        let mut bounds = Bounds { min: DVec3::splat(-WORLD), max: DVec3::splat(WORLD) };
        loop {
            let size = (bounds.max - bounds.min).max_element();
            for axis in 0..3 {
                bounds.max[axis] = self.reach(level, bounds, axis, 1.0, PRECISION * size).ok_or(Unbounded::Empty)?;
                bounds.min[axis] = -self.reach(level, bounds, axis, -1.0, PRECISION * size).ok_or(Unbounded::Empty)?;
            }
            if let Some(axis) = (0..3).find(|&axis| bounds.min[axis].abs().max(bounds.max[axis].abs()) > 0.1 * WORLD) {
                return Err(Unbounded::Endless(axis));
            }
            match (bounds.max - bounds.min).max_element() {
                new if new > 0.5 * size => return Ok(bounds),
                new if new < (1e-12 * bounds.max_abs_coordinate()).max(1e-30) => return Err(Unbounded::Empty),
                _ => {}
            }
        }
    }

    /// How far the inside reaches along an axis, or against it. `None` if the box has none of it.
    fn reach(&self, level: f64, within: Bounds, axis: usize, sign: f64, precision: f64) -> Option<f64> {
        let mut pruner = Pruner::new(self, false);
        let mut candidate = |bounds: Bounds| {
            let reach = (sign * bounds.min[axis]).max(sign * bounds.max[axis]);
            (pruner.range_in(bounds).low < level).then_some(Candidate([reach, -bounds.diagonal()], bounds))
        };
        let mut boxes = BinaryHeap::from_iter(candidate(within));
        for _ in 0..MAX_SPLITS {
            let Candidate([reach, _], bounds) = boxes.pop()?;
            let sides = bounds.max - bounds.min;
            if sides.max_element() <= precision {
                return Some(reach);
            }
            let (mut low, mut high, longest) = (bounds, bounds, sides.max_position());
            (low.max[longest], high.min[longest]) = (bounds.middle()[longest], bounds.middle()[longest]);
            boxes.extend([low, high].into_iter().filter_map(&mut candidate));
        }
        boxes.pop().map(|Candidate([reach, _], _)| reach)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extent(text: &str) -> Result<Bounds, Unbounded> {
        text.parse::<Formula>().unwrap().extent(0.0)
    }

    #[test]
    fn the_box_holds_the_shape_and_little_more() {
        let root = 2f64.sqrt();
        for (text, min, max) in [
            ("translate(sphere(30), 100, 0, 0)", [70.0, -30.0, -30.0], [130.0, 30.0, 30.0]),
            ("x^2 + y^2 + z^2 - 1e-12", [-1e-6; 3], [1e-6; 3]),
            ("rotate(box(2), 0, 0, 45)", [-root, -root, -1.0], [root, root, 1.0]),
            ("torus(3, 1)", [-4.0, -4.0, -1.0], [4.0, 4.0, 1.0]),
            ("intersection(shell(gyroid(2), 0.2), box(8, 6, 4))", [-4.0, -3.0, -2.0], [4.0, 3.0, 2.0]),
            ("max(-x, -y, -z, plane(1, 1, 1, sqrt(3)))", [0.0; 3], [3.0; 3]),
            (
                "difference(scale(sphere(1), 1, 2, 3), cylinder(0.1, 1), plane(1, 0, 0))",
                [0.0, -2.0, -3.0],
                [1.0, 2.0, 3.0],
            ),
            // The sine is first −1 where x² + y² = π.
            ("sphere(5) + sin(x * y)", [-6.0, -6.0, -5.732], [6.0, 6.0, 5.732]),
        ] {
            let (found, [min, max]) = (extent(text).unwrap(), [min, max].map(DVec3::from));
            let spare = [min - found.min, found.max - max].map(|spare| spare / (max - min).max_element());
            assert!(
                spare.iter().all(|spare| spare.min_element() > -1e-9 && spare.max_element() < 0.03),
                "{text}: {found:?}"
            );
        }
    }

    #[test]
    fn endless_and_empty_shapes_have_none() {
        assert_eq!(extent("cylinder(1)"), Err(Unbounded::Endless(2)));
        assert_eq!(extent("gyroid(3)"), Err(Unbounded::Endless(0)));
        assert_eq!(extent("-sphere(1)"), Err(Unbounded::Endless(0)));
        assert_eq!(extent("max(sphere(1), translate(sphere(1), 5, 0, 0))"), Err(Unbounded::Empty));
    }
}
