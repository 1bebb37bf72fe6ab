//! Wavefront OBJ. Coordinates are read and written as they are, with no change of up axis.

mod materials;

use std::collections::HashMap;

use glam::DVec3;
use itertools::Itertools;

pub use self::materials::Materials;
use super::faces::Faces;
use super::records::{push_line, write_blocks, write_ranges};
use super::{Contents, Format, Reader, WriteSettings};
use crate::{Encoding, FileType, Input, Sink, text};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::mesh::{GREY, Shading, Surface, VertexColours};

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "obj", encoding: Encoding::Text },
    reader: Some(Reader { recognises, read }),
    write: |surfaces, settings, out| write(surfaces, settings, None, out),
    stream: None,
    write_at: None,
    without_units: None,
    has_normals: true,
    has_colours: true,
    has_objects: true,
    has_origin: true,
};

fn recognises(head: &[u8]) -> bool {
    let text = text::decode(head);
    let mut keywords =
        text::lines(&text).filter_map(|(_, line)| line.split_whitespace().next()).filter(|word| !word.starts_with('#'));
    keywords.find(|word| !matches!(*word, "o" | "g" | "s" | "mtllib" | "usemtl")) == Some("v")
}

fn read(input: &Input) -> Result<Contents> {
    let text = input.text()?;
    let (mut points, mut colours) = (Vec::new(), Vec::new());
    let mut faces = Faces::default();
    let mut comments = String::new();
    // Each material that is used, with the number of triangles before it.
    let (mut library, mut uses, mut triangles) = (HashMap::new(), Vec::new(), 0usize);
    let mut lines = text::lines(&text);
    while let Some((line, first)) = lines.next() {
        // The names of materials may hold a `#`.
        let (first, comment) = first.split_once('#').filter(|_| !first.starts_with("usemtl")).unwrap_or((first, ""));
        if points.is_empty() {
            comments += &format!("{comment}\n");
        }
        let mut statement = std::borrow::Cow::from(first);
        while statement.ends_with('\\') {
            statement.to_mut().pop();
            statement.to_mut().extend([" ", lines.next().unwrap_or_default().1]);
        }
        let mut words = statement.split_whitespace();
        match words.next() {
            Some("v" | "V") => {
                let mut coordinate = || text::coordinate(line, words.next().unwrap_or_default());
                points.push([coordinate()?, coordinate()?, coordinate()?]);
                if let Some(colour) = words.map(text::number).collect_array().and_then(|[r, g, b]| Some([r?, g?, b?])) {
                    colours.resize(points.len() - 1, GREY.map(|channel| f64::from(channel) / 255.0));
                    colours.push(colour);
                }
            }
            Some("f" | "F") => {
                triangles += words.clone().count().saturating_sub(2);
                for word in words {
                    let bad_index = || {
                        error!(Malformed, "line {line}: '{}' is not a vertex index; mend the face", text::excerpt(word))
                    };
                    let index: i64 = word.split('/').next().unwrap_or_default().parse().map_err(|_| bad_index())?;
                    // Positive indices count from 1. Negative ones count back from the latest vertex, which is
                    // −1.
                    faces.push_corner(if index < 0 { points.len() as i64 + index } else { index - 1 })?;
                }
                faces.end_face();
            }
            Some("mtllib") => library.extend(materials::read(input, statement.trim()["mtllib".len()..].trim())),
            Some("usemtl") => uses.push((triangles, words.join(" "))),
            Some("surf") => {
                bail!(Unsupported, "line {line}: free-form surfaces are not read; export the model as polygons")
            }
            _ => {}
        }
    }
    if points.is_empty() && !comments.contains("isomarch") {
        bail!(Malformed, "there are no vertices; export the mesh as OBJ again");
    }
    // Some programs write channels from 0 to 255.
    let factor = if colours.as_flattened().iter().any(|&channel| channel > 2.0) { 1.0 } else { 255.0 };
    let mut colours =
        Vec::from_iter(colours.iter().map(|colour| colour.map(|channel| (channel * factor).round() as u8)));
    colours.resize(if colours.is_empty() { 0 } else { points.len() }, GREY);
    let mut surface = faces.into_surface(points, VertexColours::new(colours))?;
    surface.weld();
    if surface.vertex_colours.is_empty() && uses.iter().any(|(_, name)| library.contains_key(name)) {
        let (mut colours, mut current) = (Vec::new(), GREY);
        for (start, name) in uses {
            colours.resize(start, [std::mem::replace(&mut current, library.get(&name).copied().unwrap_or(GREY)); 3]);
        }
        colours.resize(surface.triangles.len(), [current; 3]);
        surface.colour_corners(&colours);
    }
    surface.unify_colours();
    Ok((vec![surface], CoordinateSystem::find_in(&comments)))
}

/// `library` is the name of the file of materials.
fn write(surfaces: &[Surface], settings: WriteSettings, library: Option<&str>, out: &mut dyn Sink) -> Result<()> {
    writeln!(out, "# isomarch")?;
    settings.system.words().iter().try_for_each(|word| writeln!(out, "# {word}"))?;
    library.iter().try_for_each(|name| writeln!(out, "mtllib {name}"))?;
    let (mut first, mut first_normal) = (1, 1);
    for surface @ Surface { name, colour, .. } in surfaces {
        writeln!(
            out,
            "o {}",
            name.replace(
                |character: char| character.is_whitespace() || character.is_control() || "#\\".contains(character),
                "_"
            )
        )?;
        // Vertex colours also come through a pipe, and Blender and MeshLab read them.
        write_ranges(out, [surface.vertices.len()].into_iter(), |(_, run), text| {
            for vertex in run {
                match surface.origin == DVec3::ZERO && !surface.is_clipped {
                    true => push_line(text, "v ", surface.vertices[vertex].map(|coordinate| coordinate as f32)),
                    false => push_line(text, "v ", surface.vertices[vertex]),
                }
                if let Some(colour) = surface.vertex_colours.colours.get(vertex).or(colour.as_ref()) {
                    text.pop();
                    push_line(text, " ", colour.map(|channel| f32::from(channel) / 255.0));
                }
            }
        })?;
        let shading = settings.normals.then(|| surface.shading());
        if let Some(Shading { normals, .. }) = &shading {
            write_blocks(out, normals, |run, text| run.iter().for_each(|&normal| push_line(text, "vn ", normal)))?;
        }
        library.iter().try_for_each(|_| writeln!(out, "usemtl {}", materials::name(surface)))?;
        write_ranges(out, [surface.triangles.len()].into_iter(), |(_, run), text| {
            let mut digits = itoa::Buffer::new();
            for triangle in run {
                text.push(b'f');
                for (corner, vertex) in surface.triangles[triangle].into_iter().enumerate() {
                    text.push(b' ');
                    text.extend_from_slice(digits.format(first + vertex as usize).as_bytes());
                    if let Some(Shading { triangles, .. }) = &shading {
                        text.extend_from_slice(b"//");
                        text.extend_from_slice(
                            digits.format(first_normal + triangles[triangle][corner] as usize).as_bytes(),
                        );
                    }
                }
                text.push(b'\n');
            }
        })?;
        first_normal += shading.map_or(0, |shading| shading.normals.len());
        first += surface.vertices.len();
    }
    Ok(())
}
