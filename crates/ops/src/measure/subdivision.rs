//! Splits long edges, so that the colours at the vertices can show what varies within a large face.

use foldhash::HashMap;

use isomarch_core::mesh::TriangleMesh;

/// The same surface, with no edge longer than this. Whether an edge is split depends on it alone, so no crack opens.
pub fn subdivided(mesh: &TriangleMesh, longest: f64) -> TriangleMesh {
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
