//! Tables of numbers, as spreadsheets and scripts save them. Columns run along x, and the first row is the top.

mod cells;

use self::cells::Row;
use super::{Format, Request};
use crate::error::{Result, bail};
use crate::formats::{Input, text};
use crate::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "table", extensions: &["csv", "tsv", "txt", "asc"], recognises: |_| false, open };

/// Whether a file with no known extension starts like a table.
pub(super) fn is_likely(head: &[u8]) -> bool {
    let text = text::decode(head);
    let count = |wanted: fn(char) -> bool| text.chars().filter(|&character| wanted(character)).count();
    count(|character| character.is_control() && !character.is_whitespace()) == 0
        && count(|character| character.is_ascii_digit()) > 2 * count(char::is_alphabetic)
        && text.trim().contains([',', ';', ' ', '\t'])
}

fn open(input: &Input, _: &Request) -> Result<Grid<'static>> {
    let mut rows = cells::rows(&input.text()?)?;
    let mut notes = Vec::new();
    while rows.pop_if(|row| row.filled.is_empty()).is_some() {}
    if !rows.iter().any(Row::has_numbers) {
        bail!(Malformed, "there is no table of numbers in the file");
    }

    let width = rows[rows.len() - 1].values.len();
    let has_named_rows =
        rows.iter().rev().take(2).all(|row| row.starts_with_text() && row.words.len() == 1 && row.has_numbers());
    // A row of the table's width with both words and numbers is not a title, but a mistake to report.
    let is_title = |row: &Row| {
        let is_words = !row.words.is_empty() && !row.has_numbers();
        row.filled.is_empty()
            || is_words
            || (row.starts_with_text() && row.filled.end < width && !(has_named_rows && row.values.len() == width))
    };
    let titles = rows.iter().take_while(|row| is_title(row)).count();
    let (above, mut body) = rows.split_at(titles);
    let Some(first) = body.first() else {
        bail!(Malformed, "line {}: the row has words among its numbers", rows[titles - 1].line)
    };
    if titles > 0 {
        notes.push(format!("the numbers start on line {}; what is above is left out", first.line));
    }
    check_shape(body)?;

    let mut columns = body.iter().map(|row| row.filled.start).min().unwrap_or(0)
        ..body.iter().map(|row| row.filled.end).max().unwrap_or(0);
    let heading = above.last().filter(|row| row.values.len() == width && row.words.len() > 1);
    if heading.is_some_and(|row| {
        row.words.len() > 2 && row.words.iter().zip(["x", "y"]).all(|((_, word), axis)| word.eq_ignore_ascii_case(axis))
    }) {
        bail!(Unsupported, "this is a list of points, not a grid; pivot it so that each row holds the values of one y");
    }
    let numbers_rows = |rows: &[Row]| counts_up(rows.iter().map(|row| row.values[columns.start]));
    let numbers_columns =
        |skipped: usize| counts_up(first.values[columns.start + skipped..columns.end].iter().copied());
    let is_labelled_by_number = first.values[columns.start].is_nan() && numbers_columns(1) && numbers_rows(&body[1..]);
    if is_labelled_by_number {
        body = &body[1..];
        notes.push(format!("line {} numbers the columns, and is left out", first.line));
    } else if heading.is_none() && columns.len() > 2 && numbers_columns(0) {
        notes.push(format!(
            "line {} counts up like a header, but is read as samples; delete it if it is one",
            first.line
        ));
    }
    if is_labelled_by_number || has_named_rows || heading.is_some_and(|row| row.filled.start == columns.start + 1) {
        columns.start += 1;
        notes.push("the first column names the rows, and is left out".into());
    } else if heading.is_some() && body.len() > 2 && numbers_rows(body) {
        notes.push("the first column counts up like an index, but is read as samples; delete it if it is one".into());
    }

    let mut samples = Vec::with_capacity(columns.len() * body.len());
    for row in body {
        if let Some((_, word)) = row.words.iter().find(|(column, _)| columns.contains(column)) {
            return Err(text::not_a_number(row.line, word));
        }
        samples.extend(&row.values[columns.clone()]);
    }
    let header = Header { is_picture: true, notes, ..Header::new([columns.len(), body.len(), 1], SampleType::F64)? };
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
            bail!(
                Malformed,
                "line {line}: {count} cells where line {} has {width}; give every row the same number",
                rows[0].line
            );
        }
    }
    Ok(())
}

/// Whether the values are 0, 1, 2, … or 1, 2, 3, …
fn counts_up(values: impl Iterator<Item = f64> + Clone) -> bool {
    values.clone().count() > 1
        && [0, 1].into_iter().any(|start| values.clone().zip(start..).all(|(value, count)| value == f64::from(count)))
}
