//! The one-ring of each vertex, laid out for fast repeated traversal.
//!
//! A loop over five neighbours, then seven, then six, causes a branch misprediction at each vertex, which costs
//! more than the loop's work. So each block of vertices is sorted into runs of equal shell and valence. A
//! vertex's index in that order is its slot.

use std::ops::Range;
use std::slice::ChunksExact;

use itertools::izip;

use isomarch_core::mesh::links::{BATCH, Batch};
use isomarch_core::mesh::{Shells, TriangleMesh};
use isomarch_core::parallel;

/// The number of vertices that are sorted together and handled by one thread.
pub const BLOCK: usize = BATCH;

pub struct Neighbours {
    /// The vertex in each slot. A vertex and its slot are always in the same block.
    pub vertices: Vec<u32>,
    /// For each slot, whether the vertex's triangles form a closed fan.
    pub is_closed: Vec<bool>,
    pub blocks: Vec<Block>,
    pub shell_count: usize,
}

#[derive(Default)]
pub struct Block {
    runs: Vec<RunHeader>,
    /// The one-rings of all runs, concatenated.
    neighbours: Vec<u32>,
}

/// One block's part of `vertices`, of `is_closed`, and of the slot of each vertex.
type BlockArrays<'a> = (&'a mut [u32], &'a mut [bool], &'a mut [u32]);

struct RunHeader {
    shell: u32,
    valence: usize,
    slots: Range<usize>,
}

/// Consecutive slots whose vertices have the same shell and the same valence.
pub struct Run<'a> {
    pub shell: usize,
    /// Counted from the start of the block.
    pub slots: Range<usize>,
    /// The slots of each vertex's one-ring, counter-clockwise. In an open fan, the vertex itself fills the gaps.
    neighbours: &'a [u32],
    valence: usize,
}

impl<'a> Run<'a> {
    /// Calls `work` with the one-rings and their length. Common lengths are passed as constants, so that loops
    /// unroll.
    #[inline(always)]
    pub fn with_one_rings<T>(&self, mut work: impl FnMut(ChunksExact<'a, u32>, usize) -> T) -> T {
        match self.valence {
            4 => work(self.neighbours.chunks_exact(4), 4),
            5 => work(self.neighbours.chunks_exact(5), 5),
            6 => work(self.neighbours.chunks_exact(6), 6),
            7 => work(self.neighbours.chunks_exact(7), 7),
            8 => work(self.neighbours.chunks_exact(8), 8),
            valence => work(self.neighbours.chunks_exact(valence), valence),
        }
    }
}

impl Block {
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.runs.iter().scan(&self.neighbours[..], |rest, &RunHeader { shell, valence, ref slots }| {
            let neighbours = rest.split_off(..valence * slots.len())?;
            Some(Run { shell: shell as usize, slots: slots.clone(), neighbours, valence })
        })
    }
}

impl Neighbours {
    /// Calls `visit` with each slot, its shell and its one-ring.
    pub fn for_each_slot<'a>(&'a self, mut visit: impl FnMut(usize, usize, &'a [u32])) {
        for (first, block) in (0..).step_by(BLOCK).zip(&self.blocks) {
            for run in block.runs() {
                let one_rings = run.neighbours.chunks_exact(run.valence);
                run.slots
                    .clone()
                    .zip(one_rings)
                    .for_each(|(local, one_ring)| visit(first + local, run.shell, one_ring));
            }
        }
    }

    pub fn of(surface: &TriangleMesh) -> Self {
        let count = surface.vertices.len();
        let (shell_of, shell_count) = Shells::label_on_all_cores(count, &surface.triangles);
        let mut vertices = vec![0; count];
        let mut is_closed = vec![false; count];
        let mut slot_of = vec![0; count];
        let slots = izip!(vertices.chunks_mut(BLOCK), is_closed.chunks_mut(BLOCK), slot_of.chunks_mut(BLOCK));
        let sort = |(batch, (vertices, is_closed, slot_of)): (Batch, BlockArrays)| {
            let (first, links) = (batch.vertices.start, batch.links());
            let mut one_rings = Vec::with_capacity(7 * BLOCK);
            let mut block = Block::default();
            let mut starts = vec![0];
            for vertex in first..first + vertices.len() {
                append_one_ring(vertex as u32, links.get(vertex - first), &mut one_rings);
                starts.push(one_rings.len());
            }
            // Sorts by shell, then by valence, then by index within the block.
            let key = |local: usize| {
                u64::from(shell_of[first + local]) << 32 | ((starts[local + 1] - starts[local]) * BLOCK + local) as u64
            };
            let mut keys = Vec::from_iter((0..vertices.len()).map(key));
            keys.sort_unstable();
            block.neighbours.reserve(one_rings.len());
            for (slot, key) in keys.into_iter().enumerate() {
                let local = key as usize % BLOCK;
                let vertex = (first + local) as u32;
                let shell = shell_of[first + local];
                let one_ring = &one_rings[starts[local]..starts[local + 1]];
                vertices[slot] = vertex;
                is_closed[slot] = !one_ring.contains(&vertex);
                slot_of[local] = (first + slot) as u32;
                block.neighbours.extend_from_slice(one_ring);
                match block.runs.last_mut() {
                    Some(run) if run.shell == shell && run.valence == one_ring.len() => run.slots.end += 1,
                    _ => block.runs.push(RunHeader { shell, valence: one_ring.len(), slots: slot..slot + 1 }),
                }
            }
            block
        };
        let mut blocks = parallel::map(Batch::all(count, &surface.triangles).into_iter().zip(slots), sort);
        parallel::for_each(&mut blocks, |block| {
            block.neighbours.iter_mut().for_each(|neighbour| *neighbour = slot_of[*neighbour as usize])
        });
        Self { vertices, is_closed, blocks, shell_count }
    }
}

/// Appends a vertex's neighbours in order around it. Unless its triangles form one closed fan, appends each link edge on its own
/// instead, with the vertex itself before and after.
fn append_one_ring(vertex: u32, link: &[[u32; 2]], one_ring: &mut Vec<u32>) {
    let start = one_ring.len();
    let first = link.first().map_or(vertex, |edge| edge[0]);
    let (mut current, mut returns) = (first, 0);
    for _ in link {
        one_ring.push(current);
        current = link.iter().fold(vertex, |found, &[from, to]| if from == current { to } else { found });
        returns += u32::from(current == first);
    }
    if current != first || returns != 1 {
        one_ring.truncate(start);
        one_ring.push(vertex);
        one_ring.extend(link.iter().flat_map(|&[from, to]| [from, to, vertex]));
    }
}
