//! Tables of numbers, as spreadsheets and scripts save them. Columns run along x, and the first row is the top.
//!
//! Cells are parted by commas, semicolons, tabs, bars or spaces, and may have quotes or decimal commas. `#` starts a
//! comment. Evenly spaced coordinates in the first row and column place the grid: the row is x, unless the corner
//! starts with a name for x. Block models may call their axes `XC`, `YC` and `ZC`.

mod cells;
mod lattice;
mod margins;
mod points;

use self::cells::Row;
use self::margins::Margins;
use super::{Format, Holds, Request};
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "table",
    holds: Holds::Slice,
    extensions: &["csv", "tsv", "txt", "asc", "xyz"],
    recognises: |_| false,
    open,
};

/// Whether a file with no known extension starts like a table.
pub(super) fn is_likely(head: &[u8]) -> bool {
    let text = text::decode(head);
    let count = |wanted: fn(char) -> bool| text.chars().filter(|&character| wanted(character)).count();
    text::is_plain(head)
        && count(|character| character.is_ascii_digit()) > 2 * count(char::is_alphabetic)
        && text.trim().contains([',', ';', ' ', '\t'])
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let mut rows = cells::rows(&input.text()?)?;
    let mut notes = Vec::new();
    while rows.pop_if(|row| row.filled.is_empty()).is_some() {}
    if !rows.iter().any(Row::has_numbers) {
        bail!(Malformed, "there is no table of numbers in the file");
    }

    let width = rows[rows.len() - 1].values.len();
    margins::align_heading(&mut rows);
    let has_named_rows =
        rows.iter().rev().take(2).all(|row| row.starts_with_text() && row.words.len() == 1 && row.has_numbers());
    // Separators at the end of every line do not widen the table.
    let filled_width =
        rows.iter().filter(|row| row.has_numbers()).map(|row| row.filled.end).max().unwrap_or(0).min(width);
    // A row of the table's width with both words and numbers is not a title, but a mistake to report.
    let is_title = |row: &Row| {
        let is_words = !row.words.is_empty() && !row.has_numbers();
        row.filled.is_empty()
            || is_words
            || (row.starts_with_text()
                && row.filled.end < filled_width
                && !(has_named_rows && row.values.len() == width))
    };
    let titles = rows.iter().take_while(|row| is_title(row)).count();
    let (above, body) = rows.split_at(titles);
    let Some(first) = body.first() else {
        bail!(Malformed, "line {}: the row has words among its numbers", rows[titles - 1].line)
    };
    if titles > 0 {
        notes.push(format!("the numbers start on line {}; what is above is left out", first.line));
    }
    check_shape(body)?;

    // A row of units may follow the names.
    let headings = || above.iter().rev().take(2).take_while(|row| row.values.len() == width && row.words.len() > 1);
    let names_axes = |row: &&Row| {
        [0, 1].iter().all(|&axis| row.words.iter().any(|(_, word)| lattice::axis_named(word) == Some(axis)))
    };
    let heading = headings().find(names_axes).or(headings().next());
    let Margins { body, columns, coordinates } = Margins::find(heading, body, has_named_rows, &mut notes)?;
    if coordinates.is_none()
        && let Some(mut grid) = points::open(heading, body, columns.clone(), input, request, &mut notes)?
    {
        grid.header.notes = notes;
        return Ok(grid);
    }

    let mut samples = Vec::with_capacity(columns.len() * body.len());
    for row in body {
        if let Some((_, word)) = row.words.iter().find(|(column, _)| columns.contains(column)) {
            return Err(text::not_a_number(row.line, word));
        }
        samples.extend(&row.values[columns.clone()]);
    }
    let mut header = Header { notes, ..Header::new([columns.len(), body.len(), 1], SampleType::F64)? };
    header.is_picture = coordinates.is_none();
    header.placement = coordinates.unwrap_or_default();
    Ok(Grid::from_samples::<f64>(header, samples))
}

fn check_shape(rows: &[Row]) -> Result<()> {
    let width = rows[0].values.len();
    for row in rows {
        if row.filled.is_empty() {
            bail!(
                Malformed,
                "line {}: the row is empty; delete it, or write NaN in it if its samples are missing",
                row.line
            );
        }
        if row.values.len() != width {
            let line = row.line;
            let count = row.values.len();
            let cells = if count == 1 { "cell" } else { "cells" };
            bail!(
                Malformed,
                "line {line}: {count} {cells} where line {} has {width}; give every row the same number",
                rows[0].line
            );
        }
    }
    Ok(())
}
