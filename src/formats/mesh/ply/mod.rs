//! PLY, binary and ASCII. ply-rs handles only the headers, since processing records in blocks here is faster.

mod read;
mod write;

pub use read::has_labels;
pub use write::{Writer, write_surface};

use super::{Format, Reader};
use crate::formats::{Encoding, FileType};

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "ply", encoding: Encoding::Either },
    reader: Some(Reader { recognises: read::recognises, read: read::read }),
    write: |surfaces, settings, out| write::write(surfaces, settings, &[], out),
    stream: Some(|output, settings| Ok(Box::new(Writer::start(output, settings, vec![])?))),
    without_units: None,
    has_normals: true,
    has_objects: true,
};
