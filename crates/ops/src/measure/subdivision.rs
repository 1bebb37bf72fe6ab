//! Splits long edges, so that the colours at the vertices can show what varies within a large face.

use foldhash::HashMap;

use isomarch_core::mesh::TriangleMesh;

/// About how many triangles the slivers of a mesh may turn into.
const MAX_PIECES: f64 = (1 << 21) as f64;

/// The length, or a greater one if slivers would give too many pieces. Halving a sliver makes three of it, however small
/// its area is.
fn affordable(mesh: &TriangleMesh, longest: f64) -> f64 {
    let power = 3f64.log2();
    let ratios = mesh.triangles.iter().map(|&triangle| longest_edge(mesh, triangle) / longest);
    let pieces: f64 = ratios.filter(|&ratio| ratio > 1.0).map(|ratio| ratio.powf(power)).sum();
    longest * (pieces / MAX_PIECES).powf(power.recip()).max(1.0)
}

pub(super) fn longest_edge(mesh: &TriangleMesh, triangle: [u32; 3]) -> f64 {
    let [a, b, c] = mesh.corners(triangle);
    a.distance(b).max(b.distance(c)).max(c.distance(a))
}

/// The same surface, with no edge longer than this, unless that takes millions of triangles. Whether an edge is split
/// depends on it alone, so no crack opens.
pub fn subdivided(mesh: &TriangleMesh, longest: f64) -> TriangleMesh {
    let longest = affordable(mesh, longest);
    let mut fine = TriangleMesh { vertices: mesh.vertices.clone(), closure: mesh.closure, ..mesh.emptied() };
    let (mut pending, mut midpoints) = (Vec::from_iter(mesh.triangles.iter().rev().copied()), HashMap::default());
    while let Some([a, b, c]) = pending.pop() {
        let length = |[from, to, _]: &[u32; 3]| fine.vertex(*from).distance(fine.vertex(*to));
        let turns = [[a, b, c], [b, c, a], [c, a, b]].into_iter().filter(|turn| length(turn) > longest);
        let Some([a, b, c]) = turns.max_by(|one, other| length(one).total_cmp(&length(other))) else {
            fine.triangles.push([a, b, c]);
            continue;
        };
        let middle = *midpoints.entry([a.min(b), a.max(b)]).or_insert_with(|| {
            fine.vertices.push(fine.vertex(a).midpoint(fine.vertex(b)).into());
            fine.vertices.len() as u32 - 1
        });
        pending.extend([[a, middle, c], [middle, b, c]]);
    }
    fine
}

#[test]
fn the_pieces_of_a_long_rod_are_bounded() {
    let mut rod = crate::fixtures::cube(0.0, 1.0);
    assert_eq!(affordable(&rod, 0.01), 0.01);
    rod.transform(glam::DAffine3::from_scale(glam::DVec3::new(1e6, 1.0, 1.0)));
    let fine = subdivided(&rod, 10.0);
    assert!((0.1..4.0).contains(&(fine.triangles.len() as f64 / MAX_PIECES)), "{}", fine.triangles.len());
    crate::fixtures::assert_near(fine.area(), rod.area(), 1.0);
}
