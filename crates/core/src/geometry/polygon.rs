//! Formulas for rings and segments in the plane. A ring does not repeat its first point.

use glam::DVec2;

pub type Point = [f64; 2];

/// The signed area by the shoelace formula, and area times centroid relative to `about`. The sum is taken about
/// the ring's first point, so that map coordinates in the millions lose no precision.
pub fn area_and_moment(ring: &[Point], about: DVec2) -> (f64, DVec2) {
    let first = DVec2::from(ring[0]);
    let mut twice_area = 0.0;
    let mut moment = DVec2::ZERO;
    for pair in ring.windows(2) {
        let (a, b) = (DVec2::from(pair[0]) - first, DVec2::from(pair[1]) - first);
        twice_area += a.perp_dot(b);
        moment += (a + b) * a.perp_dot(b);
    }
    (twice_area / 2.0, moment / 6.0 + (first - about) * twice_area / 2.0)
}

/// The length of an open line.
pub fn length(line: &[Point]) -> f64 {
    line.windows(2).map(|pair| DVec2::from(pair[0]).distance(pair[1].into())).sum()
}

pub fn perimeter(ring: &[Point]) -> f64 {
    length(ring) + length(&[ring[ring.len() - 1], ring[0]])
}

pub fn distance_to_segment(point: DVec2, [from, to]: [DVec2; 2]) -> f64 {
    let (along, offset) = (to - from, point - from);
    let fraction =
        if along == DVec2::ZERO { 0.0 } else { (offset.dot(along) / along.length_squared()).clamp(0.0, 1.0) };
    offset.distance(along * fraction)
}

/// Twice the signed area of the triangle that a directed edge makes with a point: positive if the point is on
/// the left. The sign is exact.
#[inline]
pub fn side_of([from, to]: [DVec2; 2], point: DVec2) -> f64 {
    let [a, b, c] = [from, to, point].map(|DVec2 { x, y }| robust::Coord { x, y });
    robust::orient2d(a, b, c)
}
