//! Blurs values, or each label's mask.

use std::ops::Range;
use std::sync::Mutex;

use fearless_simd::{Level, dispatch};
use itertools::{Itertools, iproduct, izip};

use super::gaussian::{Gaussian, Scratch, Tile};
use super::labels::{Labels, Winner, fill_with_winners};
use super::volume::{Filter, NewPlane, Slab, Volume, strips};
use isomarch_core::error::Result;
use isomarch_core::grid::{Content, Header, Sample, SampleType, with_sample_type};
use isomarch_core::parallel::{self, lock};

/// The columns and the rows of a tile. With its halo, it stays in the cache.
const TILE: [usize; 2] = [512, 32];
/// A tile of labels is blurred once for each label that it has, so it is smaller.
const LABEL_TILE: [usize; 2] = [64, 16];

impl Volume<'_> {
    /// Beyond the grid, the last samples repeat. A sample that is not finite stays as it is, and adds to no other.
    pub fn blurred(&self, sigma: f64) -> Self {
        Self::new(interpolated(self.header()), &[self], Blur(Gaussian::new(self.header(), sigma), Mutex::default()))
    }
}

/// The header of a grid whose samples are weighted means of this one's.
pub fn interpolated(header: &Header) -> Header {
    let content = if header.content == Content::Labels { Content::Intensities } else { header.content };
    Header { sample_type: SampleType::F32, content, labels: vec![], ..header.clone() }
}

impl Labels<'_> {
    /// Each sample gets the label whose blurred mask is greatest there.
    pub fn blurred(&self, sigma: f64) -> Self {
        Self(Volume::new(self.0.header().clone(), &[&self.0], BlurLabels(Gaussian::new(self.0.header(), sigma))))
    }
}

/// With the buffers that one strip leaves to the next.
struct Blur(Gaussian, Mutex<Vec<(Tile, Scratch)>>);

/// Puts a blurred row into the output's row, and is told their y and z.
type Combine<'a> = &'a dyn Fn(&mut [f32], &[f32], [usize; 2]);

impl Filter for Blur {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - self.0.halo.z as isize..planes.end + self.0.halo.z as isize
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let planes = first as usize..first as usize + output.len();
        let tile_rows = TILE[1].max(self.0.halo.y as usize);
        let strips = strips(output.iter_mut().map(NewPlane::samples_mut), inputs[0].header.dims, tile_rows);
        parallel::for_each(strips, |(rows, values)| self.fill_strip(&inputs[0], rows, &planes, values));
        Ok(())
    }
}

impl Blur {
    fn fill_strip(&self, input: &Slab, rows: Range<usize>, planes: &Range<usize>, mut values: Vec<&mut [f32]>) {
        let width = input.header.dims[0];
        let (mut tile, mut scratch) = lock(&self.1).pop().unwrap_or_default();
        for left in (0..width).step_by(TILE[0]) {
            let columns = left..width.min(left + TILE[0]);
            tile.cover([columns.clone(), rows.clone(), planes.clone()], self.0.halo);
            let mut blur = |tile: &Tile, combine: Combine| {
                dispatch!(Level::new(), simd => self.0.blur(simd, tile, &mut scratch, |z, blurred| {
                    for (y, row) in rows.clone().zip(values[z as usize - planes.start].chunks_mut(width)) {
                        combine(&mut row[columns.clone()], blurred.row(&columns, y, z), [y, z as usize]);
                    }
                }))
            };
            load(&mut tile, input, |value| value);
            if !input.header.sample_type.is_float() || is_finite(tile.values()) {
                blur(&tile, &|row, blurred, _| row.copy_from_slice(blurred));
                continue;
            }
            // The mean is taken of the finite samples alone.
            load(&mut tile, input, |value| if value.is_finite() { value } else { 0.0 });
            blur(&tile, &|row, blurred, _| row.copy_from_slice(blurred));
            load(&mut tile, input, |value| f32::from(value.is_finite()));
            blur(&tile, &|row, weights, [y, z]| {
                with_sample_type!(input.header.sample_type, T => {
                    for (sum, weight, own) in izip!(row, weights, &input.row::<T>(y as isize, z as isize)[left..]) {
                        let own = Sample::to_f64(*own) as f32;
                        *sum = if own.is_finite() { *sum / weight } else { own };
                    }
                })
            });
        }
        lock(&self.1).push((tile, scratch));
    }
}

fn load(tile: &mut Tile, input: &Slab, convert: impl Fn(f32) -> f32 + Copy) {
    with_sample_type!(input.header.sample_type, T => {
        dispatch!(Level::new(), _ => tile.load(input, |sample: T| convert(Sample::to_f64(sample) as f32)))
    })
}

fn is_finite(values: &[f32]) -> bool {
    dispatch!(Level::new(), _ => values.iter().fold(true, |all, value| all & value.is_finite()))
}

struct BlurLabels(Gaussian);

impl Filter for BlurLabels {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - self.0.halo.z as isize..planes.end + 1 + self.0.halo.z as isize
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let input = &inputs[0];
        let width = input.header.dims[0];
        let tile_rows = LABEL_TILE[1].max(self.0.halo.y as usize);
        fill_with_winners(input.header.dims, first, output, tile_rows, |rows, planes, winners| {
            let (mut tile, mut scratch): (Tile, Scratch) = Default::default();
            for left in (0..width).step_by(LABEL_TILE[0]) {
                let columns = left..width.min(left + LABEL_TILE[0]);
                let block = [columns.clone(), rows.clone(), planes.clone()];
                let labels = self.labels_near(input, &block);
                if let [only] = labels[..] {
                    let rows = winners.iter_mut().flat_map(|plane| plane.chunks_mut(width));
                    rows.for_each(|row| row[columns.clone()].iter_mut().for_each(|winner| winner.offer(only, 1.0)));
                    continue;
                }
                tile.cover(block, self.0.halo);
                for label in labels {
                    dispatch!(Level::new(), simd => {
                        tile.load(input, |sample: i64| f32::from(sample == label));
                        self.0.blur(simd, &tile, &mut scratch, |z, blurred| {
                            for (y, row) in rows.clone().zip(winners[z as usize - planes.start].chunks_mut(width)) {
                                let scores = row[columns.clone()].iter_mut().zip(blurred.row(&columns, y, z));
                                scores.for_each(|(winner, &score): (&mut Winner, _)| winner.offer(label, score));
                            }
                        })
                    });
                }
            }
        });
        Ok(())
    }

    fn gives_crossings(&self) -> bool {
        true
    }
}

impl BlurLabels {
    /// The labels within a box and its halo, in rising order.
    fn labels_near(&self, input: &Slab, block: &[Range<usize>; 3]) -> Vec<i64> {
        let [columns, rows, planes] = [0, 1, 2].map(|axis| {
            let halo = self.0.halo[axis] as usize;
            block[axis].start.saturating_sub(halo)..input.header.dims[axis].min(block[axis].end + halo)
        });
        let rows = iproduct!(planes, rows).map(|(z, y)| &input.row::<i64>(y as isize, z as isize)[columns.clone()]);
        let labels = foldhash::HashSet::from_iter(rows.flatten().copied().dedup());
        labels.into_iter().sorted().collect()
    }
}
