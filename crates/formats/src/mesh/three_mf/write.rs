//! Writes 3MF.

use std::collections::HashMap;
use std::io::{self, Write};
use std::mem::ManuallyDrop;

use glam::DVec3;
use itertools::Itertools;
use zip::write::SimpleFileOptions;

use super::UNITS;
use crate::Sink;
use crate::mesh::WriteSettings;
use crate::mesh::records::write_blocks;
use isomarch_core::error::Result;
use isomarch_core::geometry::{CoordinateSystem, Unit};
use isomarch_core::mesh::Surface;

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
const CONTENT_TYPES: &str = concat!(
    r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">"#,
    r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#,
    r#"<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>"#,
);
const RELATIONSHIPS: &str = concat!(
    r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">"#,
    r#"<Relationship Target="/3D/3dmodel.model" Id="rel0" "#,
    r#"Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/></Relationships>"#,
);
const NAMESPACE: &str = "http://schemas.microsoft.com/3dmanufacturing/core/2015/02";
const MATERIALS: &str = "http://schemas.microsoft.com/3dmanufacturing/material/2015/02";

/// The nearest of the units that 3MF has, and its name there.
fn nearest_unit(unit: Unit) -> (Unit, &'static str) {
    let distance = |&(other, _): &(Unit, &str)| unit.in_terms_of(other).ln().abs();
    UNITS.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are units")
}

pub fn write(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    let surfaces: Vec<_> = surfaces.iter().filter(|surface| !surface.triangles.is_empty()).collect();
    // Some slicers cannot read ZIP64, so it is used only for models that may need it.
    let most_bytes: u64 =
        surfaces.iter().map(|surface| 120 * (surface.vertices.len() + surface.triangles.len()) as u64).sum();
    let options = SimpleFileOptions::default().compression_level(Some(2));
    // If it were dropped after a failed write, `ZipWriter` would print to standard error.
    let mut archive = ManuallyDrop::new(zip::ZipWriter::new(out));
    for (name, text) in [("[Content_Types].xml", CONTENT_TYPES), ("_rels/.rels", RELATIONSHIPS)] {
        archive.start_file(name, options).map_err(io::Error::from)?;
        write!(archive, "{DECLARATION}\n{text}")?;
    }
    archive
        .start_file("3D/3dmodel.model", options.large_file(most_bytes > u32::MAX.into()))
        .map_err(io::Error::from)?;
    write_model(&surfaces, settings.system, &mut *archive)?;
    ManuallyDrop::into_inner(archive).finish().map_err(io::Error::from)?;
    Ok(())
}

fn write_model(surfaces: &[&Surface], system: CoordinateSystem, out: &mut (impl Write + Send + ?Sized)) -> Result<()> {
    let unit = system.units.unwrap_or(Unit::Millimetre);
    let (nearest, unit_name) = nearest_unit(unit);
    let scale = unit.in_terms_of(nearest);
    let has_vertex_colours = surfaces.iter().any(|surface| !surface.vertex_colours.is_empty());
    let materials = if has_vertex_colours { format!(r#" xmlns:m="{MATERIALS}""#) } else { String::new() };
    // A code implies its unit.
    let epsg = system.epsg.filter(|_| system.units == Some(nearest));
    let own = [
        epsg.map(|code| format!(r#" i:epsg="{code}""#)),
        system.space.map(|space| format!(r#" i:space="{}""#, space.name())),
    ];
    let own = own
        .into_iter()
        .flatten()
        .reduce(|a, b| a + &b)
        .map(|own| format!(r#" xmlns:i="urn:isomarch"{own}"#))
        .unwrap_or_default();
    writeln!(out, "{DECLARATION}\n<model unit=\"{unit_name}\" xmlns=\"{NAMESPACE}\"{materials}{own}>\n<resources>")?;
    for (id, surface @ Surface { name, colour, .. }) in (1..).zip(surfaces) {
        // XML cannot hold these characters, not even escaped.
        let name = quick_xml::escape::escape(
            name.replace(|character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'), " "),
        );
        let (group, colours) = (surfaces.len() + id, &surface.vertex_colours.colours);
        let palette = Vec::from_iter(colours.iter().chain(surface.vertex_colours.corners.values().sorted()).unique());
        let indices: HashMap<_, _> = palette.iter().copied().zip(0..).collect();
        if !palette.is_empty() {
            let entries = palette
                .iter()
                .map(|colour| format!(r##"<m:color color="#{}"/>"##, hex::encode_upper(colour)))
                .join("\n");
            writeln!(out, r#"<m:colorgroup id="{group}">{entries}</m:colorgroup>"#)?;
        } else if let Some(colour) = colour {
            let base = format!(r##"<base name="{name}" displaycolor="#{}"/>"##, hex::encode_upper(colour));
            writeln!(out, r#"<basematerials id="{group}">{base}</basematerials>"#)?;
        }
        let material = if colour.is_some() || !palette.is_empty() {
            format!(r#" pid="{group}" pindex="0""#)
        } else {
            String::new()
        };
        writeln!(out, r#"<object id="{id}" type="model" name="{name}"{material}><mesh><vertices>"#)?;
        write_blocks(out, &surface.vertices, |run, text| {
            for point in run {
                let mut digits = [ryu::Buffer::new(); 3];
                let [x, y, z] = digits.each_mut();
                let point = (DVec3::from(*point) - surface.origin) * scale;
                let [x, y, z] =
                    [(x, point.x), (y, point.y), (z, point.z)].map(|(digits, coordinate)| match surface.is_clipped {
                        true => digits.format(coordinate),
                        false => digits.format(coordinate as f32),
                    });
                push(text, ["<vertex x=\"", x, "\" y=\"", y, "\" z=\"", z, "\"/>\n"]);
            }
        })?;
        writeln!(out, "</vertices><triangles>")?;
        write_blocks(out, &surface.triangles, |run, text| {
            // 3MF forbids a triangle that names a vertex twice. It has no area, so nothing is lost.
            for &[a, b, c] in run.iter().filter(|[a, b, c]| a != b && b != c && c != a) {
                let mut digits = [itoa::Buffer::new(); 3];
                let [x, y, z] = digits.each_mut();
                push(text, ["<triangle v1=\"", x.format(a), "\" v2=\"", y.format(b), "\" v3=\"", z.format(c), "\""]);
                if !colours.is_empty() {
                    let [a, b, c]: [u32; 3] =
                        surface.vertex_colours.of_triangle([a, b, c]).map(|colour| indices[&colour]);
                    text.extend(format!(r#" pid="{group}" p1="{a}" p2="{b}" p3="{c}""#).bytes());
                }
                text.extend(b"/>\n");
            }
        })?;
        writeln!(out, "</triangles></mesh></object>")?;
    }
    let reference = |id: usize| match surfaces.get(id - 1).map(|surface| surface.origin * scale) {
        None | Some(DVec3::ZERO) => format!(r#"objectid="{id}""#),
        Some(DVec3 { x, y, z }) => format!(r#"objectid="{id}" transform="1 0 0 0 1 0 0 0 1 {x} {y} {z}""#),
    };
    let mut item = (surfaces.len() == 1).then_some(1);
    // A slicer drops each build item to the bed by itself, so labels keep their places only as one assembly.
    if surfaces.len() > 1 {
        let id = item.insert(2 * surfaces.len() + 1);
        writeln!(out, r#"<object id="{id}" type="model" name="labels"><components>"#)?;
        (1..=surfaces.len()).try_for_each(|id| writeln!(out, "<component {}/>", reference(id)))?;
        writeln!(out, "</components></object>")?;
    }
    writeln!(out, "</resources>\n<build>")?;
    item.iter().try_for_each(|&id| writeln!(out, "<item {}/>", reference(id)))?;
    Ok(writeln!(out, "</build>\n</model>")?)
}

fn push(text: &mut Vec<u8>, parts: [&str; 7]) {
    parts.iter().for_each(|part| text.extend_from_slice(part.as_bytes()));
}
