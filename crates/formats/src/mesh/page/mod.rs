//! A web page that holds the meshes and a viewer.
//!
//! The scene is JSON. The arrays follow as one stream of numbers, each as its difference from the one three places
//! before, in a zigzag varint. That is deflated, and written in base64. `scene.js` reads it.

use std::collections::HashMap;
use std::io::Write;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use glam::DVec3;
use serde_json::json;

use super::{Format, WriteSettings};
use crate::{Encoding, FileType, Sink};
use isomarch_core::error::Result;
use isomarch_core::geometry::{Bounds, Space, Unit};
use isomarch_core::mesh::{Surface, object_keys, timeline};
use isomarch_core::parallel;

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "html", encoding: Encoding::Text },
    reader: None,
    write,
    stream: None,
    write_at: None,
    without_units: None,
    has_normals: false,
    has_colours: true,
    has_objects: true,
    has_origin: true,
};

const PAGE: &str = include_str!("page.html");
const SCRIPTS: [&str; 4] =
    [include_str!("scene.js"), include_str!("renderer.js"), include_str!("camera.js"), include_str!("controls.js")];
/// Positions are whole numbers up to this, across the box of their own object.
const STEPS: f64 = (1 << 20) as f64;

fn write(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    let (mut items, has_frames) = (HashMap::new(), timeline(surfaces).is_some());
    let all =
        object_keys(surfaces).into_iter().zip(surfaces).zip(parallel::map(surfaces, |surface| surface.measures()));
    let objects = all.filter(|((_, surface), _)| !surface.triangles.is_empty()).map(|((key, surface), measures)| {
        let (count, frame) = (items.len(), surface.identity.frame.filter(|_| has_frames));
        let item = *items.entry(key).or_insert(count);
        json!({
            "name": frame.map_or(surface.name.clone(), |frame| surface.name.replace(&format!(" frame {frame}"), "")),
            "label": surface.label.as_ref().map(|label| label.values()),
            "item": item,
            "frame": frame,
            "colour": surface.colour,
            "coloured": !surface.vertex_colours.is_empty(),
            "measured": !surface.is_of_atoms,
            "translucent": surface.is_translucent,
            "vertices": measures.vertices,
            "triangles": measures.triangles,
            "area": measures.area(),
            "volume": measures.volume(),
            "bounds": [measures.bounds.min.to_array(), measures.bounds.max.to_array()],
        })
    });
    let range = surfaces.iter().find_map(|surface| Some(surface.vertex_colours.scale.as_ref()?.range));
    let scene = json!({
        "objects": Vec::from_iter(objects),
        "steps": STEPS,
        "units": settings.system.units.map(Unit::name),
        "space": settings.system.space.map(Space::name),
        "frames": timeline(surfaces).map(|frames| [*frames.start(), *frames.end()]),
        "scale": range.zip(settings.colour_bar).map(|(range, colours)| json!({ "range": range, "colours": &colours[..] })),
    });
    // Without a `<`, no name can end the element that holds it.
    let scene = scene.to_string().replace('<', "\\u003c");
    write!(
        out,
        "{PAGE}<script id=\"scene\" type=\"application/json\">{scene}</script>\n<script id=\"arrays\" type=\"text/plain\">"
    )?;
    {
        let mut arrays = ZlibEncoder::new(EncoderWriter::new(&mut *out, &STANDARD), Compression::new(2));
        let filled = surfaces.iter().filter(|surface| !surface.triangles.is_empty());
        parallel::map(filled, packed).iter().try_for_each(|bytes| arrays.write_all(bytes))?;
        arrays.finish()?.finish()?;
    }
    Ok(write!(out, "</script>\n<script>\n{}</script>\n</html>\n", SCRIPTS.join("\n"))?)
}

fn packed(surface: &Surface) -> Vec<u8> {
    let (Bounds { min, max }, mut bytes) = (surface.bounds(), Vec::new());
    let scale = STEPS / (max - min).max(DVec3::splat(1e-300));
    let step = |&vertex: &[f64; 3]| ((DVec3::from(vertex) - min) * scale + 0.5).to_array().map(|each| each as u32);
    append(surface.vertices.iter().map(step), &mut bytes);
    append(surface.triangles.iter().copied(), &mut bytes);
    append(surface.vertex_colours.colours.iter().map(|colour| colour.map(u32::from)), &mut bytes);
    bytes
}

fn append(triples: impl Iterator<Item = [u32; 3]>, bytes: &mut Vec<u8>) {
    let mut before = [0u32; 3];
    for (place, number) in triples.flat_map(|triple| triple.into_iter().enumerate()) {
        let change = number.wrapping_sub(std::mem::replace(&mut before[place], number)) as i32;
        let mut zigzag = (change << 1 ^ change >> 31) as u32;
        while zigzag >= 128 {
            bytes.push(zigzag as u8 | 128);
            zigzag >>= 7;
        }
        bytes.push(zigzag as u8);
    }
}
