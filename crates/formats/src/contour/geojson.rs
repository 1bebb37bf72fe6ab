//! GeoJSON: each figure gives a MultiPolygon feature for its polygons and a MultiLineString for its lines.

use std::io::{self, Write};

use serde_json::json;

use super::{Drawing, Figure, Format, push_pair, rings, write_paths};
use crate::{Encoding, FileType};
use isomarch_core::geometry::Unit;
use isomarch_core::geometry::polygon::Point;

pub(super) const FORMAT: Format =
    Format { file_type: FileType { name: "geojson", encoding: Encoding::Text }, note, write };

/// Longitude and latitude on WGS 84, which GeoJSON assumes by default.
const DEFAULT_EPSG: u16 = 4326;

fn push_points<'a>(text: &mut Vec<u8>, points: impl Iterator<Item = &'a Point>) {
    points
        .enumerate()
        .for_each(|(index, &point)| push_pair(text, point, [if index == 0 { "[[" } else { ",[" }, ",", "]"]));
    text.push(b']');
}

fn write_feature(out: &mut dyn Write, (figure, of_lines): (&Figure, bool)) -> io::Result<()> {
    let (level, upper) = figure.levels();
    let contour = &figure.contour;
    let mut properties = match &figure.label {
        Some((label, _)) => json!({ "label": label.value, "name": label.name }),
        None => json!({ "level": level }),
    };
    upper.inspect(|&upper| properties["upper"] = upper.into());
    figure
        .layer
        .inspect(|&layer| (properties["layer"], properties["offset"]) = (layer.into(), figure.plane.offset.into()));
    let kind = if of_lines { "MultiLineString" } else { "MultiPolygon" };
    write!(
        out,
        "\n{{\"type\":\"Feature\",\"properties\":{properties},\"geometry\":{{\"type\":\"{kind}\",\"coordinates\":"
    )?;
    out.write_all(b"[")?;
    match of_lines {
        true => write_paths(out, contour.lines().zip(0..), |text, line, index| {
            text.extend((index > 0).then_some(b','));
            push_points(text, line.iter());
        })?,
        false => {
            let rings = rings(contour).zip(0..).map(|((ring, ends), index)| (ring, (index, ends)));
            write_paths(out, rings, |text, ring, (index, [is_first, is_last])| {
                text.extend((index > 0).then_some(b',').into_iter().chain(is_first.then_some(b'[')));
                push_points(text, ring.iter().chain(&ring[..1]));
                text.extend(is_last.then_some(b']'));
            })?
        }
    }
    out.write_all(b"]}}")
}

/// Whether the coordinates have no EPSG code, and cannot be the longitudes and latitudes that GeoJSON assumes.
fn is_local(drawing: &Drawing) -> bool {
    let reach = drawing.page.max.abs().max(drawing.page.min.abs());
    drawing.system.epsg.is_none() && (drawing.system.units.is_some() || reach.x > 361.0 || reach.y > 91.0)
}

fn note(drawing: &Drawing) -> Option<String> {
    is_local(drawing)
        .then(|| "the coordinates have no EPSG code, so they are marked as local; a GIS can assign one".into())
}

fn write(drawing: &Drawing, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(br#"{"type":"FeatureCollection","#)?;
    let name = match drawing.system.epsg {
        Some(DEFAULT_EPSG) => None,
        Some(code) => Some(format!("urn:ogc:def:crs:EPSG::{code}")),
        None => is_local(drawing).then(|| {
            let metres = drawing.system.units.map_or(1.0, |unit| unit.in_terms_of(Unit::Metre));
            format!(r#"LOCAL_CS["unknown",UNIT["{}",{metres}]]"#, drawing.system.units.map_or("unknown", Unit::name))
        }),
    };
    if let Some(name) = name {
        // The standard has dropped `crs`, but GDAL and QGIS still use it to georeference the file.
        write!(out, r#""crs":{},"#, json!({ "type": "name", "properties": { "name": name } }))?;
    }
    out.write_all(br#""features":["#)?;
    let features = drawing.figures.iter().flat_map(|figure| {
        let parts = [(false, figure.contour.polygons().len()), (true, figure.contour.lines().len())];
        parts.into_iter().filter(|&(_, count)| count > 0).map(move |(of_lines, _)| (figure, of_lines))
    });
    for (index, feature) in features.enumerate() {
        out.write_all(if index == 0 { b"" } else { b"," })?;
        write_feature(out, feature)?;
    }
    out.write_all(b"]}\n")
}
