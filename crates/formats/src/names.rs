//! Tables of labels' names and colours: those of 3D Slicer, FreeSurfer and ITK-SNAP, and CSV.

use super::{Input, text};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::LabelEntry;

/// The column indices of a label's fields.
#[derive(Clone, Copy)]
struct Columns {
    value: usize,
    name: Option<usize>,
    /// The first of the colour's columns.
    colour: Option<usize>,
}

pub fn read(input: &Input) -> Result<Vec<LabelEntry>> {
    let rows = rows(&input.text()?);
    let mut columns = None;
    let mut labels = Vec::<LabelEntry>::new();
    for (line, cells) in &rows {
        let is_number = |column: usize| cells.get(column).is_some_and(|cell| text::number(cell).is_some());
        let guess = match cells.len() {
            8.. if (0..7).all(is_number) => Columns { value: 0, name: Some(7), colour: Some(1) },
            2.. if !is_number(0) && is_number(1) => Columns { value: 1, name: Some(0), colour: Some(2) },
            4 | 5 if (0..cells.len()).all(is_number) => Columns { value: 0, name: None, colour: Some(1) },
            2 if cells[1].starts_with('#') => Columns { value: 0, name: None, colour: Some(1) },
            _ => Columns { value: 0, name: Some(1), colour: Some(2) },
        };
        let Columns { value, name, colour } = columns.unwrap_or(guess);
        match cells.get(value).and_then(|cell| cell.parse().ok().or_else(|| integer(cell))) {
            Some(value) => {
                let colour = colour.map_or(Ok(None), |first| colour_of(cells.get(first..).unwrap_or_default()));
                let colour = colour.map_err(|()| {
                    error!(Malformed, "line {line}: a colour is #RRGGBB, or three numbers from 0 to 255")
                })?;
                labels.push(LabelEntry {
                    value,
                    layer: 0,
                    name: name.and_then(|name| cells.get(name)).filter(|name| !name.is_empty()).cloned(),
                    colour,
                });
            }
            None if labels.is_empty() && (columns.is_none() || header(cells).is_some()) => columns = header(cells),
            None => bail!(Malformed, "line {line}: there is no whole number for the label; mend the row"),
        }
    }
    labels.sort_by_key(|label| label.value);
    labels.dedup();
    match labels.windows(2).find(|pair| pair[0].value == pair[1].value) {
        Some(pair) => bail!(Malformed, "label {} is listed twice; keep one row", pair[0].value),
        None if labels.is_empty() => {
            bail!(Malformed, "there are no labels in it; give rows of a number, a name and perhaps a colour")
        }
        None => Ok(labels),
    }
}

fn integer(cell: &str) -> Option<i128> {
    text::number(cell).filter(|number| number.fract() == 0.0).map(|number| number as i128)
}

/// Whether this is a row of ITK-SNAP, or of Slicer or FreeSurfer, whatever punctuation its name has.
fn is_spaced_row(line: &str) -> bool {
    let words = Vec::from_iter(line.split_whitespace());
    let are_numbers = |words: &[&str]| words.iter().all(|word| text::number(word).is_some());
    match words.len() {
        6 => are_numbers(&words[..1]) && are_numbers(&words[2..]),
        8.. => are_numbers(&words[..7]) && words[7].starts_with('"'),
        _ => false,
    }
}

fn rows(text: &str) -> Vec<(usize, Vec<String>)> {
    let starts_with_colour = |line: &str| {
        line.split_once([',', ';', '\t']).is_some_and(|(cell, _)| cell.len() == 7 && hex::decode(&cell[1..]).is_ok())
    };
    let lines = text::lines(text).filter(|(_, line)| !line.starts_with('#') || starts_with_colour(line));
    let is_separator = |&separator: &u8| {
        let is_outside_quotes =
            |line: &str| line.split('"').step_by(2).any(|part| part.contains(char::from(separator)));
        2 * lines.clone().filter(|(_, line)| is_outside_quotes(line)).count() > lines.clone().count()
    };
    // Six-column colour tables that end in a number are aligned with any mix of tabs and spaces, so there a tab
    // is not the separator.
    let is_aligned = lines.clone().all(|(_, line)| {
        line.split_whitespace().count() == 6
            && !line.contains(';')
            && line.ends_with(|last: char| last.is_ascii_digit())
    });
    let is_spaced = lines.clone().all(|(_, line)| is_spaced_row(line));
    let separator = b";,\t".iter().copied().find(is_separator);
    let separator = separator.filter(|&separator| !is_spaced && (separator != b'\t' || !is_aligned));
    let cells = |line: &str| {
        let line =
            if separator.is_some() { line.to_owned() } else { Vec::from_iter(line.split_whitespace()).join(" ") };
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator.unwrap_or(b' '))
            .has_headers(false)
            .trim(csv::Trim::All)
            .from_reader(line.as_bytes());
        let mut cells: Vec<String> = reader
            .records()
            .flatten()
            .next()
            .map(|record| record.iter().map(str::to_owned).collect())
            .unwrap_or_default();
        // In a table split at white space, a name of several words extends up to the colour.
        let words =
            cells.iter().skip(1).take_while(|cell| text::number(cell).is_none() && !cell.starts_with('#')).count();
        if separator.is_none() && words > 1 && integer(&cells[0]).is_some() {
            let name = cells[1..=words].join(" ");
            cells.splice(1..=words, [name]);
        }
        cells
    };
    lines
        .clone()
        .map(|(line, text)| (line, cells(text)))
        .filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
        .collect()
}

fn header(cells: &[String]) -> Option<Columns> {
    let plain: Vec<_> = cells.iter().map(|cell| cell.to_lowercase().replace([' ', '_'], "")).collect();
    let find = |names: &[&str]| names.iter().find_map(|name| plain.iter().position(|cell| cell == name));
    let value = find(&["labelvalue", "value", "id", "index", "number", "label"])?;
    let name = find(&["name", "labelname", "structure", "region", "label"]).filter(|&name| name != value);
    let colour = find(&["color", "colour", "hex", "colorr", "red", "r"]);
    // A column of another heading may hold the names.
    let name = name.or((value == 0 && colour != Some(1) && cells.len() > 1).then_some(1));
    (name.is_some() || colour.is_some()).then_some(Columns { value, name, colour })
}

fn colour_of(cells: &[String]) -> Result<Option<[u8; 3]>, ()> {
    match cells {
        [hex, ..] if hex.starts_with('#') => {
            hex::decode(&hex[1..]).ok().and_then(|bytes| bytes.first_chunk().copied()).map(Some).ok_or(())
        }
        [red, green, blue, ..] if text::number(red).is_some() => {
            // Fractions are written with a decimal point.
            let fraction = |cell: &String| text::number(cell).filter(|number| (0.0..=1.0).contains(number));
            let channels = [red, green, blue];
            let are_fractions =
                channels.iter().any(|cell| cell.contains('.')) && channels.iter().all(|cell| fraction(cell).is_some());
            let byte = |cell: &String| match are_fractions {
                true => fraction(cell).map(|fraction| (255.0 * fraction).round() as u8),
                false => integer(cell)?.try_into().ok(),
            };
            match channels.map(byte) {
                [Some(red), Some(green), Some(blue)] => Ok(Some([red, green, blue])),
                _ => Err(()),
            }
        }
        _ => Ok(None),
    }
}
