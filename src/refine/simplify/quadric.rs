//! The sum of squared distances to some planes, each weighted by its area (Garland and Heckbert, 1997).

use glam::{DMat3, DVec3};

/// xᵀ A x − 2 b·x + c, with the symmetric A as its diagonal and as yz, zx, xy.
#[derive(Clone, Copy, Default)]
pub struct Quadric {
    diagonal: DVec3,
    across: DVec3,
    b: DVec3,
    c: f64,
}

impl std::ops::Add for Quadric {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            diagonal: self.diagonal + other.diagonal,
            across: self.across + other.across,
            b: self.b + other.b,
            c: self.c + other.c,
        }
    }
}

impl Quadric {
    pub fn of_triangle([a, b, c]: [DVec3; 3]) -> Self {
        let weighted = (b - a).cross(c - a);
        let normal = weighted.normalize_or_zero();
        let height = weighted.dot(a);
        let across = DVec3::new(normal.y * weighted.z, normal.z * weighted.x, normal.x * weighted.y);
        Self { diagonal: normal * weighted, across, b: normal * height, c: normal.dot(a) * height }
    }

    fn matrix(&self, extra: f64) -> DMat3 {
        let (DVec3 { x, y, z }, DVec3 { x: yz, y: zx, z: xy }) = (self.diagonal + extra, self.across);
        DMat3::from_cols_array(&[x, xy, zx, xy, y, yz, zx, yz, z])
    }

    pub fn weight(&self) -> f64 {
        self.diagonal.element_sum()
    }

    pub fn error(&self, point: DVec3) -> f64 {
        (point.dot(self.matrix(0.0) * point - 2.0 * self.b) + self.c).max(0.0)
    }

    /// The point of least error, drawn weakly to `near` where the planes leave it free, and the
    /// matrix that gives the cheapest way to move it in any direction.
    pub fn least(&self, near: DVec3) -> (DVec3, DMat3) {
        let inverse = self.matrix(1e-3 * self.weight() + 1e-60).inverse();
        (near + inverse * (self.b - self.matrix(0.0) * near), inverse)
    }
}
