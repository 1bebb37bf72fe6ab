//! A mesh's boundary, manifoldness, orientation and Euler characteristic, found from the link of each vertex.

use std::ops::Range;

use super::links::Batch;
use super::{Closure, UnionFind};
use crate::parallel;

/// The occurrences of one kind of fault.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    pub count: u64,
    /// The ends of the first faulty edge, or the first faulty vertex twice.
    pub first: Option<[u32; 2]>,
}

impl Faults {
    fn record(&mut self, ends: [u32; 2]) {
        self.add(Self { count: 1, first: Some(ends) });
    }

    fn add(&mut self, later: Self) {
        (self.count, self.first) = (self.count + later.count, self.first.or(later.first));
    }
}

#[derive(Debug, Clone, Default)]
pub struct Connectivity {
    /// Edges that belong to only one triangle.
    pub boundary_edges: Faults,
    /// Edges that belong to three or more triangles.
    pub nonmanifold_edges: Faults,
    /// Edges whose two triangles traverse them in the same direction.
    pub flipped_edges: Faults,
    /// Vertices whose triangles make more than one fan.
    pub nonmanifold_vertices: Faults,
    /// The vertices on boundary edges.
    pub boundary_vertices: Vec<u32>,
    pub closure: Closure,
    /// 6 (V − E + F). A vertex contributes half of each of its edges and a third of each of its triangles, and
    /// the factor keeps that an integer.
    euler_times_six: i64,
}

/// Buffers that are reused from vertex to vertex.
#[derive(Default)]
struct Scratch {
    /// The half-edges at the vertex, as pairs of the neighbour and an index: `2t` for the outgoing
    /// half-edge of the link's triangle `t`, and `2t + 1` for the incoming one.
    half_edges: Vec<(u32, u32)>,
    /// Groups the vertex's triangles into fans.
    fans: UnionFind,
}

impl Connectivity {
    pub fn of(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        let of_batch = |batch: Batch| {
            let links = batch.links();
            Self::of_vertices(batch.vertices.clone(), |vertex| links.get(vertex - batch.vertices.start))
        };
        parallel::map(Batch::all(vertices, triangles), of_batch).into_iter().fold(Self::default(), Self::merged)
    }

    /// The contribution of a range of vertices, whose links must be complete.
    pub(super) fn of_vertices<'a>(vertices: Range<usize>, link: impl Fn(usize) -> &'a [[u32; 2]]) -> Self {
        let mut connectivity = Self::default();
        let mut scratch = Scratch::default();
        vertices.for_each(|vertex| connectivity.visit(vertex as u32, link(vertex), &mut scratch));
        connectivity
    }

    pub(super) fn faults(&self) -> [Faults; 4] {
        [self.boundary_edges, self.nonmanifold_edges, self.nonmanifold_vertices, self.flipped_edges]
    }

    pub fn euler(&self) -> i64 {
        self.euler_times_six / 6
    }

    pub fn is_closed_manifold(&self) -> bool {
        self.faults().iter().all(|faults| faults.count == 0)
    }

    /// Combines the contributions of two ranges of vertices.
    pub(super) fn merged(mut self, later: Self) -> Self {
        self.boundary_edges.add(later.boundary_edges);
        self.nonmanifold_edges.add(later.nonmanifold_edges);
        self.flipped_edges.add(later.flipped_edges);
        self.nonmanifold_vertices.add(later.nonmanifold_vertices);
        self.boundary_vertices.extend(later.boundary_vertices);
        Self {
            closure: self.closure.max(later.closure),
            euler_times_six: self.euler_times_six + later.euler_times_six,
            ..self
        }
    }

    /// Adds one vertex's contribution. A faulty edge is recorded only at its end of lower index, so that it
    /// counts once.
    fn visit(&mut self, vertex: u32, link: &[[u32; 2]], Scratch { half_edges, fans }: &mut Scratch) {
        if is_closed_fan(link) {
            self.euler_times_six += 6 - link.len() as i64;
            return;
        }
        // Sorting by neighbour brings the half-edges of each edge together.
        half_edges.clear();
        half_edges.extend(link.as_flattened().iter().copied().zip(0..));
        half_edges.sort_unstable();
        fans.reset(link.len());
        let mut fan_count = link.len();
        let mut edge_count = 0;
        for uses in half_edges.chunk_by(|a, b| a.0 == b.0) {
            let ends = [vertex, uses[0].0];
            let incoming = uses.iter().filter(|(_, half_edge)| half_edge % 2 == 1).count();
            edge_count += 1;
            match uses {
                [_] if self.boundary_vertices.last() != Some(&vertex) => self.boundary_vertices.push(vertex),
                [(_, a), (_, b)] => fan_count -= usize::from(fans.union(a / 2, b / 2)),
                _ => {}
            }
            if 2 * incoming != uses.len() {
                self.closure =
                    self.closure.max(if uses.len() % 2 == 1 { Closure::Open } else { Closure::MixedWinding });
            }
            match uses.len() {
                // Left to the other end. The comparison is signed because indices before a seam wrap around.
                _ if (ends[1].wrapping_sub(vertex) as i32) < 0 => {}
                1 => self.boundary_edges.record(ends),
                2 if incoming == 1 => {}
                2 => self.flipped_edges.record(ends),
                _ => self.nonmanifold_edges.record(ends),
            }
        }
        if fan_count > 1 {
            self.nonmanifold_vertices.record([vertex; 2]);
        }
        self.euler_times_six += 6 * i64::from(!link.is_empty()) - 3 * edge_count + 2 * link.len() as i64;
    }
}

/// Whether the triangles at a vertex form a single closed fan. The search is quadratic, so a vertex with more
/// than 64 triangles gives `false` without one.
fn is_closed_fan(link: &[[u32; 2]]) -> bool {
    let Some(&[start, mut current]) = link.first().filter(|_| link.len() <= 64) else { return false };
    for _ in 1..link.len() {
        let next = link.iter().fold(None, |found, &[from, to]| if from == current { Some(to) } else { found });
        match next {
            Some(next) if current != start => current = next,
            _ => return false,
        }
    }
    current == start
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::tetrahedron;

    /// Boundary edges, non-manifold edges, non-manifold vertices and flipped edges, and the closure.
    fn classify(vertices: usize, triangles: &[[u32; 3]]) -> ([u64; 4], Closure) {
        let connectivity = Connectivity::of(vertices, triangles);
        (connectivity.faults().map(|faults| faults.count), connectivity.closure)
    }

    #[test]
    fn a_tetrahedron_is_a_closed_manifold_of_genus_zero() {
        let triangles = tetrahedron().triangles;
        assert_eq!(classify(4, &triangles), ([0; 4], Closure::Closed));
        assert_eq!(Connectivity::of(4, &triangles).euler(), 2);
    }

    #[test]
    fn an_open_fan_is_a_disc() {
        let triangles = [[0, 1, 2], [0, 2, 3], [0, 3, 4]];
        assert_eq!(classify(5, &triangles), ([5, 0, 0, 0], Closure::Open));
        assert_eq!(Connectivity::of(5, &triangles).euler(), 1);
    }

    #[test]
    fn a_reversed_triangle_flips_its_three_edges() {
        let mut triangles = tetrahedron().triangles;
        triangles[0].swap(1, 2);
        assert_eq!(classify(4, &triangles), ([0, 0, 0, 3], Closure::MixedWinding));
    }

    #[test]
    fn a_bowtie_has_one_nonmanifold_vertex() {
        assert_eq!(classify(5, &[[0, 1, 2], [0, 3, 4]]), ([6, 0, 1, 0], Closure::Open));
    }

    #[test]
    fn three_triangles_make_an_edge_nonmanifold() {
        let faults = Connectivity::of(5, &[[0, 1, 2], [1, 0, 3], [0, 1, 4]]).nonmanifold_edges;
        assert_eq!((faults.count, faults.first), (1, Some([0, 1])));
    }
}
