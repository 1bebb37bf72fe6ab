//! Four vectors at once, axis by axis, for arithmetic without branches.

use std::ops::{Mul, Sub};

use glam::{Mat4, Vec3A, Vec4};

#[derive(Clone, Copy)]
pub struct Lanes(pub [Vec4; 3]);

impl Lanes {
    #[inline(always)]
    pub fn new(vectors: [Vec3A; 4]) -> Self {
        let [a, b, c, d] = vectors.map(|vector| vector.extend(0.0));
        let Mat4 { x_axis, y_axis, z_axis, .. } = Mat4::from_cols(a, b, c, d).transpose();
        Self([x_axis, y_axis, z_axis])
    }

    #[inline(always)]
    pub fn splat(vector: Vec3A) -> Self {
        Self([Vec4::splat(vector.x), Vec4::splat(vector.y), Vec4::splat(vector.z)])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Vec4 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline(always)]
    pub fn squared(self) -> Vec4 {
        self.dot(self)
    }

    #[inline(always)]
    pub fn cross(self, Self([x, y, z]): Self) -> Self {
        let [a, b, c] = self.0;
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    /// The first vector in every lane.
    #[inline(always)]
    pub fn splat_first(self) -> Self {
        Self(self.0.map(|axis| Vec4::splat(axis.x)))
    }

    /// The last of `earlier`, and then the first three of these.
    #[inline(always)]
    pub fn shifted_from(self, earlier: Self) -> Self {
        let shift = |axis: usize| Vec4::new(earlier.0[axis].w, self.0[axis].x, self.0[axis].y, self.0[axis].z);
        Self([shift(0), shift(1), shift(2)])
    }
}

impl Sub for Lanes {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self([self.0[0] - other.0[0], self.0[1] - other.0[1], self.0[2] - other.0[2]])
    }
}

impl Mul<Vec4> for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factors: Vec4) -> Self {
        Self([self.0[0] * factors, self.0[1] * factors, self.0[2] * factors])
    }
}
