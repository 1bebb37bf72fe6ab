//! The objects of a PLY. Each has a comment, `object` and its description, with its share of the vertices and faces.

use std::fmt::Write;

use serde_json::Value;

use crate::mesh::description::{describe, described, with_geometry};
use isomarch_core::mesh::Surface;

pub fn comment(surface: &Surface) -> String {
    comment_of(surface, describe(surface))
}

/// Readers search a header for keywords, and take it to be ASCII, so all in a name is escaped but letters and digits.
pub fn comment_of(surface: &Surface, mut description: Value) -> String {
    (description["vertices"], description["faces"]) = (surface.vertices.len().into(), surface.triangles.len().into());
    let escaped = |text: &str| {
        text.encode_utf16().fold(String::new(), |mut text, unit| {
            match u8::try_from(unit).ok().filter(|byte| byte.is_ascii_alphanumeric() || b" -+.".contains(byte)) {
                Some(byte) => text.push(byte.into()),
                None => _ = write!(text, "\\u{unit:04x}"),
            }
            text
        })
    };
    let field = |(key, value): (&String, &Value)| match value {
        Value::String(text) => format!(r#""{key}":"{}""#, escaped(text)),
        other => format!(r#""{key}":{other}"#),
    };
    format!("object {{{}}}", Vec::from_iter(description.as_object().into_iter().flatten().map(field)).join(","))
}

pub fn description_in(comment: &str) -> Option<Value> {
    serde_json::from_str(comment.strip_prefix("object ")?).ok()
}

pub fn descriptions(comments: &str) -> Vec<Value> {
    comments.lines().filter_map(|line| description_in(line.strip_prefix("comment ")?)).collect()
}

/// The objects of a mesh that is not welded yet. `None` unless the comments account for all of it, as they may not once
/// another program has changed it.
pub fn split(mesh: &Surface, comments: &str) -> Option<Vec<Surface>> {
    let (mut objects, mut first_vertex, mut first_face) = (Vec::new(), 0, 0);
    for description in descriptions(comments) {
        let count = |key: &str| Some(u32::try_from(description[key].as_u64()?).ok()? as usize);
        let (vertices, faces) =
            (first_vertex..first_vertex + count("vertices")?, first_face..first_face + count("faces")?);
        let triangles = mesh.triangles.get(faces.clone())?;
        if !triangles.as_flattened().iter().all(|&vertex| vertices.contains(&(vertex as usize))) {
            return None;
        }
        objects.push(with_geometry(described(&description), mesh.with_triangles(triangles)));
        (first_vertex, first_face) = (vertices.end, faces.end);
    }
    (!objects.is_empty() && first_face == mesh.triangles.len()).then_some(objects)
}
