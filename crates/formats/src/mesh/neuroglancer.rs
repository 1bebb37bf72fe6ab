//! Neuroglancer's precomputed meshes of one resolution: a folder with two files for each label, and two that describe it.

use std::path::Path;

use serde_json::{Value, json};

use super::records::write_blocks;
use super::{Format, WriteSettings};
use crate::{Encoding, FileType, Sink, Target};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Unit;
use isomarch_core::hint::LABELS;
use isomarch_core::mesh::{Label, Surface};

/// The name of a label's mesh. That of its manifest lacks the last part.
pub const FRAGMENT: &str = "{label}:0:1";
const KIND: &str = "neuroglancer_legacy_mesh";
const PROPERTIES: &str = "segment_properties";

/// That of one fragment.
pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "neuroglancer", encoding: Encoding::Binary },
    reader: None,
    write,
    stream: None,
    write_at: None,
    without_units: Some("are taken as nanometres"),
    has_normals: false,
    has_colours: false,
    has_objects: false,
    has_origin: false,
};

fn write(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    let surface = Surface::joined(surfaces);
    let scale =
        settings.system.units.zip(Unit::named("nm")).map_or(1.0, |(unit, nanometre)| unit.in_terms_of(nanometre));
    out.write_all(&(surface.vertices.len() as u32).to_le_bytes())?;
    write_blocks(out, surface.vertices.as_flattened(), |block, bytes| {
        bytes.extend(block.iter().flat_map(|coordinate| ((coordinate * scale) as f32).to_le_bytes()))
    })?;
    write_blocks(out, surface.triangles.as_flattened(), |block, bytes| {
        bytes.extend(block.iter().flat_map(|vertex| vertex.to_le_bytes()))
    })
}

fn id_of(surface: &Surface) -> Result<u64> {
    match &surface.label {
        Some(Label { value, joined, .. }) if joined.is_empty() && *value >= 0 => Ok(*value as u64),
        Some(label) => {
            bail!(
                OptionMismatch,
                "Neuroglancer has one id from 0 for each mesh, which {} is not; choose other labels",
                label.values()
            )
        }
        None => bail!(OptionMismatch, "Neuroglancer holds a mesh for each label; give {LABELS}"),
    }
}

/// Refuses a folder whose description is of something else, such as the volume that the meshes belong to.
pub fn check(folder: &Path) -> Result<()> {
    let Ok(bytes) = std::fs::read(folder.join("info")) else { return Ok(()) };
    if !serde_json::from_slice::<Value>(&bytes).is_ok_and(|info| info["@type"] == KIND) {
        let [folder, inner] = [folder, &folder.join("mesh")].map(|path| path.display().to_string());
        bail!(InvalidOptions, "{folder} has an `info` that is not of such meshes, and would be lost; write to {inner}");
    }
    Ok(())
}

/// The manifest of each surface in a folder, with its text.
pub fn manifests(folder: &Path, surfaces: &[Surface]) -> Result<Vec<(Target, String)>> {
    let manifest = |id: u64| {
        (Target::Path(folder.join(format!("{id}:0"))), json!({ "fragments": [format!("{id}:0:1")] }).to_string())
    };
    surfaces.iter().map(|surface| id_of(surface).map(manifest)).collect()
}

/// The files that describe a folder of all these surfaces, which need not have their triangles.
pub fn catalogue(folder: &Path, surfaces: &[Surface]) -> Result<[(Target, String); 2]> {
    let ids = surfaces.iter().map(|surface| Ok(id_of(surface)?.to_string())).collect::<Result<Vec<_>>>()?;
    let names = Vec::from_iter(
        surfaces.iter().map(|surface| surface.label.as_ref()?.name.as_deref()).map(Option::unwrap_or_default),
    );
    let properties = json!({
        "@type": "neuroglancer_segment_properties",
        "inline": { "ids": ids, "properties": [{ "id": "label", "type": "label", "values": names }] },
    });
    let info = json!({ "@type": KIND, PROPERTIES: PROPERTIES });
    let files = [(folder.join("info"), info), (folder.join(PROPERTIES).join("info"), properties)];
    Ok(files.map(|(path, contents)| (Target::Path(path), contents.to_string())))
}
