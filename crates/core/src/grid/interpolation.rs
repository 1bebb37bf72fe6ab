//! Values between the samples of a grid that is in memory.

use glam::DVec3;

/// The trilinear value at fractional indices. Beyond the grid, that at the nearest point within it, with the number of steps
/// to there.
#[inline]
pub fn trilinear(values: &[f32], dims: [usize; 3], at: DVec3) -> (f64, f64) {
    let within = at.max(DVec3::ZERO).min(DVec3::from(dims.map(|side| (side - 1) as f64)));
    let low = within.as_ivec3();
    let fractions = within - low.as_dvec3();
    let [x, y, z] = low.to_array().map(|index| index as usize);
    // A sample that has no weight is not read, since it may be missing or past the end.
    let mix = |fraction: f64, value: &dyn Fn(usize) -> f64| {
        if fraction < 1e-6 { value(0) } else { value(0) * (1.0 - fraction) + value(1) * fraction }
    };
    let sample = |dx, dy, dz| f64::from(values[((z + dz) * dims[1] + y + dy) * dims[0] + x + dx]);
    let value = mix(fractions.z, &|dz| mix(fractions.y, &|dy| mix(fractions.x, &|dx| sample(dx, dy, dz))));
    (value, (at - within).abs().max_element())
}
