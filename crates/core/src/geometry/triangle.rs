//! Formulas for a triangle in space.

use glam::{DVec2, DVec3};

use super::polygon::side_of;

pub type Triangle = [DVec3; 3];

#[derive(Debug, Clone, Copy)]
pub struct Ray {
    pub origin: DVec3,
    pub direction: DVec3,
}

impl Ray {
    #[inline]
    pub fn at(self, t: f64) -> DVec3 {
        self.origin + self.direction * t
    }

    /// The t at which the ray's line meets a triangle's plane, and the barycentric coordinates there. They are
    /// not finite if the ray is parallel to the plane.
    #[inline]
    pub fn intersect_plane(self, [a, b, c]: Triangle) -> (f64, DVec3) {
        let ab = b - a;
        let ac = c - a;
        let offset = self.origin - a;
        let direction_cross_ac = self.direction.cross(ac);
        let offset_cross_ab = offset.cross(ab);
        let [t, u, v] =
            (DVec3::new(ac.dot(offset_cross_ab), offset.dot(direction_cross_ac), self.direction.dot(offset_cross_ab))
                / ab.dot(direction_cross_ac))
            .into();
        (t, DVec3::new(1.0 - u - v, u, v))
    }
}

/// The unnormalised normal, whose length is twice the area.
#[inline]
pub fn normal([a, b, c]: Triangle) -> DVec3 {
    (b - a).cross(c - a)
}

/// The squared distance to the nearest point of a triangle, which may be degenerate.
#[inline]
pub fn squared_distance(triangle: Triangle, point: DVec3) -> f64 {
    let [a, b, c] = triangle;
    let normal = normal(triangle);
    // If the corners are this close to collinear, the normal is mostly rounding error.
    let is_degenerate = normal.length_squared() <= 1e-16 * a.distance_squared(b) * a.distance_squared(c);
    let mut min_squared = f64::INFINITY;
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let edge = to - from;
        let offset = point - from;
        if is_degenerate || edge.cross(offset).dot(normal) < 0.0 {
            let fraction = (offset.dot(edge) / edge.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            min_squared = min_squared.min(offset.distance_squared(edge * fraction));
        }
    }
    if min_squared.is_finite() { min_squared } else { (point - a).dot(normal).powi(2) / normal.length_squared() }
}

/// The point of a triangle that is nearest to another.
pub fn closest_point(triangle @ [a, b, c]: Triangle, point: DVec3) -> DVec3 {
    let (normal, edges) = (normal(triangle), [[a, b], [b, c], [c, a]]);
    let is_degenerate = normal.length_squared() <= 1e-16 * a.distance_squared(b) * a.distance_squared(c);
    let passed =
        edges.into_iter().filter(|&[from, to]| is_degenerate || (to - from).cross(point - from).dot(normal) < 0.0);
    passed
        .map(|edge| closest_on_segment(edge, point))
        .min_by(|one, other| one.distance_squared(point).total_cmp(&other.distance_squared(point)))
        .unwrap_or_else(|| point - (point - a).project_onto(normal))
}

pub fn closest_on_segment([from, to]: [DVec3; 2], point: DVec3) -> DVec3 {
    from.lerp(to, ((point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0))
}

/// The signed solid angle that a triangle subtends, positive from behind (Van Oosterom and Strackee, 1983).
#[inline]
pub fn solid_angle(triangle: Triangle, from: DVec3) -> f64 {
    let [a, b, c] = triangle.map(|corner| corner - from);
    let [la, lb, lc] = [a.length(), b.length(), c.length()];
    2.0 * a.dot(b.cross(c)).atan2(la * lb * lc + a.dot(b) * lc + b.dot(c) * la + c.dot(a) * lb)
}

/// Which side of a triangle's plane a point is on, with an exact sign.
#[inline]
pub fn orientation(triangle: Triangle, point: DVec3) -> i8 {
    let [a, b, c, d] =
        [triangle[0], triangle[1], triangle[2], point].map(|DVec3 { x, y, z }| robust::Coord3D { x, y, z });
    sign(robust::orient3d(a, b, c, d))
}

fn sign(value: f64) -> i8 {
    i8::from(value > 0.0) - i8::from(value < 0.0)
}

/// An exact test of which side of a line a point is on, for lines and points in the plane of this triangle.
#[inline]
pub fn coplanar_orientation(triangle: Triangle) -> impl Fn([DVec3; 2], DVec3) -> i8 {
    let dropped_axis = normal(triangle).abs().max_position();
    let project = move |point: DVec3| DVec2::new(point[(dropped_axis + 1) % 3], point[(dropped_axis + 2) % 3]);
    move |line, point| sign(side_of(line.map(project), project(point)))
}

/// Whether a segment has a point in common with a triangle, exactly.
#[inline]
pub fn touches_segment(triangle @ [a, b, c]: Triangle, [from, to]: [DVec3; 2]) -> bool {
    let edges = [[a, b], [b, c], [c, a]];
    match [from, to].map(|end| orientation(triangle, end)) {
        [0, 0] => {
            // A coplanar segment and triangle are disjoint exactly if the line of the segment or of an edge
            // separates them.
            let side = coplanar_orientation(triangle);
            let outside = -side([a, b], c);
            let is_beyond = edges.into_iter().any(|line| side(line, from) == outside && side(line, to) == outside);
            !is_beyond && triangle.map(|corner| side([from, to], corner)).iter().sum::<i8>().abs() != 3
        }
        [start, end] if start == end => false,
        _ => {
            let orientations = edges.map(|[first, second]| orientation([from, to, first], second));
            !(orientations.contains(&1) && orientations.contains(&-1))
        }
    }
}

/// Whether two triangles with an area have a point in common other than a shared vertex or edge, exactly.
#[inline]
pub fn intersect(first: [u32; 3], second: [u32; 3], position: impl Fn(u32) -> DVec3) -> bool {
    // Reorders a triangle's corners so that the shared ones come first.
    let sorted = |mut triangle: [u32; 3], other: [u32; 3]| {
        triangle.sort_unstable_by_key(|vertex| !other.contains(vertex));
        triangle.map(&position)
    };
    let (a, b) = (sorted(first, second), sorted(second, first));
    let opposite_edge_touches =
        |from: Triangle, to, corner: usize| touches_segment(to, [from[(corner + 1) % 3], from[(corner + 2) % 3]]);
    match first.iter().filter(|vertex| second.contains(vertex)).count() {
        0 => (0..3).any(|corner| opposite_edge_touches(a, b, corner) || opposite_edge_touches(b, a, corner)),
        1 => opposite_edge_touches(a, b, 0) || opposite_edge_touches(b, a, 0),
        // Triangles that share an edge overlap only if they are coplanar and on the same side of it.
        2 => {
            orientation(a, b[2]) == 0
                && coplanar_orientation(a)([a[0], a[1]], a[2]) == coplanar_orientation(a)([a[0], a[1]], b[2])
        }
        _ => true,
    }
}

#[test]
fn corners_that_are_in_line_but_for_rounding_make_a_segment() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = || DVec3::from([(); 3].map(|()| random.f64() - 0.5));
    for _ in 0..1000 {
        let start = point();
        let along = point().normalize();
        let at = |t| start + along * t;
        assert!((squared_distance([at(0.0), at(0.3), at(1.0)], at(3.0)) - 4.0).abs() < 1e-9);
    }
}
