//! A grid's lattice in orthonormal coordinates that follow its axes.

use glam::{DMat3, DVec3};

use isomarch_core::grid::Header;

/// More than any grid has along an axis, with room for the sums that are taken of such counts.
const MAX_STEPS: usize = usize::MAX >> 4;

/// Rows run along x, and planes are parallel to x and y. Only shear moves a later row or plane sideways.
#[derive(Clone)]
pub struct GridBasis {
    pub dims: [usize; 3],
    /// The steps between samples, between rows, and on average between planes.
    pub steps: DMat3,
    /// The first sample of each plane, from the padding before the first to the padding after the last.
    origins: Vec<DVec3>,
}

impl GridBasis {
    pub fn of(header: &Header) -> Self {
        let placement = &header.placement;
        let axes = placement.affine.matrix3;
        let x = axes.x_axis.normalize();
        let y = axes.y_axis.reject_from_normalized(x).normalize();
        let z = x.cross(y) * x.cross(y).dot(axes.z_axis).signum();
        let turn = DMat3::from_cols(x, y, z).transpose();
        let origin = |plane| turn * (placement.plane_origin(plane) - placement.affine.translation);
        Self { dims: header.dims, steps: turn * axes, origins: (-1..=header.dims[2] as isize).map(origin).collect() }
    }

    /// Scales the coordinates along each axis.
    pub fn scaled(&self, factors: DVec3) -> Self {
        let origins = self.origins.iter().map(|origin| origin * factors).collect();
        Self { dims: self.dims, steps: DMat3::from_diagonal(factors) * self.steps, origins }
    }

    pub fn origin(&self, plane: isize) -> DVec3 {
        self.origins[(plane + 1) as usize]
    }

    /// The step from plane to plane around this one.
    pub fn gap_at(&self, plane: isize) -> DVec3 {
        (self.origin(plane + 1) - self.origin(plane - 1)) / 2.0
    }

    /// The lengths of the steps along the axes that have more than one sample, the shortest first. Uneven planes give
    /// their widest gap.
    pub fn step_lengths(&self) -> Vec<f64> {
        let widest = self.origins.windows(2).map(|pair| pair[0].distance(pair[1])).fold(0.0, f64::max);
        let lengths = [self.steps.x_axis.length(), self.steps.y_axis.length(), widest];
        let is_point = self.dims == [1; 3];
        let mut lengths =
            Vec::from_iter((0..3).filter(|&axis| is_point || self.dims[axis] > 1).map(|axis| lengths[axis]));
        lengths.sort_by(f64::total_cmp);
        lengths
    }

    pub fn finest_step(&self) -> f64 {
        self.step_lengths()[0]
    }

    pub fn coarsest_step(&self) -> f64 {
        self.step_lengths().pop().unwrap_or_default()
    }

    /// The most steps along each axis that two points this far apart can differ by. It is 0 across a flat grid.
    pub fn steps_within(&self, distance: f64) -> [usize; 3] {
        let narrowest = self.origins.windows(2).map(|pair| pair[1].z - pair[0].z).fold(f64::INFINITY, f64::min);
        let to_indices = self.steps.inverse();
        let per_length = [to_indices.row(0).length(), to_indices.row(1).length(), narrowest.recip()];
        let steps = |axis: usize| ((distance * per_length[axis] - 1e-6).ceil() as usize).min(MAX_STEPS);
        [0, 1, 2].map(|axis| if self.dims[axis] > 1 { steps(axis) } else { 0 })
    }
}
