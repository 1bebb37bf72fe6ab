//! Readers and writers of meshes. A new format is one file here, and one line in `FORMATS`.

mod faces;
mod glb;
mod obj;
pub mod part;
mod ply;
mod records;
mod stl;
mod stream;
mod three_mf;

use std::io::{BufWriter, Write};

pub use ply::{has_labels as ply_has_labels, write_object as write_ply_object};
pub use stream::{Encoder, PatchWriter, write_patches};

use super::{FileType, Input, Output};
use crate::error::{InFile, Result, bail};
use crate::geometry::CoordinateSystem;
use crate::mesh::{Object, Surface};

type Streamer = for<'a> fn(&'a Output, WriteSettings) -> Result<Box<dyn PatchWriter + 'a>>;

pub struct Format {
    pub kind: FileType,
    reader: Option<Reader>,
    write: fn(&[Object], WriteSettings, &mut BufWriter<&std::fs::File>) -> Result<()>,
    /// For a format that can be written while the mesh is still being made.
    pub stream: Option<Streamer>,
    /// What becomes of numbers without a unit, in a format that must have one.
    pub without_units: Option<&'static str>,
    pub has_normals: bool,
    /// Whether several objects stay apart in one file.
    pub has_objects: bool,
}

struct Reader {
    /// Whether a file that starts so is of this format.
    recognises: fn(&[u8]) -> bool,
    /// Gives a surface that is welded by position.
    read: fn(&Input) -> Result<(Surface, CoordinateSystem)>,
}

pub const FORMATS: &[Format] = &[ply::FORMAT, stl::FORMAT, obj::FORMAT, glb::FORMAT, three_mf::FORMAT];

/// How a mesh is written.
#[derive(Debug, Clone, Copy, Default)]
pub struct WriteSettings {
    pub ascii: bool,
    pub normals: bool,
    pub system: CoordinateSystem,
}

impl Format {
    /// The format of an input that holds a mesh: by content first, and by extension second.
    pub fn of(input: &Input) -> Result<Option<&'static Self>> {
        let head = input.head()?;
        if input.folder().is_some() || super::grid::recognises(&head) {
            return Ok(None);
        }
        let by_content =
            FORMATS.iter().find(|format| format.reader.as_ref().is_some_and(|reader| (reader.recognises)(&head)));
        let by_name = || FORMATS.iter().find(|format| input.has_extension(format.kind.name));
        let binary_stl = stl::fits(&head, input).then_some(&stl::FORMAT);
        Ok(binary_stl.filter(|_| !input.is_pipe()).or(by_content).or_else(by_name).or(binary_stl))
    }

    pub fn read(&self, input: &Input) -> Result<(Surface, CoordinateSystem)> {
        let Some(reader) = &self.reader else {
            bail!("{} is written but not read; export STL, PLY or OBJ", self.kind.name)
        };
        let (surface, system) = (reader.read)(input)?;
        match surface.points.iter().find(|point| !point.iter().all(|coordinate| coordinate.abs() <= f32::MAX.into())) {
            Some(point) => {
                bail!("the vertex {point:?} is not finite, or too large; mend the mesh in the program that wrote it")
            }
            None => Ok((surface, system)),
        }
    }

    pub fn write(&self, objects: &[Object], settings: WriteSettings, output: &Output) -> Result<()> {
        let mut file = BufWriter::with_capacity(1 << 18, output.file());
        (self.write)(objects, settings, &mut file).and_then(|()| Ok(file.flush()?)).in_file(&output.target)
    }
}
