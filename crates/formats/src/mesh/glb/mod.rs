//! Binary glTF 2.0, which is in metres and has y up.

mod read;
mod write;

use super::{Format, Reader};
use crate::{Encoding, FileType};

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "glb", encoding: Encoding::Binary },
    reader: Some(Reader { recognises, read: read::read }),
    write: write::write,
    stream: None,
    write_at: None,
    without_units: Some("go unscaled into GLB, where they count as metres"),
    has_normals: true,
    has_colours: true,
    has_objects: true,
    has_origin: true,
};

/// The key among the `extras` of a node for its description, and among those of a scene for its coordinate system.
const EXTRAS: &str = "isomarch";

/// The keys of glTF as text come in any order.
fn recognises(head: &[u8]) -> bool {
    let has_key = |key: &&str| memchr::memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
    let keys = ["asset", "accessors", "bufferViews", "scenes"];
    head.starts_with(b"glTF") || (crate::text::starts_with(head, "{") && keys.iter().any(has_key))
}

/// From a channel in sRGB.
fn to_linear(channel: u8) -> f64 {
    let value = f64::from(channel) / 255.0;
    if value < 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(linear: f32) -> u8 {
    (255.0 * if linear < 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }).round() as u8
}

#[test]
fn every_channel_survives_sixteen_linear_bits() {
    (0..=255)
        .for_each(|channel| assert_eq!(to_srgb(((to_linear(channel) * 65535.0).round() / 65535.0) as f32), channel));
}
