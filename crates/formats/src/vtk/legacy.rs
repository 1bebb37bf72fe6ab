//! VTK's legacy format, in which each array follows a line that describes it.

use std::io;

use percent_encoding::percent_decode_str;

use super::{Array, Dataset, Kind, Role, Stored};
use crate::entries::{Entries, size};
use crate::scanner::Scanner;
use crate::{Input, text};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::SampleType;

fn sample_type(name: &str) -> Result<SampleType> {
    Ok(match &*name.to_lowercase() {
        "char" | "signed_char" => SampleType::I8,
        "unsigned_char" => SampleType::U8,
        "short" => SampleType::I16,
        "unsigned_short" => SampleType::U16,
        "int" | "vtkidtype" | "vtktypeint32" => SampleType::I32,
        "unsigned_int" | "vtktypeuint32" => SampleType::U32,
        "long" | "vtktypeint64" => SampleType::I64,
        "unsigned_long" | "vtktypeuint64" => SampleType::U64,
        "float" => SampleType::F32,
        "double" => SampleType::F64,
        other => bail!(
            Unsupported,
            "arrays of type '{}' are not read; save them as unsigned char or other numbers",
            text::excerpt(other)
        ),
    })
}

pub fn read(input: &Input) -> Result<Dataset> {
    let mut scanner = Scanner::new(&input.spooled()?)?;
    let mut remarks = String::new();
    // The title line may be blank, so search for the ASCII or BINARY keyword instead of counting lines.
    for _ in 0..4 {
        match &*scanner.required_line()?.to_lowercase() {
            format @ ("ascii" | "binary") => return walk(&mut scanner, format == "binary", remarks),
            line => remarks += &format!("{line}\n"),
        }
    }
    bail!(Malformed, "the header says neither ASCII nor BINARY; the file is corrupt or of another format")
}

/// Scans the whole file for header fields and arrays, skipping the values of each.
fn walk(scanner: &mut Scanner, is_binary: bool, mut remarks: String) -> Result<Dataset> {
    let mut fields = Entries::default();
    let mut found = Vec::new();
    // The latest list of cells, with its two counts.
    let mut cells = (String::new(), [0; 2]);
    let mut section = None;
    let (mut field_arrays, mut latest_components) = (0, 0);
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
        let (mut role, list_name) = (section.map(|(role, _)| role), format!("{} {keyword}", cells.0));
        let (name, type_name, components) = match (&*keyword, &words[1..]) {
            ("metadata", []) => {
                while let Some(line) = scanner.next_line()?.filter(|line| !line.is_empty()) {
                    // A component without a name has an empty line.
                    for _ in 0..if line.eq_ignore_ascii_case("component_names") { latest_components } else { 0 } {
                        scanner.next_line()?.ok_or_else(unreadable)?;
                    }
                }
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
            ("points" | "x_coordinates" | "y_coordinates" | "z_coordinates", &[length, type_name]) => {
                (role, tuples) = (Some(Role::Geometry), count(length)?);
                (keyword.trim_end_matches("_coordinates"), type_name, if keyword == "points" { 3 } else { 1 })
            }
            ("vertices" | "lines" | "polygons" | "triangle_strips", &[length, total]) => {
                cells = (keyword.trim_start_matches("triangle_").into(), [count(length)?, count(total)?]);
                // From version 5, two arrays follow. Before, each cell is its number of corners and then those.
                if text::starts_with(&scanner.rest().first_bytes(64)?, "offsets") {
                    continue;
                }
                (role, tuples) = (Some(Role::Geometry), cells.1[1]);
                (&*cells.0, "int", 1)
            }
            ("offsets" | "connectivity", &[type_name]) => {
                (role, tuples) = (Some(Role::Geometry), cells.1[usize::from(keyword == "connectivity")]);
                (&*list_name, type_name, 1)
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
                    ("dataset", &[kind]) => _ = Kind::named(kind)?,
                    ("field", &[_, arrays]) => field_arrays = count(arrays)?,
                    ("point_data", &[tuples]) => section = Some((Role::Points, count(tuples)?)),
                    ("cell_data", &[tuples]) => section = Some((Role::Cells, count(tuples)?)),
                    ("dimensions" | "extent" | "origin" | "spacing" | "aspect_ratio", _) => {}
                    _ if keyword.starts_with('#') => {}
                    _ => return Err(unreadable()),
                }
                fields.insert(&keyword, &line[words[0].len()..]);
                continue;
            }
        };
        let values = (tuples as u64).saturating_mul(components as u64);
        latest_components = components;
        if type_name.to_lowercase().ends_with("string") {
            if name == "SPACE" {
                // A short string in binary has one byte before it.
                let text = scanner.rest().skip(is_binary.into()).first_bytes(3)?;
                remarks = format!("SPACE={}\n{remarks}", text::decode(&text));
            }
            (0..values).try_for_each(|_| skip_string(scanner, is_binary))?;
            continue;
        }
        let fits = section.is_some_and(|(_, expected)| tuples == expected) && components > 0 && !name.is_empty();
        if let Some(role) = role.filter(|&role| fits || role == Role::Geometry) {
            let (input, lines_before) = (scanner.rest(), scanner.line);
            let load = move |_| match (is_binary, input.clone()) {
                (true, input) => Ok(Stored::Binary { input, big_endian: true }),
                (false, input) => Ok(Stored::Text { input, lines_before }),
            };
            found.push(Array {
                role,
                name: percent_decode_str(name).decode_utf8_lossy().into(),
                components,
                is_active,
                sample_type: sample_type(type_name),
                are_fractions,
                count: Some(values),
                load: Box::new(load),
            });
        }
        if is_binary && type_name.eq_ignore_ascii_case("bit") {
            scanner.skip_bytes(values.div_ceil(8))?
        } else if is_binary {
            scanner.skip_bytes(values.saturating_mul(sample_type(type_name)?.size() as u64))?
        } else {
            scanner.skip_words(values)?
        }
    }
    Ok(Dataset { kind: Kind::named(fields.required("dataset")?)?, fields, remarks, pieces: vec![found] })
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
