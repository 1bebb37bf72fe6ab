//! The rims of a mesh's holes. Away from the surface, they alone make its winding number change.

use std::borrow::Cow;
use std::f64::consts::PI;

use glam::DVec3;
use itertools::Itertools;

use isomarch_core::mesh::TriangleMesh;
use isomarch_core::spatial::Bvh;

pub struct Rim {
    /// Each edge is a triangle without area.
    edges: Bvh<'static>,
    /// Of the edges below each node.
    lengths: Vec<f64>,
}

impl Rim {
    /// The edges that are passed more often in one direction than in the other.
    pub fn of(surface: &TriangleMesh) -> Self {
        let sides = surface.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        let sides = sides.map(|[from, to]| ([from.min(to), from.max(to)], to.cmp(&from) as i32)).sorted_unstable();
        let sums = sides.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        let edges =
            sums.flat_map(|([from, to], times)| std::iter::repeat_n([from, to, to], times.unsigned_abs() as usize));
        let edges = Bvh::of(Cow::Owned(TriangleMesh::new(surface.vertices.clone(), edges.collect())));
        let mut lengths = vec![0.0; edges.nodes.len()];
        // Children come after their parent.
        for (index, node) in edges.nodes.iter().enumerate().rev() {
            lengths[index] = match node.triangle() {
                Some(_) => node.bounds.diagonal(),
                None => edges.children(index).iter().map(|&child| lengths[child]).sum(),
            };
        }
        Self { edges, lengths }
    }

    /// The most by which the winding number differs between the middle of a ball and any point in it, apart from its
    /// steps at the surface. Its gradient is the magnetic field of a current in the rim (Biot and Savart).
    pub fn change_within(&self, middle: DVec3, radius: f64) -> f64 {
        let (mut index, mut slope) = (0, 0.0);
        while let Some(node) = self.edges.nodes.get(index) {
            let gap = (node.squared_distance(middle).sqrt() - radius).max(0.0);
            if gap > node.bounds.diagonal() || node.triangle().is_some() {
                slope += self.lengths[index] / (4.0 * PI * gap * gap).max(f64::MIN_POSITIVE);
                if slope * radius > 4.0 {
                    return f64::INFINITY;
                }
                index += node.size();
            } else {
                index += 1;
            }
        }
        slope * radius
    }
}
