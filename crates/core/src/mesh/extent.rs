//! The grid that a surface was made from, as it lies around the surface.

use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DVec3};

use super::MaskEdges;
use super::staircase::CaseAreas;
use crate::grid::Placement;

/// In steps. Vertices are kept apart by less than this.
const TOLERANCE: f64 = 0.01;

#[derive(Debug, Clone)]
pub struct Extent {
    pub placement: Placement,
    pub dims: [usize; 3],
    /// How many steps beyond its last samples the grid ends: a half, or none.
    pub margin: f64,
    /// The samples are the heights of a relief, so the grid encloses nothing.
    pub is_of_heights: bool,
    /// The lattice has been chosen to draw outlines on, and is not that of a scan.
    pub is_of_outlines: bool,
    /// The grid repeats, and its last samples are its first again.
    pub is_periodic: bool,
    pub mask: Option<MaskEdges>,
    /// The part of its volume that lies within the mask, or 1.
    pub masked_share: f64,
    /// The grid that was marched, if editing has made another.
    pub edited: Option<Arc<Self>>,
    pub(super) case_areas: OnceLock<CaseAreas>,
}

impl Extent {
    pub fn new(placement: Placement, dims: [usize; 3], margin: f64) -> Self {
        Self {
            placement,
            dims,
            margin,
            is_of_heights: false,
            is_of_outlines: false,
            is_periodic: false,
            mask: None,
            masked_share: 1.0,
            edited: None,
            case_areas: OnceLock::new(),
        }
    }

    pub fn transformed(&self, affine: DAffine3) -> Self {
        let edited = self.edited.as_ref().map(|edited| Arc::new(edited.transformed(affine)));
        let mask = self.mask.as_ref().map(|mask| mask.transformed(affine));
        Self { placement: self.placement.transformed(affine), edited, mask, case_areas: OnceLock::new(), ..*self }
    }

    pub fn marched(&self) -> &Self {
        self.edited.as_deref().unwrap_or(self)
    }

    /// Within the mask, if there is one.
    pub fn volume(&self) -> f64 {
        let last = self.last();
        let [bottom, top] = [-self.margin, last.z + self.margin].map(|z| self.placement.position(DVec3::Z * z));
        let steps = self.placement.affine.matrix3;
        let side = |axis: usize| {
            let stops = &self.placement.stops[axis];
            stops.at(last[axis] + self.margin) - stops.at(-self.margin)
        };
        let plane = steps.x_axis.cross(steps.y_axis) * side(0) * side(1);
        plane.dot(top - bottom).abs() * self.masked_share
    }

    /// Whether a surface with these vertices has been cut off by the border.
    pub fn is_touched_by<C: Copy + Into<f64>>(&self, vertices: &[[C; 3]]) -> bool {
        // With a margin, only a cap lies beyond the samples.
        let first = DVec3::splat(if self.margin > 0.0 { -TOLERANCE } else { TOLERANCE });
        let (last, indices) = (self.last() - first, self.placement.indices());
        !self.is_periodic
            && vertices
                .iter()
                .map(|vertex| indices(vertex.map(Into::into).into()))
                .any(|at| (at.cmplt(first) | at.cmpgt(last)).any())
    }

    /// Its size without the samples that a periodic grid repeats.
    pub fn distinct_dims(&self) -> [usize; 3] {
        self.dims.map(|side| side - usize::from(self.is_periodic))
    }

    /// The indices of its last sample.
    pub fn last(&self) -> DVec3 {
        self.dims.map(|side| (side - 1) as f64).into()
    }
}
