//! Writes PLY.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use glam::DVec3;
use ply_rs::ply::{Addable, ElementDef, PropertyDef, PropertyType, ScalarType};

use super::{CREASE_ANGLE, objects};
use crate::mesh::records::{push_line, write_ranges};
use crate::mesh::{Encoder, PatchWriter, Place, WriteSettings};
use crate::ply_header::{self, element};
use crate::{Output, Sink, spool};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Coordinate, widen};
use isomarch_core::hint::PART;
use isomarch_core::mesh::{GREY, Patch, Surface, VertexColours};

/// Indices are of type `int`, the one that every reader knows.
const MAX_VERTICES: u64 = i32::MAX as u64;

/// A streaming writer. All vertices must precede the faces, so faces go to a temporary file until the end.
pub struct Writer<'a> {
    /// Header comments. They may be changed before `finish`, but must keep their length.
    pub comments: Vec<String>,
    file: &'a File,
    faces: File,
    settings: WriteSettings,
    vertices: u64,
    triangles: u64,
    block: Vec<u8>,
}

impl<'a> Writer<'a> {
    pub fn start(output: &'a Output, settings: WriteSettings, comments: Vec<String>) -> Result<Self> {
        let settings = WriteSettings { normals: false, ..settings };
        (&output.file).write_all(&header(settings, &comments, &Extras::of_stream(settings), 0, 0)?)?;
        Ok(Self {
            comments,
            file: &output.file,
            faces: spool::file(output.temp_dir.as_deref())?,
            settings,
            vertices: 0,
            triangles: 0,
            block: vec![],
        })
    }
}

/// The type of a vertex's position and normal, and the properties that follow those, in this order. Faces have the label too.
#[derive(Default)]
pub(super) struct Extras {
    pub doubles: bool,
    pub colour: bool,
    pub value: bool,
    pub label: Option<ScalarType>,
}

impl Extras {
    fn of_stream(settings: WriteSettings) -> Self {
        Self { doubles: settings.origin != DVec3::ZERO, ..Self::default() }
    }

    pub fn of<C>(colours: &VertexColours) -> Self {
        Self {
            doubles: size_of::<C>() == 8,
            colour: !colours.is_empty(),
            value: !colours.values.is_empty(),
            label: None,
        }
    }

    pub fn vertex_element(&self, count: u64, has_normals: bool) -> ElementDef {
        let scalar = if self.doubles { ScalarType::Double } else { ScalarType::Float };
        let mut groups = vec![(scalar, &["x", "y", "z", "nx", "ny", "nz"][..if has_normals { 6 } else { 3 }])];
        groups.extend(self.colour.then_some((ScalarType::UChar, &["red", "green", "blue"][..])));
        groups.extend(self.value.then_some((ScalarType::Float, &["value"][..])));
        groups.extend(self.label.clone().map(|label| (label, &["label"][..])));
        element("vertex", count, &groups)
    }
}

/// A comment pads the header to a fixed length, so that it can be rewritten with the final counts.
fn header(
    settings: WriteSettings,
    comments: &[String],
    extras: &Extras,
    vertices: u64,
    triangles: u64,
) -> Result<Vec<u8>> {
    check_size(vertices)?;
    let vertex = extras.vertex_element(vertices, settings.normals);
    let mut face = face_element(triangles);
    extras
        .label
        .clone()
        .map(PropertyType::Scalar)
        .into_iter()
        .for_each(|label| face.properties.add(PropertyDef::new("label".into(), label)));
    let padding = 24 - format!("{vertices}{triangles}").len();
    let creases = Vec::from_iter(settings.crease_angle.map(|degrees| format!("{CREASE_ANGLE}{degrees}")));
    Ok(ply_header::bytes(
        settings.ascii,
        settings.system,
        [&[format!("isomarch{:padding$}", "")], comments, &creases].concat(),
        [vertex, face],
    )?)
}

pub(super) fn face_element(triangles: u64) -> ElementDef {
    let mut face = element("face", triangles, &[]);
    face.properties
        .add(PropertyDef::new("vertex_indices".into(), PropertyType::List(ScalarType::UChar, ScalarType::Int)));
    face
}

/// Whether a property can hold a label.
pub(super) fn is_exact(label: i128) -> bool {
    label as f64 as i128 == label
}

pub(super) fn check_size(vertices: u64) -> Result<()> {
    if vertices > MAX_VERTICES {
        bail!(
            TooLarge,
            "PLY holds at most 2^31 − 1 vertices, and the mesh has more; keep it in several files with {PART}, or raise the number of parts"
        );
    }
    Ok(())
}

pub fn write(
    surfaces: &[Surface],
    settings: WriteSettings,
    describes: bool,
    out: &mut (impl Write + Send + ?Sized),
) -> Result<()> {
    let write = if Surface::need_doubles(surfaces) { write_as::<f64, _> } else { write_as::<f32, _> };
    write(surfaces, settings, describes, out)
}

/// Writes the surfaces as one mesh. If there are several, each vertex and face gets a `label` property.
fn write_as<C: Coordinate + ryu::Float, W: Write + Send + ?Sized>(
    surfaces: &[Surface],
    settings: WriteSettings,
    describes: bool,
    out: &mut W,
) -> Result<()> {
    let settings =
        WriteSettings { crease_angle: surfaces.first().and_then(|surface| surface.crease_angle), ..settings };
    let total = |count: fn(&Surface) -> usize| surfaces.iter().map(count).sum::<usize>() as u64;
    let has_values = surfaces.iter().all(|surface| is_exact(surface.value()));
    let value = |index: usize| {
        surfaces[index].label.as_ref().filter(|_| has_values).map_or(index as i128 + 1, |label| label.value)
    };
    let fits = (0..surfaces.len()).all(|index| i32::try_from(value(index)).is_ok());
    let colours = VertexColours::joined(surfaces);
    let extras = Extras {
        colour: !colours.is_empty() || surfaces.len() > 1 || surfaces.iter().any(|surface| surface.is_colour_chosen),
        label: (surfaces.len() > 1).then_some(if fits { ScalarType::Int } else { ScalarType::Double }),
        ..Extras::of::<C>(&colours)
    };
    let comments = Vec::from_iter(surfaces.iter().filter(|_| describes).map(objects::comment));
    let (vertices, triangles) = (total(|each| each.vertices.len()), total(|each| each.triangles.len()));
    out.write_all(&header(settings, &comments, &extras, vertices, triangles)?)?;

    let label = |index: usize| match extras.label {
        None => vec![],
        Some(_) if settings.ascii => format!(" {}", value(index)).into(),
        Some(ScalarType::Int) => (value(index) as i32).to_le_bytes().into(),
        Some(_) => (value(index) as f64).to_le_bytes().into(),
    };
    let firsts = first_vertices(surfaces);
    let normals = Vec::from_iter(surfaces.iter().filter(|_| settings.normals).map(|surface| surface.vertex_normals()));
    write_ranges(out, surfaces.iter().map(|surface| surface.vertices.len()), |(index, range), bytes| {
        let surface = &surfaces[index];
        let narrow = |&[x, y, z]: &[f64; 3]| [C::rounded(x), C::rounded(y), C::rounded(z)];
        let mut tail = Vec::new();
        if extras.colour && colours.is_empty() {
            push_colour(surface.colour.unwrap_or(GREY), None, settings.ascii, &mut tail);
        }
        tail.extend(label(index));
        let own = (&colours, firsts[index] as usize + range.start);
        let vertices = surface.vertices[range.clone()].iter().map(narrow);
        match normals.get(index) {
            Some(normals) => {
                let normals = normals[range].iter().map(|normal| narrow(&normal.map(f64::from)));
                let records = vertices.zip(normals).map(|([x, y, z], [nx, ny, nz])| [x, y, z, nx, ny, nz]);
                encode_coloured(&Vec::from_iter(records), own, &tail, settings.ascii, bytes);
            }
            None => encode_coloured(&Vec::from_iter(vertices), own, &tail, settings.ascii, bytes),
        }
    })?;
    write_ranges(out, surfaces.iter().map(|surface| surface.triangles.len()), |(index, range), bytes| {
        encode_faces(&surfaces[index].triangles[range], firsts[index], &label(index), settings.ascii, bytes)
    })
}

/// Writes one surface with its description, whatever it has.
pub fn write_surface(surface: &Surface, settings: WriteSettings, out: &mut (impl Write + Send + ?Sized)) -> Result<()> {
    write(std::slice::from_ref(surface), settings, true, out)
}

/// Writes a patch where it belongs in a binary file, with the header if it is the first.
pub fn write_at(patch: &Patch, Place { before, total }: Place, settings: WriteSettings, mut file: &File) -> Result<()> {
    let header = header(settings, &[], &Extras::of_stream(settings), total[0], total[1])?;
    let (vertex_bytes, mut bytes) = (if settings.origin == DVec3::ZERO { 12 } else { 24 }, Vec::new());
    if before == [0; 2] {
        file.rewind().and_then(|()| file.write_all(&header))?;
    }
    encode_patch(patch, settings, &mut bytes);
    file.seek(SeekFrom::Start(header.len() as u64 + vertex_bytes * before[0])).and_then(|_| file.write_all(&bytes))?;
    encode_faces(&patch.triangles, (before[0] - patch.repeated as u64) as u32, &[], false, &mut bytes);
    file.seek(SeekFrom::Start(header.len() as u64 + vertex_bytes * total[0] + 13 * before[1]))?;
    Ok(file.write_all(&bytes)?)
}

/// Its new vertices.
fn encode_patch(patch: &Patch, WriteSettings { ascii, origin, .. }: WriteSettings, bytes: &mut Vec<u8>) {
    if origin == DVec3::ZERO {
        return encode_vertices(patch.new_vertices(), &[], ascii, bytes);
    }
    let positions = patch.new_vertices().iter().map(|&vertex| (widen(vertex) + origin).to_array());
    encode_vertices(&Vec::from_iter(positions), &[], ascii, bytes)
}

/// Writes surfaces one after the other in binary, with nothing but their positions and these comments.
pub fn write_bare(
    surfaces: &[Surface],
    settings: WriteSettings,
    comments: &[String],
    out: &mut dyn Sink,
) -> Result<()> {
    let total = |count: fn(&Surface) -> usize| surfaces.iter().map(count).sum::<usize>() as u64;
    let (vertices, triangles) = (total(|each| each.vertices.len()), total(|each| each.triangles.len()));
    out.write_all(&header(settings, comments, &Extras::of_stream(settings), vertices, triangles)?)?;
    write_ranges(out, surfaces.iter().map(|surface| surface.vertices.len()), |(index, range), bytes| {
        let vertices = &surfaces[index].vertices[range];
        match settings.origin {
            DVec3::ZERO => {
                encode_vertices(&Vec::from_iter(vertices.iter().map(|at| at.map(f32::rounded))), &[], false, bytes)
            }
            _ => encode_vertices(vertices, &[], false, bytes),
        }
    })?;
    let firsts = first_vertices(surfaces);
    write_ranges(out, surfaces.iter().map(|surface| surface.triangles.len()), |(index, range), bytes| {
        encode_faces(&surfaces[index].triangles[range], firsts[index], &[], false, bytes)
    })
}

fn first_vertices(surfaces: &[Surface]) -> Vec<u32> {
    surfaces
        .iter()
        .scan(0, |next, surface| Some(std::mem::replace(next, *next + surface.vertices.len() as u32)))
        .collect()
}

impl PatchWriter for Writer<'_> {
    fn encoder(&self) -> Encoder {
        let settings = self.settings;
        Box::new(move |patch, bytes| encode_patch(patch, settings, bytes))
    }

    fn write(&mut self, patch: &Patch, encoded: &[u8]) -> Result<()> {
        let first = self.vertices - patch.repeated as u64;
        self.vertices += patch.new_vertices().len() as u64;
        self.triangles += patch.triangles.len() as u64;
        check_size(self.vertices)?;
        encode_faces(&patch.triangles, first as u32, &[], self.settings.ascii, &mut self.block);
        self.file.write_all(encoded)?;
        Ok(self.faces.write_all(&self.block)?)
    }

    fn finish(&mut self) -> Result<()> {
        self.faces.rewind()?;
        std::io::copy(&mut self.faces, &mut self.file)?;
        self.file.rewind()?;
        Ok(self.file.write_all(&header(
            self.settings,
            &self.comments,
            &Extras::of_stream(self.settings),
            self.vertices,
            self.triangles,
        )?)?)
    }
}

fn push_colour(colour @ [red, green, blue]: [u8; 3], value: Option<f32>, ascii: bool, bytes: &mut Vec<u8>) {
    if ascii {
        let value = value.map(|value| format!(" {value}")).unwrap_or_default();
        bytes.extend(format!(" {red} {green} {blue}{value}").bytes());
    } else {
        bytes.extend(colour.into_iter().chain(value.into_iter().flat_map(f32::to_le_bytes)));
    }
}

/// Vertices with any colours of their own, which start at `first` among `all`.
pub(super) fn encode_coloured<C: Coordinate + ryu::Float, const N: usize>(
    records: &[[C; N]],
    (all, first): (&VertexColours, usize),
    tail: &[u8],
    ascii: bool,
    bytes: &mut Vec<u8>,
) {
    if all.is_empty() {
        return encode_vertices(records, tail, ascii, bytes);
    }
    for (vertex, &record) in (first..).zip(records) {
        if ascii {
            push_line(bytes, "", record);
            bytes.pop();
        } else {
            let start = bytes.len();
            bytes.resize(start + size_of_val(&record), 0);
            encode_record(&record, &mut bytes[start..]);
        }
        push_colour(all.colours[vertex], all.values.get(vertex).copied(), ascii, bytes);
        bytes.extend(tail.iter().chain(ascii.then_some(&b'\n')));
    }
}

#[inline(always)]
fn encode_record<C: Coordinate, const N: usize>(record: &[C; N], slot: &mut [u8]) {
    slot.chunks_exact_mut(size_of::<C>()).zip(record).for_each(|(slot, number)| number.write_le(slot));
}

fn encode_vertices<C: Coordinate + ryu::Float, const N: usize>(
    records: &[[C; N]],
    tail: &[u8],
    ascii: bool,
    bytes: &mut Vec<u8>,
) {
    if !ascii {
        return fill(bytes, records, size_of::<[C; N]>(), tail, encode_record);
    }
    bytes.clear();
    for &record in records {
        push_line(bytes, "", record);
        end_line(bytes, tail);
    }
}

fn encode_faces(triangles: &[[u32; 3]], first: u32, tail: &[u8], ascii: bool, bytes: &mut Vec<u8>) {
    if !ascii {
        return fill(bytes, triangles, 13, tail, |&[a, b, c], slot| {
            slot[0] = 3;
            slot[1..].copy_from_slice(
                [(first + a).to_le_bytes(), (first + b).to_le_bytes(), (first + c).to_le_bytes()].as_flattened(),
            );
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

/// Replaces the last byte, a separator, with `tail` and a newline.
fn end_line(text: &mut Vec<u8>, tail: &[u8]) {
    text.pop();
    text.extend_from_slice(tail);
    text.push(b'\n');
}

/// Writes one binary record per item: `size` bytes from `encode`, then `tail`.
#[inline(always)]
fn fill<T>(bytes: &mut Vec<u8>, items: &[T], size: usize, tail: &[u8], encode: impl Fn(&T, &mut [u8])) {
    if tail.is_empty() {
        bytes.resize(size * items.len(), 0);
    } else {
        *bytes = [&vec![0; size], tail].concat().repeat(items.len());
    }
    bytes.chunks_exact_mut(size + tail.len()).zip(items).for_each(|(record, item)| encode(item, &mut record[..size]));
}
