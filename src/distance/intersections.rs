//! Finds triangles that intersect others of their mesh anywhere but in shared vertices and edges.

use glam::DVec3;

use super::Bvh;
use crate::geometry::triangle::{coplanar_orientation, orientation, touches_segment};
use crate::mesh::{Defect, Surface};
use crate::parallel;

/// The predicates are exact. Degenerate triangles are skipped, since they are reported as a defect of their own.
pub fn self_intersections(surface: &Surface) -> Defect {
    let bvh = Bvh::new(surface);
    let has_area = |triangle: [u32; 3]| surface.normal(triangle) != DVec3::ZERO;
    let intersects_another = |index: usize, triangle: [u32; 3]| {
        let others = bvh.overlapping(surface.corners(triangle)).filter(|&other| other as usize != index);
        has_area(triangle)
            && others
                .map(|other| surface.triangles[other as usize])
                .any(|other| has_area(other) && intersect(surface, triangle, other))
    };
    let triangles = &surface.triangles;
    let intersecting = parallel::filter_map(triangles.len(), |index| {
        intersects_another(index, triangles[index]).then_some(triangles[index])
    });
    let centroid = intersecting.first().map(|&triangle| surface.corners(triangle).iter().sum::<DVec3>() / 3.0);
    Defect { name: "self_intersections", count: intersecting.len() as u64, position: centroid.map(Into::into) }
}

fn intersect(surface: &Surface, first: [u32; 3], second: [u32; 3]) -> bool {
    // Reorders a triangle's corners so that the shared ones come first.
    let sorted = |mut triangle: [u32; 3], other: [u32; 3]| {
        triangle.sort_unstable_by_key(|vertex| !other.contains(vertex));
        surface.corners(triangle)
    };
    let (a, b) = (sorted(first, second), sorted(second, first));
    let opposite_edge_touches =
        |from: [DVec3; 3], to, corner: usize| touches_segment(to, [from[(corner + 1) % 3], from[(corner + 2) % 3]]);
    match first.iter().filter(|vertex| second.contains(vertex)).count() {
        0 => (0..3).any(|corner| opposite_edge_touches(a, b, corner) || opposite_edge_touches(b, a, corner)),
        1 => opposite_edge_touches(a, b, 0) || opposite_edge_touches(b, a, 0),
        // Triangles that share an edge overlap only if they are coplanar and on the same side of it.
        2 => {
            orientation(a, b[2]) == 0
                && coplanar_orientation(a)([a[0], a[1]], a[2]) == coplanar_orientation(a)([a[0], a[1]], b[2])
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{cube, joined, sphere};

    #[test]
    fn shared_vertices_and_edges_are_not_intersections() {
        assert_eq!(self_intersections(&cube(0.0, 1.0)).count, 0);
        assert_eq!(self_intersections(&sphere(2)).count, 0);
    }

    #[test]
    fn overlapping_cubes_intersect_and_nested_ones_do_not() {
        assert!(self_intersections(&joined(&[cube(0.0, 2.0), cube(1.0, 3.0)])).count > 0);
        assert_eq!(self_intersections(&joined(&[cube(0.0, 3.0), cube(1.0, 2.0)])).count, 0);
    }

    #[test]
    fn a_triangle_folded_onto_its_neighbour_intersects_it() {
        let vertices = vec![[0.0, 0.0, 0.0], [2.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.5, 0.5, 0.0]];
        assert_eq!(self_intersections(&Surface::new(vertices, vec![[0, 1, 2], [1, 0, 3]])).count, 2);
    }
}
