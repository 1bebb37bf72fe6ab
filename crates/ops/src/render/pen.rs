//! Draws lines, text and rulers into a picture.

use glam::{DVec2, DVec3};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::Picture;
use isomarch_core::geometry::Unit;
use isomarch_core::geometry::polygon::distance_to_segment;

/// A picture with a side of fewer pixels has no room for annotations.
const MIN_SIDE: usize = 160;
pub const GREY: [u8; 3] = [60, 64, 72];

pub struct Pen<'a> {
    pub picture: &'a mut Picture,
    pub font: RasterHeight,
}

pub fn font_for(size: [usize; 2]) -> Option<RasterHeight> {
    match size[0].min(size[1]) {
        ..MIN_SIDE => None,
        MIN_SIDE..700 => Some(RasterHeight::Size16),
        700..1400 => Some(RasterHeight::Size20),
        _ => Some(RasterHeight::Size32),
    }
}

/// A number with the digits that matter within a span.
pub fn tick_text(value: f64, span: f64) -> String {
    match if span > 0.0 { span } else { value.abs() }.log10().floor() {
        _ if value == 0.0 => "0".into(),
        exponent @ -3.0..6.0 => format!("{value:.*}", (2.0 - exponent).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// Round numbers between two, with their texts. There are no more than `most`.
fn ticks([from, to]: [f64; 2], most: f64) -> Vec<(f64, String)> {
    let least_step = (to - from).abs() / most.max(1.0);
    let exponent = least_step.log10().floor();
    let step =
        [1.0, 2.0, 5.0, 10.0].map(|digit| digit * 10f64.powf(exponent)).into_iter().find(|&step| step >= least_step);
    let Some(step) = step.filter(|step| step.is_normal()) else { return vec![] };
    let text = |value: f64| match step.log10().floor() {
        _ if value == 0.0 => "0".into(),
        exponent @ -4.0..7.0 => format!("{value:.*}", (-exponent).max(0.0) as usize),
        _ => format!("{value:.1e}").replace(".0e", "e"),
    };
    let values = (0..=most as usize).map(|index| ((from.min(to) / step).ceil() + index as f64) * step);
    values.take_while(|&value| value <= from.max(to)).map(|value| (value, text(value))).collect()
}

impl Pen<'_> {
    pub fn advance(&self) -> f64 {
        get_raster_width(FontWeight::Regular, self.font) as f64
    }

    pub fn blend(&mut self, at: DVec2, colour: [u8; 3], coverage: f64) {
        let [width, height] = self.picture.size;
        let [x, y] = [at.x as usize, at.y as usize];
        if at.min_element() >= 0.0 && x < width && y < height {
            for (old, new) in self.picture.pixels[y * width + x].iter_mut().zip(colour) {
                *old = (f64::from(*old) + (f64::from(new) - f64::from(*old)) * coverage).round() as u8;
            }
        }
    }

    pub fn line(&mut self, ends @ [from, to]: [DVec2; 2], colour: [u8; 3]) {
        let radius = self.font.val() as f64 / 18.0;
        let (min, max) = (from.min(to) - radius - 1.0, from.max(to) + radius + 1.0);
        for y in min.y as usize..=max.y as usize {
            for middle in (min.x as usize..=max.x as usize).map(|x| DVec2::new(x as f64, y as f64) + 0.5) {
                self.blend(middle, colour, (radius + 0.5 - distance_to_segment(middle, ends)).clamp(0.0, 1.0));
            }
        }
    }

    pub fn write(&mut self, text: &str, middle: DVec2, colour: [u8; 3]) {
        let font = self.font;
        let advance = self.advance();
        let corner = middle - DVec2::new(text.chars().count() as f64 * advance, font.val() as f64) / 2.0;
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

    pub fn em(&self) -> f64 {
        self.font.val() as f64
    }

    pub fn fill(&mut self, [min, max]: [DVec2; 2], colour: [u8; 3]) {
        for (y, x) in itertools::iproduct!(min.y as usize..max.y as usize, min.x as usize..max.x as usize) {
            self.blend(DVec2::new(x as f64, y as f64), colour, 1.0);
        }
    }

    /// Writes beside a point, in one of the four directions.
    pub fn write_beside(&mut self, text: &str, point: DVec2, side: DVec2, colour: [u8; 3]) {
        self.write(text, self.box_beside(text, point, side).0, colour);
    }

    /// The same on a dark ground, for a light colour over samples of any shade.
    pub fn label_beside(&mut self, text: &str, point: DVec2, side: DVec2, colour: [u8; 3]) {
        let (middle, size) = self.box_beside(text, point, side);
        self.fill([middle - size / 2.0, middle + size / 2.0], [0; 3]);
        self.write(text, middle, colour);
    }

    /// The middle and the size of a text beside a point.
    fn box_beside(&self, text: &str, point: DVec2, side: DVec2) -> (DVec2, DVec2) {
        let size = DVec2::new(text.chars().count() as f64 * self.advance(), self.em());
        let (middle, room) =
            (point + side * (size / 2.0 + 0.15 * self.em()), self.picture.size[0] as f64 - size.x / 2.0);
        (middle.with_x(middle.x.min(room).max(size.x / 2.0)).round(), size)
    }

    /// Ticks and numbers along a line whose ends have these values, on one side of it.
    pub fn scale(&mut self, [start, end]: [DVec2; 2], values @ [first, last]: [f64; 2], side: DVec2) {
        let digits = ticks(values, 5.0).iter().map(|(_, text)| text.len()).max().unwrap_or(0) as f64;
        let room = if side.x == 0.0 { (digits + 3.0) * self.advance() } else { 2.5 * self.em() };
        let major = ticks(values, start.distance(end) / room);
        if let [(origin, _), (next, _), ..] = major[..] {
            // Fifths of 1, 2 and 5 are all round enough.
            let shares = (-5..5 * major.len() as i32)
                .map(|fifth| (origin + (next - origin) * f64::from(fifth) / 5.0 - first) / (last - first));
            for foot in shares.filter(|share| (0.0..=1.0).contains(share)).map(|share| start.lerp(end, share)) {
                self.line([foot, foot + side * 0.1 * self.em()], [150; 3]);
            }
        }
        for (value, text) in major {
            let foot = start.lerp(end, (value - first) / (last - first));
            let tip = foot + side * 0.25 * self.em();
            self.line([foot, tip], GREY);
            self.write_beside(&text, tip, side, GREY);
        }
    }

    /// The scale of the coordinate that changes most between two points of the world, with its name beside it.
    pub fn ruler(&mut self, [start, end]: [DVec2; 2], [from, to]: [DVec3; 2], side: DVec2, units: Option<Unit>) {
        let axis = (to - from).abs().max_position();
        let name = units.iter().fold("xyz"[axis..=axis].to_owned(), |name, unit| format!("{name}/{}", unit.name()));
        self.scale([start, end], [from[axis], to[axis]], side);
        let (anchor, way) = if side.x == 0.0 {
            (start + side * 0.9 * self.em(), DVec2::NEG_X)
        } else {
            (end - DVec2::Y * 0.8 * self.em(), side)
        };
        self.write_beside(&name, anchor + way * if side.x == 0.0 { 0.6 * self.em() } else { 0.0 }, way, [130; 3]);
    }
}
