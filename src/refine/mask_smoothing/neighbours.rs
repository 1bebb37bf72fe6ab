//! The neighbours of each vertex, in an order that is quick to go through many times.
//!
//! A loop over five neighbours, then seven, then six, is mispredicted at each vertex, which costs more
//! than its work. So each block of vertices is sorted into runs of one shell and one number of neighbours.
//! A vertex's number in that order is its place.

use std::ops::Range;
use std::slice::ChunksExact;

use rayon::prelude::*;

use crate::mesh::{Csr, Shells, Surface};

pub const BLOCK: usize = 1 << 12;

pub struct Neighbours {
    /// The vertex at each place. It lies in the place's own block.
    pub vertices: Vec<u32>,
    /// Whether the triangles at a place close around it.
    pub is_closed: Vec<bool>,
    pub blocks: Vec<Block>,
    pub shells: usize,
}

#[derive(Default)]
pub struct Block {
    runs: Vec<(u32, usize, Range<usize>)>,
    neighbours: Vec<u32>,
}

pub struct Run<'a> {
    pub shell: usize,
    /// Counted from the start of the block.
    pub slots: Range<usize>,
    /// The places around each vertex, counter-clockwise. A gap is bridged by the vertex itself.
    neighbours: &'a [u32],
    size: usize,
}

impl<'a> Run<'a> {
    /// Hands over the rings and their size, which for the usual sizes is a constant that unrolls loops.
    #[inline(always)]
    pub fn with_rings<T>(&self, mut work: impl FnMut(ChunksExact<'a, u32>, usize) -> T) -> T {
        match self.size {
            4 => work(self.neighbours.chunks_exact(4), 4),
            5 => work(self.neighbours.chunks_exact(5), 5),
            6 => work(self.neighbours.chunks_exact(6), 6),
            7 => work(self.neighbours.chunks_exact(7), 7),
            8 => work(self.neighbours.chunks_exact(8), 8),
            size => work(self.neighbours.chunks_exact(size), size),
        }
    }
}

impl Block {
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.runs.iter().scan(&self.neighbours[..], |rest, &(shell, size, ref slots)| {
            let neighbours = rest.split_off(..size * slots.len())?;
            Some(Run { shell: shell as usize, slots: slots.clone(), neighbours, size })
        })
    }
}

impl Neighbours {
    pub fn of(surface: &Surface) -> Self {
        let count = surface.vertices.len();
        let (links, (shell_of, shells)) = rayon::join(
            || Csr::vertex_links(count, &surface.triangles),
            || Shells::numbers(surface.vertices.len(), &surface.triangles),
        );
        let mut vertices = vec![0; count];
        let mut is_closed = vec![false; count];
        let mut slot_of = vec![0; count];
        let slots = (vertices.par_chunks_mut(BLOCK), is_closed.par_chunks_mut(BLOCK), slot_of.par_chunks_mut(BLOCK));
        let sort = |(block, (vertices, is_closed, slot_of)): (usize, (&mut [u32], &mut [bool], _))| {
            let first = block * BLOCK;
            let mut chains = Vec::with_capacity(7 * BLOCK);
            let mut block = Block::default();
            let (mut starts, slot_of): (_, &mut [u32]) = (vec![0], slot_of);
            for vertex in first..first + vertices.len() {
                chain(vertex as u32, links.get(vertex), &mut chains);
                starts.push(chains.len());
            }
            let key = |own: usize| {
                u64::from(shell_of[first + own]) << 32 | ((starts[own + 1] - starts[own]) * BLOCK + own) as u64
            };
            let mut keys = Vec::from_iter((0..vertices.len()).map(key));
            keys.sort_unstable();
            block.neighbours.reserve(chains.len());
            for (slot, key) in keys.into_iter().enumerate() {
                let own = key as usize % BLOCK;
                let vertex = (first + own) as u32;
                let shell = shell_of[first + own];
                let ring = &chains[starts[own]..starts[own + 1]];
                (vertices[slot], is_closed[slot], slot_of[own]) =
                    (vertex, !ring.contains(&vertex), (first + slot) as u32);
                block.neighbours.extend_from_slice(ring);
                match block.runs.last_mut() {
                    Some(run) if (run.0, run.1) == (shell, ring.len()) => run.2.end += 1,
                    _ => block.runs.push((shell, ring.len(), slot..slot + 1)),
                }
            }
            block
        };
        let mut blocks: Vec<_> = slots.into_par_iter().enumerate().map(sort).collect();
        blocks
            .par_iter_mut()
            .for_each(|block| block.neighbours.iter_mut().for_each(|each| *each = slot_of[*each as usize]));
        Self { vertices, is_closed, blocks, shells }
    }
}

/// Appends a vertex's neighbours in their order around it.
fn chain(vertex: u32, link: &[[u32; 2]], ring: &mut Vec<u32>) {
    let start = ring.len();
    let mut at = link.first().map_or(vertex, |side| side[0]);
    for _ in link {
        ring.push(at);
        at = link.iter().fold(vertex, |found, &[from, to]| if from == at { to } else { found });
    }
    if at == vertex {
        ring.truncate(start);
        ring.push(vertex);
        ring.extend(link.iter().flat_map(|&[from, to]| [from, to, vertex]));
    }
}
