//! Guesses the level and which side is inside, when the user does not give them.

use super::{Access, Content, Grid, Header, Inside, Level, SampleStats};
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LevelChoice {
    pub level: Level,
    /// Whether the level applies to the mask of non-zero samples instead of the samples themselves.
    pub of_nonzero_mask: bool,
    /// The reason for the guess, to show to the user.
    pub reason: &'static str,
}

impl LevelChoice {
    pub fn needs_stats(header: &Header, level: Option<f64>, inside: Option<Inside>) -> bool {
        (level.is_none() && header.content != Content::Distances) || (inside.is_none() && is_bare_float(header))
    }

    /// Guesses whatever is not given. `stats` may be empty if `needs_stats` is false.
    pub fn new(header: &Header, stats: &SampleStats, level: Option<f64>, inside: Option<Inside>) -> Self {
        let guess = Self::guess(header, stats);
        Self {
            level: Level { value: level.unwrap_or(guess.level.value), inside: inside.unwrap_or(guess.level.inside) },
            of_nonzero_mask: guess.of_nonzero_mask && level.is_none(),
            ..guess
        }
    }

    /// Whether the guess takes for a signed field what is more likely a scan with a few stray negative samples.
    pub fn has_stray_negatives(header: &Header, stats: &SampleStats) -> bool {
        let [min, max] = stats.range().unwrap_or_default();
        let is_too_steep = max > 2.0 * header.placement.bounds(header.dims, 0.0).diagonal();
        is_bare_float(header) && min < 0.0 && is_too_steep && stats.histogram.negatives() < header.samples() / 500
    }

    fn guess(header: &Header, stats: &SampleStats) -> Self {
        let choose = |value, inside, reason| Self { level: Level { value, inside }, of_nonzero_mask: false, reason };
        if header.content == Content::Distances {
            return choose(0.0, Inside::Below, "the grid holds signed distances");
        }
        let [min, max] = stats.range().unwrap_or_default();
        if is_bare_float(header) && min < 0.0 && max > 0.0 {
            return match stats.first() >= Some(0.0) {
                true => choose(0.0, Inside::Below, "floats of both signs, and the first is not negative"),
                false => choose(0.0, Inside::Above, "floats of both signs, and the first is negative"),
            };
        }
        if let Some(values) = stats.two_values() {
            return choose(halfway(values), Inside::Above, "halfway between the two values of a mask");
        }
        if header.content == Content::Labels {
            return Self { of_nonzero_mask: true, ..choose(0.5, Inside::Above, "every non-zero label") };
        }
        let unpadded = stats.histogram.without_padding(header.rescale).and_then(|histogram| histogram.otsu());
        let reason = match unpadded {
            Some(_) => "Otsu's threshold, without the padding that lies far below all other values",
            None => "Otsu's threshold",
        };
        match unpadded.or_else(|| stats.histogram.otsu()) {
            Some((threshold, bin)) => {
                // An integer can lie exactly on a bin edge. Half a unit lower, no sample equals the level.
                let stored = if header.sample_type.is_float() { threshold } else { threshold - 0.5 };
                let tolerance =
                    header.rescale.slope.abs() * if header.sample_type.is_float() { bin / 2.0 } else { 0.25 };
                choose(roundest(header.rescale.apply(stored), tolerance), Inside::Above, reason)
            }
            None => {
                // As for a mask that is all set, or all clear.
                let [_, value] = stats.finite_range().unwrap_or_default();
                choose(if value > 0.0 { value / 2.0 } else { 0.5 }, Inside::Above, "the samples are all alike")
            }
        }
    }
}

impl Grid<'_> {
    /// Whether this could be a mask of zeros and one positive value. It reads one plane at most, so that other grids
    /// are spared a pass.
    pub fn may_be_mask(&self) -> Result<bool> {
        let plane = match self.source.access() {
            Access::Random => self.header.dims[2] / 2,
            Access::Forward => 0,
            Access::Once => return Ok(matches!(self.header.sample_type.kind(), 'b' | 'u')),
        };
        let stats = self.stats_of_plane(plane)?;
        let is_uniform = stats.range().is_some_and(|[min, max]| min == max && min >= 0.0);
        Ok(is_uniform || stats.two_values().is_some_and(|[low, _]| low == 0.0))
    }
}

fn is_bare_float(header: &Header) -> bool {
    header.content == Content::Bare && header.sample_type.is_float()
}

/// A finite level between two values: the middle, unless one is infinite.
pub fn halfway([low, high]: [f64; 2]) -> f64 {
    match (low.is_finite(), high.is_finite()) {
        (true, true) => low.midpoint(high),
        (true, false) => low + low.abs().max(1.0),
        (false, true) => high - high.abs().max(1.0),
        (false, false) => 0.0,
    }
}

/// The number with the fewest digits within `tolerance` of the value, so that a guess is easy to type.
fn roundest(value: f64, tolerance: f64) -> f64 {
    let mut rounded = (0..16).filter_map(|digits| format!("{value:.digits$e}").parse::<f64>().ok());
    rounded.find(|rounded| (rounded - value).abs() <= tolerance).unwrap_or(value)
}
