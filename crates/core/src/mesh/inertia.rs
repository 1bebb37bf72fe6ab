//! The inertia tensor of a closed surface of density 1, from signed tetrahedra.

use glam::{DMat3, DVec3};

use super::{Measures, TriangleMesh};
use crate::geometry::outer_product;
use crate::parallel;

/// The second moments, about the apex, of the tetrahedra that join triangles to it.
pub fn moments<C: Copy + Into<f64>>(points: &[[C; 3]], triangles: &[[u32; 3]], apex: DVec3) -> DMat3 {
    let corner = |vertex: u32| DVec3::from(points[vertex as usize].map(Into::into)) - apex;
    let of_tetrahedron = |&[a, b, c]: &[u32; 3]| {
        let (a, b, c) = (corner(a), corner(b), corner(c));
        (outer_product(a) + outer_product(b) + outer_product(c) + outer_product(a + b + c)) * a.dot(b.cross(c))
    };
    triangles.iter().map(of_tetrahedron).sum::<DMat3>() / 120.0
}

pub fn moments_of_surface(surface: &TriangleMesh, apex: DVec3) -> DMat3 {
    parallel::map(surface.triangles.chunks(1 << 14), |chunk| moments(&surface.vertices, chunk, apex)).into_iter().sum()
}

/// The inertia tensor about the centroid. `moments` must be about `measures.apex`.
pub fn tensor(moments: DMat3, measures: &Measures) -> Option<[[f64; 3]; 3]> {
    let central = moments - outer_product(measures.centroid()? - measures.apex) * measures.volume()?;
    Some((DMat3::IDENTITY * central.diagonal().element_sum() - central).to_cols_array_2d())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::cuboid;

    #[test]
    fn a_box_has_its_analytic_inertia_for_any_apex() {
        let surface = cuboid([0.0; 3], [1.0, 2.0, 3.0]);
        let expected = DMat3::from_diagonal(DVec3::new(4.0 + 9.0, 1.0 + 9.0, 1.0 + 4.0) * 6.0 / 12.0);
        for apex in [DVec3::ZERO, DVec3::new(-2.0, 5.0, 1.0)] {
            let sums = vec![crate::mesh::measures::Sums::of(&surface.vertices, &surface.triangles, apex)];
            let measures = Measures { apex, sums, ..surface.measures() };
            let inertia = tensor(moments_of_surface(&surface, apex), &measures).unwrap();
            assert!(DMat3::from_cols_array_2d(&inertia).abs_diff_eq(expected, 1e-10), "{inertia:?}");
        }
    }
}
