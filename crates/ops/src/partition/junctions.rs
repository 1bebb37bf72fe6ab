//! Corrects the place of the lines where three regions meet.
//!
//! Such a line follows the edges of the voxels that have three regions around them. Where one region is wide, as the
//! background is around a ball that is cut in two, those edges lie mostly on the side of the narrow ones. The wide region is
//! the one that most often has two of an edge's four voxels. So an edge at which it has just one is moved towards it.

use foldhash::HashMap;
use glam::Vec3A;

use super::cells::{PADDING, around, step_to};
use super::net::Net;

/// In steps, for each unit by which a region's share of the doubled voxels exceeds a third. It was fitted to balls that are
/// cut by planes.
const SHIFT: f32 = 1.0;

/// An edge of the voxels, which leads from a node to the one before it.
#[derive(Clone, Copy)]
pub(super) struct JunctionEdge {
    pub node: u32,
    pub axis: usize,
    /// The voxels around it, in order.
    pub regions: [u32; 4],
}

impl JunctionEdge {
    /// Its regions as they rise, and the one that has two voxels side by side. `None` in any other case.
    fn kind(&self) -> Option<([u32; 3], u32)> {
        let at = |index: usize| self.regions[index % 4];
        let doubled = (0..4).find(|&index| at(index) == at(index + 1)).filter(|_| !self.regions.contains(&PADDING))?;
        let mut regions = [1, 2, 3].map(|step| at(doubled + step));
        regions.sort_unstable();
        Some((regions, at(doubled)))
    }
}

impl Net {
    pub(super) fn shift_junctions(&mut self) {
        let Self { lists, moves, .. } = self;
        let edges = || lists.junctions.iter().filter_map(|edge| Some((edge, edge.kind()?)));
        let mut counts = HashMap::<_, [f32; 3]>::default();
        for (_, (regions, doubled)) in edges() {
            counts.entry(regions).or_default()[regions.partition_point(|&region| region < doubled)] += 1.0;
        }
        for (edge, (regions, doubled)) in edges() {
            let counts = counts[&regions];
            let pull = |(corner, region): (usize, u32)| {
                let share = counts[regions.partition_point(|&other| other < region)] / counts.iter().sum::<f32>();
                let towards = (step_to(corner).as_vec3a() - 0.5) * (1.0 - Vec3A::AXES[edge.axis]);
                towards * (share - 1.0 / 3.0).max(0.0)
            };
            let singles = around(2 * edge.axis).into_iter().zip(edge.regions).filter(|&(_, region)| region != doubled);
            let shift = SHIFT * singles.map(pull).sum::<Vec3A>();
            moves[edge.node as usize] += shift;
            moves[lists.neighbours[edge.node as usize][2 * edge.axis] as usize] += shift;
        }
    }
}
