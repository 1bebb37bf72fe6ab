//! Moves the vertices of a patch along their edges, to the crossings that came with the samples.

use std::sync::Arc;

use glam::DVec3;

use super::slab::Kernel;
use crate::grid::{CrossingCursor, PlaneCrossings};
use crate::mesh::{Patch, VertexSite};

impl Kernel {
    /// `crossings` has an entry for each plane from `first_plane` on. The patch must have its sites.
    pub fn relocate(&self, patch: &mut Patch, first_plane: usize, crossings: &[Arc<PlaneCrossings>]) {
        let clearance = self.interpolation.clearance;
        let steps = self.placement.affine.matrix3;
        let list_of = |site: &VertexSite| match *site {
            VertexSite::Edge { start: [_, _, z], axis } => Some((z, usize::from(axis))),
            VertexSite::Cell => None,
        };
        let mut rest = &mut patch.vertices[..];
        for sites in patch.sites.chunk_by(|a, b| list_of(a) == list_of(b)) {
            let vertices = rest.split_off_mut(..sites.len()).unwrap_or_default();
            let Some((z, axis)) = list_of(&sites[0]) else { continue };
            let Some(plane) = crossings.get((z as usize).wrapping_sub(first_plane)) else { continue };
            let origin = self.placement.plane_origin(z as isize);
            let edge: DVec3 = [steps.x_axis, steps.y_axis, self.placement.plane_origin(z as isize + 1) - origin][axis];
            let mut cursor = CrossingCursor::new(&plane[axis]);
            for (site, vertex) in sites.iter().zip(vertices) {
                // An edge that starts on the padding has no crossing.
                if let VertexSite::Edge { start: [x, y, _], .. } = *site
                    && x >= 0
                    && y >= 0
                    && let Some(crossing) = cursor.find(y as u32 * self.lattice.width as u32 + x as u32)
                {
                    let fraction = f64::from(crossing.fraction).clamp(clearance, 1.0 - clearance);
                    let position = origin + steps.y_axis * f64::from(y) + steps.x_axis * f64::from(x) + edge * fraction;
                    *vertex = position.as_vec3().to_array();
                }
            }
        }
    }
}
