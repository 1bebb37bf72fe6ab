//! How far a collapse moves the surface.
//!
//! Seen along a direction that they all face, the triangles before and after cover the same polygon.
//! That pairs each point of one surface with a point of the other, and their distance is greatest at
//! a corner of the overlap of two triangles. Adding these distances up bounds the error both ways.

use glam::{DVec2, DVec3};

/// For each new triangle, a bound on its distance from the first surface. `old` has those bounds for the
/// triangles that it replaces. `None` if the triangles do not all face along the normal.
pub fn carry(old: &[([DVec3; 3], f64)], new: &[[DVec3; 3]], normal: DVec3) -> Option<Vec<f64>> {
    let (x, y) = normal.any_orthonormal_pair();
    let view = |triangle: &[DVec3; 3]| {
        let [a, b, c] = triangle
            .map(|corner| corner - new[0][0])
            .map(|corner| DVec3::new(corner.dot(x), corner.dot(y), corner.dot(normal)));
        let up = (b - a).cross(c - a);
        (up.z > 1e-6 * up.length()).then_some(([a, b, c], up))
    };
    let old: Vec<_> = old.iter().map(|(triangle, bound)| Some((view(triangle)?, *bound))).collect::<Option<_>>()?;
    // A fan can face one way and yet wind twice around its middle.
    let turn: f64 = new
        .iter()
        .map(|triangle| view(triangle).map(|([a, b, c], _)| (b - a).truncate().angle_to((c - a).truncate())))
        .sum::<Option<_>>()?;
    let mut overlap = Vec::new();
    let mut spare = Vec::new();
    let bound = |triangle: &[DVec3; 3]| {
        let (corners, up) = view(triangle)?;
        let mut most = 0f64;
        for &((before, up_before), bound) in &old {
            overlap.clear();
            overlap.extend(before);
            (0..3).for_each(|half_edge| {
                clip(&mut overlap, &mut spare, corners[half_edge].truncate(), corners[(half_edge + 1) % 3].truncate())
            });
            let area: f64 = overlap.windows(2).map(|pair| (pair[0] - overlap[0]).cross(pair[1] - overlap[0]).z).sum();
            if area > 1e-10 * up.z.min(up_before.z) {
                most = overlap
                    .iter()
                    .map(|point| bound + ((*point - corners[0]).dot(up) / up.z).abs())
                    .fold(most, f64::max);
            }
        }
        Some(most)
    };
    (turn < 7.0).then(|| new.iter().map(bound).collect())?
}

/// Keeps the part of a convex polygon that is left of a line.
fn clip(polygon: &mut Vec<DVec3>, spare: &mut Vec<DVec3>, from: DVec2, to: DVec2) {
    spare.clear();
    for (&a, &b) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let [left_a, left_b] = [a, b].map(|point| (to - from).perp_dot(point.truncate() - from));
        spare.extend((left_a >= 0.0).then_some(a));
        spare.extend((left_a * left_b < 0.0).then(|| a.lerp(b, left_a / (left_a - left_b))));
    }
    std::mem::swap(polygon, spare);
}
