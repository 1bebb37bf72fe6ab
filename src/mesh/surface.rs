//! A whole mesh in full precision, as it is read from a file or worked on.

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::{Measures, Mesh};
use crate::geometry::Bounds;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Surface {
    pub points: Vec<[f64; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

impl From<Mesh> for Surface {
    fn from(mesh: Mesh) -> Self {
        Self {
            points: mesh.vertices.into_iter().map(|vertex| vertex.map(f64::from)).collect(),
            triangles: mesh.triangles,
        }
    }
}

impl Surface {
    pub fn point(&self, vertex: u32) -> DVec3 {
        self.points[vertex as usize].into()
    }

    pub fn corners(&self, [a, b, c]: [u32; 3]) -> [DVec3; 3] {
        [self.point(a), self.point(b), self.point(c)]
    }

    /// As long as twice the triangle's area.
    #[inline]
    pub fn normal(&self, triangle: [u32; 3]) -> DVec3 {
        crate::geometry::triangle::normal(self.corners(triangle))
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::of(self.points.iter().map(|&point| point.into()))
    }

    pub fn append(&mut self, other: &Self) {
        let first = self.points.len() as u32;
        self.triangles.extend(other.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + first)));
        self.points.extend(&other.points);
    }

    /// As if the surface were closed.
    pub fn measures(&self) -> Measures {
        Measures::of(&self.points, &self.triangles)
    }

    /// Keeps the outside out, also under a mirror.
    pub fn transform(&mut self, affine: DAffine3) {
        if affine != DAffine3::IDENTITY {
            self.points.par_iter_mut().for_each(|point| *point = affine.transform_point3((*point).into()).into());
        }
        if affine.matrix3.determinant() < 0.0 {
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
    }

    /// The positions as a file will hold them.
    pub fn vertices(&self) -> Vec<[f32; 3]> {
        self.points.iter().map(|point| point.map(|coordinate| coordinate as f32)).collect()
    }

    /// Rounds the positions to what a file will hold, and tells whether any moved.
    pub fn round(&mut self) -> bool {
        let round = |coordinate: &mut f64| std::mem::replace(coordinate, f64::from(*coordinate as f32)) != *coordinate;
        let round_run = |run: &mut [f64]| run.iter_mut().map(round).fold(false, std::ops::BitOr::bitor);
        self.points.as_flattened_mut().par_chunks_mut(1 << 16).map(round_run).reduce(|| false, std::ops::BitOr::bitor)
    }

    /// Unit normals, in which each triangle counts by its area.
    pub fn vertex_normals(&self) -> Vec<[f32; 3]> {
        let mut sums = vec![DVec3::ZERO; self.points.len()];
        for &triangle in &self.triangles {
            let normal = self.normal(triangle);
            triangle.into_iter().for_each(|vertex| sums[vertex as usize] += normal);
        }
        sums.into_iter().map(|sum| sum.normalize_or(DVec3::Z).as_vec3().into()).collect()
    }

    /// Removes the points that no triangle has, and keeps the order of the rest.
    pub fn drop_unused_points(&mut self) {
        let mut index = vec![0; self.points.len()];
        self.triangles.as_flattened().iter().for_each(|&vertex| index[vertex as usize] = 1);
        let mut kept = 0;
        for (old, index) in index.iter_mut().enumerate().filter(|(_, is_used)| **is_used == 1) {
            (self.points[kept], *index) = (self.points[old], kept as u32);
            kept += 1;
        }
        self.points.truncate(kept);
        self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = index[*vertex as usize]);
    }
}
