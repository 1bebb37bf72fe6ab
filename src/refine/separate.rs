//! Keeps a smoothed or simplified mesh a solid when its positions are rounded to `f32`.

use glam::DVec3;

use crate::geometry::f32_spacing;
use crate::mesh::Surface;

/// Rounds the positions to `f32`. Vertices that then coincide, or make a triangle degenerate, are nudged by an
/// `f32` step or two.
pub fn round_apart(surface: &mut Surface) {
    surface.round();
    for attempt in 0..32 {
        let mut seen = foldhash::HashSet::with_capacity_and_hasher(surface.vertices.len(), Default::default());
        let mut is_new = |point: [f64; 3]| seen.insert(point.map(|coordinate| (coordinate as f32 + 0.0).to_bits()));
        let mut faulty: Vec<u32> =
            (0..).zip(&surface.vertices).filter(|&(_, &point)| !is_new(point)).map(|(vertex, _)| vertex).collect();
        let is_degenerate =
            |&&triangle @ [a, b, c]: &&[u32; 3]| surface.normal(triangle) == DVec3::ZERO && a != b && b != c && c != a;
        faulty.extend(surface.triangles.iter().filter(is_degenerate).map(|triangle| triangle[attempt / 3 % 3]));
        if faulty.is_empty() {
            return;
        }
        let step = f32_spacing(surface.bounds().max_abs_coordinate());
        for (index, vertex) in faulty.into_iter().enumerate() {
            surface.vertices[vertex as usize][(attempt + index) % 3] += step;
        }
        surface.round();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::cuboid;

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
