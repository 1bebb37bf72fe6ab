//! The median of the cube around each sample, or its commonest label.

mod sliding;

use std::cmp::Ordering;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use itertools::iproduct;

use super::labels::Labels;
use super::volume::{Filter, NewPlane, Slab, Volume, strips};
use isomarch_core::error::Result;
use isomarch_core::grid::{Sample, with_sample_type};
use isomarch_core::parallel;

/// The samples of a row that are filtered at once.
const LANES: usize = 32;
/// Up to so many samples in a cube, comparing lanes is quicker than sliding a histogram.
const FEW: usize = 125;

impl Volume<'_> {
    /// Beyond the grid, the last samples repeat. A missing sample stays missing, and takes no part in a median.
    pub fn median(&self, radius: usize) -> Self {
        Self::new(self.header().clone(), &[self], Median { radius, of_labels: false })
    }
}

impl Labels<'_> {
    /// Among labels that are equally common, a sample keeps its own, or else gets the least.
    pub fn commonest(&self, radius: usize) -> Self {
        Self(Volume::new(self.0.header().clone(), &[&self.0], Median { radius, of_labels: true }))
    }
}

struct Median {
    radius: usize,
    of_labels: bool,
}

impl Filter for Median {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - self.radius as isize..planes.end + self.radius as isize
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let input = &inputs[0];
        let [width, height, _] = input.header.dims;
        with_sample_type!(input.header.sample_type, T => {
            if self.reach(input).iter().map(|reach| 2 * reach + 1).product::<usize>() > FEW {
                let strips = strips(output.iter_mut().map(NewPlane::samples_mut::<T>), input.header.dims, sliding::TILE);
                parallel::for_each(strips, |(rows, planes)| self.slide(input, rows, first, planes));
                return Ok(());
            }
            let rows = output.iter_mut().flat_map(|plane| plane.samples_mut::<T>().chunks_mut(width));
            parallel::for_each(rows.enumerate(), |(index, row)| {
                self.fill_row(input, [(index % height) as isize, first + (index / height) as isize], row);
            });
        });
        Ok(())
    }
}

impl Median {
    /// Along each axis. Across a flat grid, the cube would only repeat each sample.
    fn reach(&self, input: &Slab) -> [usize; 3] {
        input.header.dims.map(|side| if side > 1 { self.radius } else { 0 })
    }

    fn fill_row<T: Sample>(&self, input: &Slab, [y, z]: [isize; 2], output: &mut [T]) {
        let [reach, rows, planes] = self.reach(input).map(|reach| reach as isize);
        let stride = output.len().next_multiple_of(LANES) + 2 * reach as usize;
        let mut padded = Vec::new();
        for (z, y) in iproduct!(z - planes..=z + planes, y - rows..=y + rows) {
            let (row, end) = (input.row::<T>(y, z), padded.len() + stride);
            padded.resize(padded.len() + reach as usize, row[0]);
            padded.extend_from_slice(row);
            padded.resize(end, row[row.len() - 1]);
        }

        let (mut cube, mut values) = (Vec::<[T; LANES]>::new(), Vec::new());
        for (x, output) in (0..).step_by(LANES).zip(output.chunks_mut(LANES)) {
            cube.clear();
            for row in padded.chunks(stride) {
                cube.extend(row[x..].array_windows().take(2 * reach as usize + 1).copied());
            }
            let own = cube[cube.len() / 2];
            match dispatch!(Level::new(), _ => self.in_lanes(&mut cube)) {
                Some(medians) => output.copy_from_slice(&medians[..output.len()]),
                None => output.iter_mut().enumerate().for_each(|(lane, sample)| {
                    values.clear();
                    values.extend(cube.iter().map(|lanes| lanes[lane]).filter(|value| !value.to_f64().is_nan()));
                    *sample = self.select(&mut values, own[lane]);
                }),
            }
        }
    }

    /// The result for all lanes at once, where there is a quick way. Only then may the cube be changed.
    #[inline(always)]
    fn in_lanes<T: Sample>(&self, cube: &mut [[T; LANES]]) -> Option<[T; LANES]> {
        let own = cube[cube.len() / 2];
        let (mut is_uniform, mut has_missing) = (true, false);
        for lanes in &*cube {
            for lane in 0..LANES {
                is_uniform &= lanes[lane] == own[lane];
                has_missing |= T::IS_FLOAT && lanes[lane].partial_cmp(&lanes[lane]).is_none();
            }
        }
        match is_uniform {
            true => Some(own),
            false if self.of_labels || has_missing => None,
            false => Some(forgetful_selection(cube)),
        }
    }

    fn select<T: Sample>(&self, values: &mut [T], own: T) -> T {
        let order = |a: &T, b: &T| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        if own.to_f64().is_nan() || 2 * values.iter().filter(|&&value| value == own).count() > values.len() {
            return own;
        }
        if !self.of_labels {
            return *values.select_nth_unstable_by(values.len() / 2, order).1;
        }
        values.sort_unstable_by(order);
        values.chunk_by(|a, b| a == b).rev().max_by_key(|run| (run.len(), run[0] == own)).map_or(own, |run| run[0])
    }
}

/// Neither the least nor the greatest of just over half the values can be the median, so both make way for the next
/// value (Perrot, Domas and Couturier, 2014). The count must be odd.
#[inline(always)]
fn forgetful_selection<T: Sample>(values: &mut [[T; LANES]]) -> [T; LANES] {
    let last = values.len().div_ceil(2);
    for (first, next) in (0..last - 1).zip(last + 1..) {
        let (mut least, mut greatest) = sorted(values[first], values[last]);
        for value in &mut values[first + 1..last] {
            (least, *value) = sorted(least, *value);
            (*value, greatest) = sorted(*value, greatest);
        }
        values[last] = values.get(next).copied().unwrap_or(greatest);
    }
    values[last - 1]
}

#[inline(always)]
fn sorted<T: Sample>(a: [T; LANES], b: [T; LANES]) -> ([T; LANES], [T; LANES]) {
    let (mut low, mut high) = (a, b);
    for lane in 0..LANES {
        low[lane] = if a[lane] < b[lane] { a[lane] } else { b[lane] };
        high[lane] = if a[lane] > b[lane] { a[lane] } else { b[lane] };
    }
    (low, high)
}
