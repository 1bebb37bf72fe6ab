//! All that is known of a surface beside its geometry, as JSON. PLY and GLB keep it, and Blender is sent it.
//!
//! A PLY has it in a header line for each object, and a GLB among each node's `extras`.

use serde_json::{Value, json};

use isomarch_core::mesh::{ColourScale, Identity, Label, Surface, TriangleMesh, VertexColours};

/// Whether a sample of 64 bits, signed or not, can have this value. A file that names another label is corrupt.
pub(super) fn is_label(value: &i128) -> bool {
    (i64::MIN.into()..=u64::MAX.into()).contains(value)
}

/// Leaves out what has no value.
pub fn describe(surface: &Surface) -> Value {
    let Surface { name, colour, label, identity, crease_angle, .. } = surface;
    let scale = surface.vertex_colours.scale.as_ref();
    let mut description = json!({
        "name": name,
        "colour": colour,
        "chosen": surface.is_colour_chosen.then_some(true),
        "translucent": surface.is_translucent.then_some(true),
        "colormap": scale.map(|scale| &scale.colormap),
        "range": scale.map(|scale| scale.range),
        "creases": crease_angle,
        "label": label.as_ref().map(Label::values),
        "layer": label.as_ref().and_then(|label| label.layer),
        "called": label.as_ref().and_then(|label| label.name.as_ref()),
        "voxels": label.as_ref().map(|label| label.voxels),
        "input": identity.input,
        "level": identity.level_name,
        "frame": identity.frame,
        "body": identity.body,
    });
    description.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    description
}

/// A surface without triangles. What does not parse counts as not given.
pub fn described(description: &Value) -> Surface {
    let text = |key: &str| description[key].as_str().map(str::to_owned);
    let count = |key: &str| Some(u32::try_from(description[key].as_u64()?).ok()? as usize);
    let label = || {
        let values: Vec<_> =
            text("label")?.split('+').map(|value| value.parse().ok().filter(is_label)).collect::<Option<_>>()?;
        let (voxels, joined) = (description["voxels"].as_u64().unwrap_or(0), values[1..].into());
        let mut label = Label::new(values[0], voxels, text("called"));
        (label.layer, label.joined) = (count("layer"), joined);
        Some(label)
    };
    // It may become part of a path.
    let is_level = |name: &String| {
        !name.starts_with('.') && name.chars().all(|each| each.is_ascii_alphanumeric() || "-+.".contains(each))
    };
    let range = serde_json::from_value(description["range"].clone()).ok();
    let scale = text("colormap").zip(range).map(|(colormap, range)| ColourScale { colormap, range });
    Surface {
        name: text("name").unwrap_or_default(),
        colour: serde_json::from_value(description["colour"].clone()).ok(),
        is_colour_chosen: description["chosen"] == true,
        is_translucent: description["translucent"] == true,
        mesh: TriangleMesh {
            vertex_colours: VertexColours { scale, ..VertexColours::default() },
            ..TriangleMesh::default()
        },
        crease_angle: description["creases"].as_f64().filter(|degrees| (0.0..180.0).contains(degrees)),
        label: label(),
        identity: Identity {
            input: text("input"),
            level_name: text("level").filter(is_level),
            frame: count("frame"),
            body: count("body"),
            ..Identity::default()
        },
        ..Surface::default()
    }
}

/// Gives a surface without triangles those of a mesh, with its vertex colours unless they just repeat its own colour.
pub fn with_geometry(about: Surface, Surface { mesh, .. }: Surface) -> Surface {
    let vertex_colours = VertexColours { scale: about.vertex_colours.scale.clone(), ..mesh.vertex_colours };
    let mut surface =
        Surface { mesh: TriangleMesh { vertex_colours, ..TriangleMesh::new(mesh.vertices, mesh.triangles) }, ..about };
    surface.unify_colours();
    surface
}
