//! The distance to the nearest triangle of a mesh, negative inside.

use glam::DVec3;

use super::sampling::{Field, Row};
use super::tree::{Nearest, Tree};
use super::winding::Winding;
use crate::mesh::{Closure, Object};

pub struct SignedDistance<'a> {
    tree: Tree<'a>,
    winding: Winding,
    is_closed: bool,
    /// A point this near counts as on the surface.
    hair: f64,
}

impl<'a> SignedDistance<'a> {
    /// The object must have a triangle.
    pub fn new(object: &'a Object) -> Self {
        let (tree, bounds) = (Tree::new(&object.surface), object.surface.bounds());
        let hair = 1e-9 * bounds.diagonal() + 1e-14 * bounds.reach();
        Self { winding: Winding::new(&tree), tree, is_closed: object.closure == Closure::Closed, hair }
    }
}

impl Field for &SignedDistance<'_> {
    fn fill(&self, row: Row, values: &mut [f32]) {
        let (mut last, mut is_inside, step) = (Nearest::default(), false, row.step.length());
        for (index, value) in values.iter_mut().enumerate() {
            let (point, clear) = (row.at(index), last.distance);
            last = self.tree.nearest(point, last.triangle);
            // A closed surface cannot pass between two samples whose empty balls overlap.
            if !self.is_closed || index == 0 || clear + last.distance <= step + 4.0 * self.hair {
                // On a wall between two shells, a point a little off it tells the side.
                let nudge = if last.distance < self.hair { DVec3::new(3.1, 2.3, 4.7) * self.hair } else { DVec3::ZERO };
                is_inside = self.winding.is_inside(&self.tree, point + nudge);
            }
            *value = if is_inside { -(last.distance as f32).max(f32::MIN_POSITIVE) } else { last.distance as f32 };
        }
    }
}
