//! Far from the world's origin `f32` is too coarse, so a mesh is made about an origin of its own, which is added in `f64`.
//!
//! A mesh counts as far if its largest coordinate is over twice its size, and is either over 65,536 or so large that
//! `f32` is coarser than 1/400 of a step.

use glam::{DVec3, Mat4, Vec3, Vec4};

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

    /// The x, the y and the z of four of these points.
    fn transposed(points: &[[Self; 3]], indices: [u32; 4]) -> [[f64; 4]; 3];
}

impl Coordinate for f32 {
    #[inline]
    fn rounded(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn transposed(points: &[[Self; 3]], [a, b, c, d]: [u32; 4]) -> [[f64; 4]; 3] {
        // One load takes a point and the number after it, which only the last point lacks.
        let load = |index: u32| match points.as_flattened().get(3 * index as usize..3 * index as usize + 4) {
            Some(numbers) => Vec4::from_slice(numbers),
            None => Vec3::from(points[index as usize]).extend(0.0),
        };
        let Mat4 { x_axis, y_axis, z_axis, .. } = Mat4::from_cols(load(a), load(b), load(c), load(d)).transpose();
        [x_axis.as_dvec4().into(), y_axis.as_dvec4().into(), z_axis.as_dvec4().into()]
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

    #[inline(always)]
    fn transposed(points: &[[Self; 3]], [a, b, c, d]: [u32; 4]) -> [[f64; 4]; 3] {
        let (a, b, c, d) = (points[a as usize], points[b as usize], points[c as usize], points[d as usize]);
        [[a[0], b[0], c[0], d[0]], [a[1], b[1], c[1], d[1]], [a[2], b[2], c[2], d[2]]]
    }

    #[inline]
    fn write_le(self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.to_le_bytes());
    }
}
