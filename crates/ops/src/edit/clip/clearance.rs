//! Makes room for a cut where the kernel has put vertices next to a sample.
//!
//! A sample on the level gives fins and slivers that are a few `f32` steps thick. Those are sound, but their sections
//! are too thin to be rounded. Sliding a vertex along its own edge is harmless, so near the plane they are made
//! thicker.

use glam::IVec3;

use super::Clip;
use isomarch_core::geometry::widen;
use isomarch_core::grid::Placement;
use isomarch_core::mesh::{Patch, VertexSite};

/// The distance that is kept from the samples, in clearances, and at most this fraction of an edge.
const DISTANCE: f64 = 16.0;
const MAX_FRACTION: f64 = 0.05;

impl Clip {
    /// The patch must have its sites, in a grid with this placement.
    pub fn make_room(&self, patch: &mut Patch, placement: &Placement, dims: [usize; 3]) {
        let slopes = (placement.affine.matrix3.transpose() * self.plane.normal).abs();
        let widest_gap = placement.plane_origins.iter().flat_map(|origins| origins.windows(2));
        let across = widest_gap.map(|pair| (pair[1] - pair[0]).dot(self.plane.normal).abs()).fold(slopes.z, f64::max);
        let reach = 1.1 * (slopes.x + slopes.y + across);
        let dims = IVec3::from(dims.map(|side| side as i32));
        for (vertex, site) in patch.vertices.iter_mut().zip(&patch.sites) {
            let &VertexSite::Edge { start, axis } = site else { continue };
            let ends = [start.into(), IVec3::from(start) + IVec3::AXES[usize::from(axis)]];
            // A cap at the border must stay flat.
            let is_on_padding = ends[0].min_element() < 0 || ends[1].cmpge(dims).any();
            if self.height(widen(*vertex)).abs() > reach || is_on_padding {
                continue;
            }
            let [from, to] = ends.map(|end| placement.position(end.as_dvec3()));
            let fraction = (widen(*vertex) - from).dot(to - from) / from.distance_squared(to);
            let least = (DISTANCE * self.clearance / from.distance(to)).min(MAX_FRACTION);
            if !(least..=1.0 - least).contains(&fraction) {
                *vertex = from.lerp(to, fraction.clamp(least, 1.0 - least)).as_vec3().into();
            }
        }
    }
}
