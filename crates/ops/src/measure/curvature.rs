//! Mean curvature at the vertices.
//!
//! By Steiner's formula, an edge holds half its length times its bend. That and the area are each spread over a few rings
//! of neighbours before they are divided, since a marched mesh has slivers and a vertex's own ratio is mostly noise.

use glam::DVec2;

use super::hinges::{self, Hinge};
use isomarch_core::mesh::{Csr, TriangleMesh};
use isomarch_core::parallel;

const SPREADINGS: usize = 8;

/// Positive on a ball.
pub fn mean_curvatures(mesh: &TriangleMesh) -> Vec<f32> {
    let length = |[from, to]: [u32; 2]| mesh.vertex(from).distance(mesh.vertex(to));
    let edges =
        hinges::filter_map(mesh, |hinge: Hinge| Some((hinge.ends, length(hinge.ends) * hinge.bend(mesh) / 2.0)));
    let mut sums = vec![DVec2::ZERO; mesh.vertices.len()];
    for &(ends, curvature) in &edges {
        ends.into_iter().for_each(|end| sums[end as usize].x += curvature / 2.0);
    }
    for &triangle in &mesh.triangles {
        triangle
            .into_iter()
            .zip(corner_areas(mesh, triangle))
            .for_each(|(vertex, area)| sums[vertex as usize].y += area);
    }
    let neighbours = Csr::new(sums.len(), edges.iter().flat_map(|&([a, b], _)| [(a, b), (b, a)]));
    for _ in 0..SPREADINGS {
        sums = parallel::from_fn(sums.len(), |vertex| {
            let own = neighbours.get(vertex);
            let share = |other: usize| (own.len().max(neighbours.get(other).len()) + 1) as f64;
            let flows = own.iter().map(|&other| (sums[other as usize] - sums[vertex]) / share(other as usize));
            sums[vertex] + flows.sum::<DVec2>()
        });
    }
    let facing = mesh.volume().unwrap_or(1.0).signum();
    sums.into_iter().map(|sum| (facing * sum.x / sum.y) as f32).collect()
}

/// The part of a triangle that is nearest to each corner (Meyer and others, 2003).
fn corner_areas(mesh: &TriangleMesh, triangle: [u32; 3]) -> [f64; 3] {
    let (corners, area) = (mesh.corners(triangle), mesh.normal(triangle).length() / 2.0);
    let sides = |corner: usize| [1, 2].map(|step| corners[(corner + step) % 3] - corners[corner]);
    let dots = [0, 1, 2].map(|corner| sides(corner)[0].dot(sides(corner)[1]));
    [0, 1, 2].map(|corner| match dots.iter().position(|&dot| dot <= 0.0) {
        Some(obtuse) => area / if obtuse == corner { 2.0 } else { 4.0 },
        None => {
            let [next, previous] = sides(corner).map(|side| side.length_squared());
            (next * dots[(corner + 2) % 3] + previous * dots[(corner + 1) % 3]) / (16.0 * area)
        }
    })
}
