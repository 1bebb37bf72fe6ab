//! The links of all vertices, found a batch at a time on all cores.

use std::ops::Range;

use super::Csr;
use crate::parallel;

/// The links of so many vertices fit the cache.
pub const BATCH: usize = 1 << 12;
const CHUNK: usize = 1 << 16;

/// A chunk of triangles, and the places of those in it that have a vertex of one batch.
type Listed<'a> = (&'a [[u32; 3]], Vec<u16>);

/// Consecutive vertices, with their triangles.
pub struct Batch<'a> {
    pub vertices: Range<usize>,
    triangles: Vec<Listed<'a>>,
}

impl<'a> Batch<'a> {
    /// Triangles with a repeated vertex are left out.
    pub fn all(vertices: usize, triangles: &'a [[u32; 3]]) -> Vec<Self> {
        let batch = |first: usize| Self { vertices: first..vertices.min(first + BATCH), triangles: vec![] };
        let mut batches = Vec::from_iter((0..vertices).step_by(BATCH).map(batch));
        let listed = parallel::map(triangles.chunks(CHUNK), |chunk| {
            let mut lists = vec![Vec::new(); batches.len()];
            for (index, &[a, b, c]) in (0..CHUNK).zip(chunk).filter(|(_, [a, b, c])| (a != b) & (b != c) & (c != a)) {
                let (a, b, c) = (a as usize / BATCH, b as usize / BATCH, c as usize / BATCH);
                for (batch, is_new) in [(a, true), (b, b != a), (c, (c != a) & (c != b))] {
                    // A branch would often be mispredicted.
                    let length = lists[batch].len() + usize::from(is_new);
                    lists[batch].push(index as u16);
                    lists[batch].truncate(length);
                }
            }
            Vec::from_iter(lists.into_iter().enumerate().filter(|(_, list)| !list.is_empty()))
        });
        for (chunk, lists) in triangles.chunks(CHUNK).zip(listed) {
            lists.into_iter().for_each(|(batch, list)| batches[batch].triangles.push((chunk, list)));
        }
        batches
    }

    /// As [`Csr::vertex_links`], with the groups counted from the batch's first vertex.
    pub fn links(&self) -> Csr<[u32; 2]> {
        let mut own = Vec::with_capacity(self.triangles.iter().map(|(_, list)| list.len()).sum());
        self.triangles.iter().for_each(|(chunk, list)| own.extend(list.iter().map(|&index| chunk[usize::from(index)])));
        // The corners at the vertices of other batches go to one more group.
        let (first, count) = (self.vertices.start as u32, self.vertices.len());
        Csr::of_corners(count + 1, &own, |vertex| (vertex.wrapping_sub(first) as usize).min(count))
    }
}
