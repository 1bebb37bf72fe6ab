//! Grids that are read side by side: samples within a mask, and the layers of a segmentation.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Access, Grid, Header, PlaneBuffer, PlaneSource, Sample, SampleStats, SampleType, with_sample_type};
use crate::error::Result;
use crate::observer::Progress;

impl<'a> Grid<'a> {
    /// The statistics, with the deviation, of the samples at which `flags`, bytes on the same lattice, are not 0.
    pub fn stats_within(&self, flags: &Grid, progress: Progress) -> Result<SampleStats> {
        let (header, outside) = (Header { sample_type: SampleType::F64, ..self.header.clone() }, AtomicU64::new(0));
        let mut stats =
            Grid::new(header, Masked { grid: self, flags, outside: &outside }).stats_with_deviation(progress)?;
        stats.missing -= outside.into_inner();
        Ok(stats)
    }

    /// At each sample, the greatest of this and the others, which have its size and its type.
    pub fn overlaid(self, others: Vec<Self>) -> Self {
        Self::new(self.header.clone(), Overlaid { first: self, others })
    }
}

/// A sample outside the mask is missing.
struct Masked<'g> {
    grid: &'g Grid<'g>,
    flags: &'g Grid<'g>,
    outside: &'g AtomicU64,
}

impl PlaneSource for Masked<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let (mut samples, mut flags) = <(PlaneBuffer, PlaneBuffer)>::default();
        self.grid.source.read(planes.clone(), &mut samples)?;
        self.flags.source.read(planes, &mut flags)?;
        let (flags, values) = (flags.bytes(), into.fill(8 * flags.bytes().len()));
        with_sample_type!(self.grid.header.sample_type, T => {
            let samples = bytemuck::cast_slice::<u8, T>(samples.bytes()).iter().zip(flags);
            for (value, (&sample, &flag)) in bytemuck::cast_slice_mut(values).iter_mut().zip(samples) {
                *value = if flag == 0 { f64::NAN } else { Sample::to_f64(sample) };
            }
        });
        self.outside.fetch_add(flags.iter().filter(|&&flag| flag == 0).count() as u64, Relaxed);
        Ok(())
    }

    fn access(&self) -> Access {
        Access::Once
    }
}

struct Overlaid<'a> {
    first: Grid<'a>,
    others: Vec<Grid<'a>>,
}

impl PlaneSource for Overlaid<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let mut layer = PlaneBuffer::default();
        self.first.source.read(planes.clone(), &mut layer)?;
        let all = into.fill(layer.bytes().len());
        all.copy_from_slice(layer.bytes());
        for other in &self.others {
            other.source.read(planes.clone(), &mut layer)?;
            with_sample_type!(self.first.header.sample_type, T => {
                for (all, &own) in bytemuck::cast_slice_mut::<u8, T>(all).iter_mut().zip(bytemuck::cast_slice(layer.bytes())) {
                    *all = if *all < own { own } else { *all };
                }
            });
        }
        Ok(())
    }

    fn access(&self) -> Access {
        self.first.source.access()
    }
}
