//! The inertia tensor of a closed surface of density 1, from signed tetrahedra.

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::{Measures, Surface};

fn outer(vector: DVec3) -> DMat3 {
    DMat3::from_cols(vector * vector.x, vector * vector.y, vector * vector.z)
}

/// The second moments, about the apex, of the tetrahedra that join triangles to it.
pub fn moments<C: Copy + Into<f64>>(points: &[[C; 3]], triangles: &[[u32; 3]], apex: DVec3) -> DMat3 {
    let corner = |vertex: u32| DVec3::from(points[vertex as usize].map(Into::into)) - apex;
    let of_tetrahedron = |&[a, b, c]: &[u32; 3]| {
        let (a, b, c) = (corner(a), corner(b), corner(c));
        (outer(a) + outer(b) + outer(c) + outer(a + b + c)) * a.dot(b.cross(c))
    };
    triangles.iter().map(of_tetrahedron).sum::<DMat3>() / 120.0
}

pub fn moments_of_surface(surface: &Surface, apex: DVec3) -> DMat3 {
    let runs: Vec<_> = surface.triangles.par_chunks(1 << 14).map(|run| moments(&surface.vertices, run, apex)).collect();
    runs.into_iter().sum()
}

/// About the centroid, from the moments about the apex of the measures.
pub fn tensor(moments: DMat3, measures: &Measures) -> Option<[[f64; 3]; 3]> {
    let central = moments - outer(measures.centroid()? - measures.apex) * measures.volume()?;
    Some((DMat3::IDENTITY * central.diagonal().element_sum() - central).to_cols_array_2d())
}
