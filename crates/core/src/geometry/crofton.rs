//! Crofton's formula on a lattice: an area is twice the mean, over all directions, of how often lines cross it.

use glam::{DMat3, DVec3, IVec3};

/// From a sample to its neighbours, with one of each two that are opposite.
pub fn directions() -> impl Iterator<Item = IVec3> + Clone {
    (14..27).map(|code| IVec3::new(code % 3, code / 3 % 3, code / 9) - 1)
}

/// The area that one change between neighbours stands for, along each direction, in a lattice with these steps.
///
/// A direction stands for all that are nearer to it in the world than to any other.
pub fn weights(steps: DMat3) -> [f64; 13] {
    const POINTS: u32 = 1 << 13;
    const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;
    let lines = Vec::from_iter(directions().map(|direction| (steps * direction.as_dvec3()).normalize_and_length()));
    let mut weights = [0.0; 13];
    for index in 0..POINTS {
        let (z, (sin, cos)) =
            ((f64::from(index) + 0.5) / f64::from(POINTS), (f64::from(index) * GOLDEN_ANGLE).sin_cos());
        let point = (DVec3::new(cos, sin, 0.0) * (1.0 - z * z).sqrt()).with_z(z);
        let nearness = |line: usize| lines[line].0.dot(point).abs();
        let nearest = (1..13).fold(0, |best, line| if nearness(line) > nearness(best) { line } else { best });
        weights[nearest] += 2.0 / f64::from(POINTS) * steps.determinant().abs() / lines[nearest].1;
    }
    weights
}
