//! Values between the samples of a grid that is in memory.

use glam::DVec3;

use super::Sample;

/// The trilinear value at fractional indices. Beyond the grid, that at the nearest point within it, with the number of steps
/// to there.
#[inline]
pub fn trilinear<T: Sample>(values: &[T], dims: [usize; 3], at: DVec3) -> (f64, f64) {
    let within = at.max(DVec3::ZERO).min(DVec3::from(dims.map(|side| (side - 1) as f64)));
    let sample = |[x, y, z]: [usize; 3]| values[(z * dims[1] + y) * dims[0] + x].to_f64();
    (interpolate(within, 1e-6, sample), (at - within).abs().max_element())
}

/// The trilinear value at indices within a grid. A sample whose weight is below `tolerance` is not read, since it may be
/// missing or past the end.
#[inline]
pub fn interpolate(at: DVec3, tolerance: f64, sample: impl Fn([usize; 3]) -> f64) -> f64 {
    lerp_at(at.z, tolerance, |z| lerp_at(at.y, tolerance, |y| lerp_at(at.x, tolerance, |x| sample([x, y, z]))))
}

#[inline]
fn lerp_at(index: f64, tolerance: f64, value: impl Fn(usize) -> f64) -> f64 {
    let low = index as usize;
    let fraction = index - low as f64;
    if !(tolerance..1.0 - tolerance).contains(&fraction) {
        return value(low + usize::from(fraction > 0.5));
    }
    let (a, b) = (value(low), value(low + 1));
    // Equal samples must give exactly their value, since it may equal the level.
    if a == b { a } else { a * (1.0 - fraction) + b * fraction }
}
