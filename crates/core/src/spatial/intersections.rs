//! Finds triangles that intersect others of their mesh anywhere but in shared vertices and edges.

use glam::DVec3;

use super::{Bvh, edge_search};
use crate::geometry::triangle;
use crate::mesh::{Defect, TriangleMesh};
use crate::parallel;

/// If the box of a triangle overlaps more than this many others on average, the search by edges is faster.
const MAX_OVERLAPS: usize = 100;
/// That average is taken over one triangle in so many. A prime does not fall in step with a regular mesh.
const SAMPLE_STEP: usize = 61;

/// The predicates are exact. Degenerate triangles are skipped, since they are reported as a defect of their own.
pub fn self_intersections(surface: &TriangleMesh) -> Defect {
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
    let sample = triangles.iter().step_by(SAMPLE_STEP);
    let limit = MAX_OVERLAPS * sample.len();
    let is_crowded = sample.flat_map(|&triangle| bvh.overlapping(surface.corners(triangle))).nth(limit).is_some();
    let by_edges = is_crowded.then(|| edge_search::intersecting(surface, |a, b| intersect(surface, a, b)));
    let intersecting = parallel::filter_map(triangles.len(), |index| {
        let intersects =
            by_edges.as_ref().map_or_else(|| intersects_another(index, triangles[index]), |all| all[index]);
        intersects.then_some(triangles[index])
    });
    let centroid = intersecting.first().map(|&triangle| surface.corners(triangle).iter().sum::<DVec3>() / 3.0);
    Defect { name: "self_intersections", count: intersecting.len() as u64, position: centroid.map(Into::into) }
}

fn intersect(surface: &TriangleMesh, first: [u32; 3], second: [u32; 3]) -> bool {
    triangle::intersect(first, second, |vertex| surface.vertex(vertex))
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
        assert_eq!(self_intersections(&TriangleMesh::new(vertices, vec![[0, 1, 2], [1, 0, 3]])).count, 2);
    }

    #[test]
    fn a_needle_through_a_large_fan_intersects_one_of_its_triangles() {
        let count = 1000;
        let at = |step: f64, radius: f64, z: f64| {
            let (sin, cos) = (step * std::f64::consts::TAU / f64::from(count)).sin_cos();
            [radius * cos, radius * sin, z]
        };
        let mut vertices = Vec::from_iter((0..count).map(|step| at(step.into(), 1.0, 0.0)));
        vertices.extend([[0.0; 3], at(77.5, 0.5, -1.0), at(77.5, 0.5, 1.0), at(77.5, 0.6, 1.0)]);
        let mut triangles = Vec::from_iter((0..count).map(|step| [count, step, (step + 1) % count]));
        assert_eq!(self_intersections(&TriangleMesh::new(vertices.clone(), triangles.clone())).count, 0);
        triangles.push([count + 1, count + 2, count + 3]);
        assert_eq!(self_intersections(&TriangleMesh::new(vertices, triangles)).count, 2);
    }

    #[test]
    fn the_search_by_edges_matches_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..60 {
            // Whole coordinates make many contacts exact, and some triangles degenerate.
            let mut vertices = vec![[0.0, 0.0, 0.0], [0.0, 0.0, f64::from(round % 3)]];
            for step in 0..50 {
                let (sin, cos) = (f64::from(step) / 8.0).sin_cos();
                let mut jitter = || f64::from(random.i32(-1..=1) * (round % 4));
                vertices.push([(20.0 * cos).round() + jitter(), (20.0 * sin).round(), jitter() * f64::from(round % 2)]);
            }
            let mut triangles = Vec::from_iter((2..51).flat_map(|rim| [[0, rim, rim + 1], [1, rim + 1, rim]]));
            triangles.extend((0..round % 5).map(|_| [(); 3].map(|()| random.u32(0..52))));
            let surface = TriangleMesh::new(vertices, triangles.clone());
            let has_area = |index: usize| surface.normal(triangles[index]) != DVec3::ZERO;
            let meet = |a, b| a != b && has_area(a) && has_area(b) && intersect(&surface, triangles[a], triangles[b]);
            let expected = Vec::from_iter((0..triangles.len()).map(|a| (0..triangles.len()).any(|b| meet(a, b))));
            assert_eq!(edge_search::intersecting(&surface, |a, b| intersect(&surface, a, b)), expected, "{round}");
        }
    }
}
