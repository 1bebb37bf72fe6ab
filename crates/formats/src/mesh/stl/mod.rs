//! STL, binary and ASCII.

mod read;
mod write;

pub(super) use read::looks_like_binary_stl;

use super::{Format, Reader};
use crate::{Encoding, FileType};

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "stl", encoding: Encoding::Either },
    reader: Some(Reader {
        recognises: read::starts_with_solid,
        read: |input| read::read(input).map(|(surface, system)| (vec![surface], system)),
    }),
    write: write::write,
    stream: Some(write::stream),
    write_at: Some(write::write_at),
    without_units: None,
    has_normals: false,
    has_colours: false,
    has_objects: false,
    has_origin: false,
};

const TITLE_BYTES: usize = 80;
const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;
