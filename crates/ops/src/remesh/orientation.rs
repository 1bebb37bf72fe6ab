//! Turns triangles to face the way that their neighbours do, and tells whether a mesh is a solid.

use itertools::Itertools;

use crate::refine::intersecting_triangles;
use isomarch_core::mesh::{Closure, Connectivity, Shells, TriangleMesh};

/// Whether it is closed and manifold, does not cut itself, and has a cavity for each shell that lies in a body.
pub fn is_solid(mesh: &TriangleMesh) -> bool {
    let connectivity = Connectivity::of(mesh.vertices.len(), &mesh.triangles);
    let nests_soundly = || {
        let shells = Shells::of(mesh);
        let is_outer = |shell: usize| shells.volumes[shell] > 0.0;
        shells.nesting(mesh).into_iter().all(|(shell, parent)| is_outer(shell) != parent.is_some_and(is_outer))
    };
    connectivity.closure == Closure::Closed
        && connectivity.nonmanifold_edges.count + connectivity.nonmanifold_vertices.count == 0
        && intersecting_triangles(mesh) == 0
        && nests_soundly()
}

/// In each sheet, the side with the greater area wins. A closed mesh that is inside out is turned.
pub fn orient(mesh: &mut TriangleMesh) {
    if mesh.closure != Closure::Closed {
        for triangle in against_their_sheet(mesh) {
            mesh.triangles[triangle].swap(1, 2);
        }
        mesh.closure = Connectivity::of(mesh.vertices.len(), &mesh.triangles).closure;
    }
    if mesh.closure == Closure::Closed && Shells::of(mesh).volumes.iter().sum::<f64>() < 0.0 {
        reverse(mesh);
    }
}

pub fn reverse(mesh: &mut TriangleMesh) {
    mesh.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
}

/// A sheet is joined by edges that have just two triangles.
fn against_their_sheet(mesh: &TriangleMesh) -> Vec<usize> {
    let sides = mesh.triangles.iter().enumerate().flat_map(|(triangle, &[a, b, c])| {
        [[a, b], [b, c], [c, a]].map(|[from, to]| ([from.min(to), from.max(to)], triangle, from < to))
    });
    let mut neighbours = vec![Vec::new(); mesh.triangles.len()];
    for edge in sides.sorted_unstable().collect_vec().chunk_by(|a, b| a.0 == b.0) {
        if let [(_, first, rises), (_, second, also_rises)] = *edge {
            neighbours[first].push((second, rises == also_rises));
            neighbours[second].push((first, rises == also_rises));
        }
    }
    let (mut is_seen, mut against) = (vec![false; mesh.triangles.len()], Vec::new());
    for seed in 0..mesh.triangles.len() {
        if std::mem::replace(&mut is_seen[seed], true) {
            continue;
        }
        let (mut sheet, mut done, mut areas) = (vec![(seed, false)], 0, [0.0; 2]);
        while let Some(&(triangle, is_turned)) = sheet.get(done) {
            areas[usize::from(is_turned)] += mesh.normal(mesh.triangles[triangle]).length();
            let unseen = neighbours[triangle].iter().filter(|&&(next, _)| !std::mem::replace(&mut is_seen[next], true));
            sheet.extend(unseen.map(|&(next, disagrees)| (next, is_turned != disagrees)));
            done += 1;
        }
        let losers = sheet.into_iter().filter(|&(_, is_turned)| is_turned == (areas[1] <= areas[0]));
        against.extend(losers.map(|(triangle, _)| triangle));
    }
    against
}
