//! Legacy VTK structured points.

use std::io;

use glam::{DAffine3, DVec3};

use super::attribute::{Attribute, open_chosen, usable_steps};
use crate::grid::entries::{Entries, size};
use crate::grid::payload::Payload;
use crate::grid::scanner::Scanner;
use crate::grid::{Format, Holds, Request, ascii};
use crate::{Input, text};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::{Converted, Grid, Header, PlaneBuffer, SampleType};

pub const FORMAT: Format = Format {
    name: "vtk",
    holds: Holds::Volumes,
    extensions: &["vtk"],
    recognises: |head| text::starts_with(head, "# vtk DataFile"),
    open,
};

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
            "arrays of type '{}' are not read; save the image with unsigned char or other numbers",
            text::excerpt(other)
        ),
    })
}

/// Where an attribute's values are, and of what type.
struct Values {
    type_name: String,
    /// `COLOR_SCALARS` are bytes, which text gives as fractions of 255.
    are_fractions: bool,
    input: Input,
    lines_before: usize,
}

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
    let geometry = geometry(&fields)?;
    let (attributes, values): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let is_scalar = |(attribute, values): (&Attribute, &Values)| {
        attribute.is_data() && attribute.components == 1 && sample_type(&values.type_name).is_ok()
    };
    let fallback = attributes.iter().zip(&values).position(is_scalar);
    open_chosen(&attributes, fallback, request, |index, request| {
        let (attribute, values) = (&attributes[index], &values[index]);
        let (header, frames) = attribute.header(sample_type(&values.type_name)?, geometry, request)?;
        let count = fields.number(if attribute.is_in_cells { "cell_data" } else { "point_data" })?;
        if count != Some(header.samples() as f64) {
            bail!(Malformed, "the number of values does not fit DIMENSIONS; mend the header");
        }
        if format == "binary" {
            return Payload::new(values.input.clone(), true, frames).open(header);
        }
        let grid = ascii::open_rest(&values.input, values.lines_before, header, frames)?;
        Ok(if values.are_fractions { as_bytes(grid) } else { grid })
    })
}

/// The number of points along each axis, and the affine that places them.
fn geometry(fields: &Entries) -> Result<([usize; 3], DAffine3)> {
    let (points, first) = match fields.numbers("extent", 6)? {
        Some(extent) => {
            let [first, last] = [0, 1].map(|end| DVec3::new(extent[end], extent[2 + end], extent[4 + end]));
            ((last - first + 1.0).to_array().map(|count| count as usize), first)
        }
        None => match fields.sizes("dimensions")?[..] {
            [nx, ny, nz] => ([nx, ny, nz], DVec3::ZERO),
            _ => bail!(Malformed, "DIMENSIONS should be three sizes; mend the header"),
        },
    };
    let steps = fields.vector("spacing|aspect_ratio")?.unwrap_or(DVec3::ONE);
    let origin = fields.vector("origin")?.unwrap_or_default() + steps * first;
    Ok((points, DAffine3::from_translation(origin) * DAffine3::from_scale(usable_steps(steps, points))))
}

fn as_bytes(fractions: Grid<'static>) -> Grid<'static> {
    let convert = |fractions: &[u8], into: &mut PlaneBuffer| {
        let fractions: &[f32] = bytemuck::cast_slice(fractions);
        for (byte, fraction) in into.fill(fractions.len()).iter_mut().zip(fractions) {
            *byte = (255.0 * fraction).round() as u8;
        }
    };
    let header = Header { sample_type: SampleType::U8, stored_type: SampleType::U8, ..fractions.header };
    Grid::new(header, Converted { source: fractions.source, convert })
}

/// Names have spaces and bytes outside ASCII as `%20`.
fn unescaped(name: &str) -> String {
    let mut parts = name.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.split_at_checked(2).and_then(|(digits, rest)| Some((hex::decode(digits).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend(byte.into_iter().chain(rest.bytes())),
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    text::decode(&bytes).into_owned()
}

/// Scans the whole file for header fields and attributes, skipping the values of each array.
fn walk(scanner: &mut Scanner, is_binary: bool) -> Result<(Entries, Vec<(Attribute, Values)>)> {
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
        let count =
            |word: &str| text::number(word).and_then(size).or((word == "0").then_some(0)).ok_or_else(unreadable);
        let colour_type = if is_binary { "unsigned_char" } else { "float" };
        let mut tuples = section.map_or(0, |(_, tuples)| tuples);
        let is_active = field_arrays == 0 && matches!(&*keyword, "scalars" | "color_scalars");
        let are_fractions = is_active && keyword == "color_scalars" && !is_binary;
        let (name, type_name, components) = match (&*keyword, &words[1..]) {
            ("metadata", []) => {
                while scanner.next_line()?.is_some_and(|line| !line.is_empty()) {}
                continue;
            }
            ("null_array", []) if field_arrays > 0 => {
                field_arrays -= 1;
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
            ("tensors6", &[name, type_name]) => (name, type_name, 6),
            ("global_ids" | "pedigree_ids" | "edge_flags", &[name, type_name]) => (name, type_name, 1),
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
                    ("dataset" | "dimensions" | "extent" | "origin" | "spacing" | "aspect_ratio", _) => {}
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
        let is_attribute = |&(_, expected): &(bool, usize)| tuples == expected && components > 0 && !name.is_empty();
        if let Some((is_in_cells, _)) = section.filter(is_attribute) {
            found.push((
                Attribute { name: unescaped(name), components, is_in_cells, is_active: is_active && components == 1 },
                Values {
                    type_name: type_name.into(),
                    are_fractions,
                    input: scanner.rest(),
                    lines_before: scanner.line,
                },
            ));
        }
        if is_binary && type_name.eq_ignore_ascii_case("bit") {
            scanner.skip_bytes(values.div_ceil(8))?
        } else if is_binary {
            scanner.skip_bytes(values.saturating_mul(sample_type(type_name)?.size() as u64))?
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
