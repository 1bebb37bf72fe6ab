//! Far from the world's origin `f32` is too coarse, so a mesh is made about an origin of its own, which is added in `f64`.

use glam::DVec3;

use super::{Bounds, f32_spacing};

/// In steps of a grid, how far apart neighbouring `f32` values may be without showing.
pub const FINE_ROUNDING: f64 = 1.0 / 400.0;
/// Coordinates from here on are those of a map, whose users expect more digits than `f32` has, whatever its step.
const MAP_EXTENT: f64 = 65_536.0;

/// The origin for a mesh within these bounds. It is zero unless another gains enough.
///
/// `step` is the size of the mesh's details. `prefers_zero` is for a result that has to be rounded in place anyway.
pub fn local_origin(bounds: Bounds, step: impl FnOnce() -> f64, prefers_zero: bool) -> DVec3 {
    let (extent, reach) = (bounds.max_abs_coordinate(), (bounds.max - bounds.min).max_element() / 2.0);
    let gains = reach > 0.0 && extent >= 4.0 * reach && extent <= f32::MAX.into();
    if !gains || ((prefers_zero || extent < MAP_EXTENT) && f32_spacing(extent) <= FINE_ROUNDING * step()) {
        return DVec3::ZERO;
    }
    // A tiny mesh keeps this far from its origin, so that `f32` is no finer there than `f64` is in the world.
    let least = extent / f64::from(1 << 28);
    // With few digits, it can be added and taken off again exactly.
    let unit = (reach / 4.0).max(least).log2().floor().exp2();
    ((bounds.middle() / unit).round() - if reach < least { 2.0 } else { 0.0 }) * unit + 0.0
}

/// A type in which files hold positions.
pub trait Coordinate: bytemuck::Pod + Default + Into<f64> + Send + Sync {
    fn rounded(value: f64) -> Self;

    /// Fills as many bytes as the type has.
    fn write_le(self, bytes: &mut [u8]);
}

impl Coordinate for f32 {
    #[inline]
    fn rounded(value: f64) -> Self {
        value as f32
    }

    #[inline]
    fn write_le(self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.to_le_bytes());
    }
}

impl Coordinate for f64 {
    #[inline]
    fn rounded(value: f64) -> Self {
        value
    }

    #[inline]
    fn write_le(self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.to_le_bytes());
    }
}
