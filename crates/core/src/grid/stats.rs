//! One pass over the samples, for their range, mean, deviation and histogram.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use fearless_simd::dispatch;

use super::excerpt::Excerpt;
use super::histogram::Histogram;
use super::patchiness::Patchiness;
use super::{
    Access, Gathered, Grid, Header, PlaneBuffer, PlaneSource, Rescale, Sample, SparsePlanes, with_sample_type,
};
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
    /// The sum of the squared distances from the mean, if it was asked for.
    squares: f64,
    /// The first three distinct values, infinities included.
    distinct: Vec<f64>,
    /// Whether −∞ and +∞ occur.
    infinities: [bool; 2],
    pub missing: u64,
    pub(super) histogram: Histogram,
    pub(super) patchiness: Patchiness,
    /// Of the first grid, if several have been added.
    pub(super) excerpt: Arc<Excerpt>,
}

/// How much is found out. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    Range,
    Histogram,
    Deviation,
}

impl SampleStats {
    fn of_slab(header: &Header, bytes: &[u8], detail: Detail) -> Self {
        let stats = with_sample_type!(header.sample_type, T => {
            let samples: &[T] = bytemuck::cast_slice(bytes);
            let mut stats = dispatch!(fearless_simd::Level::new(), _ => Self::of(samples, detail >= Detail::Histogram));
            if detail >= Detail::Histogram && stats.finite_range.iter().flatten().all(|&end| header.rescale.apply(end) > -0.5) {
                stats.patchiness = Patchiness::of(samples, header.dims[0].min(samples.len()), header.rescale);
            }
            if detail == Detail::Deviation {
                let mean = stats.sum / stats.finite as f64;
                let finite = samples.iter().map(|sample| sample.to_f64()).filter(|value| value.is_finite());
                stats.squares = finite.map(|value| (value - mean).powi(2)).sum();
            }
            stats
        });
        Self { rescale: header.rescale, ..stats }
    }

    fn of_sparse(header: &Header, source: &dyn SparsePlanes, planes: Range<usize>, detail: Detail) -> Self {
        let mut gathered = Gathered::default();
        source.gather(planes.clone(), &mut gathered);
        let mut stats = Self::of_slab(header, bytemuck::cast_slice(&gathered.samples), detail);
        if let times @ 1.. = (planes.len() * header.plane_samples() - gathered.samples.len()) as u64 {
            let mut rest = Self::of_slab(header, bytemuck::bytes_of(&source.background()), detail);
            (rest.finite, rest.missing, rest.sum) =
                (rest.finite * times, rest.missing * times, rest.sum * times as f64);
            rest.histogram.repeat(times);
            stats.add(&rest);
        }
        stats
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

    /// The other must have the same rescale.
    pub fn add(&mut self, other: &Self) {
        if self.finite + self.missing == 0 {
            self.excerpt = other.excerpt.clone();
        }
        self.patchiness.add(&other.patchiness);
        self.rescale = other.rescale;
        self.squares += other.squares;
        if self.finite > 0 && other.finite > 0 {
            // Chan, Golub and LeVeque (1979).
            let (own, more) = (self.finite as f64, other.finite as f64);
            self.squares += (self.sum / own - other.sum / more).powi(2) * own * more / (own + more);
        }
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

    /// The standard deviation of the finite values, over their number. It needs `Grid::stats_with_deviation`.
    pub fn deviation(&self) -> Option<f64> {
        (self.finite > 0).then(|| self.rescale.slope.abs() * (self.squares / self.finite as f64).sqrt())
    }

    /// Whether there are negative samples, and none is known to lie on the border.
    pub fn encloses_negatives(&self) -> bool {
        self.range().is_some_and(|[min, _]| min < 0.0) && !self.excerpt.border().iter().any(|&value| value < 0.0)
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

type CopySlab<'a> = &'a (dyn Fn(usize, &[u8]) + Sync);

impl<'a> Grid<'a> {
    pub fn stats(&self, progress: Progress) -> Result<SampleStats> {
        self.stats_in(Detail::Histogram, &|_, _| (), progress)
    }

    /// `copy` also gets the bytes of each slab, with its first plane, on any thread. The grid must not be sparse.
    pub fn stats_while_copying(&self, copy: CopySlab, progress: Progress) -> Result<SampleStats> {
        self.stats_in(Detail::Histogram, copy, progress)
    }

    pub fn stats_with_deviation(&self, progress: Progress) -> Result<SampleStats> {
        self.stats_in(Detail::Deviation, &|_, _| (), progress)
    }

    fn stats_in(&self, detail: Detail, copy: CopySlab, progress: Progress) -> Result<SampleStats> {
        let (mut slabs, sparse) = (self.slabs(2 << 20), self.source.sparse());
        let (mut total, mut excerpt) = (SampleStats::default(), Excerpt::new(self.header.dims));
        let picker = excerpt.clone();
        self.for_each_slab(
            |(slab, ..): &mut (Range<usize>, SampleStats, Vec<f64>)| {
                *slab = slabs.next()?;
                Some(if sparse.is_some() { 0..0 } else { slab.clone() })
            },
            |planes, (slab, stats, picked)| {
                if sparse.is_none() {
                    *picked = picker.pick(&self.header, slab.clone(), planes.bytes());
                }
                copy(slab.start, planes.bytes());
                *stats = match sparse {
                    Some(source) => SampleStats::of_sparse(&self.header, source, slab.clone(), detail),
                    None => SampleStats::of_slab(&self.header, planes.bytes(), detail),
                };
                Ok(())
            },
            |(slab, stats, picked)| {
                total.add(stats);
                excerpt.add(picked);
                progress(slab.end as f64 / self.header.dims[2] as f64)
            },
        )?;
        Ok(SampleStats { excerpt: Arc::new(excerpt), ..total })
    }

    /// Without a histogram.
    pub fn stats_of_plane(&self, plane: usize) -> Result<SampleStats> {
        if let Some(source) = self.source.sparse() {
            return Ok(SampleStats::of_sparse(&self.header, source, plane..plane + 1, Detail::Range));
        }
        let mut samples = PlaneBuffer::default();
        self.source.read(plane..plane + 1, &mut samples)?;
        Ok(SampleStats::of_slab(&self.header, samples.bytes(), Detail::Range))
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
        lock(&self.seen).add(&SampleStats::of_slab(&self.grid.header, into.bytes(), Detail::Range));
        Ok(())
    }

    fn access(&self) -> Access {
        self.grid.source.access()
    }
}
