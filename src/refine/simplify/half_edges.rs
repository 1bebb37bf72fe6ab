//! Triangles that know their neighbours. Side `3t + i` runs from corner `i` of triangle `t` to the next.

use rayon::prelude::*;

use crate::mesh::{Csr, is_closed_fan};

pub const NONE: u32 = u32::MAX;

pub struct HalfEdges {
    /// The vertex at which each side starts; `NONE` in a triangle that is gone.
    pub starts: Vec<u32>,
    /// The side that runs the other way along the same edge.
    pub twins: Vec<u32>,
    /// Whether triangles close around a vertex. Others, on borders and defects, never move.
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
        let leaving = Csr::new(vertices, starts.iter().copied().zip(0..));
        let end = |half_edge: u32| starts[next(half_edge) as usize];
        let is_free = |link: &mut Vec<[u32; 2]>, vertex: usize| {
            link.clear();
            link.extend(leaving.get(vertex).iter().map(|&half_edge| [end(half_edge), end(next(half_edge))]));
            link.len() > 2
                && is_closed_fan(link)
                && link.iter().all(|&[a, b]| a != b && a != vertex as u32 && b != vertex as u32)
        };
        let is_free: Vec<_> = (0..vertices).into_par_iter().map_init(Vec::new, is_free).collect();
        // Only the sides at a free vertex are ever followed, and each of those has just one twin.
        let twin = |half_edge: u32| match (starts[half_edge as usize], end(half_edge)) {
            (from, to) if is_free[to as usize] => {
                leaving.get(to as usize).iter().copied().find(|&other| end(other) == from)
            }
            (from, to) if is_free[from as usize] => leaving
                .get(from as usize)
                .iter()
                .map(|&other| previous(other))
                .find(|&other| starts[other as usize] == to),
            _ => None,
        };
        let twins = (0..starts.len() as u32).into_par_iter().map(|half_edge| twin(half_edge).unwrap_or(NONE)).collect();
        Self { starts, twins, is_free }
    }

    pub fn start(&self, half_edge: u32) -> u32 {
        self.starts[half_edge as usize]
    }

    pub fn end(&self, half_edge: u32) -> u32 {
        self.start(next(half_edge))
    }

    /// The sides that leave a free vertex, counter-clockwise from this one.
    pub fn around(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&half_edge| {
            Some(self.twins[previous(half_edge) as usize]).filter(|&half_edge| half_edge != first)
        })
    }

    /// Merges a side's end into its start. `leaving` has the sides that leave either and remain.
    pub fn collapse(&mut self, half_edge: u32, leaving: &[u32]) {
        let kept = self.start(half_edge);
        leaving.iter().for_each(|&other| self.starts[other as usize] = kept);
        for gone in [half_edge, self.twins[half_edge as usize]] {
            let [a, b] = [next(gone), previous(gone)].map(|other| self.twins[other as usize]);
            (self.twins[a as usize], self.twins[b as usize]) = (b, a);
            self.starts[gone as usize / 3 * 3..][..3].fill(NONE);
        }
    }
}
