//! SIMD arithmetic on eight triangles at a time, one in each lane.
//!
//! The width is fixed and no operation is fused, so every processor gives the same bits.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{f64x8, prelude::*};
use glam::DVec3;

pub const LANES: usize = 8;

/// The x, y and z of eight vectors.
#[derive(Clone, Copy)]
pub struct Vectors<S: Simd>(pub [f64x8<S>; 3]);

/// The three corners of up to eight triangles. Unused lanes hold triangles collapsed to a point.
#[inline(always)]
pub fn corners<S: Simd, C: Copy + Into<f64>>(simd: S, points: &[[C; 3]], triangles: &[[u32; 3]]) -> [Vectors<S>; 3] {
    let mut padded = [[triangles[0][0]; 3]; LANES];
    let triangles = triangles.first_chunk::<LANES>().unwrap_or_else(|| {
        padded[..triangles.len()].copy_from_slice(triangles);
        &padded
    });
    [gather(simd, points, triangles, 0), gather(simd, points, triangles, 1), gather(simd, points, triangles, 2)]
}

#[inline(always)]
fn gather<S: Simd, C: Copy + Into<f64>>(
    simd: S,
    points: &[[C; 3]],
    triangles: &[[u32; 3]; LANES],
    corner: usize,
) -> Vectors<S> {
    // With x and y loaded as a pair, the compiler emits no gather instructions, which take twice as long.
    let (mut pairs, mut z) = ([[points[0][0]; 2]; LANES], [points[0][0]; LANES]);
    for lane in 0..LANES {
        let point = points[triangles[lane][corner] as usize];
        (pairs[lane], z[lane]) = ([point[0], point[1]], point[2]);
    }
    let (first, second) = (widen(simd, &pairs.as_flattened()[..LANES]), widen(simd, &pairs.as_flattened()[LANES..]));
    Vectors([first.unzip_low(second), first.unzip_high(second), widen(simd, &z)])
}

#[inline(always)]
fn widen<S: Simd, C: Copy + Into<f64>>(simd: S, numbers: &[C]) -> f64x8<S> {
    let mut wide = [0.0; LANES];
    for lane in 0..LANES {
        wide[lane] = numbers[lane].into();
    }
    wide.simd_into(simd)
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn splat(simd: S, vector: DVec3) -> Self {
        Self([f64x8::splat(simd, vector.x), f64x8::splat(simd, vector.y), f64x8::splat(simd, vector.z)])
    }

    #[inline(always)]
    pub fn dot(self, Self(b): Self) -> f64x8<S> {
        self.0[0] * b[0] + self.0[1] * b[1] + self.0[2] * b[2]
    }

    #[inline(always)]
    pub fn cross(self, Self(b): Self) -> Self {
        let a = self.0;
        Self([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
    }
}

impl<S: Simd> Add for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, Self(b): Self) -> Self {
        Self([self.0[0] + b[0], self.0[1] + b[1], self.0[2] + b[2]])
    }
}

impl<S: Simd> Sub for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, Self(b): Self) -> Self {
        Self([self.0[0] - b[0], self.0[1] - b[1], self.0[2] - b[2]])
    }
}

impl<S: Simd> Mul<f64x8<S>> for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64x8<S>) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}
