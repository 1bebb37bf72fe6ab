//! One pass over the samples, for their range, mean and histogram.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use fearless_simd::dispatch;

use super::histogram::Histogram;
use super::{Access, Grid, Header, PlaneBuffer, PlaneSource, Rescale, Sample, with_sample_type};
use crate::error::Result;
use crate::observer::Progress;
use crate::parallel::lock;

/// Statistics of a grid's samples. The fields hold stored values, and the methods return rescaled ones.
#[derive(Debug, Clone, Default)]
pub struct SampleStats {
    rescale: Rescale,
    finite: u64,
    finite_range: Option<[f64; 2]>,
    sum: f64,
    /// The first three distinct values, infinities included.
    distinct: Vec<f64>,
    /// Whether −∞ and +∞ occur.
    infinities: [bool; 2],
    pub missing: u64,
    pub(super) histogram: Histogram,
}

impl SampleStats {
    fn of_slab(header: &Header, bytes: &[u8], with_histogram: bool) -> Self {
        let stats = with_sample_type!(header.sample_type, T => {
            let samples: &[T] = bytemuck::cast_slice(bytes);
            dispatch!(fearless_simd::Level::new(), _ => Self::of(samples, with_histogram))
        });
        Self { rescale: header.rescale, ..stats }
    }

    #[inline(always)]
    fn of<T: Sample>(samples: &[T], with_histogram: bool) -> Self {
        const LANES: usize = 16;
        let (mut min, mut max) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
        let (mut sum, mut finite) = ([0.0; LANES], [0u64; LANES]);
        let mut add = |lane: usize, sample: T| {
            let value = sample.to_f64();
            let is_finite = !T::IS_FLOAT || value.abs() < f64::INFINITY;
            min[lane] = if is_finite & (value < min[lane]) { value } else { min[lane] };
            max[lane] = if is_finite & (value > max[lane]) { value } else { max[lane] };
            sum[lane] += if is_finite { value } else { 0.0 };
            finite[lane] += u64::from(is_finite);
        };
        let (runs, rest) = samples.as_chunks::<LANES>();
        for run in runs {
            for (lane, &sample) in run.iter().enumerate() {
                add(lane, sample);
            }
        }
        rest.iter().for_each(|&sample| add(0, sample));

        let mut stats = Self { finite: finite.iter().sum(), sum: sum.iter().sum(), ..Self::default() };
        if stats.finite > 0 {
            let (min, max) = (min.into_iter().fold(min[0], f64::min), max.into_iter().fold(max[0], f64::max));
            stats.finite_range = Some([min, max]);
            if with_histogram {
                stats.histogram = Histogram::of(samples, min, max);
            }
        }
        if stats.finite < samples.len() as u64 {
            for value in samples.iter().map(|sample| sample.to_f64()) {
                stats.missing += u64::from(value.is_nan());
                stats.infinities[0] |= value == f64::NEG_INFINITY;
                stats.infinities[1] |= value == f64::INFINITY;
            }
        }
        stats.distinct = first_distinct(samples);
        stats
    }

    fn add(&mut self, other: &Self) {
        self.rescale = other.rescale;
        self.finite += other.finite;
        self.missing += other.missing;
        self.sum += other.sum;
        let ranges = self.finite_range.into_iter().chain(other.finite_range);
        self.finite_range = ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        self.distinct = first_distinct(&[&self.distinct[..], &other.distinct].concat());
        self.infinities = [0, 1].map(|end| self.infinities[end] | other.infinities[end]);
        self.histogram.add(&other.histogram);
    }

    fn rescaled(&self, ends: [f64; 2]) -> [f64; 2] {
        let [a, b] = ends.map(|end| self.rescale.apply(end));
        [a.min(b), a.max(b)]
    }

    /// The least and the greatest finite value.
    pub fn finite_range(&self) -> Option<[f64; 2]> {
        self.finite_range.map(|ends| self.rescaled(ends))
    }

    /// The least and the greatest value, infinities included.
    pub fn range(&self) -> Option<[f64; 2]> {
        let first = *self.distinct.first()?;
        let [min, max] = self.finite_range.unwrap_or([first; 2]);
        let [has_least, has_greatest] = self.infinities;
        Some(self.rescaled([
            if has_least { f64::NEG_INFINITY } else { min },
            if has_greatest { f64::INFINITY } else { max },
        ]))
    }

    /// The mean of the finite values.
    pub fn mean(&self) -> Option<f64> {
        (self.finite > 0).then(|| self.rescale.apply(self.sum / self.finite as f64))
    }

    /// The first value that is not missing.
    pub fn first(&self) -> Option<f64> {
        self.distinct.first().map(|&value| self.rescale.apply(value))
    }

    /// The two values of a mask, the lower one first.
    pub fn two_values(&self) -> Option<[f64; 2]> {
        self.distinct[..].try_into().ok().map(|ends| self.rescaled(ends))
    }
}

/// The first three distinct values that are not NaN.
#[inline(always)]
fn first_distinct<T: Sample>(samples: &[T]) -> Vec<f64> {
    let mut found: Vec<T> = Vec::new();
    for run in samples.chunks(256) {
        // Fast path: in a mask, nearly every run holds only known values, and this test vectorises.
        if let (Some(&a), Some(&b)) = (found.first(), found.last())
            && run.iter().fold(true, |known, &sample| known & ((sample == a) | (sample == b)))
        {
            continue;
        }
        for sample in run {
            if found.len() < 3 && !sample.to_f64().is_nan() && !found.contains(sample) {
                found.push(*sample);
            }
        }
        if found.len() == 3 {
            break;
        }
    }
    found.into_iter().map(T::to_f64).collect()
}

impl<'a> Grid<'a> {
    pub fn stats(&self, progress: Progress) -> Result<SampleStats> {
        let mut slabs = self.slabs(2 << 20);
        let mut total = SampleStats::default();
        self.for_each_slab(
            |(end, _): &mut (usize, SampleStats)| slabs.next().inspect(|slab| *end = slab.end),
            |planes, (_, stats)| {
                *stats = SampleStats::of_slab(&self.header, planes.bytes(), true);
                Ok(())
            },
            |(end, stats)| {
                total.add(stats);
                progress(*end as f64 / self.header.dims[2] as f64)?;
                Ok(())
            },
        )?;
        Ok(total)
    }

    /// Without a histogram.
    pub fn stats_of_plane(&self, plane: usize) -> Result<SampleStats> {
        let mut samples = PlaneBuffer::default();
        self.source.read(plane..plane + 1, &mut samples)?;
        Ok(SampleStats::of_slab(&self.header, samples.bytes(), false))
    }

    /// Gathers statistics, without a histogram, as the grid is read. This is for a grid that cannot be read
    /// again when a message needs them.
    pub fn with_running_stats(self) -> (Self, Arc<Mutex<SampleStats>>) {
        let seen = Arc::default();
        (Self::new(self.header.clone(), Watched { grid: self, seen: Arc::clone(&seen) }), seen)
    }
}

struct Watched<'a> {
    grid: Grid<'a>,
    seen: Arc<Mutex<SampleStats>>,
}

impl PlaneSource for Watched<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        self.grid.source.read(planes, into)?;
        lock(&self.seen).add(&SampleStats::of_slab(&self.grid.header, into.bytes(), false));
        Ok(())
    }

    fn access(&self) -> Access {
        self.grid.source.access()
    }
}
