//! Writes PLY.

use std::fs::File;
use std::io::{Seek, Write};

use ply_rs::ply::{Addable, PropertyDef, PropertyType, ScalarType};

use crate::error::{Result, bail};
use crate::formats::Output;
use crate::formats::mesh::{Encoder, Stream, Style, push_line, write_blocks};
use crate::formats::ply_header::{self, element};
use crate::mesh::{Object, Patch};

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

pub fn stream(output: &Output, style: Style) -> Result<Box<dyn Stream + '_>> {
    let style = Style { normals: false, ..style };
    output.file().write_all(&header(style, &[], 0, 0)?)?;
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
fn header(style: Style, comments: &[String], vertices: u64, triangles: u64) -> Result<Vec<u8>> {
    check_size(vertices)?;
    let names = &["x", "y", "z", "nx", "ny", "nz"][..if style.normals { 6 } else { 3 }];
    let vertex = element("vertex", vertices, &[(ScalarType::Float, names)]);
    let mut face = element("face", triangles, &[]);
    face.properties
        .add(PropertyDef::new("vertex_indices".into(), PropertyType::List(ScalarType::UChar, ScalarType::Int)));
    let padding = 24 - format!("{vertices}{triangles}").len();
    Ok(ply_header::bytes(style, [&[format!("isomarch{:padding$}", "")], comments].concat(), [vertex, face])?)
}

fn check_size(vertices: u64) -> Result<()> {
    if vertices > MAX_VERTICES {
        bail!("PLY holds at most 2^31 − 1 vertices, and the mesh has more; mesh the grid in pieces");
    }
    Ok(())
}

pub fn write(objects: &[Object], style: Style, comments: &[String], out: &mut (impl Write + Send)) -> Result<()> {
    let total = |count: fn(&Object) -> usize| objects.iter().map(count).sum::<usize>() as u64;
    out.write_all(&header(
        style,
        comments,
        total(|each| each.surface.points.len()),
        total(|each| each.surface.triangles.len()),
    )?)?;
    for Object { surface, .. } in objects {
        if style.normals {
            let pairs = surface.vertices().into_iter().zip(surface.vertex_normals());
            let records: Vec<_> = pairs.map(|([x, y, z], [nx, ny, nz])| [x, y, z, nx, ny, nz]).collect();
            write_blocks(out, &records, |run, bytes| encode_vertices(run, style.ascii, bytes))?;
        } else {
            write_blocks(out, &surface.vertices(), |run, bytes| encode_vertices(run, style.ascii, bytes))?;
        }
    }
    let mut first = 0;
    for Object { surface, .. } in objects {
        write_blocks(out, &surface.triangles, |run, bytes| encode_faces(run, first, style.ascii, bytes))?;
        first += surface.points.len() as u32;
    }
    Ok(())
}

/// One object's geometry, with a comment of the caller's.
pub fn write_object(object: &Object, style: Style, comment: String, out: &mut (impl Write + Send)) -> Result<()> {
    write(std::slice::from_ref(object), style, &[comment], out)
}

impl Stream for Writer<'_> {
    fn encoder(&self) -> Encoder {
        match self.style.ascii {
            true => |patch, text| encode_vertices(patch.new_vertices(), true, text),
            false => |patch, bytes| encode_vertices(patch.new_vertices(), false, bytes),
        }
    }

    fn write(&mut self, patch: &Patch, encoded: &[u8]) -> Result<()> {
        let first = self.vertices - patch.repeated as u64;
        self.vertices += patch.new_vertices().len() as u64;
        self.triangles += patch.triangles.len() as u64;
        check_size(self.vertices)?;
        encode_faces(&patch.triangles, first as u32, self.style.ascii, &mut self.block);
        self.file.write_all(encoded)?;
        Ok(self.faces.write_all(&self.block)?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.faces.rewind()?;
        std::io::copy(&mut self.faces, &mut self.file)?;
        self.file.rewind()?;
        Ok(self.file.write_all(&header(self.style, &[], self.vertices, self.triangles)?)?)
    }
}

fn encode_vertices<const N: usize>(records: &[[f32; N]], ascii: bool, bytes: &mut Vec<u8>) {
    bytes.clear();
    match ascii {
        true => records.iter().for_each(|&record| push_line(bytes, "", record)),
        false => bytes.extend(records.as_flattened().iter().flat_map(|number| number.to_le_bytes())),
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
