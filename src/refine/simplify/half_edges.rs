//! An implicit half-edge structure. Half-edge `3t + i` runs from corner `i` of triangle `t` to the next corner.

use std::ops::Range;

use crate::mesh::{Csr, is_closed_fan};
use crate::parallel;

pub const NONE: u32 = u32::MAX;

pub struct HalfEdges {
    /// The vertex at which each half-edge starts; `NONE` in a removed triangle.
    pub starts: Vec<u32>,
    /// The opposite half-edge of each; `NONE` if neither end is free.
    pub twins: Vec<u32>,
    /// Whether each vertex has a single closed fan. The others, on boundaries and defects, never move.
    pub is_free: Vec<bool>,
}

pub fn next(half_edge: u32) -> u32 {
    if half_edge % 3 == 2 { half_edge - 2 } else { half_edge + 1 }
}

fn previous(half_edge: u32) -> u32 {
    next(next(half_edge))
}

impl HalfEdges {
    pub fn new(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        let starts = triangles.as_flattened().to_vec();
        let outgoing = Csr::new(vertices, starts.iter().copied().zip(0..));
        let end = |half_edge: u32| starts[next(half_edge) as usize];
        let is_free = |link: &mut Vec<[u32; 2]>, vertex: usize| {
            link.clear();
            link.extend(outgoing.get(vertex).iter().map(|&half_edge| [end(half_edge), end(next(half_edge))]));
            link.len() > 2
                && is_closed_fan(link)
                && link.iter().all(|&[a, b]| a != b && a != vertex as u32 && b != vertex as u32)
        };
        let of_range = |range: Range<usize>| {
            let mut link = Vec::new();
            Vec::from_iter(range.map(|vertex| is_free(&mut link, vertex)))
        };
        let is_free = parallel::map(parallel::ranges(vertices), of_range).concat();
        // Only half-edges at a free vertex are ever followed, and each of those has exactly one twin.
        let twin = |half_edge: u32| match (starts[half_edge as usize], end(half_edge)) {
            (from, to) if is_free[to as usize] => {
                outgoing.get(to as usize).iter().copied().find(|&other| end(other) == from)
            }
            (from, to) if is_free[from as usize] => outgoing
                .get(from as usize)
                .iter()
                .map(|&other| previous(other))
                .find(|&other| starts[other as usize] == to),
            _ => None,
        };
        let twins = parallel::from_fn(starts.len(), |half_edge| twin(half_edge as u32).unwrap_or(NONE));
        Self { starts, twins, is_free }
    }

    pub fn start(&self, half_edge: u32) -> u32 {
        self.starts[half_edge as usize]
    }

    pub fn end(&self, half_edge: u32) -> u32 {
        self.start(next(half_edge))
    }

    /// The outgoing half-edges of a free vertex, counter-clockwise from `first`.
    pub fn outgoing_from(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&half_edge| {
            Some(self.twins[previous(half_edge) as usize]).filter(|&half_edge| half_edge != first)
        })
    }

    /// Merges a half-edge's end into its start, and removes the two triangles on the edge. `outgoing` lists the
    /// half-edges that start at either vertex and survive.
    pub fn collapse(&mut self, half_edge: u32, outgoing: &[u32]) {
        let kept = self.start(half_edge);
        outgoing.iter().for_each(|&other| self.starts[other as usize] = kept);
        for removed in [half_edge, self.twins[half_edge as usize]] {
            let [a, b] = [next(removed), previous(removed)].map(|other| self.twins[other as usize]);
            (self.twins[a as usize], self.twins[b as usize]) = (b, a);
            self.starts[removed as usize / 3 * 3..][..3].fill(NONE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::sphere;

    #[test]
    fn a_collapse_removes_two_triangles_and_keeps_twins_paired() {
        let octahedron = sphere(0);
        let mut half_edges = HalfEdges::new(6, &octahedron.triangles);
        let removed_vertex = half_edges.end(0);
        let surviving = |first| half_edges.outgoing_from(first).skip(1).take(2);
        let outgoing = Vec::from_iter(surviving(0).chain(surviving(half_edges.twins[0])));
        half_edges.collapse(0, &outgoing);

        let remaining = Vec::from_iter((0..24).filter(|&half_edge| half_edges.start(half_edge) != NONE));
        assert_eq!(remaining.len(), 18);
        assert!(!half_edges.starts.contains(&removed_vertex));
        for half_edge in remaining {
            let twin = half_edges.twins[half_edge as usize];
            assert_eq!(half_edges.twins[twin as usize], half_edge);
            assert_eq!(half_edges.start(twin), half_edges.end(half_edge));
        }
    }
}
