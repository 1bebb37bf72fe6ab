//! Writes GLB. Frames become an animation that scales each object to nothing except in its own frame.

use std::ops::RangeInclusive;

use glam::{DAffine3, DVec3, Vec3};
use serde_json::{Value, json};

use super::{EXTRAS, to_linear};
use crate::Sink;
use crate::mesh::WriteSettings;
use crate::mesh::description::describe;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Unit;
use isomarch_core::mesh::{GREY, Shading, Surface, TriangleMesh, timeline};
use isomarch_core::spatial::self_intersections;

const FLOAT: u32 = 5126;
const UNSIGNED_INT: u32 = 5125;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;
const UNSIGNED_SHORT: u32 = 5123;
/// Blender's default, so that a frame here is a frame there.
const FRAMES_PER_SECOND: f64 = 24.0;
const TRANSLUCENT_ALPHA: f64 = 0.3;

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
    fn add(&mut self, numbers: impl Iterator<Item = [u8; 4]>, target: Option<u32>, mut accessor: Value) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(numbers.flatten());
        accessor["bufferView"] = self.views.count.into();
        let mut view = json!({ "buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start });
        target.into_iter().for_each(|target| view["target"] = target.into());
        self.views.push(view);
        self.accessors.push(accessor)
    }

    fn add_vectors(&mut self, vectors: impl Iterator<Item = DVec3>) -> usize {
        let vectors: Vec<_> = vectors.map(|vector| y_up(vector).as_vec3()).collect();
        let [min, max] =
            [Vec3::min, Vec3::max].map(|pick| vectors.iter().copied().reduce(pick).unwrap_or_default().to_array());
        let accessor =
            json!({ "componentType": FLOAT, "type": "VEC3", "count": vectors.len(), "min": min, "max": max });
        self.add(vectors.iter().flat_map(Vec3::to_array).map(f32::to_le_bytes), Some(VERTICES), accessor)
    }

    fn add_colours(&mut self, colours: impl ExactSizeIterator<Item = [u8; 3]>) -> usize {
        let table: [_; 256] = std::array::from_fn(|channel| (to_linear(channel as u8) * 65535.0).round() as u32);
        let accessor =
            json!({ "componentType": UNSIGNED_SHORT, "normalized": true, "type": "VEC4", "count": colours.len() });
        let words = colours.map(|colour| colour.map(|channel| table[usize::from(channel)]));
        let words = words.flat_map(|[red, green, blue]| [red | green << 16, blue | 0xffff << 16]);
        self.add(words.map(u32::to_le_bytes), Some(VERTICES), accessor)
    }

    /// The sampler that shows an object in this frame alone.
    fn add_keys(&mut self, frame: usize, timeline: &RangeInclusive<usize>) -> Value {
        let (own, count) = (frame - timeline.start(), timeline.end() - timeline.start() + 1);
        let mut keys = vec![0, own, own + 1, count];
        keys.dedup();
        // A key must not come after the time of its frame.
        let time = |&key: &usize| if key == 0 { 0.0 } else { ((key as f64 / FRAMES_PER_SECOND) as f32).next_down() };
        let times = Vec::from_iter(keys.iter().map(time));
        let accessor = json!({ "componentType": FLOAT, "type": "SCALAR", "count": keys.len(), "min": [0.0], "max": [time(&count)] });
        let input = self.add(times.into_iter().map(f32::to_le_bytes), None, accessor);
        // The last key only ends the animation, and keeps the last frame in view.
        let scales = keys.iter().flat_map(|&key| [f32::from(key.min(count - 1) == own).to_le_bytes(); 3]);
        let output = self.add(scales, None, json!({ "componentType": FLOAT, "type": "VEC3", "count": keys.len() }));
        json!({ "input": input, "output": output, "interpolation": "STEP" })
    }
}

fn y_up(DVec3 { x, y, z }: DVec3) -> DVec3 {
    DVec3::new(x, z, -y)
}

/// Whether rounding at this scale would turn a triangle over, or make two cross.
fn is_harmed_by(surface: &Surface, scale: f64) -> bool {
    let mut scaled = TriangleMesh::new(surface.vertices.clone(), surface.triangles.clone());
    scaled.transform(DAffine3::from_scale(DVec3::splat(scale)) * DAffine3::from_translation(-surface.origin));
    let is_turned = |scaled: &TriangleMesh, triangle| scaled.normal(triangle).dot(surface.normal(triangle)) <= 0.0;
    scaled.round()
        && (surface.triangles.iter().any(|&triangle| is_turned(&scaled, triangle))
            || self_intersections(&scaled).count > 0)
}

fn material(surface: &Surface) -> Value {
    let colour = if surface.vertex_colours.is_empty() { surface.colour.unwrap_or(GREY) } else { [255; 3] };
    let ([red, green, blue], alpha) =
        (colour.map(to_linear), if surface.is_translucent { TRANSLUCENT_ALPHA } else { 1.0 });
    let pbr = json!({ "baseColorFactor": [red, green, blue, alpha], "metallicFactor": 0.0, "roughnessFactor": 0.6 });
    let mut material = json!({ "name": surface.name, "pbrMetallicRoughness": pbr });
    if surface.is_translucent {
        material["alphaMode"] = "BLEND".into();
    }
    material
}

pub fn write(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    let scale = settings.system.units.map_or(1.0, |unit| unit.in_terms_of(Unit::Metre));
    let mut buffer = Buffer::default();
    let mut nodes = List::default();
    let mut meshes = List::default();
    let mut materials = List::default();
    let (mut samplers, mut channels, timeline) = (List::default(), List::default(), timeline(surfaces));
    for (index, surface @ Surface { name, .. }) in
        surfaces.iter().filter(|surface| !surface.triangles.is_empty()).enumerate()
    {
        let shading = settings.normals.then(|| surface.shading());
        // A power of two changes no digit, and the node then has the rest of the scale.
        let needs_digits = surface.is_clipped && timeline.is_none() && is_harmed_by(surface, scale);
        let own_scale = if needs_digits { scale.log2().round().exp2() } else { scale };
        let position = |vertex: u32| (surface.vertex(vertex) - surface.origin) * own_scale;
        // A vertex has one normal here, so those on a crease are repeated.
        let (mut attributes, corners) = match &shading {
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
        if let colours @ [_, ..] = &surface.vertex_colours.colours[..] {
            attributes["COLOR_0"] = Value::from(match &shading {
                Some(shading) => buffer.add_colours(shading.vertices.iter().map(|&vertex| colours[vertex as usize])),
                None => buffer.add_colours(colours.iter().copied()),
            });
        }
        let accessor = json!({ "componentType": UNSIGNED_INT, "type": "SCALAR", "count": corners.len() });
        let indices = buffer.add(corners.iter().map(|corner| corner.to_le_bytes()), Some(INDICES), accessor);
        materials.push(material(surface));
        meshes.push(json!({ "name": name, "primitives": [{ "attributes": attributes, "indices": indices, "material": index }] }));
        let mut node = json!({ "name": name, "mesh": index, "extras": { EXTRAS: describe(surface) } });
        if own_scale != scale {
            node["scale"] = json!(vec![scale / own_scale; 3]);
        }
        if surface.origin != DVec3::ZERO {
            node["translation"] = json!((y_up(surface.origin * scale) + 0.0).to_array());
        }
        if let Some((frame, timeline)) = surface.identity.frame.zip(timeline.as_ref()) {
            let sampler = samplers.push(buffer.add_keys(frame, timeline));
            channels.push(json!({ "sampler": sampler, "target": { "node": index, "path": "scale" } }));
            // A viewer that plays nothing shows the first frame.
            node["scale"] = json!(vec![f64::from(frame == *timeline.start()); 3]);
        }
        nodes.push(node);
    }

    // An empty frame keeps its place in time.
    for surface in surfaces.iter().filter(|surface| surface.triangles.is_empty() && timeline.is_some()) {
        nodes.push(json!({ "name": surface.name, "extras": { EXTRAS: describe(surface) } }));
    }

    let asset = json!({ "version": "2.0", "generator": "isomarch" });
    // glTF allows no empty lists.
    let mut scene = if nodes.count == 0 { json!({}) } else { json!({ "nodes": Vec::from_iter(0..nodes.count) }) };
    settings.system.space.into_iter().for_each(|space| scene["extras"][EXTRAS]["space"] = space.name().into());
    // A code implies its unit.
    let epsg = settings.system.epsg.filter(|_| settings.system.units == Some(Unit::Metre));
    epsg.into_iter().for_each(|code| scene["extras"][EXTRAS]["epsg"] = code.into());
    let text = format!(r#"{{"name":"frames","samplers":[{}],"channels":[{}]}}"#, samplers.text, channels.text);
    let animations = List { text, count: channels.count.min(1) };
    let mut buffers = List::default();
    if !buffer.bytes.is_empty() {
        buffers.push(json!({ "byteLength": buffer.bytes.len() }));
    }
    let lists = [
        ("nodes", nodes),
        ("meshes", meshes),
        ("materials", materials),
        ("animations", animations),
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
