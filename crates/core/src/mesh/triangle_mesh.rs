//! A whole mesh in full precision, which is all that an algorithm sees.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::{DAffine3, DVec3};

use super::{Closure, Connectivity, Measures, VertexColours, VertexSite};
use crate::geometry::{Bounds, Coordinate};
use crate::memory::reserve;
use crate::parallel;

#[derive(Debug, Clone, Default)]
pub struct TriangleMesh {
    pub vertices: Vec<[f64; 3]>,
    pub triangles: Vec<[u32; 3]>,
    /// The point from which the vertices are rounded to `f32`. They include it.
    pub origin: DVec3,
    /// The site of each vertex in the grid. Empty unless the kernel was asked for sites.
    pub sites: Vec<VertexSite>,
    pub vertex_colours: VertexColours,
    pub closure: Closure,
    /// How far simplifying has moved it, if it has been simplified.
    pub deviation: Option<f64>,
    /// Cached when a mesh file is read, so that inspection need not compute it again.
    pub connectivity: Option<Connectivity>,
}

impl TriangleMesh {
    /// It is assumed to be closed.
    pub fn new(vertices: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> Self {
        Self { vertices, triangles, ..Self::default() }
    }

    /// One with the same origin and deviation, for a part of this one.
    pub fn emptied(&self) -> Self {
        Self { origin: self.origin, deviation: self.deviation, ..Self::default() }
    }

    /// Concatenates the vertices and triangles of several meshes, in order.
    pub fn joined(meshes: &[&Self]) -> Self {
        let mut all = Self::default();
        reserve(&mut all.vertices, meshes.iter().map(|mesh| mesh.vertices.len()).sum());
        reserve(&mut all.triangles, meshes.iter().map(|mesh| mesh.triangles.len()).sum());
        for mesh in meshes {
            let first = all.vertices.len() as u32;
            all.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + first)));
            all.vertices.extend(&mesh.vertices);
            all.closure = all.closure.max(mesh.closure);
        }
        all
    }

    /// The sum of the triangles' areas.
    pub fn area(&self) -> f64 {
        self.measures().area()
    }

    /// The enclosed volume, or `None` if the mesh is open or its winding is mixed.
    pub fn volume(&self) -> Option<f64> {
        self.measures().volume()
    }

    #[inline]
    pub fn vertex(&self, index: u32) -> DVec3 {
        self.vertices[index as usize].into()
    }

    #[inline]
    pub fn corners(&self, [a, b, c]: [u32; 3]) -> [DVec3; 3] {
        [self.vertex(a), self.vertex(b), self.vertex(c)]
    }

    /// A triangle's unnormalised normal, whose length is twice its area.
    #[inline]
    pub fn normal(&self, triangle: [u32; 3]) -> DVec3 {
        crate::geometry::triangle::normal(self.corners(triangle))
    }

    pub fn bounds(&self) -> Bounds {
        super::measures::bounds_on_all_cores(&self.vertices)
    }

    pub fn measures(&self) -> Measures {
        Measures { closure: self.closure, deviation: self.deviation, ..Measures::of(&self.vertices, &self.triangles) }
    }

    /// Whether each edge is run along as often one way as the other, as in a closed surface. It goes by a hash, and is quick.
    pub fn is_balanced(&self) -> bool {
        let hash = |from: u32, to: u32| {
            let product = (u64::from(from) << 32 | u64::from(to)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (product ^ product >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(29).wrapping_mul(product | 1)
        };
        let sides = self.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]);
        sides.fold(0u64, |sum, (from, to)| sum.wrapping_add(hash(from, to)).wrapping_sub(hash(to, from))) == 0
    }

    /// The positions in the world, as a file will hold them.
    pub fn positions<C: Coordinate>(&self) -> Vec<[C; 3]> {
        parallel::from_fn(self.vertices.len(), |vertex| self.vertices[vertex].map(C::rounded))
    }

    /// The positions relative to its origin.
    pub fn rounded_vertices(&self) -> Vec<[f32; 3]> {
        parallel::from_fn(self.vertices.len(), |vertex| (self.vertex(vertex as u32) - self.origin).as_vec3().into())
    }

    /// Rounds the positions to `f32` about its origin, and returns whether any moved.
    pub fn round(&mut self) -> bool {
        let origin = self.origin;
        let round = |vertex: &mut [f64; 3]| {
            let rounded = (DVec3::from(*vertex) - origin).as_vec3().as_dvec3();
            // Adding zero would turn −0 into 0.
            let rounded = if origin == DVec3::ZERO { rounded } else { rounded + origin };
            std::mem::replace(vertex, rounded.into()) != *vertex
        };
        let round_chunk = |chunk: &mut [[f64; 3]]| chunk.iter_mut().map(round).fold(false, std::ops::BitOr::bitor);
        parallel::map(self.vertices.chunks_mut(1 << 14), round_chunk).contains(&true)
    }

    /// A unit normal for each vertex: the area-weighted mean of its triangles' normals.
    pub fn vertex_normals(&self) -> Vec<[f32; 3]> {
        let mut sums = vec![DVec3::ZERO; self.vertices.len()];
        for &triangle in &self.triangles {
            let normal = self.normal(triangle);
            triangle.into_iter().for_each(|vertex| sums[vertex as usize] += normal);
        }
        sums.into_iter().map(|sum| sum.normalize_or(DVec3::Z).as_vec3().into()).collect()
    }

    /// Removes the vertices that no triangle uses, and keeps the order of the rest.
    pub fn drop_unused_vertices(&mut self) {
        let is_used = renumber_used(&mut self.triangles, self.vertices.len(), 0);
        self.vertex_colours = self.vertex_colours.select((0..is_used.len()).filter(|&vertex| is_used[vertex]));
        parallel::retain(&mut self.vertices, |vertex, _| is_used[vertex]);
        parallel::retain(&mut self.sites, |vertex, _| is_used[vertex]);
        self.connectivity = None;
    }

    /// A mirroring transform also reverses the triangles, so that they still face outwards.
    pub fn transform(&mut self, affine: DAffine3) {
        if affine != DAffine3::IDENTITY {
            parallel::update(&mut self.vertices, |_, vertex| {
                *vertex = affine.transform_point3((*vertex).into()).into()
            });
            self.origin = DVec3::ZERO;
        }
        if affine.matrix3.determinant() < 0.0 {
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
    }

    /// The median length of some of the edges of these meshes.
    pub fn median_edge<'m>(meshes: impl IntoIterator<Item = &'m Self>) -> f64 {
        let mut lengths = Vec::new();
        for mesh in meshes {
            let some = mesh.triangles.iter().step_by(mesh.triangles.len() / 1000 + 1);
            lengths.extend(some.map(|&[a, b, _]| mesh.vertex(a).distance(mesh.vertex(b))));
        }
        lengths.sort_by(f64::total_cmp);
        lengths.get(lengths.len() / 2).copied().unwrap_or(f64::INFINITY)
    }
}

/// Numbers the vertices that these triangles use anew, in their order, and returns which they are. The `last` count as used.
pub fn renumber_used(triangles: &mut [[u32; 3]], vertices: usize, last: usize) -> Vec<bool> {
    let is_used = Vec::from_iter((0..vertices).map(|vertex| AtomicBool::new(vertex + last >= vertices)));
    parallel::update(triangles.as_flattened_mut(), |_, vertex| is_used[*vertex as usize].store(true, Relaxed));
    let is_used = Vec::from_iter(is_used.into_iter().map(AtomicBool::into_inner));
    let mut count = 0;
    let mut number = |&is_used: &bool| {
        count += u32::from(is_used);
        count.wrapping_sub(1)
    };
    let numbers = Vec::from_iter(is_used.iter().map(&mut number));
    if count as usize != vertices {
        parallel::update(triangles.as_flattened_mut(), |_, vertex| *vertex = numbers[*vertex as usize]);
    }
    is_used
}
