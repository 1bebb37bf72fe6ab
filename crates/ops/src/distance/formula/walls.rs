//! Finds the walls, wires and beads of a formula that are too thin for its samples.
//!
//! Intervals show where the surface can be, also between samples. From a point of it in each such cell, a ray goes inwards.
//! It has found a wall if it soon leaves through a face that is parallel, as that of an edge or a cusp is not.

use glam::DVec3;
use itertools::{Itertools, iproduct, izip};

use super::Formula;
use super::pruning::Pruner;
use crate::distance::Field;
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Inside, Level};
use isomarch_core::parallel;

/// The cells along the longest side, each with one ray, are `PIECES` halved so many times.
const HALVINGS: usize = 3;
const PIECES: f64 = 3.0;
/// A wall of so many steps has a sample in it along any diagonal, and so has no holes.
const THINNEST_STEPS: f64 = 1.732;
/// What is thinner than this share of a step is taken for faces that coincide.
const THINNEST_SEEN: f64 = 1e-3;
/// Of a wall's thickness, at most this share may be gained or lost within a step along it.
const TAPER: f64 = 0.125;

/// A point of the surface, with the unit normal that points inwards.
type Ray = (DVec3, DVec3);

struct Probe<'a> {
    formula: &'a Formula,
    level: Level,
    step: f64,
}

impl Formula {
    /// The thickness of each wall that is found within the bounds and is too thin for this step, the thinnest first.
    pub fn thin_walls(&self, level: Level, bounds: Bounds, step: f64) -> Vec<f64> {
        let sides = bounds.max - bounds.min;
        let counts = (sides / sides.max_element() * PIECES).ceil();
        let pieces = iproduct!(0..counts.x as i32, 0..counts.y as i32, 0..counts.z as i32).map(|indices| {
            let min = bounds.min + sides * glam::IVec3::from(indices).as_dvec3() / counts;
            Bounds { min, max: min + sides / counts }
        });
        let probe = Probe { formula: self, level, step };
        let walls = parallel::map(pieces, |piece| probe.thicknesses(probe.rays(piece, bounds)));
        walls.into_iter().flatten().sorted_by(f64::total_cmp).collect()
    }
}

impl Probe<'_> {
    /// They are negative inside.
    fn values(&self, points: impl IntoIterator<Item = DVec3>) -> Vec<f64> {
        let sign = if self.level.inside == Inside::Below { 1.0 } else { -1.0 };
        let values = self.formula.values_at(&Vec::from_iter(points));
        values.into_iter().map(|value| sign * (value - self.level.value)).collect()
    }

    fn values_and_gradients(&self, points: &[DVec3]) -> Vec<(f64, DVec3)> {
        let distance = 0.1 * THINNEST_SEEN * self.step;
        let offsets = [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Z].map(|axis| axis * distance);
        let values = self.values(points.iter().flat_map(|&point| offsets.map(|offset| point + offset)));
        values.as_chunks().0.iter().map(|&[value, x, y, z]| (value, (DVec3::new(x, y, z) - value) / distance)).collect()
    }

    /// Newton's method takes a point of each cell to the surface.
    fn rays(&self, piece: Bounds, within: Bounds) -> Vec<Ray> {
        let (mut pruner, mut cells) = (Pruner::new(self.formula, true), vec![piece]);
        for _ in 0..HALVINGS {
            let eighths =
                cells.iter().flat_map(|cell| cell.corners().map(|corner| Bounds::of([corner, cell.middle()])));
            let may_hold_surface = |cell: &Bounds| {
                let range = pruner.range_in(*cell);
                (range.low..=range.high).contains(&self.level.value)
            };
            cells = eighths.filter(may_hold_surface).collect();
        }
        // The middle of a cell is often on a plane of symmetry, where there is no gradient.
        let start = |cell: &Bounds| cell.min + (cell.max - cell.min) * DVec3::new(0.43, 0.59, 0.47);
        let (mut points, mut rays) = (cells.iter().map(start).collect_vec(), vec![]);
        for _ in 0..8 {
            let slopes = self.values_and_gradients(&points);
            for (point, (value, gradient)) in izip!(std::mem::take(&mut points), slopes) {
                let shift = -gradient * value / gradient.length_squared();
                let next = point + shift;
                if next.cmpge(within.min).all() && next.cmple(within.max).all() {
                    match shift.length() < 0.1 * THINNEST_SEEN * self.step {
                        true => rays.push((next, -gradient.normalize())),
                        false => points.push(next),
                    }
                }
            }
        }
        rays
    }

    fn thicknesses(&self, mut rays: Vec<Ray>) -> Vec<f64> {
        let depths = [THINNEST_SEEN, THINNEST_STEPS].map(|steps| steps * self.step);
        for (depth, is_inside) in [(depths[1], false), (depths[0], true)] {
            let mut values = self.values(rays.iter().map(|&(point, inwards)| point + inwards * depth)).into_iter();
            rays.retain(|_| values.next().is_some_and(|value| (value < 0.0) == is_inside));
        }
        let mut brackets = vec![depths; rays.len()];
        let middle = |[inside, outside]: [f64; 2]| (inside * outside).sqrt();
        let exits = |brackets: &[[f64; 2]]| {
            Vec::from_iter(izip!(&rays, brackets).map(|(&(point, inwards), &ends)| point + inwards * middle(ends)))
        };
        for _ in 0..14 {
            let values = self.values(exits(&brackets));
            izip!(&mut brackets, values).for_each(|(ends, value)| ends[usize::from(value >= 0.0)] = middle(*ends));
        }
        let beyond = brackets.iter().map(|ends| ends.map(|end| 1.02 * end)).collect_vec();
        let slopes = self.values_and_gradients(&exits(&beyond));
        let wall = |(&(_, inwards), ends, (value, gradient)): (&Ray, [f64; 2], (f64, DVec3))| {
            let taper = gradient.normalize().distance(inwards);
            // Where the formula jumps, as in the hole of a mesh, its gradient is not that of a face.
            let is_on_face = value.abs() < 0.05 * middle(ends) * gradient.length();
            (is_on_face && taper * self.step < TAPER * middle(ends)).then_some(middle(ends))
        };
        izip!(&rays, brackets, slopes).filter_map(wall).collect()
    }
}

#[test]
fn walls_and_wires_are_found_but_not_edges_cusps_or_gaps() {
    let bounds = Bounds { min: DVec3::NEG_ONE, max: DVec3::ONE };
    for (text, expected) in [
        ("shell(sphere(0.8), 0.004)", Some(0.004)),
        ("union(sphere(0.5), rotate(box(1.4, 0.2, 0.01), 10, 20, 30))", Some(0.01)),
        ("union(sphere(0.5), cylinder(0.003))", Some(0.006)),
        ("shell(sphere(0.8), 0.04)", None),
        ("difference(box(1.5), sphere(0.95))", None),
        ("difference(box(1.5), sphere(0.75))", None),
        ("difference(box(1), translate(box(1), 0.5, 0, 0))", None),
        ("difference(box(1), box(2, 2, 0.004))", None),
    ] {
        let level = Level { value: 0.0, inside: Inside::Below };
        let found = text.parse::<Formula>().unwrap().thin_walls(level, bounds, 2.0 / 127.0).first().copied();
        assert_eq!(found.map(|wall| (wall * 1e4).round() / 1e4), expected, "{text}");
    }
}
