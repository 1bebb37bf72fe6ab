//! The distance to the nearest triangle of a mesh, negative inside.

use std::borrow::Cow;

use glam::DVec3;

use super::sampling::{Field, Row};
use super::winding::Winding;
use isomarch_core::geometry::Bounds;
use isomarch_core::mesh::{Closure, TriangleMesh};
use isomarch_core::spatial::{Bvh, Nearest};

pub struct SignedDistance {
    bvh: Bvh<'static>,
    winding: Winding,
    is_closed: bool,
    /// A point within this distance counts as on the surface.
    epsilon: f64,
}

impl SignedDistance {
    /// The surface must have at least one triangle.
    pub fn new(surface: TriangleMesh) -> Self {
        let (bounds, is_closed) = (surface.bounds(), surface.closure == Closure::Closed);
        let epsilon = 1e-9 * bounds.diagonal() + 1e-14 * bounds.max_abs_coordinate();
        let bvh = Bvh::of(Cow::Owned(surface));
        Self { winding: Winding::new(&bvh), bvh, is_closed, epsilon }
    }

    pub fn bounds(&self) -> Bounds {
        self.bvh.nodes[0].bounds
    }

    /// A function for the distances of points, which is quick where each is near the one before.
    pub fn along_path(&self) -> impl FnMut(DVec3) -> f64 {
        let (mut nearest, mut previous, mut is_inside) = (Nearest::default(), DVec3::NAN, false);
        move |point| {
            let previous_distance = nearest.distance;
            nearest = self.bvh.nearest(point, nearest.triangle);
            // Each point's distance is the radius of a ball that the surface does not enter. If the balls of
            // consecutive points overlap, a closed surface cannot pass between them, and the sign carries over.
            let step = std::mem::replace(&mut previous, point).distance(point);
            let balls_overlap = previous_distance + nearest.distance > step + 4.0 * self.epsilon;
            if !(self.is_closed && balls_overlap) {
                // The winding number is ambiguous on the surface, as on a wall between two shells, so test a
                // point slightly off it.
                let nudge = if nearest.distance < self.epsilon {
                    DVec3::new(3.1, 2.3, 4.7) * self.epsilon
                } else {
                    DVec3::ZERO
                };
                is_inside = self.winding.is_inside(&self.bvh, point + nudge);
            }
            if is_inside { -nearest.distance.max(f32::MIN_POSITIVE.into()) } else { nearest.distance }
        }
    }

    /// As `fill`, but beyond `reach` only the sign is sure to be right.
    pub fn fill_within(&self, reach: f64, row: Row, values: &mut [f32]) {
        let (mut distance_at, mut index) = (self.along_path(), 0);
        while index < values.len() {
            let distance = distance_at(row.at(index));
            // The sign of an open mesh changes in its holes too.
            let skipped = if self.is_closed { ((distance.abs() - reach) / row.step.length()) as usize } else { 0 };
            let end = values.len().min(index.saturating_add(skipped).saturating_add(1));
            values[index..end].fill(distance as f32);
            index = end;
        }
    }
}

impl Field for SignedDistance {
    fn fill(&self, row: Row, values: &mut [f32]) {
        self.fill_within(f64::INFINITY, row, values);
    }

    fn values_at(&self, points: &[DVec3]) -> Vec<f64> {
        points.iter().copied().map(self.along_path()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{assert_near, cube};

    #[test]
    fn a_row_through_a_cube_has_the_analytic_distances() {
        let surface = cube(-1.0, 1.0);
        let row = Row::new(DVec3::new(-2.0, -1.5, 0.2), DVec3::new(0.1, 0.07, 0.01));
        let mut values = [0.0; 45];
        SignedDistance::new(surface).fill(row, &mut values);
        for (index, value) in values.into_iter().enumerate() {
            let beyond = row.at(index).abs() - 1.0;
            let expected = beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0);
            assert_near(value.into(), expected, 1e-6);
        }
    }
}
