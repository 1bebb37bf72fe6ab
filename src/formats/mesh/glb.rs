//! Binary glTF 2.0, which is in metres and has y up.

use glam::{DVec3, Vec3};
use serde_json::{Value, json};

use super::{Format, WriteSettings};
use crate::error::{Result, bail};
use crate::formats::{Encoding, FileType, Sink};
use crate::geometry::Unit;
use crate::mesh::{Shading, Surface};

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "glb", encoding: Encoding::Binary },
    reader: None,
    write,
    stream: None,
    without_units: Some("go unscaled into GLB, where they count as metres"),
    has_normals: true,
    has_objects: true,
};

const FLOAT: u32 = 5126;
const UNSIGNED_INT: u32 = 5125;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;
const GREY: [u8; 3] = [204; 3];

/// The items of a JSON array, as text. Held as values, they would take twenty times the memory.
#[derive(Default)]
struct List {
    text: String,
    count: usize,
}

impl List {
    /// Returns the index of the item.
    fn push(&mut self, item: Value) -> usize {
        if self.count > 0 {
            self.text.push(',');
        }
        self.text += &item.to_string();
        self.count += 1;
        self.count - 1
    }
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    views: List,
    accessors: List,
}

impl Buffer {
    /// Returns the index of the accessor.
    fn add(&mut self, numbers: impl Iterator<Item = [u8; 4]>, target: u32, mut accessor: Value) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(numbers.flatten());
        accessor["bufferView"] = self.views.count.into();
        self.views.push(
            json!({ "buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start, "target": target }),
        );
        self.accessors.push(accessor)
    }

    fn add_vectors(&mut self, vectors: impl Iterator<Item = DVec3>) -> usize {
        let vectors: Vec<_> = vectors.map(|DVec3 { x, y, z }| DVec3::new(x, z, -y).as_vec3()).collect();
        let [min, max] =
            [Vec3::min, Vec3::max].map(|pick| vectors.iter().copied().reduce(pick).unwrap_or_default().to_array());
        let accessor =
            json!({ "componentType": FLOAT, "type": "VEC3", "count": vectors.len(), "min": min, "max": max });
        self.add(vectors.iter().flat_map(Vec3::to_array).map(f32::to_le_bytes), VERTICES, accessor)
    }
}

fn write(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    let scale = settings.system.units.map_or(1.0, |unit| unit.in_terms_of(Unit::Metre));
    let mut buffer = Buffer::default();
    let mut nodes = List::default();
    let mut meshes = List::default();
    let mut materials = List::default();
    for (index, surface @ Surface { name, .. }) in
        surfaces.iter().filter(|surface| !surface.triangles.is_empty()).enumerate()
    {
        let shading = settings.normals.then(|| surface.shading());
        let position = |vertex: u32| surface.vertex(vertex) * scale;
        // A vertex has one normal here, so those on a crease are repeated.
        let (attributes, corners) = match &shading {
            Some(Shading { normals, vertices, triangles }) => {
                let positions = buffer.add_vectors(vertices.iter().copied().map(position));
                let normals = buffer.add_vectors(normals.iter().map(|normal| normal.map(f64::from).into()));
                (json!({ "POSITION": positions, "NORMAL": normals }), triangles.as_flattened())
            }
            None => {
                let positions = buffer.add_vectors((0..surface.vertices.len() as u32).map(position));
                (json!({ "POSITION": positions }), surface.triangles.as_flattened())
            }
        };
        let accessor = json!({ "componentType": UNSIGNED_INT, "type": "SCALAR", "count": corners.len() });
        let indices = buffer.add(corners.iter().map(|corner| corner.to_le_bytes()), INDICES, accessor);
        let [red, green, blue] = linear(surface.colour.unwrap_or(GREY));
        let pbr = json!({ "baseColorFactor": [red, green, blue, 1.0], "metallicFactor": 0.0, "roughnessFactor": 0.6 });
        materials.push(json!({ "name": name, "pbrMetallicRoughness": pbr }));
        meshes.push(json!({ "name": name, "primitives": [{ "attributes": attributes, "indices": indices, "material": index }] }));
        nodes.push(json!({ "name": name, "mesh": index }));
    }

    let asset = json!({ "version": "2.0", "generator": "isomarch" });
    // glTF allows no empty lists.
    let scene = if nodes.count == 0 { json!({}) } else { json!({ "nodes": Vec::from_iter(0..nodes.count) }) };
    let mut buffers = List::default();
    if nodes.count > 0 {
        buffers.push(json!({ "byteLength": buffer.bytes.len() }));
    }
    let lists = [
        ("nodes", nodes),
        ("meshes", meshes),
        ("materials", materials),
        ("accessors", buffer.accessors),
        ("bufferViews", buffer.views),
        ("buffers", buffers),
    ];
    let mut document = format!(r#"{{"asset":{asset},"scene":0,"scenes":[{scene}]"#);
    for (key, list) in lists.into_iter().filter(|(_, list)| list.count > 0) {
        document.extend([",\"", key, "\":[", &list.text, "]"]);
    }
    document.push('}');
    let mut document = document.into_bytes();
    document.resize(document.len().next_multiple_of(4), b' ');
    let chunks: Vec<_> =
        [(b"JSON", document), (b"BIN\0", buffer.bytes)].into_iter().filter(|(_, bytes)| !bytes.is_empty()).collect();
    let Ok(length) = u32::try_from(12 + chunks.iter().map(|(_, bytes)| 8 + bytes.len()).sum::<usize>()) else {
        bail!(TooLarge, "GLB holds at most 4 GiB, and the mesh needs more; write PLY");
    };
    out.write_all([*b"glTF", 2u32.to_le_bytes(), length.to_le_bytes()].as_flattened())?;
    for (kind, bytes) in chunks {
        out.write_all([(bytes.len() as u32).to_le_bytes(), *kind].as_flattened())?;
        out.write_all(&bytes)?;
    }
    Ok(())
}

/// Converts sRGB to linear RGB.
fn linear(colour: [u8; 3]) -> [f64; 3] {
    colour
        .map(|channel| f64::from(channel) / 255.0)
        .map(|value| if value < 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) })
}
