//! Keeps a smoothed or simplified mesh a solid when its positions are rounded to `f32`.

use glam::DVec3;

use isomarch_core::geometry::triangle::normal;
use isomarch_core::geometry::{f32_spacing, widen};
use isomarch_core::mesh::TriangleMesh;

/// The vertices that lie on an earlier one.
pub fn coincident_vertices(positions: &[[f32; 3]]) -> impl Iterator<Item = u32> {
    let mut seen = foldhash::HashSet::with_capacity_and_hasher(positions.len(), Default::default());
    // Adding zero turns −0 into 0.
    let bits = |vertex: u32| positions[vertex as usize].map(|coordinate| (coordinate + 0.0).to_bits());
    (0..positions.len() as u32).filter(move |&vertex| !seen.insert(bits(vertex)))
}

/// The triangles that have three vertices but no area.
pub fn flat_triangles(positions: &[[f32; 3]], triangles: &[[u32; 3]]) -> impl Iterator<Item = [u32; 3]> {
    triangles.iter().copied().filter(|&triangle @ [a, b, c]| {
        normal(triangle.map(|vertex| widen(positions[vertex as usize]))) == DVec3::ZERO && a != b && b != c && c != a
    })
}

/// Rounds the positions to `f32`. Vertices that then coincide, or make a triangle degenerate, are nudged by an
/// `f32` step or two.
pub fn round_apart(surface: &mut TriangleMesh) {
    surface.round();
    for attempt in 0..32 {
        let positions = surface.rounded_vertices();
        let corners = flat_triangles(&positions, &surface.triangles).map(|triangle| triangle[attempt / 3 % 3]);
        let faulty = Vec::from_iter(coincident_vertices(&positions).chain(corners));
        if faulty.is_empty() {
            return;
        }
        let step = f32_spacing(surface.bounds().translated(-surface.origin).max_abs_coordinate());
        for (index, vertex) in faulty.into_iter().enumerate() {
            surface.vertices[vertex as usize][(attempt + index) % 3] += step;
        }
        surface.round();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::cuboid;

    #[test]
    fn a_box_thinner_than_an_f32_step_keeps_its_vertices_apart() {
        let mut surface = cuboid([1.0; 3], [2.0, 2.0, 1.0 + 1e-12]);
        round_apart(&mut surface);
        assert!(!surface.round());
        surface.weld();
        assert_eq!(surface.vertices.len(), 8);
        assert!(surface.triangles.iter().all(|&triangle| surface.normal(triangle) != DVec3::ZERO));
    }
}
