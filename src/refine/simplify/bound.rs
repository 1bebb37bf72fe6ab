//! An upper bound on how far edge collapses have moved the surface.
//!
//! Projected along a direction that they all face, the triangles before and after a collapse cover the same
//! polygon. That pairs each point of one surface with a point of the other, and the distance within a pair is
//! greatest at a corner of the overlap of an old and a new triangle. Summing these distances over successive
//! collapses bounds the error in both directions.

use glam::{DVec2, DVec3};

/// For each new triangle, a bound on its distance from the original surface. `old` holds the replaced triangles
/// with their bounds. Returns `None` unless all triangles face along `normal`.
pub fn propagate(old: &[([DVec3; 3], f64)], new: &[[DVec3; 3]], normal: DVec3) -> Option<Vec<f64>> {
    let (x, y) = normal.any_orthonormal_pair();
    let project = |triangle: &[DVec3; 3]| {
        let [a, b, c] = triangle
            .map(|corner| corner - new[0][0])
            .map(|corner| DVec3::new(corner.dot(x), corner.dot(y), corner.dot(normal)));
        let face_normal = (b - a).cross(c - a);
        (face_normal.z > 1e-6 * face_normal.length()).then_some(([a, b, c], face_normal))
    };
    let old: Vec<_> = old.iter().map(|(triangle, bound)| Some((project(triangle)?, *bound))).collect::<Option<_>>()?;
    // A fan whose triangles all face one way can still wind twice around its centre. A total angle of 7 lies
    // between one turn and two.
    let total_angle: f64 = new
        .iter()
        .map(|triangle| project(triangle).map(|([a, b, c], _)| (b - a).truncate().angle_to((c - a).truncate())))
        .sum::<Option<_>>()?;
    let mut overlap = Vec::new();
    let mut scratch = Vec::new();
    let bound = |triangle: &[DVec3; 3]| {
        let (corners, face_normal) = project(triangle)?;
        let mut max_error = 0f64;
        for &((old_corners, old_normal), bound) in &old {
            overlap.clear();
            overlap.extend(old_corners);
            (0..3).for_each(|edge| {
                clip(&mut overlap, &mut scratch, corners[edge].truncate(), corners[(edge + 1) % 3].truncate())
            });
            let area: f64 = overlap.windows(2).map(|pair| (pair[0] - overlap[0]).cross(pair[1] - overlap[0]).z).sum();
            if area > 1e-10 * face_normal.z.min(old_normal.z) {
                max_error = overlap
                    .iter()
                    .map(|point| bound + ((*point - corners[0]).dot(face_normal) / face_normal.z).abs())
                    .fold(max_error, f64::max);
            }
        }
        Some(max_error)
    };
    (total_angle < 7.0).then(|| new.iter().map(bound).collect())?
}

/// Clips a convex polygon to the left of a directed line in the xy plane, interpolating z.
fn clip(polygon: &mut Vec<DVec3>, scratch: &mut Vec<DVec3>, from: DVec2, to: DVec2) {
    scratch.clear();
    for (&a, &b) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let [left_a, left_b] = [a, b].map(|point| (to - from).perp_dot(point.truncate() - from));
        scratch.extend((left_a >= 0.0).then_some(a));
        scratch.extend((left_a * left_b < 0.0).then(|| a.lerp(b, left_a / (left_a - left_b))));
    }
    std::mem::swap(polygon, scratch);
}
