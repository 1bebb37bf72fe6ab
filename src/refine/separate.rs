//! Keeps a mesh whose vertices have moved freely a solid in `f32`.

use glam::DVec3;

use crate::geometry::f32_spacing;
use crate::mesh::Surface;

/// Rounds the positions, and nudges by a step or two of `f32` any that then coincide or leave a triangle flat.
pub fn round_apart(surface: &mut Surface) {
    surface.round();
    for round in 0..32 {
        let mut seen = foldhash::HashSet::with_capacity_and_hasher(surface.vertices.len(), Default::default());
        let mut is_new = |point: [f64; 3]| seen.insert(point.map(|coordinate| (coordinate as f32 + 0.0).to_bits()));
        let mut faulty: Vec<u32> =
            (0..).zip(&surface.vertices).filter(|&(_, &point)| !is_new(point)).map(|(vertex, _)| vertex).collect();
        let is_flat =
            |&&triangle @ [a, b, c]: &&[u32; 3]| surface.normal(triangle) == DVec3::ZERO && a != b && b != c && c != a;
        faulty.extend(surface.triangles.iter().filter(is_flat).map(|triangle| triangle[round / 3 % 3]));
        if faulty.is_empty() {
            return;
        }
        let step = f32_spacing(surface.bounds().max_abs_coordinate());
        for (turn, vertex) in faulty.into_iter().enumerate() {
            surface.vertices[vertex as usize][(round + turn) % 3] += step;
        }
        surface.round();
    }
}
