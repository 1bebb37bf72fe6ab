//! Planes through a grid in greys, with the outlines of its surfaces and its histogram: the picture by which a level and
//! a cut are chosen.

mod histogram;
mod panel;

use std::cmp::Reverse;

use glam::{DVec2, DVec3};
use itertools::Itertools;
use noto_sans_mono_bitmap::RasterHeight;

use self::histogram::Histogram;
use self::panel::{Orientation, Panel};
use super::pen::{GREY, Pen, font_for};
use super::{Picture, RenderOptions};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Plane};
use isomarch_core::grid::Header;
use isomarch_core::mesh::Surface;
use isomarch_core::parallel;

/// For levels, whose own colours are too near to the greys.
const OUTLINES: [[u8; 3]; 4] = [[255, 112, 0], [40, 200, 72], [232, 40, 200], [64, 112, 255]];

/// The grid behind the outlines.
#[derive(Clone, Copy)]
pub struct Greys<'g> {
    /// It is placed as the surfaces are.
    pub header: &'g Header,
    /// At fractional indices within the samples.
    pub values_at: &'g (dyn Fn(&[DVec3]) -> Vec<f64> + Sync),
    pub are_labels: bool,
}

pub struct Slices<'s> {
    pub greys: Option<Greys<'s>>,
    pub surfaces: &'s [Surface],
    /// Each removes the side that its normal points to.
    pub clips: &'s [Plane],
    pub system: CoordinateSystem,
}

impl Slices<'_> {
    /// Of the options, the size, the target and the annotations count.
    pub fn draw(&self, options: &RenderOptions) -> Picture {
        let header = self.greys.map(|greys| greys.header);
        let (of_grid, of_object) =
            (header.map(|header| header.placement.bounds(header.dims, 0.5)), Surface::bounds_of(self.surfaces));
        let bounds = of_grid.unwrap_or_default().union(of_object);
        let centre = options
            .camera
            .target
            .map_or_else(|| self.on_a_sample(if of_object.is_empty() { bounds } else { of_object }), DVec3::from);
        let orientations = match header.and_then(|header| Some((header.own_plane()?, header.is_picture))) {
            Some((plane, is_picture)) => vec![Orientation::of_flat(plane, is_picture, self.system.space)],
            None => Orientation::across_axes(centre, self.system.space).into(),
        };
        let (font, size) = (
            font_for(options.size).filter(|_| options.has_annotations),
            DVec2::from(options.size.map(|side| side as f64)),
        );
        let em = font.map_or(0.0, |font| font.val() as f64);
        let digits = bounds.max_abs_coordinate().log10().clamp(3.0, 8.0).ceil();
        let (before, after) = (DVec2::new((1.4 + 0.5 * digits) * em, 1.6 * em), DVec2::new(0.8 * em, 1.7 * em));
        let cell = |[x, y, right, bottom]: [f64; 4]| {
            let min = (DVec2::new(x, y) * size + before).round();
            [min, (DVec2::new(right, bottom) * size - after).round().max(min + 1.0)]
        };
        let cells = match orientations.len() {
            1 => vec![cell([0.0, 0.0, 1.0, 0.75]), cell([0.0, 0.75, 1.0, 1.0])],
            _ => [[0.0, 0.0, 0.5, 0.5], [0.5, 0.0, 1.0, 0.5], [0.0, 0.5, 0.5, 1.0], [0.5, 0.5, 1.0, 1.0]]
                .map(cell)
                .into(),
        };
        // All the planes have one scale.
        let pixel = orientations
            .iter()
            .map(|each| (each.extent(bounds) / (cells[0][1] - cells[0][0])).max_element())
            .fold(0.0, f64::max);
        let panels =
            Vec::from_iter(orientations.iter().zip(&cells).map(|(&each, &cell)| Panel::new(each, cell, bounds, pixel)));

        let is_of_labels = self.surfaces.iter().any(|surface| surface.label.is_some());
        let histogram = self.greys.map(|greys| Histogram::of(greys, self.surfaces));
        let colours = self.colours();
        let mut picture = Picture::white(options.size);
        let pen = &mut Pen { picture: &mut picture, font: font.unwrap_or(RasterHeight::Size16) };
        // Labels that touch would hide each other's outlines.
        let inset = if is_of_labels { pen.em() / 18.0 } else { 0.0 };
        let mut lengths = vec![0; self.surfaces.len()];
        for panel in &panels {
            if let Some((greys, histogram)) = self.greys.zip(histogram.as_ref()) {
                panel.fill(pen, greys, histogram.window);
            }
            panel.mark_clips(pen, self.clips);
            let outlines = parallel::map(self.surfaces, |surface| panel.outline(surface, inset));
            for (segments, &colour, length) in itertools::izip!(outlines, &colours, &mut lengths) {
                *length += segments.len();
                segments.into_iter().for_each(|segment| pen.line(segment, colour));
            }
            font.inspect(|_| panel.annotate(pen, (panels.len() > 1).then_some(centre), self.clips, self.system));
        }
        let last = cells[panels.len()];
        match histogram.filter(|_| !is_of_labels) {
            Some(histogram) => histogram.draw(pen, last, self.surfaces, &colours, font.is_some()),
            None if font.is_some() => self.list_objects(pen, last, &colours, &lengths),
            None => {}
        }
        picture
    }

    /// Near the middle of a box, where the planes of an upright grid need no interpolation.
    fn on_a_sample(&self, bounds: Bounds) -> DVec3 {
        let placement = self.greys.map(|greys| &greys.header.placement);
        placement.map_or(bounds.middle(), |placement| placement.position(placement.indices()(bounds.middle()).round()))
    }

    fn colours(&self) -> Vec<[u8; 3]> {
        let own = |surface: &Surface| {
            surface
                .colour
                .filter(|_| surface.is_colour_chosen || surface.label.is_some() || surface.identity.body.is_some())
        };
        self.surfaces
            .iter()
            .zip(OUTLINES.into_iter().cycle())
            .map(|(surface, usual)| own(surface).unwrap_or(usual))
            .collect()
    }

    /// Those with the longest outlines come first.
    fn list_objects(&self, pen: &mut Pen, [min, max]: [DVec2; 2], colours: &[[u8; 3]], lengths: &[usize]) {
        let (em, letters) = (pen.em(), ((max.x - min.x - 1.2 * pen.em()) / pen.advance()) as usize);
        let (lines, count) = (((max.y - min.y) / (1.2 * em)) as usize, self.surfaces.len());
        let shown = if count > lines { lines.saturating_sub(1) } else { count };
        let start = |line: usize| min + DVec2::new(0.0, (line as f64 + 0.5) * 1.2 * em);
        let objects = itertools::izip!(self.surfaces, colours, lengths).sorted_by_key(|&(.., length)| Reverse(length));
        for (line, (surface, &colour, _)) in objects.take(shown).enumerate() {
            pen.fill([start(line) - DVec2::Y * 0.4 * em, start(line) + DVec2::new(0.8, 0.4) * em], colour);
            pen.write_beside(
                &String::from_iter(surface.name.chars().take(letters)),
                start(line) + DVec2::X * em,
                DVec2::X,
                GREY,
            );
        }
        if count > shown {
            pen.write_beside(&format!("and {} more", count - shown), start(shown) + DVec2::X * em, DVec2::X, GREY);
        }
    }
}
