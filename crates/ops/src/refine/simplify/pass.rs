//! One pass over the blocks of space. Edges at the walls are left to later passes, whose walls lie elsewhere.
//!
//! A pass runs in rounds, each of which tries the cheapest edges. What a block does depends on nothing but its own
//! triangles and the round's thresholds, so the result does not depend on the thread count.

use std::ops::Range;

use super::block::{Block, Outcome, Ranking, Share, scaled_key};
use super::fans::Face;
use super::working::{Objects, Rules, Working};
use isomarch_core::error::Result;
use isomarch_core::mesh::Csr;
use isomarch_core::parallel;
use isomarch_core::spatial::blocking::Blocking;

/// The fraction of the candidate edges that one round tries to collapse.
const ROUND_FRACTION: f64 = 0.3;
/// About so many candidates of an object decide its threshold.
const POLLED: usize = 1 << 10;

/// So many blocks find the error for all.
const PILOTS: usize = 8;
/// The waves in which the blocks of a large mesh meet a quota, and the fewest blocks of one.
const WAVES: usize = 8;
const WAVE_BLOCKS: usize = 8;

pub struct Pass<'a> {
    pub rules: &'a Rules,
    /// With a tolerance, the mesh before any collapse.
    pub original: &'a Objects,
    pub blocking: Blocking,
    pub ranking: Ranking,
    /// The z of the blocks.
    pub rows: Range<i32>,
    /// So many vertices at the end of the mesh are kept even if no triangle has them.
    pub kept_last: usize,
    /// Is told how many triangles have gone, and may cancel.
    pub on_removed: &'a (dyn Fn(usize) -> Result<()> + Sync),
}

impl Pass<'_> {
    /// Makes every collapse that the tolerance allows.
    pub fn exhaust(&self, working: &mut Working) -> Result<()> {
        let shares = self.shares(working);
        let outcomes = self.one_by_one(shares, working, u64::MAX, &|_, _| usize::MAX)?;
        self.apply(outcomes, working);
        Ok(())
    }

    /// Removes as many triangles of each object as `quota` gives for its number of free vertices, if it can. The collapses
    /// are the cheapest of all blocks, so that the error is the same everywhere.
    pub fn fill_quotas(
        &self,
        working: &mut Working,
        objects: usize,
        quota: &dyn Fn(usize, usize) -> usize,
    ) -> Result<()> {
        let shares = self.shares(working);
        let (outcomes, _) = self.in_step(shares, working, (objects, u64::MAX), quota)?;
        self.apply(outcomes, working);
        Ok(())
    }

    /// Removes `total` triangles of one object, in less time and memory than `fill_quotas`. The blocks come in waves, each
    /// spread over the whole mesh. The first finds the error, the next stop at it, and the last makes the count exact.
    pub fn remove_in_waves(
        &self,
        working: &mut Working,
        total: usize,
        most: &(dyn Fn(usize) -> usize + Sync),
    ) -> Result<()> {
        let shares = self.shares(working);
        let size = |shares: &[Share]| shares.iter().map(|share| share.triangles.len() as f64).sum::<f64>();
        let (count, mut waiting) = (if shares.len() < WAVES * WAVE_BLOCKS { 1 } else { WAVES }, size(&shares));
        let mut waves = Vec::from_iter((0..count).map(|_| vec![]));
        for (index, share) in shares.into_iter().enumerate() {
            // Multiples of the golden ratio do not fall in step with the rows of blocks.
            waves[((0.618_034 * index as f64).fract() * count as f64) as usize].push(share);
        }
        let (mut outcomes, mut left, mut key) = (Vec::new(), total as f64, u64::MAX);
        for (number, wave) in waves.into_iter().enumerate() {
            let (own, made) = (size(&wave), outcomes.len());
            if number == 0 || number + 1 == count {
                // What the last wave cannot do at about the error of the others is left to the next pass.
                let last_key = if number == 0 { key } else { scaled_key(key, 4.0) };
                let quota = (left * own / waiting).round() as usize;
                let (more, highest) = self.in_step(wave, working, (1, last_key), &|_, free| quota.min(most(free)))?;
                outcomes.extend(more);
                key = highest;
            } else {
                // No wave takes more than is left.
                let quota = |free, triangles| most(free).min((0.9 * left * triangles as f64 / own) as usize);
                outcomes.extend(self.one_by_one(wave, working, key, &quota)?);
            }
            let removed = outcomes[made..].iter().map(|outcome| outcome.removed.len() as f64).sum::<f64>();
            (left, waiting) = ((left - removed).max(0.0), (waiting - own).max(1.0));
            // The error follows the rate at which the rest has to shrink. That grows with about its square root.
            key = scaled_key(key, ((left / waiting) * (own / removed.max(1.0))).powi(2).clamp(0.5, 2.0) as f32);
        }
        self.apply(outcomes, working);
        Ok(())
    }

    /// Starts a deep cut of one object, which later passes finish, so it may fall short of the quota. A few blocks find the
    /// error at which they meet theirs, and the others stop at that error or at their own quotas.
    pub fn approach_quota(&self, working: &mut Working, quota: &(dyn Fn(usize) -> usize + Sync)) -> Result<()> {
        let mut shares = self.shares(working);
        let total: usize = shares.iter().map(|share| share.triangles.len()).sum();
        // Blocks are picked evenly by their triangles.
        let (stride, mut passed) = (total / PILOTS + 1, total / PILOTS / 2);
        let is_pilot = |share: &mut Share| {
            let before = passed / stride;
            passed += share.triangles.len();
            passed / stride > before
        };
        let pilots = shares.extract_if(.., is_pilot).collect();
        let (mut outcomes, threshold) = self.in_step(pilots, working, (1, u64::MAX), &|_, free| quota(free))?;
        outcomes.extend(self.one_by_one(shares, working, threshold, &|free, _| quota(free))?);
        self.apply(outcomes, working);
        Ok(())
    }

    /// Finishes each block by itself, up to a key and to a quota for its free vertices and its triangles. Only those in work
    /// take memory.
    fn one_by_one(
        &self,
        shares: Vec<Share>,
        working: &Working,
        last_key: u64,
        quota: &(dyn Fn(usize, usize) -> usize + Sync),
    ) -> Result<Vec<Outcome>> {
        let outcomes = parallel::map(shares, |share| {
            let (triangles, mut block) = (share.triangles.len(), self.block(share, working));
            let mut left = quota(block.free_vertices().count(), triangles);
            loop {
                while left > 0 && block.candidates.iter().any(|candidate| candidate.key <= last_key) {
                    let polled = block.candidates.iter().step_by(block.candidates.len().div_ceil(POLLED / 4));
                    let mut keys = Vec::from_iter(polled.map(|candidate| candidate.key));
                    let rank = (ROUND_FRACTION * keys.len() as f64) as usize;
                    let threshold = last_key.min(*keys.select_nth_unstable(rank).1);
                    let count = block.collapse_cheapest(|_| threshold, left).iter().map(|each| each.1 as usize).sum();
                    left = left.saturating_sub(count);
                    (self.on_removed)(count)?;
                }
                if block.undo_harm().is_empty() {
                    return Ok(block.finish(last_key == u64::MAX));
                }
            }
        });
        outcomes.into_iter().collect()
    }

    /// Takes all blocks through the same rounds, up to a key. Also returns the first object's highest threshold.
    fn in_step(
        &self,
        shares: Vec<Share>,
        working: &Working,
        (objects, last_key): (usize, u64),
        quota: &dyn Fn(usize, usize) -> usize,
    ) -> Result<(Vec<Outcome>, u64)> {
        let mut blocks = parallel::map(shares, |share| self.block(share, working));
        let mut free = vec![0; objects];
        blocks.iter().flat_map(Block::free_vertices).for_each(|object| free[object as usize] += 1);
        let mut quotas =
            Vec::from_iter(free.into_iter().enumerate().map(|(object, free)| quota(object, free) as isize));
        // What one collapse may remove.
        let (mut highest, most_removed) = (0, if working.mesh.sides.is_empty() { 2 } else { 6 });
        loop {
            // After a round without a collapse, the next tries twice as many edges.
            let mut multiplier = 1;
            while let Some(thresholds) = thresholds(&blocks, &quotas, (multiplier, most_removed), last_key) {
                let most = quotas.iter().map(|&quota| quota.max(0) as usize).sum();
                let collapsed = parallel::map(&mut blocks, |block| {
                    block.collapse_cheapest(|object| thresholds[object as usize], most)
                });
                let mut count = 0;
                for &(object, removed) in collapsed.iter().flatten() {
                    quotas[object as usize] -= removed as isize;
                    count += removed as usize;
                }
                multiplier = if count == 0 { 2 * multiplier.min(1 << 20) } else { 1 };
                highest = highest.max(thresholds[0]);
                (self.on_removed)(count)?;
            }
            let undone = parallel::map(&mut blocks, Block::undo_harm).concat();
            if undone.into_iter().map(|(object, removed)| quotas[object as usize] += removed as isize).count() == 0 {
                return Ok((parallel::map(blocks, |block| block.finish(false)), highest));
            }
        }
    }

    fn block(&self, share: Share, working: &Working) -> Block<'_> {
        Block::new(share, working, self.original, self.rules, &self.blocking, self.ranking)
    }

    fn shares(&self, working: &mut Working) -> Vec<Share> {
        let bin = |mesh: &Objects| self.blocking.bin(&mesh.positions, &mesh.triangles, self.rows.clone());
        let mut originals = if self.rules.tolerance.is_some() { bin(self.original) } else { Default::default() };
        let Working { mesh, states, samples } = working;
        let is_unsettled = |&triangle: &u32| {
            mesh.triangles[triangle as usize].iter().any(|&vertex| !states[vertex as usize].is_settled)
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
            for (vertex, position, state) in vertices {
                (working.mesh.positions[vertex as usize], working.states[vertex as usize]) = (position, state);
            }
            for (triangle, face, samples) in triangles {
                if let Some(Face { vertices, sides }) = face {
                    working.mesh.triangles[triangle as usize] = vertices;
                    working.mesh.sides.get_mut(triangle as usize).into_iter().for_each(|own| *own = sides);
                }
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
fn thresholds(
    blocks: &[Block],
    quotas: &[isize],
    (multiplier, most_removed): (usize, usize),
    last_key: u64,
) -> Option<Vec<u64>> {
    let quotas = Vec::from_iter(quotas.iter().map(|&quota| (quota.max(0) as usize).div_ceil(most_removed)));
    let open = quotas.iter().copied().filter(|&quota| quota > 0);
    let candidates = || blocks.iter().map(|block| &block.candidates);
    // Near a quota, every candidate is polled, so that no more are tried than are needed.
    let stride =
        (candidates().map(Vec::len).sum::<usize>() / POLLED / open.clone().count().max(1)).min(open.min()? / 64).max(1);
    let poll = |stride: usize| {
        let polled = candidates().flat_map(|list| list.iter().step_by(stride));
        Vec::from_iter(
            polled
                .filter(|each| quotas[each.object as usize] > 0 && each.key <= last_key)
                .map(|each| (each.object, each.key)),
        )
    };
    let (stride, polled) =
        [stride, 1].into_iter().map(|stride| (stride, poll(stride))).find(|(_, polled)| !polled.is_empty())?;
    let keys = Csr::new(quotas.len(), polled.iter().copied());
    let threshold = |(object, &quota): (usize, &usize)| {
        let mut keys = keys.get(object).to_vec();
        // A poll of some can be off by a few tenths, and a collapse too many is not undone.
        let safe = if stride == 1 { quota } else { quota / stride * 2 / 3 };
        let tried = ((ROUND_FRACTION * keys.len() as f64) as usize).min(safe * multiplier);
        if keys.is_empty() { 0 } else { *keys.select_nth_unstable(tried.max(1) - 1).1 }
    };
    Some(quotas.iter().enumerate().map(threshold).collect())
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, DVec3};

    use super::*;
    use crate::fixtures::sphere;
    use crate::refine::simplify::gauge::Gauge;
    use isomarch_core::spatial::blocking::{EVERY_ROW, typical_edge};

    /// A part of a split job does not run every block of a single run, so what those only look at must stay as it is.
    #[test]
    fn a_block_gives_back_the_triangles_that_it_has_not_changed_as_they_were() {
        let ball = sphere(4);
        let (positions, mut triangles) = (ball.positions(), ball.triangles.clone());
        // The same two labels, with every other triangle seen from the other one.
        let sides = Vec::from_iter((0..triangles.len()).map(|index| if index % 2 == 0 { [1, 2] } else { [2, 1] }));
        triangles.iter_mut().skip(1).step_by(2).for_each(|triangle| triangle.swap(1, 2));
        let original = Objects { objects: vec![0; positions.len()], positions, triangles, sides };
        let gauge =
            Gauge::new(DAffine3::IDENTITY, ball.bounds(), typical_edge(&original.positions, &original.triangles));
        let (caps, contacts) = Default::default();
        let rules = Rules { gauge, caps, contacts, tolerance: Some(gauge.tolerance(0.05)), conform: false };
        let mut working = Working { mesh: original.clone(), ..Working::default() };
        working.extend_to_mesh(&rules);
        let pass = Pass {
            rules: &rules,
            original: &original,
            blocking: Blocking::cubic(DVec3::splat(-2.0), 2.0, 0.05),
            ranking: Ranking::Quick,
            rows: EVERY_ROW,
            kept_last: 0,
            on_removed: &|_| Ok(()),
        };
        // Triangles with samples are given back, whether or not they have changed.
        working.samples.fill([[0.0; 3]].into());
        let shares = pass.shares(&mut working);
        assert_eq!(shares.len(), 8);
        let outcomes = shares.into_iter().map(|share| pass.block(share, &working).finish(false)).collect();
        pass.apply(outcomes, &mut working);
        assert!(working.mesh.triangles == original.triangles && working.mesh.sides == original.sides);
    }
}
