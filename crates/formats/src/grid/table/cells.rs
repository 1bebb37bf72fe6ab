//! Splits the lines of a table into numbers, whichever separator and decimal mark they use.

use std::io;
use std::ops::Range;

use crate::text;
use isomarch_core::error::{Result, bail};

const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "null", "none", "nodata"];
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"];

pub struct Row {
    pub line: usize,
    /// NaN for a cell that is missing or is text.
    pub values: Vec<f64>,
    /// The cells that are text, with their columns.
    pub words: Vec<(usize, String)>,
    /// The columns from the first cell that is not empty to the last.
    pub filled: Range<usize>,
    /// Whether the first cell alone is in quotes, as R writes a row with its name.
    pub quotes_name: bool,
}

impl Row {
    pub fn has_numbers(&self) -> bool {
        self.values.iter().any(|value| !value.is_nan())
    }

    pub fn starts_with_text(&self) -> bool {
        self.words.first().is_some_and(|&(column, _)| column == self.filled.start)
    }
}

/// The separator that most of the last lines use, as those are free of titles. `None` means white space.
fn separator(text: &str) -> Option<u8> {
    let lines: Vec<_> =
        text::lines(text).map(|(_, line)| line).filter(|line| line.bytes().any(|byte| byte.is_ascii_digit())).collect();
    let sample = &lines[lines.len().saturating_sub(20)..];
    let separates = |mark: char, line: &str| {
        let is_one_value = |cell: &str| {
            cell.split(' ')
                .filter(|word| word.starts_with(|first: char| first.is_ascii_digit() || first == '-'))
                .count()
                < 2
        };
        line.contains(mark) && (mark == ';' || line.split(mark).all(is_one_value))
    };
    b";\t|,"
        .iter()
        .copied()
        .find(|&mark| 2 * sample.iter().filter(|line| separates(mark.into(), line)).count() > sample.len())
}

/// Splits a line at white space, except within quotes.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let separates = move |character: char| {
        is_quoted ^= character == '"';
        !is_quoted && character.is_whitespace()
    };
    line.split(separates).filter(|word| !word.is_empty())
}

pub fn rows(text: &str) -> Result<Vec<Row>> {
    let mut marks = DecimalMarks::default();
    let is_comment =
        |line: &str| line.starts_with('#') && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error));
    let separator = separator(text);
    let rows = match separator {
        None => text::lines(text)
            .filter(|(_, line)| !is_comment(line))
            .map(|(line, cells)| marks.row(line, cells, words(cells)))
            .collect(),
        Some(mark) => {
            let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\x1a', "");
            let mut reader = csv::ReaderBuilder::new()
                .delimiter(mark)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes());
            let mut record = csv::StringRecord::new();
            let mut rows = Vec::new();
            while reader.read_record(&mut record).map_err(io::Error::from)? {
                let line = reader.position().line() as usize
                    - usize::from(text.as_bytes()[reader.position().byte() as usize - 1] == b'\n');
                if !is_comment(&record[0]) && (record.len() > 1 || !record[0].trim().is_empty()) {
                    let start = record.position().map_or(0, |position| position.byte() as usize);
                    let written = text.get(start..reader.position().byte() as usize).unwrap_or_default();
                    rows.push(marks.row(line, written.trim(), record.iter()));
                }
            }
            rows
        }
    };
    marks.check(separator == Some(b';'))?;
    Ok(rows)
}

/// Evidence for the decimal mark: the first cell of each style, with its line number.
#[derive(Default)]
struct DecimalMarks {
    point: Option<(usize, String)>,
    comma: Option<(usize, String)>,
    /// A comma that could be either a decimal mark or a thousands separator, as in `1,234`.
    comma_or_thousands: Option<(usize, String)>,
}

impl DecimalMarks {
    fn row<'a>(&mut self, line: usize, written: &str, cells: impl Iterator<Item = &'a str>) -> Row {
        let name = written.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        // A number with a decimal comma is quoted too.
        let quotes_name =
            name.is_some_and(|(name, rest)| !name.contains(',') && !rest.is_empty() && !rest.contains('"'));
        let mut row = Row { line, values: vec![], words: vec![], filled: 0..0, quotes_name };
        for (column, cell) in cells.map(|cell| cell.trim().trim_matches('"')).enumerate() {
            if !cell.is_empty() {
                row.filled = if row.filled.is_empty() { column } else { row.filled.start }..column + 1;
            }
            let value = self.number(line, cell);
            if value.is_none() && !MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell)) {
                row.words.push((column, text::excerpt(cell)));
            }
            row.values.push(value.unwrap_or(f64::NAN));
        }
        row
    }

    fn number(&mut self, line: usize, cell: &str) -> Option<f64> {
        let Some((whole, fraction)) = cell.split_once(',') else {
            let value = text::number(cell)?;
            if self.point.is_none() && cell.contains('.') {
                self.point = Some((line, cell.into()));
            }
            return Some(value);
        };
        let value = text::number(&format!("{whole}.{fraction}"))?;
        let digits = whole.trim_start_matches(['-', '+']);
        let may_group = (1..=3).contains(&digits.len()) && !digits.starts_with('0') && fraction.len() == 3;
        if may_group { &mut self.comma_or_thousands } else { &mut self.comma }
            .get_or_insert_with(|| (line, cell.into()));
        Some(value)
    }

    /// Rejects mixed or ambiguous decimal marks. Semicolons settle an ambiguous comma, since spreadsheets use
    /// them as separators only where the comma is the decimal mark.
    fn check(self, has_semicolons: bool) -> Result<()> {
        match (self.point, self.comma.as_ref().or(self.comma_or_thousands.as_ref())) {
            (Some((line, point)), Some((other, comma))) => bail!(
                Malformed,
                "line {line} has '{point}' and line {other} has '{comma}'; use one decimal mark, and no thousands separator"
            ),
            (None, Some((line, cell))) if self.comma.is_none() && !has_semicolons => bail!(
                Malformed,
                "line {line}: the comma in '{cell}' may mark decimals or thousands; save with decimal points and no thousands separator"
            ),
            _ => Ok(()),
        }
    }
}
