//! VTK's surfaces. XML is read and written, and the legacy format is read.

mod read;
mod write;

use super::{Format, Reader};
use crate::{Encoding, FileType, vtk};
use isomarch_core::mesh::Surface;

/// The start of the word in the first comment that says what stands for the background, if not 0.
const BACKGROUND: &str = "BACKGROUND=";

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "vtp", encoding: Encoding::Binary },
    reader: Some(Reader { recognises: vtk::is_surface, read: read::read }),
    write: |surfaces, settings, out| match Surface::need_doubles(surfaces) {
        true => write::write::<f64>(surfaces, settings, out),
        false => write::write::<f32>(surfaces, settings, out),
    },
    stream: None,
    write_at: None,
    without_units: None,
    has_normals: false,
    has_colours: false,
    has_objects: true,
    has_origin: true,
};
