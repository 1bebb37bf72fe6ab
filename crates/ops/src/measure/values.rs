//! The values of a grid at points, and within a surface.

use glam::{DVec3, IVec3};

use super::Spans;
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header, PlaneBuffer, Sample, trilinear, with_sample_type};
use isomarch_core::memory::expect;

/// A grid in memory, in its own sample type.
pub struct LoadedGrid<'a> {
    pub header: Header,
    samples: PlaneBuffer<'a>,
}

impl<'a> LoadedGrid<'a> {
    /// Without a copy, if its samples are in memory or in a mapped file.
    pub fn borrowing(grid: &'a Grid) -> Result<Self> {
        let mut samples = PlaneBuffer::default();
        grid.source.read(0..grid.header.dims[2], &mut samples)?;
        Ok(Self { header: grid.header.clone(), samples })
    }

    pub fn of(grid: &Grid) -> Result<Self> {
        let mut samples = PlaneBuffer::default();
        let mut rest = samples.fill(grid.header.bytes() as usize);
        grid.copy_samples(|bytes| {
            rest.split_off_mut(..bytes.len()).expect("the header tells the size").copy_from_slice(bytes);
            Ok(())
        })?;
        Ok(Self { header: grid.header.clone(), samples })
    }

    /// As [`trilinear`].
    pub fn interpolated(&self, indices: DVec3) -> (f64, f64) {
        let (stored, beyond) = with_sample_type!(self.header.sample_type, T => {
            trilinear::<T>(bytemuck::cast_slice(self.samples.bytes()), self.header.dims, indices)
        });
        (self.header.rescale.apply(stored), beyond)
    }

    /// The value of each sample within the spans. They must lie in the grid, unless it repeats after `period` samples.
    pub fn within(&self, spans: &Spans, period: Option<IVec3>) -> Vec<f64> {
        let Header { dims: [width, height, _], rescale, .. } = self.header;
        let count = spans.sample_count();
        expect::<f64>(count);
        let mut values = Vec::with_capacity(count);
        with_sample_type!(self.header.sample_type, T => {
            let samples: &[T] = bytemuck::cast_slice(self.samples.bytes());
            spans.samples().for_each(|at| {
                let at = period.map_or(at, |period| at.rem_euclid(period));
                let index = (at.z as usize * height + at.y as usize) * width + at.x as usize;
                values.push(rescale.apply(Sample::to_f64(samples[index])));
            });
        });
        values
    }
}

/// Of the samples of another grid that lie within an object. Missing samples are left out.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Values {
    /// How many there are.
    pub count: u64,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation, with the count as the divisor.
    pub std: f64,
    /// The middle one, or the mean of the middle two.
    pub median: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
}

impl Values {
    #[doc(hidden)]
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.retain(|value| !value.is_nan());
        let (count, &first) = (values.len(), values.first()?);
        // Sums about the first value are exact if all are equal.
        let base = if first.is_finite() { first } else { 0.0 };
        let mean = base + values.iter().map(|value| value - base).sum::<f64>() / count as f64;
        let std = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64).sqrt();
        let [min, max] = values.iter().fold([first; 2], |[min, max], &value| [min.min(value), max.max(value)]);
        let (lower, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
        let median = if count % 2 == 1 { upper } else { lower.iter().copied().fold(min, f64::max).midpoint(upper) };
        Some(Self { count: count as u64, mean, std, median, min, max })
    }
}
