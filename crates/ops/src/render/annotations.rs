//! The axis marker, the scale bar, the colour bar and the title of a picture.

use glam::{DVec2, DVec3};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::camera::Camera;
use super::{Colormap, Picture};
use isomarch_core::geometry::polygon::distance_to_segment;
use isomarch_core::geometry::{CoordinateSystem, Space};
use isomarch_core::mesh::ColourScale;

/// A picture with a side of fewer pixels has no room for annotations.
const MIN_SIDE: usize = 160;
const GREY: [u8; 3] = [60, 64, 72];
const AXIS_COLOURS: [[u8; 3]; 3] = [[204, 52, 52], [36, 140, 64], [44, 92, 208]];

struct Pen<'a> {
    picture: &'a mut Picture,
    font: RasterHeight,
}

fn font_for(size: [usize; 2]) -> Option<RasterHeight> {
    match size[0].min(size[1]) {
        ..MIN_SIDE => None,
        MIN_SIDE..700 => Some(RasterHeight::Size16),
        700..1400 => Some(RasterHeight::Size20),
        _ => Some(RasterHeight::Size32),
    }
}

/// The pixels that the colour bar takes at the right of a picture.
pub fn colour_bar_width(size: [usize; 2]) -> usize {
    font_for(size).map_or(0, |font| 6 * font.val())
}

pub fn add_colour_bar(picture: &mut Picture, ColourScale { colormap, range: [first, last] }: &ColourScale) {
    let Some((font, colormap)) = font_for(picture.size).zip(Colormap::named(colormap)) else { return };
    let (left, height) = (picture.size[0] - colour_bar_width(picture.size), picture.size[1]);
    let (top, bottom) = (height / 5, height - height / 5);
    let mut pen = Pen { picture, font };
    for y in top..=bottom {
        let colour = colormap.at((bottom - y) as f64 / (bottom - top) as f64);
        (left..left + font.val()).for_each(|x| pen.blend(DVec2::new(x as f64, y as f64), colour, 1.0));
    }
    for fraction in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let text = tick_text(first + fraction * (last - first), (last - first).abs());
        let x = left as f64 + 1.3 * font.val() as f64 + text.len() as f64 * pen.advance() / 2.0;
        pen.write(&text, DVec2::new(x, bottom as f64 - fraction * (bottom - top) as f64), GREY);
    }
}

/// A number with the digits that matter within a span.
fn tick_text(value: f64, span: f64) -> String {
    match if span > 0.0 { span } else { value.abs() }.log10().floor() {
        _ if value == 0.0 => "0".into(),
        exponent @ -3.0..6.0 => format!("{value:.*}", (2.0 - exponent).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

pub fn add(picture: &mut Picture, camera: &Camera, system: CoordinateSystem, title: Option<&str>) {
    let Some(font) = font_for(picture.size) else { return };
    let [width, height] = picture.size.map(|side| side as f64);
    let em = font.val() as f64;
    let mut pen = Pen { picture, font };
    if let Some(title) = title {
        pen.write(title, DVec2::new(width / 2.0, 0.8 * em), GREY);
    }

    let names = system.space.map_or("xyz", Space::name);
    let mut axes = [0, 1, 2].map(|axis| (axis, camera.axes.transpose() * DVec3::AXES[axis]));
    axes.sort_by(|a, b| b.1.z.total_cmp(&a.1.z));
    let origin = DVec2::new(3.0 * em, height - 3.0 * em);
    for (axis, direction) in axes.map(|(axis, direction)| (axis, DVec2::new(direction.x, -direction.y))) {
        if direction.length() > 0.15 {
            let tip = origin + direction * 1.7 * em;
            pen.line([origin, tip], AXIS_COLOURS[axis]);
            pen.write(&names[axis..=axis], tip + direction.normalize() * 0.6 * em, AXIS_COLOURS[axis]);
        }
    }

    // In perspective, the scale bar is correct at the depth of the target.
    let pixel = camera.pixel_size_at(camera.target_depth);
    let exponent = (pixel * width / 5.0).log10().floor();
    let lengths = [5, 2, 1].map(|digit| format!("{digit}e{exponent}").parse().unwrap_or(f64::NAN));
    if let Some(length) = lengths.into_iter().find(|length| length / pixel <= width / 5.0) {
        let right = DVec2::new(width - 1.5 * em, height - 1.2 * em);
        let left = right - DVec2::X * length / pixel;
        let tick = DVec2::Y * 0.2 * em;
        [[left, right], [left - tick, left + tick], [right - tick, right + tick]]
            .into_iter()
            .for_each(|ends| pen.line(ends, GREY));
        let number = if exponent.abs() < 6.0 { format!("{length}") } else { format!("{length:e}") };
        let text = system.units.map_or(number.clone(), |unit| format!("{number} {}", unit.name()));
        let middle = left.midpoint(right).x.min(width - (text.len() + 1) as f64 * pen.advance() / 2.0);
        pen.write(&text, DVec2::new(middle, right.y - 0.8 * em), GREY);
    }
}

impl Pen<'_> {
    fn advance(&self) -> f64 {
        get_raster_width(FontWeight::Regular, self.font) as f64
    }

    fn blend(&mut self, at: DVec2, colour: [u8; 3], coverage: f64) {
        let [width, height] = self.picture.size;
        let [x, y] = [at.x as usize, at.y as usize];
        if at.min_element() >= 0.0 && x < width && y < height {
            for (old, new) in self.picture.pixels[y * width + x].iter_mut().zip(colour) {
                *old = (f64::from(*old) + (f64::from(new) - f64::from(*old)) * coverage).round() as u8;
            }
        }
    }

    fn line(&mut self, ends @ [from, to]: [DVec2; 2], colour: [u8; 3]) {
        let radius = self.font.val() as f64 / 18.0;
        let (min, max) = (from.min(to) - radius - 1.0, from.max(to) + radius + 1.0);
        for y in min.y as usize..=max.y as usize {
            for middle in (min.x as usize..=max.x as usize).map(|x| DVec2::new(x as f64, y as f64) + 0.5) {
                self.blend(middle, colour, (radius + 0.5 - distance_to_segment(middle, ends)).clamp(0.0, 1.0));
            }
        }
    }

    fn write(&mut self, text: &str, middle: DVec2, colour: [u8; 3]) {
        let font = self.font;
        let advance = self.advance();
        let corner = middle - DVec2::new(text.len() as f64 * advance, font.val() as f64) / 2.0;
        for (index, glyph) in
            text.chars().filter_map(|character| get_raster(character, FontWeight::Regular, font)).enumerate()
        {
            for (y, row) in glyph.rows().enumerate() {
                for (x, &coverage) in row.iter().enumerate() {
                    self.blend(
                        corner + DVec2::new(index as f64 * advance + x as f64, y as f64),
                        colour,
                        f64::from(coverage) / 255.0,
                    );
                }
            }
        }
    }
}
