//! Guesses the level and which side is inside, when the user does not give them.

use super::excerpt::{Excerpt, share};
use super::kind::{is_on_white, is_smooth};
use super::threshold::Threshold;
use super::{Access, Content, Grid, Header, Inside, Kind, Level, PlaneBuffer, SampleStats};
use crate::error::Result;

/// On a mask, these levels are commonly given for its surface, though they lie on its samples.
const MASK_VALUES: [f64; 3] = [0.0, 1.0, 255.0];
/// A side that has this part of the border, which noise may dot, is the background.
const WHOLE_BORDER: f64 = 0.995;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LevelChoice {
    pub level: Level,
    pub kind: Kind,
    /// Given if the level applies to the mask of the samples that differ from this, instead of the samples themselves.
    pub background: Option<f64>,
    /// There is a second surface, around what is below the level's negative.
    pub is_mirrored: bool,
    /// The reason for the guess, to show to the user.
    pub reason: &'static str,
}

impl LevelChoice {
    /// Guesses whatever is not given. `stats` may be empty unless the grid `needs_stats`. `within_mask` are those of the
    /// samples that count, if not all do.
    pub fn new(
        header: &Header,
        stats: &SampleStats,
        within_mask: Option<&SampleStats>,
        (level, inside): (Option<f64>, Option<Inside>),
    ) -> Self {
        let kind = Kind::of(header, stats);
        let given = level.filter(|level| match kind {
            _ if inside.is_some() || !MASK_VALUES.contains(level) => true,
            Kind::Mask(values) => values[0] != 0.0 || !values.contains(level),
            Kind::Labels => *level > 1.0,
            _ => true,
        });
        let is_of_values = kind == Kind::Scan || (kind == Kind::Labels && header.content != Content::Labels);
        let mut choice = match (given, within_mask.filter(|_| is_of_values && level.is_none())) {
            (Some(value), _) => Self::at(value, kind, ""),
            (None, Some(stats)) => Self { kind, ..Self::guess(header, stats, Kind::of(header, stats)) },
            (None, None) => Self::guess(header, stats, kind),
        };
        choice.level.inside = inside.unwrap_or_else(|| choice.side(header, stats));
        match inside {
            Some(Inside::Below) if choice.is_mirrored => choice.level.value *= -1.0,
            None => return choice,
            Some(_) => {}
        }
        Self { is_mirrored: false, ..choice }
    }

    fn at(value: f64, kind: Kind, reason: &'static str) -> Self {
        Self { level: Level { value, inside: Inside::Above }, kind, background: None, is_mirrored: false, reason }
    }

    fn guess(header: &Header, stats: &SampleStats, kind: Kind) -> Self {
        let threshold = match kind {
            Kind::Distances => return Self::at(0.0, kind, "the grid holds signed distances"),
            Kind::Field => return Self::at(0.0, kind, "the samples pass smoothly through 0"),
            Kind::Mask(values) => return Self::at(halfway(values), kind, "halfway between the two values of a mask"),
            Kind::Labels => {
                // Labels that do not say what they are may count their background as one.
                let border = stats.excerpt.border();
                let around = border
                    .first()
                    .filter(|&first| header.content != Content::Labels && border.iter().all(|each| each == first));
                return Self {
                    background: Some(around.map_or(0.0, |label| label.round())),
                    ..Self::at(0.5, kind, "every label")
                };
            }
            Kind::Lobes => Threshold::of_lobes(&stats.excerpt),
            Kind::Scan => Threshold::of_scan(header, stats),
        };
        let Some(Threshold { value, reason, is_mirrored }) = threshold else {
            // As for a mask that is all set, or all clear.
            let [_, value] = stats.finite_range().unwrap_or_default();
            return Self::at(if value > 0.0 { value / 2.0 } else { 0.5 }, kind, "the samples are all alike");
        };
        Self { is_mirrored, ..Self::at(value, kind, reason) }
    }

    /// The side of the level that the background is not on.
    fn side(&self, header: &Header, stats: &SampleStats) -> Inside {
        let (value, border) = (self.level.value, stats.excerpt.border());
        let known = || border.iter().filter(|sample| !sample.is_nan());
        let [min, max] = stats.range().unwrap_or([value; 2]);
        let is_below = match self.kind {
            _ if header.content == Content::Distances => true,
            Kind::Distances | Kind::Field => max >= value && share(known().map(|&sample| sample < 0.0)) < Some(0.75),
            Kind::Lobes => value < 0.0,
            Kind::Mask([0.0, 1.0]) | Kind::Labels => false,
            _ if header.is_map() || min >= value => false,
            _ => {
                let needed = if is_on_white(header, stats) { 0.6 } else { WHOLE_BORDER };
                // What has been masked out may have been the background.
                2 * known().count() > border.len() && share(known().map(|&sample| sample >= value)) >= Some(needed)
            }
        };
        if is_below { Inside::Below } else { Inside::Above }
    }
}

impl Grid<'_> {
    /// Whether a `LevelChoice` needs a pass over the samples. For a given level the first plane mostly shows that the
    /// inside is above.
    pub fn needs_stats(&self, (level, inside): (Option<f64>, Option<Inside>)) -> Result<bool> {
        let header = &self.header;
        let Some(level) = level.filter(|_| inside.is_none() && header.content != Content::Distances) else {
            return Ok(level.is_none() && header.content != Content::Distances);
        };
        let (mut first, mut plane) = (Excerpt::new(header.dims), PlaneBuffer::default());
        self.source.read(0..1, &mut plane)?;
        first.add(&first.pick(header, 0..1, plane.bytes()));
        let above = share(first.border().iter().filter(|sample| !sample.is_nan()).map(|&sample| sample >= level));
        let is_bare = header.content == Content::Bare;
        let may_be_mask = || {
            first.finite().all(|value| value >= 0.0)
                && share(first.triples(|_| true).map(|[a, b, _]| a != b)) < Some(0.4)
        };
        Ok(match above {
            None => is_bare,
            Some(0.9..) => true,
            Some(0.6..) if header.is_picture => true,
            Some(above) => {
                ((is_bare || above >= 0.6) && is_smooth(&first)) || (MASK_VALUES.contains(&level) && may_be_mask())
            }
        })
    }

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

/// A finite level between two values: the middle, unless one is infinite.
pub fn halfway([low, high]: [f64; 2]) -> f64 {
    match (low.is_finite(), high.is_finite()) {
        (true, true) => low.midpoint(high),
        (true, false) => low + low.abs().max(1.0),
        (false, true) => high - high.abs().max(1.0),
        (false, false) => 0.0,
    }
}
