//! A histogram that is built in one pass, and Otsu's threshold from it.

use super::{Rescale, Sample};

const MAX_BINS: f64 = 8192.0;

/// Bins are a power of two wide, and start at a multiple of their width. So the histograms of two slabs merge
/// exactly, and the grid's range need not be known in advance.
#[derive(Debug, Clone, Default)]
pub struct Histogram {
    width: f64,
    /// The first bin starts at `first * width`.
    first: f64,
    counts: Vec<u64>,
}

/// Two classes of samples.
#[derive(Debug, Clone, Copy)]
pub struct Split {
    pub threshold: f64,
    /// The width of a bin.
    pub bin: f64,
    /// The part of the samples that the smaller class has.
    pub lesser_share: f64,
    /// The part of the variance that lies between the classes: 0.64 for Gaussian noise, and 1 for a mask.
    pub separation: f64,
}

impl Histogram {
    /// Empty bins, at least `width` wide, for the values from `min` to `max`.
    fn spanning(min: f64, max: f64, width: f64) -> Self {
        // Bin indices must stay small enough to be exact in an `f64`.
        let least = (max / MAX_BINS - min / MAX_BINS).max(min.abs().max(max.abs()) / (1u64 << 50) as f64);
        let width = least.max(width).max(f64::MIN_POSITIVE).log2().ceil().exp2();
        let first = (min / width).floor();
        Self { width, first, counts: vec![0; ((max / width).floor() - first) as usize + 1] }
    }

    /// Counts the finite samples, whose range is given.
    #[inline(always)]
    pub fn of<T: Sample>(samples: &[T], min: f64, max: f64) -> Self {
        let mut histogram = Self::spanning(min, max, if T::IS_FLOAT { 0.0 } else { 1.0 });
        let scale = histogram.width.recip();
        let first = histogram.first;
        let bins = histogram.counts.len();
        // Alternate between four counters per bin, so that a run of equal samples does not stall on one.
        let mut tables = vec![[0u32; 4]; bins + 1];
        let mut found = [0; 256];
        for run in samples.chunks(found.len()) {
            for (bin, sample) in found.iter_mut().zip(run) {
                let index = (sample.to_f64() * scale).floor() - first;
                // Adding 2^52 leaves a whole number in the low bits, and unlike `as` it vectorises.
                let index = if index >= 0.0 && index < bins as f64 { index } else { bins as f64 };
                *bin = (index + (1u64 << 52) as f64).to_bits() as u32;
            }
            for (position, &bin) in found[..run.len()].iter().enumerate() {
                tables[bin as usize][position % 4] += 1;
            }
        }
        for (count, table) in histogram.counts.iter_mut().zip(tables) {
            *count = table.into_iter().map(u64::from).sum();
        }
        histogram
    }

    /// As if each sample came so often.
    pub fn repeat(&mut self, times: u64) {
        self.counts.iter_mut().for_each(|count| *count *= times);
    }

    fn start(&self, bin: usize) -> f64 {
        (self.first + bin as f64) * self.width
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The middle of the bin below which this part of the samples lies.
    pub fn quantile(&self, part: f64) -> f64 {
        let (wanted, mut count) = (part * self.total() as f64, 0);
        let bin = self.counts.iter().position(|more| {
            count += more;
            count as f64 > wanted
        });
        self.start(bin.unwrap_or(0)) + self.width / 2.0
    }

    /// The bins that lie wholly between two values.
    pub fn within(&self, low: f64, high: f64) -> Self {
        let count = |(bin, &count)| if low <= self.start(bin) && self.start(bin + 1) <= high { count } else { 0 };
        Self { counts: self.counts.iter().enumerate().map(count).collect(), ..*self }
    }

    pub fn add(&mut self, other: &Self) {
        let parts = || [&*self, other].into_iter().filter(|part| !part.counts.is_empty());
        let Some(width) = parts().map(|part| part.width).reduce(f64::max) else { return };
        let min = parts().map(|part| part.start(0).max(f64::MIN)).fold(f64::INFINITY, f64::min);
        let max = parts().map(|part| part.start(part.counts.len() - 1)).fold(min, f64::max);
        let mut sum = Self::spanning(min, max, width);
        for part in parts() {
            for (bin, count) in part.counts.iter().enumerate() {
                sum.counts[((part.start(bin) / sum.width).floor() - sum.first) as usize] += count;
            }
        }
        *self = sum;
    }

    /// The same without the padding that scanners put around a CT's field of view, if there is any.
    ///
    /// Padding is one frequent value far below air, with next to nothing between the two.
    pub fn without_padding(&self, rescale: Rescale) -> Option<Self> {
        // In Hounsfield units. Air is −1000, and noise takes it down to about −1100.
        const BELOW_AIR: f64 = -1100.0;
        const MAX_PADDING: f64 = -1400.0;
        let value = |bin| rescale.apply(self.start(bin));
        let bins = || self.counts.iter().copied().enumerate();
        let padding = bins().filter(|&(bin, _)| value(bin) < MAX_PADDING).map(|(_, count)| count).max()?;
        let below_air: u64 = bins().filter(|&(bin, _)| value(bin) < BELOW_AIR).map(|(_, count)| count).sum();
        let counts = bins().map(|(bin, count)| if value(bin) < BELOW_AIR { 0 } else { count }).collect();
        (padding > 0 && padding >= below_air - below_air / 4).then_some(Self { counts, ..*self })
    }

    /// Otsu's threshold (Otsu, 1979), the bin edge that maximises the between-class variance. If empty bins separate the
    /// classes, it is in the middle of the gap.
    pub fn otsu(&self) -> Option<Split> {
        let filled = || self.counts.iter().enumerate().filter(|&(_, &count)| count > 0);
        let add =
            |(count, moment), (bin, &more): (usize, &u64)| (count + more as f64, moment + bin as f64 * more as f64);
        let total = filled().fold((0.0, 0.0), add);
        let mut below = (0.0, 0.0);
        let mut best = None::<(f64, f64, f64)>;
        for (last, (next, _)) in filled().zip(filled().skip(1)) {
            below = add(below, last);
            let above = (total.0 - below.0, total.1 - below.1);
            let variance = below.0 * above.0 * (below.1 / below.0 - above.1 / above.0).powi(2);
            if best.is_none_or(|(greatest, ..)| variance > greatest) {
                best = Some((variance, self.start(last.0 + 1).midpoint(self.start(next)), below.0.min(above.0)));
            }
        }
        let squares: f64 = filled().map(|(bin, &count)| (bin as f64 - total.1 / total.0).powi(2) * count as f64).sum();
        best.map(|(variance, threshold, lesser)| Split {
            threshold,
            bin: self.width,
            lesser_share: lesser / total.0,
            separation: variance / total.0 / squares,
        })
    }
}
