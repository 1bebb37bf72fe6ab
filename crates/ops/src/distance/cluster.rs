//! The distances from a cluster of points to a mesh, in one walk through its hierarchy.
//!
//! Distances in `f32` rule out boxes and triangles for all the points at once. What is left is measured in `f64`, so
//! each distance is that of a search for its point alone.

use fearless_simd::{Level, dispatch, prelude::*};
use glam::{DVec3, Vec3};

use isomarch_core::geometry::Bounds;
use isomarch_core::geometry::triangle::{Triangle, normal, squared_distance};
use isomarch_core::grid::BRICK_SAMPLES;
use isomarch_core::spatial::Bvh;

pub type Cluster = [DVec3; BRICK_SAMPLES];

/// More than the error of two distances, as a share of the size of the mesh and the points together.
const SLACK: f32 = 2e-6;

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

    /// The first point to which something in the box may be the nearest so far.
    #[inline(always)]
    fn first_near<S: Simd>(&self, simd: S, bounds: Bounds) -> Option<usize> {
        let (min, max) = (self.local(bounds.min), self.local(bounds.max));
        let (middle, half) = ((min + max) / 2.0, (max - min) / 2.0);
        for first in (0..BRICK_SAMPLES).step_by(S::f32s::LEN) {
            let mut excess = -Self::vector(simd, &self.limits, first);
            for axis in 0..3 {
                let gap =
                    ((Self::vector(simd, &self.coordinates[axis], first) - middle[axis]).abs() - half[axis]).max(0.0);
                excess = gap.mul_add(gap, excess);
            }
            if let near @ 1.. = excess.simd_le(0.0).to_bitmask() {
                return Some(first + near.trailing_zeros() as usize);
            }
        }
        None
    }

    /// Lowers the limits by a triangle. `keep` gets the first lane and the squared distances of each vector that it concerns.
    #[inline(always)]
    fn meet<S: Simd>(
        &mut self,
        simd: S,
        triangle: Triangle,
        Normals(normals): &Normals,
        mut keep: impl FnMut(usize, S::f32s),
    ) {
        let corners = [self.local(triangle[0]), self.local(triangle[1]), self.local(triangle[2])];
        for first in (0..BRICK_SAMPLES).step_by(S::f32s::LEN) {
            let mut offsets = [[S::f32s::splat(simd, 0.0); 3]; 3];
            for (offset, corner) in offsets.iter_mut().zip(corners) {
                for axis in 0..3 {
                    offset[axis] = Self::vector(simd, &self.coordinates[axis], first) - corner[axis];
                }
            }
            let (height, limits) = (dot::<S>(offsets[0], normals[0]), Self::vector(simd, &self.limits, first));
            let beside = dot::<S>(offsets[0], normals[1])
                .max(dot::<S>(offsets[1], normals[2]))
                .max(dot::<S>(offsets[2], normals[3]));
            if beside.max(0.0).mul_add(beside, height * height).simd_le(limits).to_bitmask() == 0 {
                continue;
            }
            let mut to_edges = S::f32s::splat(simd, f32::MAX);
            for (from, offset @ [x, y, z]) in offsets.into_iter().enumerate() {
                let edge = corners[(from + 1) % 3] - corners[from];
                let along = dot::<S>(offset, edge / edge.length_squared().max(f32::MIN_POSITIVE)).max(0.0).min(1.0);
                let [x, y, z] = [x - along * edge.x, y - along * edge.y, z - along * edge.z];
                to_edges = to_edges.min(x.mul_add(x, y.mul_add(y, z * z)));
            }
            // Beyond the tip of a sliver, rounding could put a point within all three edges.
            let squared = beside.simd_lt(-0.25 * SLACK).select(height * height, to_edges);
            if squared.simd_le(limits).to_bitmask() != 0 {
                let reach = squared.sqrt() + SLACK;
                limits.min(reach * reach).store_slice(&mut self.limits[first..first + S::f32s::LEN]);
                keep(first, squared);
            }
        }
    }
}

#[inline(always)]
fn dot<S: Simd>([x, y, z]: [S::f32s; 3], other: Vec3) -> S::f32s {
    x.mul_add(other.x, y.mul_add(other.y, z * other.z))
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
    let mut candidates = Vec::with_capacity(256);
    let mut stack = Vec::with_capacity(64);
    stack.push(0);
    while let Some(index) = stack.pop() {
        let node = &bvh.nodes[index];
        let Some(point) = lanes.first_near(simd, node.bounds).map(|lane| points[lane]) else { continue };
        let Some(triangle) = node.triangle() else {
            let [left, right] = bvh.children(index);
            let is_left_nearer = bvh.nodes[left].squared_distance(point) <= bvh.nodes[right].squared_distance(point);
            stack.extend(if is_left_nearer { [right, left] } else { [left, right] });
            continue;
        };
        let keep = |first, squared| candidates.push((triangle, first, squared));
        lanes.meet(simd, bvh.corners(triangle), &normals[triangle as usize], keep);
    }
    let mut best = [f64::INFINITY; BRICK_SAMPLES];
    for (triangle, first, squared) in candidates {
        let mut near = squared.simd_le(Lanes::vector(simd, &lanes.limits, first)).to_bitmask();
        while near != 0 {
            let lane = first + near.trailing_zeros() as usize;
            best[lane] = best[lane].min(squared_distance(bvh.corners(triangle), points[lane]));
            near &= near - 1;
        }
    }
    best.map(f64::sqrt)
}
