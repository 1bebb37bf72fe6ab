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
    /// A point this near counts as on the surface.
    epsilon: f64,
}

impl<'a> SignedDistance<'a> {
    /// The object must have a triangle.
    pub fn new(surface: &'a Surface) -> Self {
        let bvh = Bvh::new(surface);
        let bounds = surface.bounds();
        let epsilon = 1e-9 * bounds.diagonal() + 1e-14 * bounds.max_abs_coordinate();
        Self { winding: Winding::new(&bvh), bvh, is_closed: surface.closure == Closure::Closed, epsilon }
    }
}

impl Field for SignedDistance<'_> {
    fn fill(&self, row: Row, values: &mut [f32]) {
        let mut last = Nearest::default();
        let mut is_inside = false;
        let step = row.step.length();
        for (index, value) in values.iter_mut().enumerate() {
            let point = row.at(index);
            let clear = last.distance;
            last = self.bvh.nearest(point, last.triangle);
            // A closed surface cannot pass between two samples whose empty balls overlap.
            if !self.is_closed || index == 0 || clear + last.distance <= step + 4.0 * self.epsilon {
                // On a wall between two shells, a point a little off it tells the side.
                let nudge =
                    if last.distance < self.epsilon { DVec3::new(3.1, 2.3, 4.7) * self.epsilon } else { DVec3::ZERO };
                is_inside = self.winding.is_inside(&self.bvh, point + nudge);
            }
            *value = if is_inside { -(last.distance as f32).max(f32::MIN_POSITIVE) } else { last.distance as f32 };
        }
    }
}
