//! Reads GLB and glTF: an object for each node of the scene that has triangles, at rest.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::json::Extras;
use gltf::mesh::Mode;
use gltf::{Accessor, Document, Glb, Node, Primitive, Semantic};
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;
use serde_json::{Value, from_value};

use super::{EXTRAS, to_srgb};
use crate::mesh::Contents;
use crate::mesh::description::{described, with_geometry};
use crate::mesh::instances::Instances;
use crate::{Input, catch_panic, text};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::geometry::{CoordinateSystem, Space, Unit};
use isomarch_core::mesh::{GREY, Surface, TriangleMesh, VertexColours};

const Y_UP_TO_Z_UP: DMat3 = DMat3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y);

pub fn read(input: &Input) -> Result<Contents> {
    let bytes = input.bytes()?;
    catch_panic(|| {
        let corrupt =
            |error: gltf::Error| error!(Malformed, "the file is truncated or corrupt ({error}); export it again");
        let (json, bin) = match bytes.starts_with(b"glTF") {
            true => Glb::from_slice(&bytes).map(|glb| (glb.json, glb.bin)).map_err(corrupt)?,
            false => (text::decode(&bytes).into_owned().into_bytes().into(), None),
        };
        let mut root = root(&json).map_err(|error| corrupt(error.into()))?;
        // Those of materials, textures and lights leave the shape as it is.
        let changes_shape =
            |name: &&String| !["materials_", "texture", "lights_"].iter().any(|kind| name.contains(kind));
        let instancing = root.extensions_used.iter().find(|name| name.ends_with("_instancing"));
        if let Some(name) = root.extensions_required.iter().find(changes_shape).or(instancing) {
            bail!(Unsupported, "the extension {name} is not read; export the model without compression or instancing");
        }
        let load = |buffer: &gltf::json::Buffer| match &buffer.uri {
            Some(uri) => fetch(input, uri).map(Cow::from),
            None => Ok(bin.as_deref().unwrap_or_default().into()),
        };
        let buffers = root.buffers.iter().map(load).collect::<Result<Vec<_>>>()?;
        let stored_bytes = buffers.iter().map(|buffer| buffer.len()).max().unwrap_or(0);
        // Only the geometry has to be valid.
        (root.extensions_required, root.animations) = Default::default();
        root.textures.iter_mut().for_each(|texture| texture.source = gltf::json::Index::new(0));
        root.images.resize(1, serde_json::from_str("{}").expect("an image needs no field"));
        let document = Document::from_json(root).map_err(corrupt)?;

        let mut reader = Reader {
            transforms: transforms(&json).map_err(|error| corrupt(error.into()))?,
            buffers: &buffers,
            stored_bytes,
            instances: Instances::new(stored_bytes),
            surfaces: vec![],
        };
        let scene = document.default_scene().or(document.scenes().next());
        for node in scene.iter().flat_map(|scene| scene.nodes()) {
            reader.add(&node, DAffine3::from_mat3(Y_UP_TO_Z_UP), 0)?;
        }
        if reader.surfaces.is_empty() && document.meshes().len() > 0 {
            bail!(Unsupported, "its scene shows no triangles, so this is not a surface; export it as a mesh");
        }
        reader.surfaces.sort_by_key(|surface| surface.identity.frame);
        let extras = scene.map(|scene| own_extras(scene.extras())).unwrap_or_default();
        let (space, epsg) = (extras["space"].as_str().and_then(Space::named), from_value(extras["epsg"].clone()).ok());
        Ok((reader.surfaces, CoordinateSystem { units: Some(Unit::Metre), space, epsg, ..CoordinateSystem::default() }))
    })
}

/// The gltf crate needs a list of nodes in each scene, which an empty one may lack.
fn root(json: &[u8]) -> serde_json::Result<gltf::json::Root> {
    let mut root: HashMap<String, Box<RawValue>> = serde_json::from_slice(json)?;
    if let Some(scenes) = root.get_mut("scenes") {
        let mut all: Vec<serde_json::Map<String, Value>> = serde_json::from_str(scenes.get())?;
        all.iter_mut().for_each(|scene| _ = scene.entry("nodes").or_insert(Value::Array(vec![])));
        *scenes = serde_json::value::to_raw_value(&all)?;
    }
    serde_json::from_str(&serde_json::to_string(&root)?)
}

/// A buffer that is written out as text, or lies in a file beside this one.
fn fetch(input: &Input, uri: &str) -> Result<Vec<u8>> {
    if let Some((_, digits)) = uri.split_once(";base64,").filter(|_| uri.starts_with("data:")) {
        let bytes = base64::engine::general_purpose::STANDARD_NO_PAD.decode(digits.trim_end_matches('='));
        return bytes.map_err(|error| error!(Malformed, "a buffer is corrupt ({error}); export it again"));
    }
    if uri.contains(':') || uri.starts_with(['/', '\\']) {
        bail!(
            Unsupported,
            "the buffer '{}' is not beside the file; export one GLB that holds it all",
            text::excerpt(uri)
        );
    }
    input.companion(&*percent_decode_str(uri).decode_utf8_lossy())?.undecoded().bytes()
}

/// The transform of each node. The gltf crate rounds those to `f32`, which would move a map by up to a metre.
fn transforms(json: &[u8]) -> serde_json::Result<Vec<DAffine3>> {
    let root: HashMap<String, &RawValue> = serde_json::from_slice(json)?;
    let nodes: Vec<&RawValue> = serde_json::from_str(root.get("nodes").map_or("[]", |nodes| nodes.get()))?;
    let transform = |node: &RawValue| {
        let mut node: Value = serde_json::from_str(node.get())?;
        let mut vector = |key: &str| from_value(node[key].take()).ok().map(DVec3::from_array);
        let (scale, translation) = (vector("scale").unwrap_or(DVec3::ONE), vector("translation").unwrap_or_default());
        let rotation = from_value(node["rotation"].take()).map_or(DQuat::IDENTITY, DQuat::from_array);
        Ok(match from_value(node["matrix"].take()) {
            Ok(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(&matrix)),
            Err(_) => DAffine3::from_scale_rotation_translation(scale, rotation.normalize(), translation),
        })
    };
    nodes.into_iter().map(transform).collect()
}

fn own_extras(extras: &Extras) -> Value {
    let all = extras.as_ref().and_then(|text| serde_json::from_str::<Value>(text.get()).ok());
    all.and_then(|all| all.get(EXTRAS).cloned()).unwrap_or_default()
}

struct Reader<'a> {
    /// That of each node.
    transforms: Vec<DAffine3>,
    buffers: &'a [Cow<'a, [u8]>],
    /// Of the largest buffer.
    stored_bytes: usize,
    instances: Instances,
    surfaces: Vec<Surface>,
}

impl Reader<'_> {
    fn add(&mut self, node: &Node, parent: DAffine3, depth: usize) -> Result<()> {
        self.instances.count(depth, 0)?;
        let description = own_extras(node.extras());
        let mut about = described(&description);
        let mut own = self.transforms[node.index()];
        if own.matrix3 == DMat3::ZERO {
            // That is how a later frame is hidden.
            let Some(_) = about.identity.frame else { return Ok(()) };
            own.matrix3 = DMat3::IDENTITY;
        }
        if let Some(mesh) = node.mesh() {
            about.name = node.name().or(mesh.name()).unwrap_or_default().into();
            let is_morphed = node.weights().or(mesh.weights()).unwrap_or_default().iter().any(|&weight| weight != 0.0);
            if is_morphed || node.skin().is_some() {
                bail!(
                    Unsupported,
                    "'{}' is posed by a skin or by morph targets; apply the pose, and export again",
                    about.name
                );
            }
            let mut parts = Vec::new();
            for primitive in mesh.primitives() {
                parts.extend(self.part(&primitive, depth)?);
            }
            if !parts.is_empty() {
                let mut surface = with_geometry(about, Surface::joined(&parts).into_owned());
                if description.is_object() && description["colour"].is_null() && surface.colour == Some(GREY) {
                    (surface.colour, surface.is_colour_chosen) = (None, false);
                }
                surface.weld();
                surface.transform(parent * own);
                self.surfaces.push(surface);
            }
        } else if about.identity.frame.is_some() {
            self.surfaces.push(about);
        }
        node.children().try_for_each(|child| self.add(&child, parent * own, depth + 1))
    }

    /// `None` for points and lines.
    fn part(&mut self, primitive: &Primitive, depth: usize) -> Result<Option<Surface>> {
        let (Some(positions), Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan) =
            (primitive.get(&Semantic::Positions), primitive.mode())
        else {
            return Ok(None);
        };
        let (indices, colours) = (primitive.indices(), primitive.get(&Semantic::Colors(0)));
        let is_index = |each: &Accessor| {
            each.dimensions() == Dimensions::Scalar
                && matches!(each.data_type(), DataType::U8 | DataType::U16 | DataType::U32)
        };
        let is_colour = |each: &Accessor| {
            matches!(each.dimensions(), Dimensions::Vec3 | Dimensions::Vec4)
                && matches!(each.data_type(), DataType::U8 | DataType::U16 | DataType::F32)
                && each.count() == positions.count()
        };
        let fits = |each: &Accessor| {
            (1..=self.stored_bytes).contains(&each.count())
                && each.view().and_then(|view| view.stride()).is_none_or(|stride| stride >= each.size())
        };
        let corrupt =
            || error!(Malformed, "a mesh's data is of the wrong type or size, or out of range; export it again");
        let are_points = (positions.dimensions(), positions.data_type()) == (Dimensions::Vec3, DataType::F32);
        let mut all = [&positions].into_iter().chain(&indices).chain(&colours);
        if !(are_points && indices.iter().all(is_index) && colours.iter().all(is_colour) && all.all(fits)) {
            return Err(corrupt());
        }
        self.instances.count(depth, positions.count() + indices.as_ref().unwrap_or(&positions).count() / 3)?;

        let reader = primitive.reader(|buffer| self.buffers.get(buffer.index()).map(|bytes| &**bytes));
        let vertices = Vec::from_iter(reader.read_positions().ok_or_else(corrupt)?.map(|point| point.map(f64::from)));
        let corners = match indices {
            Some(_) => reader.read_indices().ok_or_else(corrupt)?.into_u32().collect(),
            None => Vec::from_iter(0..vertices.len() as u32),
        };
        let is_ragged = primitive.mode() == Mode::Triangles && corners.len() % 3 != 0;
        if is_ragged || corners.iter().any(|&corner| corner as usize >= vertices.len()) {
            return Err(corrupt());
        }
        let triangles = triangles(&corners, primitive.mode());

        let material = primitive.material();
        let pbr = material.pbr_metallic_roughness();
        let tinted =
            |colour: [f32; 3]| [0, 1, 2].map(|channel| to_srgb(colour[channel] * pbr.base_color_factor()[channel]));
        let colours = match colours {
            Some(_) => reader.read_colors(0).ok_or_else(corrupt)?.into_rgb_f32().map(tinted).collect(),
            None if material.index().is_some() && pbr.base_color_texture().is_none() => {
                vec![tinted([1.0; 3]); vertices.len()]
            }
            None => vec![],
        };
        if !colours.is_empty() && colours.len() != vertices.len() {
            return Err(corrupt());
        }
        Ok(Some(
            TriangleMesh { vertex_colours: VertexColours::new(colours), ..TriangleMesh::new(vertices, triangles) }
                .into(),
        ))
    }
}

fn triangles(corners: &[u32], mode: Mode) -> Vec<[u32; 3]> {
    let of_run = |(index, run): (usize, &[u32])| match mode {
        Mode::TriangleFan => [corners[0], run[1], run[2]],
        _ => [run[0], run[1 + index % 2], run[2 - index % 2]],
    };
    match mode {
        Mode::Triangles => corners.as_chunks().0.into(),
        // Strips are joined by triangles that repeat a corner.
        _ => corners.windows(3).enumerate().map(of_run).filter(|[a, b, c]| a != b && b != c && c != a).collect(),
    }
}
