//! The distances from a cluster of points to a mesh, in one walk through its hierarchy.
//!
//! Lower bounds in `f32` rule out boxes and triangles for all the points at once. What is left is measured in `f64`, so
//! each distance is that of a search for its point alone.

use fearless_simd::{Level, dispatch, prelude::*};
use glam::{DVec3, Vec3};

use isomarch_core::geometry::Bounds;
use isomarch_core::geometry::triangle::{Triangle, normal, squared_distance};
use isomarch_core::grid::BRICK_SAMPLES;
use isomarch_core::spatial::Bvh;

pub type Cluster = [DVec3; BRICK_SAMPLES];

/// More than the error of a bound, as a share of the size of the mesh and the points together.
const SLACK: f64 = 2e-6;

/// A triangle's unit normal, and then those of its edges within its plane. All are zero if it is degenerate.
#[derive(Clone, Copy, Default)]
pub struct Normals([Vec3; 4]);

impl Normals {
    pub fn of(triangle @ [a, b, c]: Triangle) -> Self {
        let face = normal(triangle);
        if face.length_squared() <= 1e-14 * a.distance_squared(b) * a.distance_squared(c) {
            return Self::default();
        }
        let edges = [b - a, c - b, a - c].map(|edge| edge.cross(face));
        Self([face, edges[0], edges[1], edges[2]].map(|normal| normal.normalize_or_zero().as_vec3()))
    }
}

/// The points about their middle, in a unit that keeps squares within `f32`.
struct Lanes {
    middle: DVec3,
    scale: f64,
    coordinates: [[f32; BRICK_SAMPLES]; 3],
    /// The squared distance beyond which nothing matters to each point.
    limits: [f32; BRICK_SAMPLES],
}

impl Lanes {
    #[inline(always)]
    fn local(&self, point: DVec3) -> Vec3 {
        ((point - self.middle) * self.scale).as_vec3()
    }

    #[inline(always)]
    fn vector<S: Simd>(simd: S, lanes: &[f32; BRICK_SAMPLES], first: usize) -> S::f32s {
        S::f32s::from_slice(simd, &lanes[first..first + S::f32s::LEN])
    }

    #[inline(always)]
    fn any_near_box<S: Simd>(&self, simd: S, bounds: Bounds) -> bool {
        let (min, max) = (self.local(bounds.min), self.local(bounds.max));
        let (middle, half) = ((min + max) / 2.0, (max - min) / 2.0);
        let mut least = S::f32s::splat(simd, f32::MAX);
        for first in (0..BRICK_SAMPLES).step_by(S::f32s::LEN) {
            let mut excess = -Self::vector(simd, &self.limits, first);
            for axis in 0..3 {
                let gap =
                    ((Self::vector(simd, &self.coordinates[axis], first) - middle[axis]).abs() - half[axis]).max(0.0);
                excess = gap.mul_add(gap, excess);
            }
            least = least.min(excess);
        }
        least.simd_le(0.0).to_bitmask() != 0
    }

    /// A bit for each point to which this triangle may be the nearest so far.
    #[inline(always)]
    fn near_triangle<S: Simd>(&self, simd: S, [a, b, c]: Triangle, Normals(normals): &Normals) -> u64 {
        let (corners, mut offsets, mut near) = ([a, a, b, c], [0.0; 4], 0);
        for plane in 0..4 {
            offsets[plane] = -normals[plane].dot(self.local(corners[plane]));
        }
        for first in (0..BRICK_SAMPLES).step_by(S::f32s::LEN) {
            let mut heights = [S::f32s::splat(simd, 0.0); 4];
            for plane in 0..4 {
                heights[plane] = S::f32s::splat(simd, offsets[plane]);
                for axis in 0..3 {
                    let coordinates = Self::vector(simd, &self.coordinates[axis], first);
                    heights[plane] = coordinates.mul_add(normals[plane][axis], heights[plane]);
                }
            }
            let beside = heights[1].max(heights[2]).max(heights[3]).max(0.0);
            let squared = beside.mul_add(beside, heights[0] * heights[0]);
            near |= squared.simd_le(Self::vector(simd, &self.limits, first)).to_bitmask() << first;
        }
        near
    }
}

/// The points must be finite. `normals` are those of each triangle.
pub fn distances(bvh: &Bvh, normals: &[Normals], points: &Cluster) -> [f64; BRICK_SAMPLES] {
    dispatch!(Level::new(), simd => walk(simd, bvh, normals, points))
}

#[inline(always)]
fn walk<S: Simd>(simd: S, bvh: &Bvh, normals: &[Normals], points: &Cluster) -> [f64; BRICK_SAMPLES] {
    let own = Bounds::of(*points);
    let (middle, scale) = (own.middle(), own.union(bvh.nodes[0].bounds).diagonal().recip());
    let coordinates = [0, 1, 2].map(|axis| points.map(|point| ((point[axis] - middle[axis]) * scale) as f32));
    let mut lanes = Lanes { middle, scale, coordinates, limits: [f32::MAX; BRICK_SAMPLES] };
    let mut best = [f64::INFINITY; BRICK_SAMPLES];
    let mut stack = Vec::with_capacity(64);
    stack.push(0);
    while let Some(index) = stack.pop() {
        let node = &bvh.nodes[index];
        if !lanes.any_near_box(simd, node.bounds) {
            continue;
        }
        let Some(triangle) = node.triangle() else {
            let [left, right] = bvh.children(index);
            let is_left_nearer = bvh.nodes[left].squared_distance(middle) <= bvh.nodes[right].squared_distance(middle);
            stack.extend(if is_left_nearer { [right, left] } else { [left, right] });
            continue;
        };
        let corners = bvh.corners(triangle);
        let mut near = lanes.near_triangle(simd, corners, &normals[triangle as usize]);
        while near != 0 {
            let lane = near.trailing_zeros() as usize;
            near &= near - 1;
            let squared = squared_distance(corners, points[lane]);
            if squared < best[lane] {
                (best[lane], lanes.limits[lane]) = (squared, (squared.sqrt() * scale + SLACK).powi(2) as f32);
            }
        }
    }
    best.map(f64::sqrt)
}
