//! PLY, binary and ASCII. ply-rs handles only the headers, since processing records in blocks here is faster.
//!
//! ply-rs takes at least twice as long over records, and refuses `int64` and numbers such as `.5`.

mod header;
mod objects;
mod partition;
mod read;
mod write;

pub use objects::{comment_of, description_in};
pub use partition::is_partition;
pub use read::{has_labels, read_partition};
pub use write::{Writer, write_bare, write_surface};

use super::{Format, Reader};
use crate::{Encoding, FileType};
use isomarch_core::mesh::{Partition, Surface};

/// The start of the header comment that gives the crease angle, in degrees.
const CREASE_ANGLE: &str = "CREASE_ANGLE=";

pub fn crease_angle_in(comments: &str) -> Option<f64> {
    let degrees = comments.split_whitespace().find_map(|word| word.strip_prefix(CREASE_ANGLE)?.parse().ok());
    degrees.filter(|degrees| (0.0..180.0).contains(degrees))
}

/// A plain surface has no comment, so that its bytes are those of one that streams.
fn has_description(surface: &Surface) -> bool {
    surface.label.is_some()
        || surface.colour.is_some()
        || surface.is_colour_chosen
        || !surface.vertex_colours.is_empty()
}

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "ply", encoding: Encoding::Either },
    reader: Some(Reader { recognises: read::recognises, read: read::read }),
    write: |surfaces, settings, out| match (surfaces.len() > 1 || !settings.normals) && Partition::holds(surfaces) {
        true if Surface::need_doubles(surfaces) => partition::write(&Partition::<f64>::of(surfaces), settings, out),
        true => partition::write(&Partition::<f32>::of(surfaces), settings, out),
        false => write::write(surfaces, settings, surfaces.len() > 1 || surfaces.iter().any(has_description), out),
    },
    stream: Some(|output, settings| Ok(Box::new(Writer::start(output, settings, vec![])?))),
    write_at: Some(write::write_at),
    without_units: None,
    has_normals: true,
    has_colours: true,
    has_objects: true,
    has_origin: true,
};
