//! What a grid holds, as far as its header and its samples tell. The sample type does not count.
//!
//! The kind is judged on an excerpt of up to 64³ samples, which the pass for the histogram picks up. In the order in
//! which they are tried, the kinds are declared distances, two values, labels, lobes, fields of both signs, and scans.

use super::excerpt::{Excerpt, quantile, share};
use super::{Content, Header, SampleStats};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Of both signs, with one slope or declared so. The surface is at 0.
    Distances,
    /// It passes smoothly through 0, as a formula does.
    Field,
    /// The two values, the lower first.
    Mask([f64; 2]),
    Labels,
    /// On both sides of a background of 0, as an orbital or a map of differences.
    Lobes,
    Scan,
}

impl Kind {
    pub fn of(header: &Header, stats: &SampleStats) -> Self {
        let [min, max] = stats.finite_range().unwrap_or_default();
        let is_of_labels = || {
            (0.0..=1.0).contains(&min.round())
                && stats.patchiness.is_of_labels(max)
                && !is_on_white(header, stats)
                && !is_smooth(&stats.excerpt)
        };
        match stats.two_values() {
            _ if header.content == Content::Distances => Self::Distances,
            Some(values) => Self::Mask(values),
            None if header.content == Content::Labels || (!header.is_map() && is_of_labels()) => Self::Labels,
            None if min < 0.0 && max > 0.0 && !header.is_map() => Self::of_signed(header, stats, [min, max]),
            None => Self::Scan,
        }
    }

    fn of_signed(header: &Header, stats: &SampleStats, [min, max]: [f64; 2]) -> Self {
        let (excerpt, lesser_peak) = (&*stats.excerpt, max.min(-min));
        let mut border = Vec::from_iter(excerpt.border().into_iter().filter(|value| !value.is_nan()).map(f64::abs));
        if let Some(background) = quantile(&mut border, 0.5).filter(|&background| background < 0.05 * lesser_peak) {
            // A scan that has been resampled undershoots, but by too little to make a lobe.
            let weights = excerpt.finite().filter(|value| value.abs() > 7.0 * background);
            let [all, negative] = weights.fold([0.0; 2], |[all, negative], value| {
                let weight = (value / lesser_peak).powi(2);
                [all + weight, negative + if value < 0.0 { weight } else { 0.0 }]
            });
            return if (0.05..=0.95).contains(&(negative / all)) { Self::Lobes } else { Self::Scan };
        }
        let is_smooth = is_smooth(excerpt);
        let has_one_slope = || {
            let mut slopes = excerpt.slopes(header.placement.affine.matrix3);
            quantile(&mut slopes, 0.35).zip(quantile(&mut slopes, 0.85)).is_some_and(|(low, high)| high < 1.25 * low)
        };
        let crosses_smoothly = || {
            let crossing = excerpt.triples(|[a, b, c]| (a < 0.0) != (b < 0.0) || (b < 0.0) != (c < 0.0));
            share(crossing.map(is_straight)).map_or(is_smooth, |straight| straight >= 0.6)
        };
        // A scan has two classes, such as air and tissue, and 0 lies anywhere. A field that is clamped has 0 in the middle.
        let has_two_classes =
            || (min + max).abs() > 0.05 * max && stats.histogram.otsu().is_some_and(|split| split.separation > 0.82);
        match () {
            _ if is_smooth && has_one_slope() => Self::Distances,
            _ if has_two_classes() => Self::Scan,
            _ if header.content == Content::Bare && crosses_smoothly() => Self::Field,
            _ if slopes_away_from_zero(excerpt, max - min) => Self::Field,
            _ => Self::Scan,
        }
    }
}

/// Whether 0 lies around an object, with values that go on rising or falling as far as the border. A scan's level off.
fn slopes_away_from_zero(excerpt: &Excerpt, range: f64) -> bool {
    let mut border = Vec::from_iter(excerpt.border().into_iter().filter(|value| value.is_finite()));
    let Some(usual) = quantile(&mut border, 0.5) else { return false };
    let is_like_border = |value: f64| (value - usual).abs() < 0.05 * range;
    share(border.iter().map(|&value| value * usual > 0.0)) > Some(0.99)
        && share(excerpt.triples(|_| true).map(|[first, ..]| is_like_border(first))) < Some(0.3)
        && excerpt.coherence(0.0) > 0.6
}

/// Whether the second step is much like the first.
fn is_straight([a, b, c]: [f64; 3]) -> bool {
    (0.4..=2.5).contains(&((c - b) / (b - a)))
}

/// Whether values change evenly in most places where they change at all. Noise and edges do not.
pub fn is_smooth(excerpt: &Excerpt) -> bool {
    share(excerpt.triples(|[a, b, c]| a != b || b != c).map(is_straight)) >= Some(0.4)
}

/// Whether most of a picture's rim is about as bright as its brightest pixel.
pub fn is_on_white(header: &Header, stats: &SampleStats) -> bool {
    let [min, max] = stats.finite_range().unwrap_or_default();
    let is_white = |value: f64| value > max - 0.15 * (max - min);
    header.is_picture && share(stats.excerpt.border().into_iter().map(is_white)) >= Some(0.6)
}
