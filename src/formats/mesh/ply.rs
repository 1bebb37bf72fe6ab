//! PLY, binary and ASCII. ply-rs writes the header; the records are filled in blocks, which is faster.

use std::fs::File;
use std::io::{Seek, Write};

use ply_rs::ply::{Addable, PropertyDef, PropertyType, ScalarType};

use super::{Encoder, Format, Stream, Style, push_line};
use crate::error::{Result, bail};
use crate::formats::ply_header::{self, element};
use crate::formats::{Encoding, Kind, Output};
use crate::mesh::Patch;

pub(super) const FORMAT: Format = Format { kind: Kind { name: "ply", encoding: Encoding::Either }, stream };

/// Indices are of type `int`, the one that every reader knows.
const MAX_VERTICES: u64 = i32::MAX as u64;

/// All vertices must come before the first face, so the faces wait in a spool.
struct Writer<'a> {
    file: &'a File,
    faces: File,
    style: Style,
    vertices: u64,
    triangles: u64,
    block: Vec<u8>,
}

fn stream(output: &Output, style: Style) -> Result<Box<dyn Stream + '_>> {
    output.file().write_all(&header(style, 0, 0)?)?;
    Ok(Box::new(Writer {
        file: output.file(),
        faces: output.spool()?,
        style,
        vertices: 0,
        triangles: 0,
        block: vec![],
    }))
}

/// A comment pads the header to one length whatever the counts, so that they can be filled in last.
fn header(style: Style, vertices: u64, triangles: u64) -> Result<Vec<u8>> {
    let vertex = element("vertex", vertices, &[(ScalarType::Float, &["x", "y", "z"])]);
    let mut face = element("face", triangles, &[]);
    face.properties
        .add(PropertyDef::new("vertex_indices".into(), PropertyType::List(ScalarType::UChar, ScalarType::Int)));
    let padding = 24 - format!("{vertices}{triangles}").len();
    Ok(ply_header::bytes(style, format!("isomarch{:padding$}", ""), [vertex, face])?)
}

impl Stream for Writer<'_> {
    fn encoder(&self) -> Encoder {
        match self.style.ascii {
            true => |patch, text| {
                text.clear();
                patch.new_vertices().iter().for_each(|&vertex| push_line(text, "", vertex));
            },
            false => |patch, bytes| {
                bytes.clear();
                bytes.extend(patch.new_vertices().as_flattened().iter().flat_map(|number| number.to_le_bytes()));
            },
        }
    }

    fn write(&mut self, patch: &Patch, encoded: &[u8]) -> Result<()> {
        let first = self.vertices - patch.repeated as u64;
        self.vertices += patch.new_vertices().len() as u64;
        self.triangles += patch.triangles.len() as u64;
        if self.vertices > MAX_VERTICES {
            bail!("PLY holds at most 2^31 − 1 vertices, and the mesh has more; mesh the grid in pieces");
        }
        encode_faces(&patch.triangles, first as u32, self.style.ascii, &mut self.block);
        self.file.write_all(encoded)?;
        Ok(self.faces.write_all(&self.block)?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.faces.rewind()?;
        std::io::copy(&mut self.faces, &mut self.file)?;
        self.file.rewind()?;
        Ok(self.file.write_all(&header(self.style, self.vertices, self.triangles)?)?)
    }
}

fn encode_faces(triangles: &[[u32; 3]], first: u32, ascii: bool, bytes: &mut Vec<u8>) {
    if ascii {
        bytes.clear();
        for triangle in triangles {
            bytes.extend_from_slice(b"3 ");
            for (index, end) in triangle.iter().zip(*b"  \n") {
                bytes.extend_from_slice(itoa::Buffer::new().format(first + index).as_bytes());
                bytes.push(end);
            }
        }
        return;
    }
    bytes.resize(13 * triangles.len(), 0);
    for ([count, indices @ ..], triangle) in bytes.as_chunks_mut::<13>().0.iter_mut().zip(triangles) {
        *count = 3;
        indices.copy_from_slice(triangle.map(|index| (first + index).to_le_bytes()).as_flattened());
    }
}
