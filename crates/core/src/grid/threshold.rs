//! The level of a scan: Otsu's threshold, unless noise, a few extreme samples or a heavy tail would decide that.
//!
//! Otsu's threshold comes from about 8,000 bins at most, and is replaced in three cases:
//!
//! - It parts under 0.1% of the samples from a rest that holds a much larger object. The level is then that of the
//!   rest.
//! - It parts under 1%, and is over ten times the level that encloses 85% of the samples' sum. The level is then that
//!   one, or the one for half the sum if that one takes most of the grid.
//! - It cuts a peak of noise in two, from which some samples stand out by six deviations, or 2 to 10% by three. The
//!   level is then halfway to those, and at least 4.5 or 2.5 deviations out, on both sides if they lie on both.

use super::excerpt::{Excerpt, quantile};
use super::histogram::{Histogram, Split};
use super::{Header, Rescale, SampleStats};

/// A class of less than this part of the samples may be a few extremes.
const FEW: f64 = 1e-3;
/// Gaussian noise does not reach so many deviations from its middle.
const NOISE_REACH: f64 = 6.0;
/// The level of an orbital or a density encloses this part of it, as is usual in chemistry.
const ENCLOSED: f64 = 0.85;

pub struct Threshold {
    pub value: f64,
    pub reason: &'static str,
    /// The samples also reach as far below its negative.
    pub is_mirrored: bool,
}

impl Threshold {
    fn new(value: f64, reason: &'static str) -> Self {
        Self { value, reason, is_mirrored: false }
    }

    /// `None` if the samples are all alike.
    pub fn of_scan(header: &Header, stats: &SampleStats) -> Option<Self> {
        let unpadded = stats.histogram.without_padding(header.rescale).filter(|histogram| histogram.otsu().is_some());
        let histogram = unpadded.as_ref().unwrap_or(&stats.histogram);
        let split = histogram.otsu()?;
        let reason = match unpadded {
            Some(_) => "Otsu's threshold, without the padding that lies far below all other values",
            None => "Otsu's threshold",
        };
        let otsu = Self::new(level_of(split, header), reason);
        let other = match split.lesser_share {
            share if share < 10.0 * FEW => {
                let without_extremes = (share < FEW).then(|| without_extremes(&stats.excerpt, otsu.value, header));
                without_extremes.flatten().or_else(|| of_heavy_tail(&stats.excerpt, otsu.value))
            }
            _ => above_noise(histogram, split, &stats.excerpt, header),
        };
        Some(other.unwrap_or(otsu))
    }

    pub fn of_lobes(excerpt: &Excerpt) -> Option<Self> {
        let mut border = Vec::from_iter(excerpt.border().into_iter().filter(|value| !value.is_nan()).map(f64::abs));
        let noise = 7.0 * quantile(&mut border, 0.5)?;
        let mut sizes = Vec::from_iter(excerpt.finite().map(f64::abs).filter(|&size| size > noise));
        let value = enclosing(&mut sizes, ENCLOSED, |size| size * size)?;
        Some(Self { value, reason: "both lobes, around 85% of the sum of squares", is_mirrored: true })
    }
}

/// For a split of a histogram of stored values.
fn level_of(Split { threshold, bin, .. }: Split, header: &Header) -> f64 {
    let (stored, tolerance) = match header.sample_type.is_float() {
        true => (threshold, bin / 2.0),
        // An integer can lie exactly on a bin edge. Half a unit lower, no sample equals the level.
        false if bin >= 1.0 => (threshold - 0.5, 0.25),
        false => (threshold.ceil() - 0.5, 0.25),
    };
    roundest(header.rescale.apply(stored), header.rescale.slope.abs() * tolerance)
}

/// Otsu's threshold of the rest, if that holds a much larger object than the extremes beyond `level` are.
fn without_extremes(excerpt: &Excerpt, mut level: f64, header: &Header) -> Option<Threshold> {
    let mut rest = Vec::from_iter(excerpt.finite());
    let (all, median) = (rest.len() as f64, quantile(&mut rest, 0.5)?);
    loop {
        let count = rest.len();
        rest.retain(|&value| (value < level) == (median < level));
        let stored = Vec::from_iter(rest.iter().map(|&value| header.rescale.undo(value)));
        let [min, max] = [f64::min, f64::max].map(|extreme| stored.iter().copied().reduce(extreme).unwrap_or(0.0));
        let split = Histogram::of(&stored, min, max).otsu()?;
        let next = level_of(split, header);
        let dropped = 1.0 - rest.len() as f64 / all;
        if split.lesser_share >= FEW.max(10.0 * dropped) {
            let is_object = split.separation > 0.7 && excerpt.coherence(next) > 0.5;
            return is_object.then(|| Threshold::new(next, "Otsu's threshold, without a few extreme samples"));
        }
        if dropped >= FEW || (rest.len() == count && next == level) {
            return None;
        }
        level = next;
    }
}

/// For a density that falls off towards 0 over orders of magnitude.
fn of_heavy_tail(excerpt: &Excerpt, otsu: f64) -> Option<Threshold> {
    let mut values = Vec::from_iter(excerpt.finite());
    let median = quantile(&mut values, 0.5)?;
    values.retain(|&value| value > 0.0);
    // Where the tail is so wide that the usual part takes most of the grid, half has to do.
    let mut levels = [ENCLOSED, 0.5].into_iter().filter_map(|part| enclosing(&mut values, part, |value| value));
    let value = levels.find(|&value| value > 1.5 * median)?;
    let is_density = otsu > 10.0 * value && excerpt.coherence(value) > 0.5;
    is_density
        .then(|| Threshold::new(value, "around most of the sum, since a few samples are far denser than the rest"))
}

/// Where Otsu's threshold only cuts the noise in two, halfway from its middle to what stands out of it.
fn above_noise(histogram: &Histogram, split: Split, excerpt: &Excerpt, header: &Header) -> Option<Threshold> {
    let [low, middle, high] = [0.16, 0.5, 0.84].map(|part| histogram.quantile(part));
    let deviation = (high - low) / 2.0;
    let is_about_zero = header.rescale == Rescale::default() && middle.abs() < deviation / 2.0;
    let within =
        histogram.within(middle - 3.0 * deviation, middle + 3.0 * deviation).total() as f64 / histogram.total() as f64;
    let cuts_peak = (split.threshold - middle).abs() < 1.5 * deviation && within > 0.9;
    // The noise of a map of densities is smooth, but lies about 0.
    if !cuts_peak || split.separation > 0.7 || (!is_about_zero && excerpt.coherence(level_of(split, header)) > 0.25) {
        return None;
    }
    // Where much stands out, it may be faint, and a few specks of noise do no harm.
    let [reach, least] = if within > 0.98 { [NOISE_REACH, 4.5] } else { [3.0, 2.5] }.map(|count| count * deviation);
    let tails = [histogram.within(f64::MIN, middle - reach), histogram.within(middle + reach, f64::MAX)];
    let [below, above] = tails.each_ref().map(Histogram::total);
    if below.max(above) < 8 {
        return None;
    }
    let peak = tails[usize::from(above >= below)].quantile(0.5);
    let threshold = peak.midpoint(middle) + (peak - middle).signum() * (least - (peak - middle).abs() / 2.0).max(0.0);
    let value = level_of(Split { threshold, bin: split.bin.max(deviation / 16.0).min(0.5), ..split }, header);
    let is_mirrored = is_about_zero && 20 * below.min(above) >= below + above;
    let value = if is_mirrored { value.abs() } else { value };
    Some(Threshold { value, reason: "clear of the noise, which most samples are", is_mirrored })
}

/// The value above which the given part of the weight lies.
fn enclosing(values: &mut [f64], part: f64, weight: impl Fn(f64) -> f64) -> Option<f64> {
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    let greatest = *values.first()?;
    let mut left = part * values.iter().map(|value| weight(value / greatest)).sum::<f64>();
    let last = values.iter().position(|value| {
        left -= weight(value / greatest);
        left <= 0.0
    })?;
    // No sample is to lie on the level.
    let next = values[last..].iter().copied().find(|&value| value < values[last]).unwrap_or(0.0);
    Some(roundest(values[last].midpoint(next), 0.4 * (values[last] - next).max(0.02 * values[last])))
}

/// The number with the fewest digits within `tolerance` of the value, so that a guess is easy to type.
fn roundest(value: f64, tolerance: f64) -> f64 {
    let mut rounded = (0..16).filter_map(|digits| format!("{value:.digits$e}").parse::<f64>().ok());
    rounded.find(|rounded| (rounded - value).abs() <= tolerance).unwrap_or(value)
}
