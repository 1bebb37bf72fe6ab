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
    output.file().write_all(&header(style, &[], None, 0, 0)?)?;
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
fn header(
    style: Style,
    comments: &[String],
    label: Option<ScalarType>,
    vertices: u64,
    triangles: u64,
) -> Result<Vec<u8>> {
    check_size(vertices)?;
    let names = &["x", "y", "z", "nx", "ny", "nz"][..if style.normals { 6 } else { 3 }];
    let mut runs = vec![(ScalarType::Float, names)];
    runs.extend(
        label
            .iter()
            .flat_map(|label| [(ScalarType::UChar, &["red", "green", "blue"][..]), (label.clone(), &["label"])]),
    );
    let vertex = element("vertex", vertices, &runs);
    let mut face = element("face", triangles, &[]);
    face.properties
        .add(PropertyDef::new("vertex_indices".into(), PropertyType::List(ScalarType::UChar, ScalarType::Int)));
    label
        .map(PropertyType::Scalar)
        .into_iter()
        .for_each(|label| face.properties.add(PropertyDef::new("label".into(), label)));
    let padding = 24 - format!("{vertices}{triangles}").len();
    Ok(ply_header::bytes(style, [&[format!("isomarch{:padding$}", "")], comments].concat(), [vertex, face])?)
}

fn check_size(vertices: u64) -> Result<()> {
    if vertices > MAX_VERTICES {
        bail!("PLY holds at most 2^31 − 1 vertices, and the mesh has more; mesh the grid in pieces");
    }
    Ok(())
}

/// Several labels are told apart by a property of each vertex and face.
pub fn write(objects: &[Object], style: Style, comments: &[String], out: &mut (impl Write + Send)) -> Result<()> {
    let total = |count: fn(&Object) -> usize| objects.iter().map(count).sum::<usize>() as u64;
    let value = |object: &Object| object.label.as_ref().map_or(0, |label| label.value);
    let fits = objects.iter().all(|object| i32::try_from(value(object)).is_ok());
    let label = (objects.len() > 1).then_some(if fits { ScalarType::Int } else { ScalarType::Double });
    let (vertices, triangles) = (total(|each| each.surface.points.len()), total(|each| each.surface.triangles.len()));
    out.write_all(&header(style, comments, label.clone(), vertices, triangles)?)?;

    // What follows the geometry in each record of an object.
    let tail = |object: &Object, colour: &[u8]| match label {
        None => vec![],
        Some(_) if style.ascii => {
            format!("{} {}", String::from_iter(colour.iter().map(|channel| format!(" {channel}"))), value(object))
                .into()
        }
        Some(ScalarType::Int) => [colour, &(value(object) as i32).to_le_bytes()].concat(),
        Some(_) => [colour, &(value(object) as f64).to_le_bytes()].concat(),
    };
    for object @ Object { surface, .. } in objects {
        let tail = tail(object, &object.colour.unwrap_or([204; 3]));
        if style.normals {
            let pairs = surface.vertices().into_iter().zip(surface.vertex_normals());
            let records: Vec<_> = pairs.map(|([x, y, z], [nx, ny, nz])| [x, y, z, nx, ny, nz]).collect();
            write_blocks(out, &records, |run, bytes| encode_vertices(run, &tail, style.ascii, bytes))?;
        } else {
            write_blocks(out, &surface.vertices(), |run, bytes| encode_vertices(run, &tail, style.ascii, bytes))?;
        }
    }
    let mut first = 0;
    for object @ Object { surface, .. } in objects {
        let tail = tail(object, &[]);
        write_blocks(out, &surface.triangles, |run, bytes| encode_faces(run, first, &tail, style.ascii, bytes))?;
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
            true => |patch, text| encode_vertices(patch.new_vertices(), &[], true, text),
            false => |patch, bytes| encode_vertices(patch.new_vertices(), &[], false, bytes),
        }
    }

    fn write(&mut self, patch: &Patch, encoded: &[u8]) -> Result<()> {
        let first = self.vertices - patch.repeated as u64;
        self.vertices += patch.new_vertices().len() as u64;
        self.triangles += patch.triangles.len() as u64;
        check_size(self.vertices)?;
        encode_faces(&patch.triangles, first as u32, &[], self.style.ascii, &mut self.block);
        self.file.write_all(encoded)?;
        Ok(self.faces.write_all(&self.block)?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.faces.rewind()?;
        std::io::copy(&mut self.faces, &mut self.file)?;
        self.file.rewind()?;
        Ok(self.file.write_all(&header(self.style, &[], None, self.vertices, self.triangles)?)?)
    }
}

fn encode_vertices<const N: usize>(records: &[[f32; N]], tail: &[u8], ascii: bool, bytes: &mut Vec<u8>) {
    if !ascii {
        return fill(bytes, records, 4 * N, tail, |record, slot| {
            slot.copy_from_slice(record.map(f32::to_le_bytes).as_flattened())
        });
    }
    bytes.clear();
    for &record in records {
        push_line(bytes, "", record);
        end_line(bytes, tail);
    }
}

fn encode_faces(triangles: &[[u32; 3]], first: u32, tail: &[u8], ascii: bool, bytes: &mut Vec<u8>) {
    if !ascii {
        return fill(bytes, triangles, 13, tail, |triangle, slot| {
            slot[0] = 3;
            slot[1..].copy_from_slice(triangle.map(|index| (first + index).to_le_bytes()).as_flattened());
        });
    }
    bytes.clear();
    for triangle in triangles {
        bytes.extend_from_slice(b"3 ");
        for index in triangle {
            bytes.extend_from_slice(itoa::Buffer::new().format(first + index).as_bytes());
            bytes.push(b' ');
        }
        end_line(bytes, tail);
    }
}

/// Puts the tail and a line end in place of the last byte.
fn end_line(text: &mut Vec<u8>, tail: &[u8]) {
    text.pop();
    text.extend_from_slice(tail);
    text.push(b'\n');
}

/// A binary record for each item: so many bytes from `encode`, then the tail.
fn fill<T>(bytes: &mut Vec<u8>, items: &[T], size: usize, tail: &[u8], encode: impl Fn(&T, &mut [u8])) {
    bytes.resize((size + tail.len()) * items.len(), 0);
    for (record, item) in bytes.chunks_exact_mut(size + tail.len()).zip(items) {
        encode(item, &mut record[..size]);
        record[size..].iter_mut().zip(tail).for_each(|(slot, byte)| *slot = *byte);
    }
}
