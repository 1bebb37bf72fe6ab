//! Legacy VTK structured points, and the code that the `.vti` reader also uses.

use std::io;

use glam::{DAffine3, DVec3};

use super::entries::{Entries, size};
use super::payload::{Frames, Payload};
use super::scanner::Scanner;
use super::{Format, Request, ascii};
use crate::error::{Error, Result, bail, error};
use crate::formats::{Input, text};
use crate::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "vtk", extensions: &["vtk"], recognises: |head| text::starts_with(head, "# vtk DataFile"), open };

/// An array of values on the points, or in the cells, of an image.
pub struct Attribute {
    pub name: String,
    pub sample_type: SampleType,
    pub components: usize,
    pub is_in_cells: bool,
}

impl Attribute {
    /// `affine` places the image's points.
    pub fn header(&self, points: [usize; 3], affine: DAffine3, request: &Request) -> Result<(Header, Frames)> {
        let frames = Frames {
            count: self.components,
            index: request.component_of(self.components)?,
            after_axes: if self.components > 1 { 0 } else { 3 },
        };
        let between = points.map(|count| usize::from(self.is_in_cells && count > 1));
        let mut header = Header {
            frames: frames.count,
            ..Header::new([0, 1, 2].map(|axis| points[axis] - between[axis]), self.sample_type)?
        };
        header.placement.affine =
            affine * DAffine3::from_translation(DVec3::from(between.map(|cell| cell as f64)) / 2.0);
        Ok((header, frames))
    }
}

fn sample_type(name: &str) -> Result<SampleType> {
    Ok(match &*name.to_lowercase() {
        "char" | "signed_char" => SampleType::I8,
        "unsigned_char" => SampleType::U8,
        "short" => SampleType::I16,
        "unsigned_short" => SampleType::U16,
        "int" | "vtkidtype" => SampleType::I32,
        "unsigned_int" => SampleType::U32,
        "long" | "vtktypeint64" => SampleType::I64,
        "unsigned_long" | "vtktypeuint64" => SampleType::U64,
        "float" => SampleType::F32,
        "double" => SampleType::F64,
        other => bail!(
            Unsupported,
            "arrays of type '{}' are not read; save the image with numbers alone, or as .vti",
            text::excerpt(other)
        ),
    })
}

/// An attribute, the input from its first value on, and the number of lines before that.
type Found = (Attribute, Input, usize);

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let mut scanner = Scanner::new(&input.spooled()?)?;
    // The title line may be blank, so search for the ASCII or BINARY keyword instead of counting lines.
    let mut formats = std::iter::repeat_with(|| scanner.required_line().map(|line| line.to_lowercase())).take(4);
    let Some(format) =
        formats.find(|line| line.as_ref().map_or(true, |line| line == "ascii" || line == "binary")).transpose()?
    else {
        bail!(Malformed, "the header says neither ASCII nor BINARY; the file is corrupt or of another format");
    };
    let (fields, found) = walk(&mut scanner, format == "binary")?;
    let &[nx, ny, nz] = &fields.sizes("dimensions")?[..] else {
        bail!(Malformed, "DIMENSIONS should be three sizes; mend the header")
    };
    let origin = fields.vector("origin")?.unwrap_or_default();
    let steps = fields.vector("spacing|aspect_ratio")?.unwrap_or(DVec3::ONE);
    let steps = steps.with_z(if nz == 1 && steps.z == 0.0 { 1.0 } else { steps.z });

    let names: Vec<_> = found.iter().map(|(attribute, ..)| attribute.name.clone()).collect();
    let (chosen, note) =
        request.dataset_of(&names, found.iter().position(|(attribute, ..)| attribute.components == 1))?;
    let (attribute, bytes, line) = &found[chosen];
    let (mut header, frames) =
        attribute.header([nx, ny, nz], DAffine3::from_translation(origin) * DAffine3::from_scale(steps), request)?;
    header.notes.extend(note);
    if fields.number(if attribute.is_in_cells { "cell_data" } else { "point_data" })? != Some(header.samples() as f64) {
        bail!(Malformed, "the number of values does not fit DIMENSIONS; mend the header");
    }
    match &*format {
        "binary" => Payload::new(bytes.clone(), true, frames).open(header),
        _ => ascii::open_rest(bytes, *line, header, frames),
    }
}

/// Scans the whole file for header fields and attributes, skipping the values of each array.
fn walk(scanner: &mut Scanner, is_binary: bool) -> Result<(Entries, Vec<Found>)> {
    let mut fields = Entries::default();
    let mut found = Vec::new();
    let mut section = None;
    let mut field_arrays = 0;
    while let Some(line) = scanner.next_non_blank()? {
        let words: Vec<_> = line.split_whitespace().collect();
        let keyword = words[0].to_lowercase();
        let line_number = scanner.line;
        let unreadable =
            || error!(Malformed, "line {line_number}: '{}' cannot be read; the file is corrupt", text::excerpt(&line));
        let count = |word: &str| text::number(word).and_then(size).ok_or_else(unreadable);
        let colour_type = if is_binary { "unsigned_char" } else { "float" };
        let mut tuples = section.map_or(0, |(_, tuples)| tuples);
        let (name, type_name, components) = match (&*keyword, &words[1..]) {
            ("metadata", []) => {
                while scanner.next_line()?.is_some_and(|line| !line.is_empty()) {}
                continue;
            }
            (_, &[components, length, type_name]) if field_arrays > 0 => {
                (field_arrays, tuples) = (field_arrays - 1, count(length)?);
                (words[0], type_name, count(components)?)
            }
            ("scalars", &[name, type_name, ref components @ ..]) => {
                if text::starts_with(&scanner.rest().first_bytes(64)?, "lookup_table") {
                    scanner.required_line()?;
                }
                (name, type_name, components.first().map_or(Ok(1), |word| count(word))?)
            }
            ("color_scalars", &[name, components]) => (name, colour_type, count(components)?),
            ("vectors" | "normals", &[name, type_name]) => (name, type_name, 3),
            ("tensors", &[name, type_name]) => (name, type_name, 9),
            ("texture_coordinates", &[name, components, type_name]) => (name, type_name, count(components)?),
            ("lookup_table", &[_, length]) => {
                tuples = count(length)?;
                ("", colour_type, 4)
            }
            (_, rest) => {
                match (&*keyword, rest) {
                    ("dataset", &[kind]) if !kind.eq_ignore_ascii_case("structured_points") => {
                        bail!(
                            Unsupported,
                            "a VTK {kind} is not read; resample it to an image, or export a surface as STL or PLY"
                        );
                    }
                    ("field", &[_, arrays]) => field_arrays = count(arrays)?,
                    ("point_data" | "cell_data", &[tuples]) => section = Some((keyword == "cell_data", count(tuples)?)),
                    ("dataset" | "dimensions" | "origin" | "spacing" | "aspect_ratio", _) => {}
                    _ if keyword.starts_with('#') => {}
                    _ => return Err(unreadable()),
                }
                fields.insert(&keyword, &line[words[0].len()..]);
                continue;
            }
        };
        let values = (tuples as u64).saturating_mul(components as u64);
        if type_name.to_lowercase().ends_with("string") {
            (0..values).try_for_each(|_| skip_string(scanner, is_binary))?;
            continue;
        }
        let sample_type = sample_type(type_name)?;
        if let Some((is_in_cells, _)) = section.filter(|&(_, expected)| tuples == expected && !name.is_empty()) {
            found.push((
                Attribute { name: name.replace("%20", " "), sample_type, components, is_in_cells },
                scanner.rest(),
                scanner.line,
            ));
        }
        if is_binary {
            scanner.skip_bytes(values.saturating_mul(sample_type.size() as u64))?
        } else {
            scanner.skip_words(values)?
        }
    }
    Ok((fields, found))
}

/// In ASCII, a string is one line. In binary it has a length prefix, whose top two bits give the prefix's
/// width.
fn skip_string(scanner: &mut Scanner, is_binary: bool) -> Result<()> {
    let truncated = || Error::from(io::Error::from(io::ErrorKind::UnexpectedEof));
    if !is_binary {
        return scanner.next_line()?.map(drop).ok_or_else(truncated);
    }
    let head = scanner.rest().first_bytes(8)?;
    let (&first, rest) = head.split_first().ok_or_else(truncated)?;
    let width = 8 >> (first >> 6);
    let length = rest.iter().take(width - 1).fold(u64::from(first & 63), |length, &byte| length << 8 | u64::from(byte));
    scanner.skip_bytes(width as u64 + length)
}
