//! One pass over the blocks of a lattice. Edges at the walls are left to later passes, whose walls lie elsewhere.
//!
//! A pass runs in rounds, each of which tries the cheapest edges. What a block does depends on nothing but its own
//! triangles and the round's thresholds, so the result does not depend on the thread count.

use std::ops::Range;

use super::block::{Block, Outcome, Share};
use super::working::{Objects, Rules, Working};
use crate::error::Result;
use crate::mesh::Csr;
use crate::parallel;
use crate::refine::lattice::Lattice;

/// The fraction of the candidate edges that one round tries to collapse.
const ROUND_FRACTION: f64 = 0.3;
/// About so many candidates of an object decide its threshold.
const POLLED: usize = 1 << 10;

pub struct Pass<'a> {
    pub rules: &'a Rules,
    /// With a tolerance, the mesh before any collapse.
    pub original: &'a Objects,
    pub lattice: Lattice,
    /// The z of the blocks.
    pub rows: Range<i32>,
    /// So many vertices at the end of the mesh are kept even if no triangle has them.
    pub kept_last: usize,
    /// Is told how many collapses have been made, and may cancel.
    pub on_collapses: &'a (dyn Fn(usize) -> Result<()> + Sync),
}

impl Pass<'_> {
    /// Makes every collapse that the tolerance allows. Only the blocks in work take memory.
    pub fn exhaust(&self, working: &mut Working) -> Result<()> {
        let shares = self.shares(working);
        let outcomes = parallel::map(shares, |share| {
            let mut block = Block::new(share, working, self.original, self.rules, &self.lattice);
            while !block.candidates.is_empty() {
                while !block.candidates.is_empty() {
                    let polled = block.candidates.iter().step_by(block.candidates.len().div_ceil(POLLED / 4));
                    let mut keys = Vec::from_iter(polled.map(|candidate| candidate.key));
                    let rank = (ROUND_FRACTION * keys.len() as f64) as usize;
                    let threshold = *keys.select_nth_unstable(rank).1;
                    (self.on_collapses)(block.collapse_cheapest(|_| threshold, usize::MAX).len())?;
                }
                block.undo_harm();
            }
            Ok(block.finish(true))
        });
        self.apply(outcomes.into_iter().collect::<Result<_>>()?, working);
        Ok(())
    }

    /// Makes as many collapses in each object as `quota` gives for its number of free vertices, if it can. They
    /// are the cheapest of all blocks, so that the error is the same everywhere.
    pub fn fill_quotas(
        &self,
        working: &mut Working,
        objects: usize,
        quota: impl Fn(usize, usize) -> usize,
    ) -> Result<()> {
        let shares = self.shares(working);
        let mut blocks =
            parallel::map(shares, |share| Block::new(share, working, self.original, self.rules, &self.lattice));
        let mut free = vec![0; objects];
        blocks.iter().flat_map(Block::free_vertices).for_each(|object| free[object as usize] += 1);
        let mut quotas =
            Vec::from_iter(free.into_iter().enumerate().map(|(object, free)| quota(object, free) as isize));
        loop {
            // After a round without a collapse, the next tries twice as many edges.
            let mut boldness = 1;
            while let Some(thresholds) = thresholds(&blocks, &quotas, boldness) {
                let most = quotas.iter().map(|&quota| quota.max(0) as usize).sum();
                let collapsed = parallel::map(&mut blocks, |block| {
                    block.collapse_cheapest(|object| thresholds[object as usize], most)
                });
                let count = collapsed.iter().flatten().map(|&object| quotas[object as usize] -= 1).count();
                boldness = if count == 0 { 2 * boldness.min(1 << 20) } else { 1 };
                (self.on_collapses)(count)?;
            }
            let undone = parallel::map(&mut blocks, Block::undo_harm).concat();
            if undone.into_iter().map(|object| quotas[object as usize] += 1).count() == 0 {
                break;
            }
        }
        self.apply(parallel::map(blocks, |block| block.finish(false)), working);
        Ok(())
    }

    fn shares(&self, working: &mut Working) -> Vec<Share> {
        let bin = |mesh: &Objects| self.lattice.bin(&mesh.positions, &mesh.triangles, self.rows.clone());
        let mut originals = if self.rules.tolerance.is_some() { bin(self.original) } else { Default::default() };
        let Working { mesh, pasts, samples } = working;
        let is_unsettled = |&triangle: &u32| {
            mesh.triangles[triangle as usize].iter().any(|&vertex| !pasts[vertex as usize].is_settled)
        };
        let bins = bin(mesh).into_iter().filter(|(_, triangles)| triangles.iter().any(is_unsettled));
        // A triangle that several blocks see changes in none, so the first may as well carry its samples.
        let share = |(index, triangles): (_, Vec<u32>)| Share {
            index,
            samples: triangles
                .iter()
                .map_while(|&triangle| samples.get_mut(triangle as usize).map(std::mem::take))
                .collect(),
            originals: originals.remove(&index).unwrap_or_default(),
            triangles,
        };
        bins.map(share).collect()
    }

    fn apply(&self, outcomes: Vec<Outcome>, working: &mut Working) {
        let mut is_kept = vec![true; working.mesh.triangles.len()];
        for Outcome { vertices, triangles, removed } in outcomes {
            for (vertex, position, past) in vertices {
                (working.mesh.positions[vertex as usize], working.pasts[vertex as usize]) = (position, past);
            }
            for (triangle, vertices, samples) in triangles {
                working.mesh.triangles[triangle as usize] = vertices;
                if !samples.is_empty() {
                    working.samples[triangle as usize] = samples;
                }
            }
            removed.into_iter().for_each(|triangle| is_kept[triangle as usize] = false);
        }
        working.retain(&is_kept, self.kept_last);
    }
}

/// For each object, the greatest key to try in the next round. `None` if nothing is left to try.
fn thresholds(blocks: &[Block], quotas: &[isize], boldness: usize) -> Option<Vec<u64>> {
    let open = quotas.iter().filter(|&&quota| quota > 0).map(|&quota| quota as usize);
    let candidates = || blocks.iter().map(|block| &block.candidates);
    // Near a quota, every candidate is polled, so that no more are tried than are needed.
    let stride =
        (candidates().map(Vec::len).sum::<usize>() / POLLED / open.clone().count().max(1)).min(open.min()? / 64).max(1);
    let poll = |stride: usize| {
        let polled = candidates().flat_map(|list| list.iter().step_by(stride));
        Vec::from_iter(polled.filter(|each| quotas[each.object as usize] > 0).map(|each| (each.object, each.key)))
    };
    let (stride, polled) =
        [stride, 1].into_iter().map(|stride| (stride, poll(stride))).find(|(_, polled)| !polled.is_empty())?;
    let keys = Csr::new(quotas.len(), polled.iter().copied());
    let threshold = |(object, &quota): (usize, &isize)| {
        let mut keys = keys.get(object).to_vec();
        let tried = ((ROUND_FRACTION * keys.len() as f64) as usize).min(quota.max(0) as usize * boldness / stride);
        if keys.is_empty() { 0 } else { *keys.select_nth_unstable(tried.max(1) - 1).1 }
    };
    Some(quotas.iter().enumerate().map(threshold).collect())
}
