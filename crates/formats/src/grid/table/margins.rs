//! Tells a table's samples from the names, numbers or coordinates in its first row and column.

use std::ops::Range;

use glam::{DAffine3, DVec3};

use super::cells::Row;
use super::lattice::{Axis, axis_named};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Placement;

/// What pandas and R call a column of row numbers.
const INDEX_NAMES: [&str; 6] = ["index", "id", "row", "unnamed: 0", "...1", "row.names"];

pub struct Margins<'a> {
    /// The rows and columns that hold samples.
    pub body: &'a [Row],
    pub columns: Range<usize>,
    pub coordinates: Option<Placement>,
}

/// R writes no cell above the row names, so its heading is one cell short. This gives it an empty one.
pub fn align_heading(rows: &mut [Row]) {
    let width = rows.last().map_or(0, |row| row.values.len());
    let Some(at) = rows.iter().rposition(|row| row.values.len() != width) else { return };
    let (above, body) = rows.split_at_mut(at + 1);
    let heading = &mut above[at];
    if heading.values.len() + 1 != width || heading.filled != (0..width - 1) {
        return;
    }
    let names = Vec::from_iter(body.iter().map(|row| row.values[0]));
    // A title may have that many words by chance, so the rows must look named.
    let fits = match heading.words.len() {
        0 => width > 3 && body.len() > 2 && is_monotonic(&heading.values) && is_monotonic(&names),
        words => words == width - 1 && (heading.words[0].1 == "V1" || (body.len() > 2 && counts_up(&names))),
    };
    if fits || body.iter().all(|row| row.quotes_name) || (width > 2 && body.iter().all(Row::starts_with_text)) {
        heading.values.insert(0, f64::NAN);
        heading.words.iter_mut().for_each(|(column, _)| *column += 1);
        heading.filled = 1..width;
    }
}

impl<'a> Margins<'a> {
    pub fn find(heading: Option<&Row>, body: &'a [Row], has_named_rows: bool, notes: &mut Vec<String>) -> Result<Self> {
        let (first, line) = (&body[0], body[0].line);
        let start = body.iter().map(|row| row.filled.start).min().unwrap_or(0);
        let end = body.iter().map(|row| row.filled.end).max().unwrap_or(0);
        if start > 0 {
            notes.push(format!(
                "the numbers start in column {}; the empty cells before it are left out, unless you write NaN in them",
                start + 1
            ));
        }
        let top = &first.values[start + 1..end];
        let left = Vec::from_iter(body.iter().map(|row| row.values[start]));
        let has_named_rows = has_named_rows || (body.len() > 1 && body.iter().rev().take(2).all(|row| row.quotes_name));
        let corner = first.words.first().filter(|(column, _)| *column == start).map(|(_, word)| word);
        let is_corner_blank = first.filled.start > start;
        let mut margins = Self { body, columns: start..end, coordinates: None };

        if heading.is_none() && body.len() > 1 && left[0].is_nan() {
            let is_long = top.len() > 2 && body.len() > 3;
            // Any other corner is a missing sample or a slip of the finger, unless the margins are plainly even.
            let is_marked = is_corner_blank || corner.is_some_and(|word| is_long || axis_named(word).is_some());
            let is_indexed = counts_up(top) && counts_up(&left[1..]);
            let is_numbered = is_indexed
                || (is_corner_blank && (has_named_rows || (counts_up(top) && is_long && !is_monotonic(&left[1..]))))
                || (is_marked && left[1..].iter().all(|name| name.is_nan()) && top.len() > 2 && counts_up(top));
            let names_axis = corner.and_then(|word| axis_named(word));
            let has_faulty_coordinate = left[1..].iter().any(|value| value.is_finite())
                && top.iter().chain(&left[1..]).any(|value| !value.is_finite());
            match (Axis::through(top), Axis::through(&left[1..])) {
                (Some(across), Some(down)) if names_axis.is_some() || (!is_indexed && (is_marked || is_long)) => {
                    let is_x_down = names_axis == Some(0);
                    let (x, y, [top, left]) =
                        if is_x_down { (down, across, ["y", "x"]) } else { (across, down, ["x", "y"]) };
                    let affine = DAffine3::from_translation(DVec3::new(x.first, y.first, 0.0))
                        * DAffine3::from_scale(DVec3::new(x.step, y.step, 1.0));
                    margins.coordinates = Some(Placement::new(affine, if is_x_down { [1, 0, 2] } else { [0, 1, 2] }));
                    notes.push(format!("line {line} gives the {top} coordinates, and the first column the {left}"));
                    return Ok(Self { body: &body[1..], columns: start + 1..end, ..margins });
                }
                _ if is_numbered => {
                    notes.push(format!("line {line} numbers the columns, and is left out"));
                    notes.push("the first column names the rows, and is left out".into());
                    return Ok(Self { body: &body[1..], columns: start + 1..end, ..margins });
                }
                _ if names_axis.is_some() && has_faulty_coordinate => {
                    let row = body[1..].iter().find(|row| !row.values[start].is_finite()).unwrap_or(first);
                    bail!(Malformed, "line {}: a coordinate is not a number; mend it, or delete its row or column", row.line)
                }
                _ if is_marked && is_monotonic(top) && is_monotonic(&left[1..]) => bail!(
                    Unsupported,
                    "line {line} and the first column look like unevenly spaced coordinates, which are not read; \
                     resample the table or delete them, or write NaN in the corner if they are samples"
                ),
                _ if is_corner_blank && top.len() > 2 && (is_monotonic(top) || is_monotonic(&left[1..])) => notes.push(
                    format!("line {line} starts like a header, but is read as samples; delete it and the first column if it is one"),
                ),
                _ => {}
            }
        }

        let is_even = |values: &[f64]| values.len() > 2 && Axis::through(values).is_some();
        let names_index = |row: &Row| INDEX_NAMES.iter().any(|name| name.eq_ignore_ascii_case(&row.words[0].1));
        if has_named_rows || heading.is_some_and(|row| row.filled.start == start + 1 || names_index(row)) {
            margins.columns.start += 1;
            notes.push("the first column names the rows, and is left out".into());
        } else if heading.is_some() && body.len() > 2 && (counts_up(&left) || is_even(&left)) {
            notes.push(
                "the first column counts up like an index, but is read as samples; delete it if it is one".into(),
            );
        } else if heading.is_none() && is_even(top) && is_even(&left[1..]) && !is_even(&body[1].values[start..end]) {
            notes.push(format!(
                "line {line} and the first column look like coordinates, but are read as samples; empty the corner if they are"
            ));
        } else if heading.is_none() && end - start > 2 && counts_up(&first.values[start..end]) {
            notes.push(format!("line {line} counts up like a header, but is read as samples; delete it if it is one"));
        } else if body.len() > 3 && counts_up(&left) {
            notes.push(
                "the first column counts up like an index, but is read as samples; delete it if it is one".into(),
            );
        }
        Ok(margins)
    }
}

/// Whether the values are 0, 1, 2, … or 1, 2, 3, …
fn counts_up(values: &[f64]) -> bool {
    values.len() > 1
        && [0, 1].into_iter().any(|start| values.iter().zip(start..).all(|(&value, count)| value == f64::from(count)))
}

fn is_monotonic(values: &[f64]) -> bool {
    values.len() > 1 && (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b))
}
