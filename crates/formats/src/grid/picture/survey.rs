//! What a picture's colours and transparency mean. The slices of a volume are surveyed together, so that all
//! are read alike.

use std::collections::BTreeMap;

use super::pixels::Pixels;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::LabelEntry;

/// A drawing has at most this many colours, apart from its blended edges.
const DRAWING_COLOURS: usize = 8;
const MAX_COUNTED_COLOURS: usize = 4096;

/// Which value of each pixel is the sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reading {
    Luminance,
    /// Luminance, but a clear pixel is a missing sample.
    LuminanceWhereShown,
    Opacity,
}

#[derive(Default)]
pub struct Survey {
    pixels: u64,
    clear: u64,
    border: u64,
    clear_border: u64,
    has_soft_edges: bool,
    has_16_bits: bool,
    has_palette: bool,
    /// How many pixels that are not clear have each label and colour.
    counts: BTreeMap<(u16, [u16; 3]), u64>,
}

impl Survey {
    pub fn of(pixels: &Pixels) -> Self {
        let (width, height, opaque) = (pixels.width, pixels.height, pixels.opaque());
        let mut survey = Self { has_16_bits: opaque > 255, has_palette: pixels.palette.is_some(), ..Self::default() };
        let mut counts = foldhash::HashMap::default();
        let is_border =
            (0..height).flat_map(|y| (0..width).map(move |x| x == 0 || y == 0 || x == width - 1 || y == height - 1));
        for (pixel, is_border) in pixels.iter().zip(is_border) {
            survey.pixels += 1;
            survey.border += u64::from(is_border);
            if pixel.alpha == 0 {
                survey.clear += 1;
                survey.clear_border += u64::from(is_border);
                continue;
            }
            survey.has_soft_edges |= pixel.alpha < opaque;
            let key = (pixel.label(), pixel.colour);
            if counts.len() < MAX_COUNTED_COLOURS || counts.contains_key(&key) {
                *counts.entry(key).or_default() += 1;
            }
        }
        Self { counts: counts.into_iter().collect(), ..survey }
    }

    pub fn add(&mut self, other: Self) {
        self.pixels += other.pixels;
        self.clear += other.clear;
        self.border += other.border;
        self.clear_border += other.clear_border;
        self.has_soft_edges |= other.has_soft_edges;
        self.has_16_bits |= other.has_16_bits;
        self.has_palette |= other.has_palette;
        for (key, count) in other.counts {
            if self.counts.len() < MAX_COUNTED_COLOURS || self.counts.contains_key(&key) {
                *self.counts.entry(key).or_default() += count;
            }
        }
    }

    /// How to read the pixels, with a note if that is a choice.
    pub fn reading(&self, as_labels: bool) -> (Reading, Option<&'static str>) {
        let mut colours = self.counts.keys().map(|(_, colour)| colour);
        let is_one_colour = colours.next().is_none_or(|first| colours.all(|other| other == first));
        if as_labels && self.has_palette {
            (Reading::Luminance, None)
        } else if is_one_colour && (self.clear > 0 || self.has_soft_edges) {
            (Reading::Opacity, Some("the picture is one colour on a transparent background, so its opacity is used"))
        } else if self.clear == 0 {
            (Reading::Luminance, None)
        } else if !as_labels && self.is_drawing() {
            let note = "the picture is a drawing on a transparent background, so its opacity is used; \
                        save it without transparency to use its luminance";
            (Reading::Opacity, Some(note))
        } else {
            (Reading::LuminanceWhereShown, Some("transparent pixels are missing samples"))
        }
    }

    /// Whether the shape is in the opacity, as in a logo. In a map or a scan, transparency marks missing data.
    fn is_drawing(&self) -> bool {
        let shown = self.pixels - self.clear;
        let mut counts = Vec::from_iter(self.counts.values().copied().filter(|&count| count > 1));
        counts.sort_unstable();
        let is_flat = 10 * counts.iter().rev().take(DRAWING_COLOURS).sum::<u64>() >= 9 * shown;
        !self.has_16_bits
            && 2 * self.clear_border >= self.border
            && (is_flat || (self.has_soft_edges && self.is_coloured()))
    }

    fn is_coloured(&self) -> bool {
        self.counts.keys().any(|&(_, [red, green, blue])| red != green || green != blue)
    }

    /// The labels' colours. Fails if two colours would become one label.
    pub fn labels(&self) -> Result<Vec<LabelEntry>> {
        let bytes = |colour: [u16; 3]| colour.map(|value| if self.has_16_bits { value >> 8 } else { value } as u8);
        let keys = || self.counts.keys().copied();
        if let Some(((label, one), (_, other))) = keys().zip(keys().skip(1)).find(|(a, b)| a.0 == b.0) {
            let [one, other] = [one, other].map(|colour| hex::encode(bytes(colour)));
            bail!(
                Unsupported,
                "the colours #{one} and #{other} would both be label {label}; save labels as greys, or with one palette for all slices"
            );
        }
        let entry = |(label, colour): (u16, _)| LabelEntry {
            value: label.into(),
            colour: Some(bytes(colour)),
            ..LabelEntry::default()
        };
        let is_coloured = self.is_coloured();
        Ok(keys().filter(|&(label, _)| is_coloured && label > 0).map(entry).collect())
    }
}
