//! The distance to the nearest triangle of a mesh, negative inside.

use glam::DVec3;

use super::bvh::{Bvh, Nearest};
use super::sampling::{Field, Row};
use super::winding::Winding;
use crate::mesh::{Closure, Surface};

pub struct SignedDistance<'a> {
    bvh: Bvh<'a>,
    winding: Winding,
    is_closed: bool,
    /// A point within this distance counts as on the surface.
    epsilon: f64,
}

impl<'a> SignedDistance<'a> {
    /// The surface must have at least one triangle.
    pub fn new(surface: &'a Surface) -> Self {
        let bvh = Bvh::new(surface);
        let bounds = surface.bounds();
        let epsilon = 1e-9 * bounds.diagonal() + 1e-14 * bounds.max_abs_coordinate();
        Self { winding: Winding::new(&bvh), bvh, is_closed: surface.closure == Closure::Closed, epsilon }
    }
}

impl Field for SignedDistance<'_> {
    fn fill(&self, row: Row, values: &mut [f32]) {
        let mut nearest = Nearest::default();
        let mut is_inside = false;
        let step = row.step.length();
        for (index, value) in values.iter_mut().enumerate() {
            let point = row.at(index);
            let previous_distance = nearest.distance;
            nearest = self.bvh.nearest(point, nearest.triangle);
            // Each sample's distance is the radius of a ball that the surface does not enter. If the balls of
            // consecutive samples overlap, a closed surface cannot pass between them, and the sign carries
            // over.
            if !self.is_closed || index == 0 || previous_distance + nearest.distance <= step + 4.0 * self.epsilon {
                // The winding number is ambiguous on the surface, as on a wall between two shells, so test a
                // point slightly off it.
                let nudge = if nearest.distance < self.epsilon {
                    DVec3::new(3.1, 2.3, 4.7) * self.epsilon
                } else {
                    DVec3::ZERO
                };
                is_inside = self.winding.is_inside(&self.bvh, point + nudge);
            }
            *value =
                if is_inside { -(nearest.distance as f32).max(f32::MIN_POSITIVE) } else { nearest.distance as f32 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{assert_near, cube};

    #[test]
    fn a_row_through_a_cube_has_the_analytic_distances() {
        let surface = cube(-1.0, 1.0);
        let row = Row::new(DVec3::new(-2.0, -1.5, 0.2), DVec3::new(0.1, 0.07, 0.01));
        let mut values = [0.0; 45];
        SignedDistance::new(&surface).fill(row, &mut values);
        for (index, value) in values.into_iter().enumerate() {
            let beyond = row.at(index).abs() - 1.0;
            let expected = beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0);
            assert_near(value.into(), expected, 1e-6);
        }
    }
}
