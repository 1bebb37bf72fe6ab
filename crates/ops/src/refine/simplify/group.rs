//! The distances from sixteen points to sixteen triangles at once.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::Vec3A;

pub const GROUP: usize = 16;

pub type Triangle = [Vec3A; 3];
/// A triangle with its sides.
pub type Labelled = (Triangle, [u32; 2]);

/// Triangles corner by corner, and axis by axis.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Group([[[f32; GROUP]; 3]; 3]);

impl Group {
    #[inline(always)]
    pub fn set(&mut self, lane: usize, corner: usize, point: Vec3A) {
        let [x, y, z] = &mut self.0[corner];
        [x[lane], y[lane], z[lane]] = point.to_array();
    }

    #[inline(always)]
    pub fn triangle(&self, lane: usize) -> [Vec3A; 3] {
        self.0.each_ref().map(|[x, y, z]| Vec3A::new(x[lane], y[lane], z[lane]))
    }

    #[inline(always)]
    pub fn corners<S: Simd>(&self, simd: S) -> [Vectors<S>; 3] {
        let [a, b, c] = &self.0;
        [Vectors::load(simd, a), Vectors::load(simd, b), Vectors::load(simd, c)]
    }
}

/// Triangles that are ready to be measured against.
pub struct Prepared<S: Simd> {
    /// The first corner.
    origin: Vectors<S>,
    /// From there to the other two, and between those, each with the inverse of its squared length.
    sides: [(Vectors<S>, f32x16<S>); 3],
    /// An offset's products with these are its weights of the other two corners.
    weights: [Vectors<S>; 2],
}

impl<S: Simd> Prepared<S> {
    /// One triangle in every lane.
    #[inline(always)]
    pub fn splat(simd: S, [a, b, c]: [Vec3A; 3]) -> Self {
        Self::new(simd, [Vectors::splat(simd, a), Vectors::splat(simd, b), Vectors::splat(simd, c)])
    }

    #[inline(always)]
    pub fn new(simd: S, [origin, b, c]: [Vectors<S>; 3]) -> Self {
        let (first, second, one) = (b.minus(origin), c.minus(origin), f32x16::splat(simd, 1.0));
        let (normal, base) = (first.cross(second), second.minus(first));
        let scale = one / (normal.dot(normal) + 1e-30);
        Self {
            origin,
            sides: [
                (first, one / (first.dot(first) + 1e-30)),
                (second, one / (second.dot(second) + 1e-30)),
                (base, one / (base.dot(base) + 1e-30)),
            ],
            weights: [second.cross(normal).times(scale), normal.cross(first).times(scale)],
        }
    }

    /// Which triangles a point is right above or below, and its squared distance from the point of each under it.
    #[inline(always)]
    pub fn project(&self, points: Vectors<S>) -> (mask32x16<S>, f32x16<S>) {
        let offset = points.minus(self.origin);
        let (u, v) = (offset.dot(self.weights[0]), offset.dot(self.weights[1]));
        let gap = offset.minus(self.sides[0].0.times(u)).minus(self.sides[1].0.times(v));
        (u.min(v).simd_gt(0.0) & (u + v).simd_lt(1.0), gap.dot(gap))
    }

    /// Each is that to some point of the triangle, so rounding cannot make it much too small.
    #[inline(always)]
    pub fn squared_distances(&self, points: Vectors<S>) -> f32x16<S> {
        let ([first, second, base], offset) = (self.sides, points.minus(self.origin));
        let least = offset.beside(first).min(offset.beside(second)).min(offset.minus(first.0).beside(base));
        let (is_over, squared) = self.project(points);
        is_over.select(squared.min(least), least)
    }
}

/// The least of those numbers that have a bit, to within rounding, and its place. None may be negative.
#[inline(always)]
pub fn least(numbers: &[f32], mut bits: u32) -> (f32, usize) {
    let mut best = f32::INFINITY.to_bits();
    while bits != 0 {
        let place = bits.trailing_zeros();
        (bits, best) = (bits & (bits - 1), best.min(numbers[place as usize].to_bits() & !31 | place));
    }
    (f32::from_bits(best & !31), best as usize % 32)
}

/// Sixteen vectors, axis by axis.
#[derive(Clone, Copy)]
pub struct Vectors<S: Simd>([f32x16<S>; 3]);

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn dot(self, Self([x, y, z]): Self) -> f32x16<S> {
        self.0[0] * x + self.0[1] * y + self.0[2] * z
    }

    #[inline(always)]
    pub fn splat(simd: S, point: Vec3A) -> Self {
        Self([f32x16::splat(simd, point.x), f32x16::splat(simd, point.y), f32x16::splat(simd, point.z)])
    }

    /// The squared distance from a segment that starts at the origin, given with the inverse of its squared length.
    #[inline(always)]
    fn beside(self, (side, scale): (Self, f32x16<S>)) -> f32x16<S> {
        let gap = self.minus(side.times((self.dot(side) * scale).max(0.0).min(1.0)));
        gap.dot(gap)
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[[f32; GROUP]; 3]) -> Self {
        Self([f32x16::from_slice(simd, x), f32x16::from_slice(simd, y), f32x16::from_slice(simd, z)])
    }

    #[inline(always)]
    fn cross(self, Self([x, y, z]): Self) -> Self {
        let [a, b, c] = self.0;
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    #[inline(always)]
    fn times(self, factors: f32x16<S>) -> Self {
        Self([self.0[0] * factors, self.0[1] * factors, self.0[2] * factors])
    }

    #[inline(always)]
    pub fn minus(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] - x, self.0[1] - y, self.0[2] - z])
    }
}
