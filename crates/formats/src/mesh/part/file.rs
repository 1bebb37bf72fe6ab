//! Reads one part.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::DVec3;
use ply_rs::ply::{DefaultElement, Encoding};

use super::manifest::Manifest;
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::geometry::CoordinateSystem;

const FACE_BYTES: usize = 13;
/// A label takes about 150.
const MAX_HEADER_BYTES: u64 = 1 << 30;

pub struct Part {
    pub path: PathBuf,
    pub manifest: Manifest,
    pub comments: Vec<String>,
    pub system: CoordinateSystem,
    pub crease_angle: Option<f64>,
    header_bytes: u64,
    pub vertices: usize,
    pub triangles: usize,
}

pub fn corrupt() -> Error {
    error!(Malformed, "the part is truncated, or has been changed; make it again")
}

impl Part {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            bail!(Unsupported, "a part is read from a file; name each one");
        }
        let mut head = ply_rs::parser::Reader::new(BufReader::new((&file).take(MAX_HEADER_BYTES)));
        let header = ply_rs::parser::Parser::<DefaultElement>::new().read_header(&mut head).map_err(|_| {
            error!(Malformed, "this is not a part of a job, or is truncated; `isomarch mesh --part K/N` writes those")
        })?;
        let manifest = Manifest::find_in(&header.comments)?;
        let header_bytes = MAX_HEADER_BYTES - head.get_ref().get_ref().limit() - head.get_ref().buffer().len() as u64;
        let [vertices, triangles] =
            ["vertex", "face"].map(|name| header.elements.get(name).map_or(0, |element| element.count));
        let size = u128::from(header_bytes)
            + vertices as u128 * manifest.vertex_bytes() as u128
            + triangles as u128 * FACE_BYTES as u128;
        let has_its_seams = manifest.seams.iter().all(|seam| seam.vertices <= vertices);
        if size != file.metadata()?.len().into() || header.encoding != Encoding::BinaryLittleEndian || !has_its_seams {
            return Err(corrupt());
        }
        Ok(Self {
            path: path.into(),
            manifest,
            system: CoordinateSystem::find_in(&header.comments.join(" ")),
            crease_angle: crate::mesh::ply::crease_angle_in(&header.comments.join(" ")),
            comments: header.comments,
            header_bytes,
            vertices,
            triangles,
        })
    }

    fn bytes(&self, start: usize, count: usize) -> Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        let mut bytes = vec![0; count];
        file.seek(SeekFrom::Start(self.header_bytes + start as u64))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn read_vertices(&self, range: Range<usize>) -> Result<Vec<[f32; 3]>> {
        let (size, origin) = (self.manifest.vertex_bytes(), self.manifest.origin);
        let bytes = self.bytes(range.start * size, range.len() * size)?;
        let single = |vertex: &[_; 3]| vertex.map(f32::from_le_bytes);
        let double = |vertex: &[_; 3]| (DVec3::from(vertex.map(f64::from_le_bytes)) - origin).as_vec3().into();
        let vertices: Vec<[f32; 3]> = match origin {
            DVec3::ZERO => bytes.as_chunks().0.as_chunks().0.iter().map(single).collect(),
            _ => bytes.as_chunks().0.as_chunks().0.iter().map(double).collect(),
        };
        Some(vertices)
            .filter(|vertices| vertices.as_flattened().iter().all(|number| number.is_finite()))
            .ok_or_else(corrupt)
    }

    /// They must have their vertices among these.
    pub fn read_triangles(&self, range: Range<usize>, vertices: Range<usize>) -> Result<Vec<[u32; 3]>> {
        let start = self.vertices * self.manifest.vertex_bytes() + range.start * FACE_BYTES;
        let bytes = self.bytes(start, range.len() * FACE_BYTES)?;
        let faces = bytes.as_chunks::<FACE_BYTES>().0;
        let index = |face: &[u8], at: usize| u32::from_le_bytes([face[at], face[at + 1], face[at + 2], face[at + 3]]);
        let triangles = Vec::from_iter(faces.iter().map(|face| [index(face, 1), index(face, 5), index(face, 9)]));
        let is_within =
            triangles.as_flattened().iter().fold(true, |all, &vertex| all & vertices.contains(&(vertex as usize)));
        if is_within && faces.iter().all(|face| face[0] == 3) { Ok(triangles) } else { Err(corrupt()) }
    }
}
