//! How a mesh's triangles hang together, found from the triangles around each vertex.

use rayon::prelude::*;

use super::{Closure, Csr, UnionFind};

/// How often a fault occurs, and the vertices at the ends of its first instance.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    pub count: u64,
    pub first: Option<[u32; 2]>,
}

impl Faults {
    fn note(&mut self, ends: [u32; 2]) {
        self.add(Self { count: 1, first: Some(ends) });
    }

    fn add(&mut self, later: Self) {
        (self.count, self.first) = (self.count + later.count, self.first.or(later.first));
    }
}

#[derive(Debug, Clone, Default)]
pub struct Connectivity {
    /// Edges of one triangle.
    pub boundary_edges: Faults,
    /// Edges of three or more.
    pub nonmanifold_edges: Faults,
    /// Edges along which two triangles run the same way.
    pub flipped_edges: Faults,
    /// Vertices whose triangles make more than one fan.
    pub nonmanifold_vertices: Faults,
    /// The vertices on boundary edges.
    pub boundary_vertices: Vec<u32>,
    pub closure: Closure,
    /// Six times vertices minus edges plus triangles, so that each vertex has a whole share.
    six_eulers: i64,
}

impl Connectivity {
    pub fn of(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        const RUN: usize = 1 << 14;
        let links = Csr::vertex_links(vertices, triangles);
        let of_run = |run: usize| Self::around(run * RUN..vertices.min((run + 1) * RUN), &links);
        (0..vertices.div_ceil(RUN)).into_par_iter().map(of_run).reduce(Self::default, Self::then)
    }

    /// The share of some vertices, of which all triangles are known.
    pub(super) fn around(vertices: std::ops::Range<usize>, links: &Csr<[u32; 2]>) -> Self {
        let mut connectivity = Self::default();
        let mut scratch = Default::default();
        vertices.for_each(|vertex| connectivity.visit(vertex as u32, links.get(vertex), &mut scratch));
        connectivity
    }

    pub(super) fn faults(&self) -> [Faults; 4] {
        [self.boundary_edges, self.nonmanifold_edges, self.nonmanifold_vertices, self.flipped_edges]
    }

    pub fn euler(&self) -> i64 {
        self.six_eulers / 6
    }

    pub fn is_closed_manifold(&self) -> bool {
        self.faults().iter().all(|faults| faults.count == 0)
    }

    pub(super) fn then(mut self, later: Self) -> Self {
        self.boundary_edges.add(later.boundary_edges);
        self.nonmanifold_edges.add(later.nonmanifold_edges);
        self.flipped_edges.add(later.flipped_edges);
        self.nonmanifold_vertices.add(later.nonmanifold_vertices);
        self.boundary_vertices.extend(later.boundary_vertices);
        Self { closure: self.closure.max(later.closure), six_eulers: self.six_eulers + later.six_eulers, ..self }
    }

    /// An edge's faults are noted at its lower end.
    fn visit(&mut self, vertex: u32, link: &[[u32; 2]], (sides, fans): &mut (Vec<(u32, u32)>, UnionFind)) {
        if is_closed_fan(link) {
            self.six_eulers += 6 - link.len() as i64;
            return;
        }
        // Each neighbour, with the number of the side that leads to it: even going out, odd coming in.
        sides.clear();
        sides.extend(link.as_flattened().iter().copied().zip(0..));
        sides.sort_unstable();
        fans.reset(link.len());
        let mut fan_count = link.len();
        let mut edges = 0;
        for uses in sides.chunk_by(|a, b| a.0 == b.0) {
            let ends = [vertex, uses[0].0];
            let incoming = uses.iter().filter(|(_, side)| side % 2 == 1).count();
            edges += 1;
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
                // Signed, since the numbers before a seam wrap around.
                _ if (ends[1].wrapping_sub(vertex) as i32) < 0 => {}
                1 => self.boundary_edges.note(ends),
                2 if incoming == 1 => {}
                2 => self.flipped_edges.note(ends),
                _ => self.nonmanifold_edges.note(ends),
            }
        }
        if fan_count > 1 {
            self.nonmanifold_vertices.note([vertex; 2]);
        }
        self.six_eulers += 6 * i64::from(!link.is_empty()) - 3 * edges + 2 * link.len() as i64;
    }
}

/// Whether triangles close around a vertex in one fan. The search is quadratic, so a vertex of very many is passed over.
pub fn is_closed_fan(link: &[[u32; 2]]) -> bool {
    let Some(&[start, mut at]) = link.first().filter(|_| link.len() <= 64) else { return false };
    for _ in 1..link.len() {
        let next = link.iter().fold(None, |found, &[from, to]| if from == at { Some(to) } else { found });
        match next {
            Some(next) if at != start => at = next,
            _ => return false,
        }
    }
    at == start
}
