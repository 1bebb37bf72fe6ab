//! Triangles that know their neighbours. Side `3t + i` runs from corner `i` of triangle `t` to the next.

use rayon::prelude::*;

use crate::mesh::{Groups, is_one_loop};

pub const NONE: u32 = u32::MAX;

pub struct Links {
    /// The vertex at which each side starts; `NONE` in a triangle that is gone.
    pub starts: Vec<u32>,
    /// The side that runs the other way along the same edge.
    pub twins: Vec<u32>,
    /// Whether triangles close around a vertex. Others, on borders and defects, never move.
    pub is_free: Vec<bool>,
}

pub fn next(side: u32) -> u32 {
    if side % 3 == 2 { side - 2 } else { side + 1 }
}

fn previous(side: u32) -> u32 {
    next(next(side))
}

impl Links {
    pub fn new(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        let starts = triangles.as_flattened().to_vec();
        let (leaving, end) =
            (Groups::new(vertices, starts.iter().copied().zip(0..)), |side: u32| starts[next(side) as usize]);
        let is_free = |rim: &mut Vec<[u32; 2]>, vertex: usize| {
            rim.clear();
            rim.extend(leaving.get(vertex).iter().map(|&side| [end(side), end(next(side))]));
            rim.len() > 2
                && is_one_loop(rim)
                && rim.iter().all(|&[a, b]| a != b && a != vertex as u32 && b != vertex as u32)
        };
        let is_free: Vec<_> = (0..vertices).into_par_iter().map_init(Vec::new, is_free).collect();
        // Only the sides at a free vertex are ever followed, and each of those has just one twin.
        let twin = |side: u32| match (starts[side as usize], end(side)) {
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
        let twins = (0..starts.len() as u32).into_par_iter().map(|side| twin(side).unwrap_or(NONE)).collect();
        Self { starts, twins, is_free }
    }

    pub fn start(&self, side: u32) -> u32 {
        self.starts[side as usize]
    }

    pub fn end(&self, side: u32) -> u32 {
        self.start(next(side))
    }

    /// The sides that leave a free vertex, counter-clockwise from this one.
    pub fn around(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&side| {
            Some(self.twins[previous(side) as usize]).filter(|&side| side != first)
        })
    }

    /// Merges a side's end into its start. `leaving` has the sides that leave either and remain.
    pub fn collapse(&mut self, side: u32, leaving: &[u32]) {
        let kept = self.start(side);
        leaving.iter().for_each(|&other| self.starts[other as usize] = kept);
        for gone in [side, self.twins[side as usize]] {
            let [a, b] = [next(gone), previous(gone)].map(|other| self.twins[other as usize]);
            (self.twins[a as usize], self.twins[b as usize]) = (b, a);
            self.starts[gone as usize / 3 * 3..][..3].fill(NONE);
        }
    }
}
