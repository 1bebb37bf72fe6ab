//! PLY, binary and ASCII. ply-rs reads and writes headers; records go in blocks, which is faster.

mod read;
mod write;

pub use read::has_labels;
pub use write::{Writer, write_object};

use super::{Format, Reader};
use crate::formats::{Encoding, Kind};

pub(super) const FORMAT: Format = Format {
    kind: Kind { name: "ply", encoding: Encoding::Either },
    reader: Some(Reader { recognises: read::recognises, read: read::read }),
    write: |objects, style, out| write::write(objects, style, &[], out),
    stream: Some(|output, style| Ok(Box::new(Writer::start(output, style, vec![])?))),
    without_units: None,
    has_normals: true,
    has_objects: true,
};
