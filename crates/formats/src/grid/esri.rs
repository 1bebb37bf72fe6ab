//! ESRI ASCII grids: a few lines of keys and values, then the rows from north to south.
//!
//! The origin is that of a corner or of a centre, and the step is `cellsize`, or `dx` and `dy`. Rows may be wrapped,
//! and numbers may have decimal commas. Rows that do not fit the header, and a key that is given twice, are refused.

use std::collections::HashMap;
use std::path::Path;

use glam::{DAffine3, DVec3};

use super::{Format, Holds, Request, world_file};
use crate::{Input, text};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "esri-ascii", holds: Holds::Volume, extensions: &[], recognises, open };

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];
/// The no-data value of a file that names none.
const DEFAULT_NO_DATA: f64 = -9999.0;

fn key_of(line: &str) -> Option<&'static str> {
    let word = line.split_whitespace().next()?;
    KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(word))
}

fn recognises(head: &[u8]) -> bool {
    text::lines(&text::decode(head)).any(|(_, line)| matches!(key_of(line), Some("ncols" | "nrows")))
}

/// Also accepts a decimal comma, which ArcGIS writes in locales that use one.
fn number(line: usize, word: &str) -> Result<f64> {
    word.parse().or_else(|_| text::number(&word.replacen(',', ".", 1)).ok_or_else(|| text::not_a_number(line, word)))
}

fn open(input: &Input, _: &Request) -> Result<Grid<'static>> {
    let text = input.text()?;
    let mut lines = text::lines(&text).skip_while(|(_, line)| key_of(line).is_none()).peekable();
    let mut fields = HashMap::new();
    while let Some((line_number, line)) = lines.next_if(|(_, line)| key_of(line).is_some()) {
        let key = key_of(line).unwrap_or_default();
        if fields.insert(key, number(line_number, line[key.len()..].trim())?).is_some() {
            bail!(Malformed, "line {line_number}: {key} is given twice; keep one");
        }
    }
    let field =
        |key: &str| fields.get(key).copied().ok_or_else(|| error!(Malformed, "the header has no {key}; add it"));
    let count = |key| match field(key)? {
        count if count >= 1.0 && count.fract() == 0.0 => Ok(count as usize),
        count => bail!(Malformed, "{key} is {count}, which is not a number of cells"),
    };
    let (columns, rows) = (count("ncols")?, count("nrows")?);
    let mut header = Header { is_of_map_format: true, ..Header::new([columns, rows, 1], SampleType::F64)? };
    let [dx, dy] = [field("dx").or_else(|_| field("cellsize"))?, field("dy").or_else(|_| field("cellsize"))?];
    let centre = |axis, step: f64| {
        field(&format!("{axis}llcenter")).or_else(|_| Ok::<_, Error>(field(&format!("{axis}llcorner"))? + step / 2.0))
    };
    let first = DVec3::new(centre('x', dx)?, centre('y', dy)? + dy * (rows - 1) as f64, 0.0);
    header.placement.affine = DAffine3::from_translation(first) * DAffine3::from_scale(DVec3::new(dx, -dy, 1.0));
    if let Some(file) = world_file::sidecar(input, "prj", Path::with_extension)? {
        header.placement.system = world_file::system_of_wkt(&file.text()?, &mut header.notes);
    }

    let no_data = field("nodata_value").unwrap_or(DEFAULT_NO_DATA);
    // A no-data value near the limit of `f32` often has different digits in the header and in the rows.
    let is_no_data = |value: f64| value == no_data || (no_data.abs() > 1e30 && (value / no_data - 1.0).abs() < 1e-5);
    let mut samples = Vec::new();
    let mut ragged = None;
    let mut line_count = 0;
    for (line_number, line) in lines {
        let start = samples.len();
        for word in line.split_whitespace() {
            samples.push(number(line_number, word).map(|value| if is_no_data(value) { f64::NAN } else { value })?);
        }
        ragged = ragged.or(Some((line_number, samples.len() - start)).filter(|&(_, count)| count != columns));
        line_count += 1;
    }
    // Rows may wrap anywhere. But if there are as many lines as rows, each line must hold exactly one row.
    match ragged {
        Some((line_number, count)) if line_count == rows => {
            bail!(Malformed, "line {line_number}: {count} values where ncols is {columns}; mend the row")
        }
        _ if samples.len() != columns * rows => {
            bail!(
                Malformed,
                "{} values where the header asks for {columns} × {rows}; the file is truncated, or the header is wrong",
                samples.len()
            )
        }
        _ => Ok(Grid::from_samples(header, samples)),
    }
}
