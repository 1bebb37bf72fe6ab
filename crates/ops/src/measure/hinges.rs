//! The edges of a mesh at which two triangles meet.

use glam::DVec3;

use isomarch_core::mesh::{Csr, TriangleMesh};
use isomarch_core::parallel;

pub struct Hinge {
    pub ends: [u32; 2],
    /// The unit normals of its two triangles.
    pub normals: [DVec3; 2],
}

impl Hinge {
    /// The angle between the normals, positive where the surface is convex.
    pub fn bend(&self, mesh: &TriangleMesh) -> f64 {
        let ([from, to], [left, right]) = (self.ends.map(|end| mesh.vertex(end)), self.normals);
        left.cross(right).dot((to - from).normalize()).atan2(left.dot(right))
    }
}

/// What `work` returns for the hinges, where it returns anything. Those at a degenerate triangle are left out.
pub fn filter_map<T: Send>(mesh: &TriangleMesh, work: impl Fn(Hinge) -> Option<T> + Sync) -> Vec<T> {
    let links = Csr::vertex_links(mesh.vertices.len(), &mesh.triangles);
    let of_range = |range: std::ops::Range<usize>| {
        let (mut found, mut sorted) = (Vec::new(), Vec::new());
        for from in range.map(|vertex| vertex as u32) {
            links.get(from as usize).clone_into(&mut sorted);
            sorted.sort_unstable();
            let hinge = |&[right, to]: &[u32; 2]| {
                let [_, left] = sorted[sorted.binary_search_by_key(&to, |edge| edge[0]).ok()?];
                let [left, right] = [[from, to, left], [from, right, to]].map(|triangle| mesh.normal(triangle));
                work(Hinge { ends: [from, to], normals: [left.try_normalize()?, right.try_normalize()?] })
            };
            found.extend(sorted.iter().filter(|edge| from < edge[1]).filter_map(hinge));
        }
        found
    };
    parallel::map(parallel::ranges(mesh.vertices.len()), of_range).into_iter().flatten().collect()
}
