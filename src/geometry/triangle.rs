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
    pub fn at(self, way: f64) -> DVec3 {
        self.origin + self.direction * way
    }

    /// How far along the ray its line meets a triangle's plane, and the barycentric coordinates there.
    /// They are not finite if it runs along the plane.
    pub fn meet(self, [a, b, c]: Triangle) -> (f64, DVec3) {
        let first = b - a;
        let second = c - a;
        let offset = self.origin - a;
        let across = self.direction.cross(second);
        let lever = offset.cross(first);
        let [way, u, v] =
            (DVec3::new(second.dot(lever), offset.dot(across), self.direction.dot(lever)) / first.dot(across)).into();
        (way, DVec3::new(1.0 - u - v, u, v))
    }
}

/// As long as twice the area.
pub fn normal([a, b, c]: Triangle) -> DVec3 {
    (b - a).cross(c - a)
}

/// To the nearest point of a triangle, which may have no area.
pub fn squared_distance(triangle: Triangle, point: DVec3) -> f64 {
    let [a, b, c] = triangle;
    let normal = normal(triangle);
    // With corners this nearly in line, the normal is mostly rounding error.
    let is_flat = normal.length_squared() <= 1e-16 * a.distance_squared(b) * a.distance_squared(c);
    let mut least = f64::INFINITY;
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let (side, offset) = (to - from, point - from);
        if is_flat || side.cross(offset).dot(normal) < 0.0 {
            let fraction = (offset.dot(side) / side.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            least = least.min(offset.distance_squared(side * fraction));
        }
    }
    if least.is_finite() { least } else { (point - a).dot(normal).powi(2) / normal.length_squared() }
}

/// Positive as seen from behind, by Van Oosterom and Strackee's formula (1983).
pub fn solid_angle(triangle: Triangle, from: DVec3) -> f64 {
    let [a, b, c] = triangle.map(|corner| corner - from);
    let [la, lb, lc] = [a.length(), b.length(), c.length()];
    2.0 * a.dot(b.cross(c)).atan2(la * lb * lc + a.dot(b) * lc + b.dot(c) * la + c.dot(a) * lb)
}

/// Which side of a triangle's plane a point is on, with an exact sign.
pub fn height_sign(triangle: Triangle, point: DVec3) -> i8 {
    let [a, b, c, d] =
        [triangle[0], triangle[1], triangle[2], point].map(|DVec3 { x, y, z }| robust::Coord3D { x, y, z });
    sign(robust::orient3d(a, b, c, d))
}

fn sign(value: f64) -> i8 {
    i8::from(value > 0.0) - i8::from(value < 0.0)
}

/// Which side of a line a point is on, exactly, where all lie in the plane of a triangle.
pub fn side_within(triangle: Triangle) -> impl Fn([DVec3; 2], DVec3) -> i8 {
    let dropped = normal(triangle).abs().max_position();
    let flat = move |point: DVec3| DVec2::new(point[(dropped + 1) % 3], point[(dropped + 2) % 3]);
    move |line, point| sign(side_of(line.map(flat), flat(point)))
}

/// Whether a segment has a point in common with a triangle, exactly.
pub fn touches(triangle @ [a, b, c]: Triangle, [from, to]: [DVec3; 2]) -> bool {
    let sides = [[a, b], [b, c], [c, a]];
    match [from, to].map(|end| height_sign(triangle, end)) {
        [0, 0] => {
            // In one plane, they are apart just if one of their four lines parts them.
            let side = side_within(triangle);
            let outside = -side([a, b], c);
            let is_beyond = sides.into_iter().any(|line| side(line, from) == outside && side(line, to) == outside);
            !is_beyond && triangle.map(|corner| side([from, to], corner)).iter().sum::<i8>().abs() != 3
        }
        [start, end] if start == end => false,
        _ => {
            let turns = sides.map(|[first, second]| height_sign([from, to, first], second));
            !(turns.contains(&1) && turns.contains(&-1))
        }
    }
}

#[test]
fn corners_that_are_in_line_but_for_rounding_make_a_segment() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = || DVec3::from([(); 3].map(|()| random.f64() - 0.5));
    for _ in 0..1000 {
        let start = point();
        let along = point().normalize();
        let at = |way| start + along * way;
        assert!((squared_distance([at(0.0), at(0.3), at(1.0)], at(3.0)) - 4.0).abs() < 1e-9);
    }
}
