//! Readers and writers of meshes. A new format is one file here, and one line in `FORMATS`.

mod description;
mod faces;
mod glb;
mod instances;
pub mod neuroglancer;
mod obj;
mod page;
pub mod part;
mod ply;
mod records;
mod smesh;
mod stl;
mod stream;
mod three_mf;
mod vtp;

pub use description::{describe, described};
pub use obj::Materials;
pub use ply::{
    has_labels as ply_has_labels, is_partition as ply_is_partition, read_partition as read_ply_partition,
    write_surface as write_ply_surface,
};
pub use stream::{Encoder, PatchWriter, write_patches};

use std::fs::File;
use std::path::Path;

use glam::DVec3;

use super::{FileType, Input, Output, Sink, archive, has_extension};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::memory::expect;
use isomarch_core::mesh::{Patch, Surface};

type Streamer = for<'a> fn(&'a Output, WriteSettings) -> Result<Box<dyn PatchWriter + 'a>>;

type PatchPlacer = fn(&Patch, Place, WriteSettings, &File) -> Result<()>;

/// Where a patch lies in its mesh. Each has a number of vertices and one of triangles.
#[derive(Clone, Copy)]
pub struct Place {
    pub before: [u64; 2],
    pub total: [u64; 2],
}

/// The objects of a file, each welded by position.
pub type Contents = (Vec<Surface>, CoordinateSystem);

pub struct Format {
    pub file_type: FileType,
    reader: Option<Reader>,
    write: fn(&[Surface], WriteSettings, &mut dyn Sink) -> Result<()>,
    /// Starts a streaming writer, if the format can be written while the mesh is still being extracted.
    pub stream: Option<Streamer>,
    /// Writes one patch, if several processes can fill one binary file of the format.
    pub write_at: Option<PatchPlacer>,
    /// If the format requires a unit: the words that tell the user how unitless coordinates are treated.
    pub without_units: Option<&'static str>,
    pub has_normals: bool,
    pub has_colours: bool,
    /// Whether one file can keep several surfaces distinct.
    pub has_objects: bool,
    /// Whether it holds a mesh that is far from the origin in full precision.
    pub has_origin: bool,
}

struct Reader {
    /// Whether a file's first bytes identify this format.
    recognises: fn(&[u8]) -> bool,
    read: fn(&Input) -> Result<Contents>,
}

pub const FORMATS: &[Format] = &[
    ply::FORMAT,
    stl::FORMAT,
    obj::FORMAT,
    glb::FORMAT,
    three_mf::FORMAT,
    vtp::FORMAT,
    smesh::FORMAT,
    neuroglancer::FORMAT,
    page::FORMAT,
];

pub const NEUROGLANCER: FileType = neuroglancer::FORMAT.file_type;
pub const OBJ: FileType = obj::FORMAT.file_type;
pub const PLY: FileType = ply::FORMAT.file_type;
pub const SMESH: FileType = smesh::FORMAT.file_type;
pub const VTP: FileType = vtp::FORMAT.file_type;

/// Whether a file is named as a mesh that can be read.
pub fn is_mesh_name(name: &Path) -> bool {
    FORMATS.iter().any(|format| format.reader.is_some() && format.is_named(name))
}

/// How a mesh is written.
#[derive(Debug, Clone, Copy, Default)]
pub struct WriteSettings {
    pub ascii: bool,
    pub normals: bool,
    pub system: CoordinateSystem,
    /// That of a mesh which streams. A whole surface has its own.
    pub crease_angle: Option<f64>,
    /// What is to be added to the positions of a mesh which streams.
    pub origin: DVec3,
    /// The colour map of the vertices, at even steps.
    pub colour_bar: Option<[[u8; 3]; 17]>,
}

impl Format {
    /// Detects a mesh format by content or, failing that, by extension. `None` if the input is not a mesh.
    pub fn of(input: &Input) -> Result<Option<&'static Self>> {
        let head = input.head()?;
        let is_3mf = archive::recognises(&head) && (input.has_extension("3mf") || three_mf::recognises(&head));
        if is_3mf {
            return Ok(Some(&three_mf::FORMAT));
        }
        if input.folder().is_some() || super::grid::recognises(&head) {
            return Ok(None);
        }
        let by_content =
            FORMATS.iter().find(|format| format.reader.as_ref().is_some_and(|reader| (reader.recognises)(&head)));
        let by_name = || FORMATS.iter().find(|format| format.is_named(input.name.as_ref()));
        let binary_stl = stl::looks_like_binary_stl(&head, input).then_some(&stl::FORMAT);
        Ok(binary_stl.filter(|_| !input.is_pipe()).or(by_content).or_else(by_name).or(binary_stl))
    }

    fn is_named(&self, name: &Path) -> bool {
        has_extension(name, self.file_type.name)
            || (self.file_type == glb::FORMAT.file_type && has_extension(name, "gltf"))
    }

    /// There is one object at least, though it may be empty.
    pub fn read(&self, input: &Input) -> Result<Contents> {
        let Some(reader) = &self.reader else {
            bail!(Unsupported, "{} is written but not read; export STL, PLY, OBJ, GLB, 3MF or VTP", self.file_type.name)
        };
        expect::<[u8; 8]>(input.plain_file().map_or(0, |_| input.size_limit() as usize));
        let (mut surfaces, system) = (reader.read)(input)?;
        if surfaces.is_empty() {
            surfaces.push(Surface::default());
        }
        match surfaces
            .iter()
            .flat_map(|surface| &surface.vertices)
            .find(|point| !point.iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()))
        {
            Some(point) => {
                bail!(
                    Malformed,
                    "the vertex {point:?} is not finite, or too large; mend the mesh in the program that wrote it"
                )
            }
            None => Ok((surfaces, system)),
        }
    }

    pub fn write(&self, surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
        (self.write)(surfaces, settings, out)
    }
}
