//! SVG, with y up, a group for each figure, and at true size where the unit is known and it fits a page.

use std::io::{self, Write};

use glam::DVec3;

use super::{Drawing, Format, push_pair, rings, write_paths};
use crate::{Encoding, FileType};
use isomarch_core::geometry::Unit;
use isomarch_core::geometry::polygon::Point;

pub(super) const FORMAT: Format = Format { file_type: FileType { name: "svg", encoding: Encoding::Text }, note, write };

/// The length of the longer side of a drawing that has no unit.
const PIXELS: f64 = 1000.0;

/// From pale sand for the first figure to deep blue for the last.
fn colour(fraction: f64) -> [u8; 3] {
    let stops = [[244.0, 236.0, 194.0], [104.0, 184.0, 172.0], [38.0, 70.0, 132.0]].map(DVec3::from);
    stops[1]
        .lerp(stops[if fraction < 0.5 { 0 } else { 2 }], (2.0 * fraction - 1.0).abs())
        .to_array()
        .map(|each| each as u8)
}

/// The millimetres in one unit, if the drawing goes out at its true size.
fn millimetres(drawing: &Drawing) -> Option<f64> {
    /// Longer than the bed of any cutter or plotter.
    const MAX_MILLIMETRES: f64 = 10_000.0;
    let longer_side = (drawing.page.max - drawing.page.min).max_element();
    let scale = drawing.system.units?.in_terms_of(Unit::Millimetre);
    (longer_side * scale <= MAX_MILLIMETRES).then_some(scale)
}

fn note(drawing: &Drawing) -> Option<String> {
    (drawing.system.units.is_some() && millimetres(drawing).is_none())
        .then(|| format!("at its true size the drawing would be over 10 m long, so it is scaled to {PIXELS} pixels"))
}

fn write(drawing: &Drawing, out: &mut dyn Write) -> io::Result<()> {
    let page = drawing.page;
    let size = drawing.page.max - drawing.page.min;
    let (scale, unit) = millimetres(drawing).map_or((PIXELS / size.max_element(), ""), |scale| (scale, "mm"));
    let ([width, height, _], [true_width, true_height, _]) =
        (size.as_vec3().to_array(), (size * scale).as_vec3().to_array());
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{true_width}{unit}" height="{true_height}{unit}" viewBox="0 0 {width} {height}" fill-rule="evenodd" stroke-linejoin="round" stroke-width="{}">"#,
        (size.max_element() / PIXELS) as f32
    )?;

    // Viewers compute in `f32`, so coordinates are relative to the page's corner, to keep a map's precision.
    let push_path = |text: &mut Vec<u8>, points: &[Point], [before, after]: [&str; 2]| {
        text.extend(before.bytes());
        for (index, [x, y]) in points.iter().enumerate() {
            push_pair(
                text,
                [(x - page.min.x) as f32, (page.max.y - y) as f32],
                [if index == 0 { "M" } else { "L" }, " ", ""],
            );
        }
        text.extend(after.bytes());
    };
    let mut figures = Vec::from_iter(drawing.figures.iter().enumerate());
    let count = drawing.figures.len();
    // Paint the largest region first, so that it does not hide those nested in it.
    if figures.iter().all(|(_, figure)| figure.is_below_its_level() && figure.layer.is_none()) {
        figures.reverse();
    }
    for (index, figure) in figures {
        let by_rank = colour(if count == 1 { 0.5 } else { index as f64 / (count - 1) as f64 });
        let colour = format!("#{}", hex::encode(figure.label.as_ref().map_or(by_rank, |&(_, own)| own)));
        // Layers overlap, so they are drawn as outlines: a fill would hide those below.
        let (fill, stroke) = if figure.layer.is_some() { ("none", &colour[..]) } else { (&colour[..], "#1c2833") };
        writeln!(out, r#"<g id="{}" fill="{fill}" stroke="{stroke}">"#, figure.name())?;
        if let Some(name) = figure.label.as_ref().and_then(|(label, _)| label.name.as_ref()) {
            writeln!(out, "<title>{}</title>", quick_xml::escape::escape(name.replace(char::is_control, " ")))?;
        }
        let rings = rings(&figure.contour).map(|(ring, [is_first, is_last])| {
            (ring, [if is_first { r#"<path d=""# } else { "" }, if is_last { "Z\"/>\n" } else { "Z" }])
        });
        let lines = figure.contour.lines().map(|line| (line, [r#"<path fill="none" d=""#, "\"/>\n"]));
        write_paths(out, rings.chain(lines), push_path)?;
        writeln!(out, "</g>")?;
    }
    writeln!(out, "</svg>")
}
