//! 3MF: XML in a zip archive, with a unit.

mod model;
mod read;
mod slicers;
mod write;
mod xml;

use super::{Format, Reader};
use crate::{Encoding, FileType, archive};
use isomarch_core::geometry::Unit;

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "3mf", encoding: Encoding::Binary },
    reader: Some(Reader { recognises, read: read::read }),
    write: write::write,
    stream: None,
    write_at: None,
    without_units: Some("count as millimetres in 3MF"),
    has_normals: false,
    has_colours: true,
    has_objects: true,
    has_origin: true,
};

const UNITS: [(Unit, &str); 6] = [
    (Unit::Metre, "meter"),
    (Unit::Centimetre, "centimeter"),
    (Unit::Millimetre, "millimeter"),
    (Unit::Micrometre, "micron"),
    (Unit::Inch, "inch"),
    (Unit::Foot, "foot"),
];

pub fn recognises(head: &[u8]) -> bool {
    archive::recognises(head) && memchr::memmem::find(head, b"3D/3dmodel.model").is_some()
}
