//! The histogram of a grid, and the window of greys that follows from it.

use glam::{DVec2, DVec3};
use itertools::Itertools;

use super::Greys;
use crate::render::pen::{GREY, Pen, tick_text};
use isomarch_core::geometry::spread_in_cube;
use isomarch_core::grid::{Inside, Level};
use isomarch_core::mesh::Surface;
use isomarch_core::parallel;

/// So many samples stand for all.
const SAMPLES: usize = 1 << 18;
/// The share of them that is black, and that which is white.
const CLIPPED: f64 = 0.002;
const BARS: [u8; 3] = [150, 156, 168];

pub struct Histogram {
    /// Finite, and in order.
    values: Vec<f64>,
    /// The values that are black and white.
    pub window: [f64; 2],
}

fn levels(surfaces: &[Surface]) -> impl Iterator<Item = (usize, Level)> {
    let of_level = |(index, surface): (usize, &Surface)| {
        Some((index, surface.identity.level.filter(|_| surface.label.is_none())?))
    };
    surfaces.iter().enumerate().filter_map(of_level).unique_by(|(_, level)| level.value.to_bits())
}

impl Histogram {
    pub fn of(Greys { header, values_at, .. }: Greys, surfaces: &[Surface]) -> Self {
        let dims = DVec3::from(header.dims.map(|side| side as f64));
        let of_range = |range: std::ops::Range<usize>| {
            values_at(&Vec::from_iter(range.map(|index| (spread_in_cube(index) * dims).floor())))
        };
        let mut values = parallel::map(parallel::ranges(SAMPLES), of_range).concat();
        values.retain(|value| value.is_finite());
        values.sort_unstable_by(f64::total_cmp);
        // A scanner pads its field of view with one value, far below all the others.
        let above = values.partition_point(|&value| value == values[0]);
        let gap = values
            .get(above + (CLIPPED * values.len() as f64) as usize)
            .map(|next| (next - values[0], values[values.len() - 1] - next));
        let is_padded =
            gap.is_some_and(|(gap, rest)| gap > 0.1 * rest) && values[above..].iter().dedup().nth(256).is_some();
        values.drain(..if is_padded { above } else { 0 });
        let at = |share: f64| values.get((share * (values.len().max(1) - 1) as f64) as usize).copied().unwrap_or(0.0);
        // A small object may be all that differs from the background.
        let [low, high] = [CLIPPED, 0.0]
            .map(|share| [at(share), at(1.0 - share)])
            .into_iter()
            .find(|[low, high]| low < high)
            .unwrap_or([at(0.0), at(0.0) + 1.0]);
        let window =
            levels(surfaces).fold([low, high], |[low, high], (_, level)| [low.min(level.value), high.max(level.value)]);
        Self { values, window }
    }

    /// The counts are on a logarithmic scale, since the background has most.
    pub fn draw(
        &self,
        pen: &mut Pen,
        [min, max]: [DVec2; 2],
        surfaces: &[Surface],
        colours: &[[u8; 3]],
        has_text: bool,
    ) {
        let ([black, white], em) = (self.window, pen.em());
        let [first, last] = [black - 0.03 * (white - black), white + 0.03 * (white - black)];
        let (floor, x_of) = (max.y - 0.6 * em, |value: f64| min.x + (max.x - min.x) * (value - first) / (last - first));
        // Bins of whole numbers would otherwise hold different counts of them.
        let width = 3.0 * (last - first) / (max.x - min.x);
        let are_whole = width > 0.2 && self.values.iter().all(|value| value.fract() == 0.0);
        let (start, width) = if are_whole { (first.floor() - 0.5, width.ceil()) } else { (first, width) };
        let edges = (0..=(max.x - min.x) as usize * 5)
            .map(|bin| start + width * bin as f64)
            .take_while(|&edge| edge < last + width);
        let below = |edge: f64| self.values.partition_point(|&value| value < edge);
        let bins = Vec::from_iter(
            edges.tuple_windows().map(|(low, high)| ([low, high], ((below(high) - below(low)) as f64).ln_1p())),
        );
        let tallest = bins.iter().map(|bin| bin.1).fold(1.0, f64::max);
        for (ends, height) in bins {
            let [left, right] = ends.map(|value| x_of(value).clamp(min.x, max.x));
            pen.fill(
                [DVec2::new(left, floor - (floor - min.y) * 0.9 * height / tallest), DVec2::new(right, floor)],
                BARS,
            );
        }
        for x in (min.x as usize..max.x as usize).map(|x| x as f64) {
            let grey = (255.0 * (x - x_of(black)) / (x_of(white) - x_of(black))) as u8;
            pen.fill([DVec2::new(x, floor + 2.0), DVec2::new(x + 1.0, max.y)], [grey; 3]);
        }
        for (line, (index, level)) in levels(surfaces).enumerate() {
            let x = x_of(level.value);
            pen.line([DVec2::new(x, min.y), DVec2::new(x, max.y)], colours[index]);
            let value = tick_text(level.value, level.value.abs().min(white - black).max(1e-3 * (white - black)));
            let text = format!("{} {value}", if level.inside == Inside::Above { "above" } else { "below" });
            let side = if x < min.x.midpoint(max.x) { DVec2::X } else { DVec2::NEG_X };
            if has_text {
                pen.write_beside(&text, DVec2::new(x, min.y + (0.5 + line as f64) * em), side, colours[index]);
            }
        }
        if has_text {
            pen.scale([DVec2::new(min.x, max.y), max], [first, last], DVec2::Y);
            pen.write_beside("samples, on a log scale", DVec2::new(min.x.midpoint(max.x), min.y), DVec2::NEG_Y, GREY);
        }
    }
}
