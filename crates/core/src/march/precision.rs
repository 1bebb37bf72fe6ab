//! Keeps vertices apart after they are rounded to `f32`.
//!
//! A slicer welds an STL's corners by position, so two vertices on one spot would make a clean mesh
//! non-manifold. Plain interpolation would do just that at a sample equal to the level.

use glam::DVec3;

use crate::error::{Result, bail};
use crate::geometry::f32_spacing;
use crate::grid::Placement;
use crate::hint::{CENTER, SCALE, SPACING};

/// The fraction of an edge that a vertex keeps clear at each end: four `f32` steps in the world.
pub fn clearance(placement: &Placement, dims: [usize; 3]) -> Result<f64> {
    let extent = placement.bounds(dims, 0.5).max_abs_coordinate();
    let step = placement.finest_step();
    if extent >= f64::from(f32::MAX) || step < f64::from(f32::MIN_POSITIVE) {
        bail!(
            OptionMismatch,
            "coordinates up to {extent:.1e} in steps of {step:.1e} do not fit 32-bit floats; change {SPACING}"
        );
    }
    let clearance = 4.0 * f32_spacing(extent) / step;
    if clearance > 0.5 {
        bail!(
            OptionMismatch,
            "32-bit floats cannot keep vertices apart at coordinates up to {extent:.1e} in steps of {step:.1e}; {}",
            advice(placement, dims)
        );
    }
    Ok(clearance)
}

/// Whether each edge of the grid runs along an axis, so that rounding leaves a vertex on its edge.
pub fn is_along_axes(placement: &Placement) -> bool {
    let is_along_axis = |step: DVec3| step.cmpne(DVec3::ZERO).bitmask().count_ones() <= 1;
    let mut gaps = placement.plane_origins.iter().flat_map(|origins| origins.windows(2)).map(|pair| pair[1] - pair[0]);
    (0..3).all(|axis| is_along_axis(placement.affine.matrix3.col(axis))) && gaps.all(is_along_axis)
}

/// The clearance where rounding moves vertices off their edges. Two sheets can meet at an angle of one clearance, and
/// have vertices one clearance from there, so it is the square that has to exceed the rounding.
pub fn oblique_clearance(clearance: f64) -> f64 {
    (0.5 * clearance.sqrt()).max(clearance)
}

/// What would make the clearance smaller.
pub fn advice(placement: &Placement, dims: [usize; 3]) -> String {
    let bounds = placement.bounds(dims, 0.5);
    if bounds.middle().length() > bounds.diagonal() {
        format!("it is far from the origin, which {CENTER} mends unless it is then moved away again")
    } else {
        format!("its finest step is tiny beside its size, so check {SPACING} and {SCALE}")
    }
}

/// The same as `clearance` for contours, whose points are `f64`.
pub fn flat_clearance(placement: &Placement, dims: [usize; 3]) -> Result<f64> {
    let extent = placement.bounds(dims, 0.5).max_abs_coordinate();
    let step = placement.finest_step();
    let clearance = (64.0 * f64::EPSILON * extent / step).max(1e-9);
    if clearance > 0.01 {
        bail!(
            OptionMismatch,
            "coordinates up to {extent:.1e} are too coarse for steps of {step:.1e}; move the grid, as {CENTER} does"
        );
    }
    Ok(clearance)
}
