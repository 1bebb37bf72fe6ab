//! The filter for large cubes: a histogram slides through a tile, and only two faces of the cube change at each step
//! (Huang, Yang and Tang, 1979). Its bins are the ranks of the tile's values, so it is exact for any sample type.

use std::cmp::Ordering;
use std::ops::Range;

use itertools::iproduct;

use super::Median;
use crate::edit::volume::Slab;
use isomarch_core::abort::checkpoint;
use isomarch_core::grid::Sample;

/// The most samples that a tile has along x and along y.
pub const TILE: usize = 32;
/// So many bins are also counted together, so that a search can pass over them at once.
const BAND: usize = 64;

/// A box of samples as the ranks of their distinct values. A missing sample has the rank after the last band.
struct Ranks<T> {
    /// With y as the fastest axis and x as the slowest, so that a face of the cube lies in few cache lines.
    ranks: Vec<u32>,
    values: Vec<T>,
}

impl<T: Sample> Ranks<T> {
    fn new(samples: &[T]) -> Self {
        // Masks and labels come in runs, and one sample stands for each.
        let (mut runs, mut start) = (Vec::new(), 0);
        for run in samples.chunk_by(|a, b| a == b) {
            runs.extend((!run[0].to_f64().is_nan()).then_some((run[0], start as u32..(start + run.len()) as u32)));
            start += run.len();
        }
        runs.sort_unstable_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal));
        let values = Vec::from_iter(runs.chunk_by(|a, b| a.0 == b.0).map(|equal| equal[0].0));
        let mut ranks = vec![values.len().next_multiple_of(BAND) as u32; samples.len()];
        for (rank, equal) in (0..).zip(runs.chunk_by(|a, b| a.0 == b.0)) {
            equal.iter().for_each(|(_, run)| ranks[run.start as usize..run.end as usize].fill(rank));
        }
        Self { ranks, values }
    }
}

/// How many samples of the cube have each rank. The last bin and the last band are those of the missing samples.
struct Histogram {
    bins: Vec<u16>,
    bands: Vec<u16>,
}

impl Histogram {
    fn new(values: usize) -> Self {
        Self { bins: vec![0; values.next_multiple_of(BAND) + 1], bands: vec![0; values.div_ceil(BAND) + 1] }
    }

    #[inline(always)]
    fn change(&mut self, rank: u32, by: i16) {
        for count in [&mut self.bins[rank as usize], &mut self.bands[rank as usize / BAND]] {
            *count = count.wrapping_add_signed(by);
        }
    }

    /// Of an even count, the upper of the two in the middle.
    fn median(&self, cube: usize) -> usize {
        let mut left = (cube as u16 - self.bands[self.bands.len() - 1]) / 2;
        let band = pass_over(&self.bands, &mut left);
        BAND * band + pass_over(&self.bins[BAND * band..], &mut left)
    }

    /// Among ranks that are equally common, `own`, or else the least.
    fn commonest(&self, own: usize) -> usize {
        let mut best = own;
        for (band, bins) in self.bins.chunks_exact(BAND).enumerate() {
            let most = if self.bands[band] > self.bins[best] { bins.iter().copied().max().unwrap_or(0) } else { 0 };
            if most > self.bins[best] {
                best = BAND * band + bins.iter().position(|&count| count == most).unwrap_or(0);
            }
        }
        best
    }
}

/// The first place at which the counts add up to more than `left`. Those before it are taken off `left`.
fn pass_over(counts: &[u16], left: &mut u16) -> usize {
    let mut take = |count: u16| left.checked_sub(count).map(|rest| *left = rest).is_some();
    let groups = counts.as_chunks::<16>().0.iter().take_while(|group| take(group.iter().sum())).count();
    16 * groups + counts[16 * groups..].iter().take_while(|&&count| take(count)).count()
}

impl Median {
    /// Fills these rows of the planes from `first` on.
    pub(super) fn slide<T: Sample>(&self, input: &Slab, rows: Range<usize>, first: isize, mut planes: Vec<&mut [T]>) {
        let (width, reach) = (input.header.dims[0], self.reach(input));
        for left in (0..width).step_by(TILE) {
            checkpoint();
            let size = [TILE.min(width - left), rows.len(), planes.len()];
            let samples = padded::<T>(input, [left as isize, rows.start as isize, first], size, reach);
            self.slide_in_tile(&samples, size, reach, |[x, y, z], value| planes[z][y * width + left + x] = value);
        }
    }

    /// `samples` are those of a tile of this size and of its surroundings, as `padded` gives them.
    fn slide_in_tile<T: Sample>(
        &self,
        samples: &[T],
        size: [usize; 3],
        reach: [usize; 3],
        mut store: impl FnMut([usize; 3], T),
    ) {
        let Ranks { ranks, values } = Ranks::new(samples);
        let [_, height, depth] = [0, 1, 2].map(|axis| size[axis] + 2 * reach[axis]);
        let (sides, strides) = (reach.map(|reach| 2 * reach + 1), [height * depth, 1, height]);
        let offset = |at: [usize; 3]| at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2];
        let offsets =
            |[x, y, z]: [usize; 3]| Vec::from_iter(iproduct!(0..x, 0..z, 0..y).map(|(x, z, y)| offset([x, y, z])));
        let faces =
            [0, 1, 2].map(|axis| offsets(std::array::from_fn(|other| if other == axis { 1 } else { sides[other] })));
        let (mut histogram, mut at) = (Histogram::new(values.len()), [0; 3]);
        offsets(sides).into_iter().for_each(|place| histogram.change(ranks[place], 1));
        let is_uniform = ranks.iter().all(|&rank| rank == ranks[0]);

        // The cube winds through the tile, so that it only ever takes one step.
        for (z, row, column) in iproduct!(0..size[2], 0..size[1], 0..size[0]) {
            let y = if z % 2 == 0 { row } else { size[1] - 1 - row };
            let next = [if (z * size[1] + row).is_multiple_of(2) { column } else { size[0] - 1 - column }, y, z];
            if let Some(axis) = (0..3).find(|&axis| next[axis] != at[axis] && !is_uniform) {
                let low = offset(at).min(offset(next));
                let ends = [low, low + sides[axis] * strides[axis]].map(|start| &ranks[start..]);
                let [leaving, entering] = if next[axis] > at[axis] { ends } else { [ends[1], ends[0]] };
                for &place in &faces[axis] {
                    histogram.change(leaving[place], -1);
                    histogram.change(entering[place], 1);
                }
            }
            at = next;
            let own = offset(at) + offset(reach);
            let value = match ranks[own] as usize {
                rank if rank >= values.len() || is_uniform => samples[own],
                rank if self.of_labels => values[histogram.commonest(rank)],
                _ => values[histogram.median(sides.iter().product())],
            };
            store(at, value);
        }
    }
}

/// The samples of the box of this size from `corner` on, with `reach` more on every side. y runs fastest, then z, then x.
fn padded<T: Sample>(input: &Slab, corner: [isize; 3], size: [usize; 3], reach: [usize; 3]) -> Vec<T> {
    let [xs, ys, zs] =
        [0, 1, 2].map(|axis| corner[axis] - reach[axis] as isize..corner[axis] + (size[axis] + reach[axis]) as isize);
    let rows = Vec::from_iter(iproduct!(zs, ys).map(|(z, y)| input.row::<T>(y, z)));
    let mut samples = Vec::with_capacity(xs.len() * rows.len());
    for x in xs.map(|x| x.clamp(0, input.header.dims[0] as isize - 1) as usize) {
        samples.extend(rows.iter().map(|row| row[x]));
    }
    samples
}
