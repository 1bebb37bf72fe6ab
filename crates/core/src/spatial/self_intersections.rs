//! Finds triangles that intersect others of their mesh anywhere but in shared vertices and edges.

use foldhash::HashSet;
use glam::DVec3;
use itertools::Itertools;

use super::blocking::{BLOCK_SIDE, Blocking, EVERY_ROW, Submesh, typical_edge};
use super::edge_search;
use super::intersections::{Doubt, Points, meet};
use crate::geometry::triangle;
use crate::mesh::{Defect, TriangleMesh};
use crate::parallel;

/// If a block's groups of triangles touch more than this many others on average, the search by edges is faster.
const MAX_TOUCHING: usize = 100;
const MAX_BLOCK: usize = 1 << 16;

/// The predicates are exact. Degenerate triangles are skipped, since they are reported as a defect of their own.
pub fn self_intersections(surface: &TriangleMesh) -> Defect {
    // Rounding keeps the order along each axis, so two triangles that meet still share a block.
    let bounds = surface.bounds();
    let (middle, scale) = (bounds.middle(), bounds.diagonal().recip().min(f64::MAX));
    let positions = parallel::from_fn(surface.vertices.len(), |vertex| {
        ((surface.vertex(vertex as u32) - middle) * scale).as_vec3().into()
    });
    let blocking = Blocking::cubic(DVec3::NEG_ONE, BLOCK_SIDE * typical_edge(&positions, &surface.triangles), 0.0);
    let blocks =
        blocking.bin(&positions, &surface.triangles, EVERY_ROW).into_values().filter(|chosen| chosen.len() > 1);
    let mut found = parallel::map(blocks, |chosen| among(surface, chosen)).concat();
    found.sort_unstable();
    found.dedup();
    let centroid = |&index: &u32| surface.corners(surface.triangles[index as usize]).iter().sum::<DVec3>() / 3.0;
    Defect {
        name: "self_intersections",
        count: found.len() as u64,
        position: found.first().map(centroid).map(Into::into),
    }
}

/// Those of some triangles that intersect another of them, with repeats. Where a few are far larger than the rest, one
/// block gets most of the mesh. It is halved until the parts fit the cache, or halving no longer parts them.
fn among(surface: &TriangleMesh, chosen: Vec<u32>) -> Vec<u32> {
    if chosen.len() <= MAX_BLOCK {
        return in_block(surface, chosen);
    }
    let corners = |index: &u32| surface.corners(surface.triangles[*index as usize]);
    let sample = Vec::from_iter(chosen.iter().step_by(chosen.len() / 1000).map(|index| corners(index)[0]));
    let quartiles = [0, 1, 2].map(|axis| {
        let sorted = sample.iter().map(|corner| corner[axis]).sorted_by(f64::total_cmp).collect_vec();
        [1, 2, 3].map(|quarter| sorted[quarter * sorted.len() / 4])
    });
    let axis = DVec3::from(quartiles.map(|[low, _, high]| high - low)).max_position();
    let halves = parallel::map([-1.0, 1.0], |side| {
        let reaches =
            |index: &u32| corners(index).iter().any(|corner| side * (corner[axis] - quartiles[axis][1]) >= 0.0);
        Vec::from_iter(chosen.iter().copied().filter(reaches))
    });
    match 4 * halves.iter().map(Vec::len).sum::<usize>() > 5 * chosen.len()
        || halves.iter().any(|half| 4 * half.len() > 3 * chosen.len())
    {
        true => in_block(surface, chosen),
        false => parallel::map(halves, |half| among(surface, half)).concat(),
    }
}

fn in_block(surface: &TriangleMesh, chosen: Vec<u32>) -> Vec<u32> {
    let submesh = Submesh::new(&surface.triangles, &chosen);
    let block = TriangleMesh::new(submesh.gather(&surface.vertices), submesh.triangles);
    let mut marked = HashSet::default();
    let mut decide = |doubt| {
        if let Doubt::Apart(pair) | Doubt::Adjacent(pair) = doubt
            && !pair.iter().all(|triangle| marked.contains(triangle))
            && meet(pair, |vertex| block.vertex(vertex))
        {
            marked.extend(pair);
        }
    };
    let is_marked = match Points::rounded(&block.vertices).for_doubts(&block.triangles, MAX_TOUCHING, &mut decide) {
        Ok(()) => block.triangles.iter().map(|triangle| marked.contains(triangle)).collect(),
        Err(_) => edge_search::intersecting(&block, |a, b| intersect(&block, a, b)),
    };
    chosen.into_iter().zip(is_marked).filter_map(|(index, is_marked)| is_marked.then_some(index)).collect()
}

fn intersect(surface: &TriangleMesh, first: [u32; 3], second: [u32; 3]) -> bool {
    triangle::intersect(first, second, |vertex| surface.vertex(vertex))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{cube, joined, random_point, sphere};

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
        let count = 4000;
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
    fn contacts_finer_than_f32_are_decided_exactly() {
        let (mut random, mut total) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..150 {
            // Whole coordinates make many contacts exact, and then far less than `f32` can hold decides each.
            let (mut surface, offset) = (sphere(2), [0.0, 5e6, -0.1][round % 3]);
            for vertex in &mut surface.vertices {
                let moved = 5.0 * (DVec3::from(*vertex) + random_point(&mut random, 0.002 * round as f64));
                *vertex = (moved.round() + offset + random_point(&mut random, 1e-8)).into();
            }
            let meets = |own: &&[u32; 3]| {
                surface.triangles.iter().any(|other| other != *own && meet([**own, *other], |at| surface.vertex(at)))
            };
            let expected = surface.triangles.iter().filter(meets).count() as u64;
            assert_eq!(self_intersections(&surface).count, expected, "round {round}");
            total += expected;
        }
        assert!(total > 500);
    }

    #[test]
    fn the_count_does_not_depend_on_the_blocks() {
        let mut shifted = sphere(6);
        shifted.transform(glam::DAffine3::from_translation(DVec3::new(0.3, 0.2, 0.1)));
        let surface = joined(&[sphere(6), shifted]);
        let by_edges = edge_search::intersecting(&surface, |a, b| intersect(&surface, a, b));
        let expected = by_edges.iter().filter(|&&is_marked| is_marked).count() as u64;
        assert_eq!(self_intersections(&surface).count, expected);
        // A huge box around them makes one block of both.
        assert_eq!(self_intersections(&joined(&[surface, cube(-1e4, 1e4)])).count, expected);
        // Either ball has 256 edges around it.
        assert!(expected > 2 * 256, "{expected}");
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
