//! XYZ lists, with a row for each point. Those that lie on a regular lattice are read as that grid.

use std::ops::Range;

use glam::{DAffine3, DVec3};
use itertools::Itertools;

use super::cells::Row;
use super::lattice::{Axis, axis_named};
use crate::grid::Request;
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Header, SampleType};

const MAX_COLUMNS: usize = 12;
/// Without a heading, fewer rows may lie on a lattice by chance.
const MIN_ROWS: usize = 6;
/// Three columns of this many rows are far more often points than a strip of samples.
const LONG_LIST: usize = 50;
/// Writers leave out points that have no value. In a sparser list, the lattice is only that of the rounding.
const MAX_SAMPLES_PER_POINT: f64 = 8.0;

/// `None` if the table is no list of points.
pub fn open(
    heading: Option<&Row>,
    rows: &[Row],
    columns: Range<usize>,
    input: &Input,
    request: &Request,
    notes: &mut Vec<String>,
) -> Result<Option<Grid<'static>>> {
    let named = |axis| heading?.words.iter().find(|(_, word)| axis_named(word) == Some(axis)).map(|word| word.0);
    let has_headings = named(0).and(named(1)).is_some();
    if !(if has_headings { 2 } else { 3 }..=MAX_COLUMNS).contains(&columns.len()) {
        return Ok(None);
    }
    let (x, y, z) = match (named(0), named(1)) {
        (Some(x), Some(y)) => (x, y, named(2)),
        _ => (columns.start, columns.start + 1, Some(columns.start + 2)),
    };
    let is_declared = has_headings || input.has_extension("xyz");
    let distinct = |columns: &[usize]| {
        rows.iter().map(|row| Vec::from_iter(columns.iter().map(|&at| row.values[at].to_bits()))).unique().count()
    };
    let mut axes = vec![x, y];
    let places = distinct(&axes);
    axes.extend(
        z.filter(|&z| columns.len() > 3 && (places < rows.len() || (named(2).is_some() && distinct(&[z]) == 1))),
    );
    let coordinates = Vec::from_iter(axes.iter().map(|&column| coordinates(rows, column)));
    let is_one_each = distinct(&axes) == rows.len();
    let lattice = lattice(rows, &axes, &coordinates).filter(|_| is_one_each);

    let is_full = coordinates.iter().all(|values| values.len() > 1)
        && coordinates.iter().map(|values| values.len() as f64).product::<f64>() == rows.len() as f64;
    let is_scanned = |&column: &usize| rows.iter().map(|row| row.values[column]).dedup().count() <= rows.len() / 3;
    let is_lattice = is_one_each
        && rows.len() >= MIN_ROWS
        && (is_full || (lattice.is_some() && rows.len() >= 2 * MIN_ROWS && axes.iter().any(is_scanned)));
    let is_scattered =
        columns.len() == 3 && coordinates.iter().all(|values| values.len() > 1) && 2 * places > rows.len();
    if !(is_declared || is_lattice || (is_scattered && rows.len() >= LONG_LIST)) {
        if is_scattered && rows.len() >= 2 * MIN_ROWS {
            notes
                .push("the three columns are read as samples; if they are x, y and z, interpolate a grid first".into());
        }
        return Ok(None);
    }
    if let Some(row) = rows.iter().find(|row| axes.iter().any(|&at| !row.values[at].is_finite())) {
        bail!(Malformed, "line {}: a coordinate of the point is not a number; mend it, or delete the line", row.line);
    }
    let is_value = |column: &usize| !axes.contains(column) && rows.iter().any(|row| !row.values[*column].is_nan());
    // A column before the coordinates is more likely an index, so it is not the default frame.
    let values = Vec::from_iter(columns.filter(is_value).sorted_by_key(|&at| (Some(at) != named(2), at < x.min(y))));
    let Some(lattice) = lattice.filter(|_| (is_declared || is_lattice) && !values.is_empty()) else {
        bail!(
            Unsupported,
            "this is a list of points that fill no regular grid; interpolate them, as gdal_grid does, or pivot them so \
             that each row holds the values of one y. If the columns are samples, save them as .npy"
        );
    };

    let mut header = Header::new(lattice.map(|axis| axis.count), SampleType::F64)?;
    header.placement.affine = DAffine3::from_translation(DVec3::from(lattice.map(|axis| axis.first)))
        * DAffine3::from_scale(DVec3::from(lattice.map(|axis| axis.step)));
    header.frames = values.len();
    let column = values[request.frame_of(values.len())?];
    let mut samples = vec![f64::NAN; header.samples() as usize];
    for row in rows {
        if let Some((_, word)) = row.words.iter().find(|word| word.0 == column) {
            return Err(text::not_a_number(row.line, word));
        }
        let place = |index, (&at, axis): (&usize, Axis)| index * axis.count + axis.index(row.values[at]).unwrap_or(0);
        samples[axes.iter().zip(lattice).rev().fold(0, place)] = row.values[column];
    }
    let names =
        Vec::from_iter(axes.iter().zip(["x", "y", "z"]).map(|(at, name)| format!("{name} in column {}", at + 1)));
    notes.push(format!("the rows are points of a grid, with {} and the value in {}", names.join(", "), column + 1));
    Ok(Some(Grid::from_samples(header, samples)))
}

/// A column's distinct values, ascending. Empty if any is missing.
fn coordinates(rows: &[Row], column: usize) -> Vec<f64> {
    let mut values = Vec::from_iter(rows.iter().map(|row| row.values[column]).sorted_by(f64::total_cmp));
    let range = values[values.len() - 1] - values[0];
    // Sums of steps leave noise in the last digits.
    values.dedup_by(|later, earlier| *later - *earlier <= 1e-9 * range);
    if range.is_finite() { values } else { vec![] }
}

/// The axes that the points lie along. Maps list their rows from the north, and that order is kept.
fn lattice(rows: &[Row], columns: &[usize], coordinates: &[Vec<f64>]) -> Option<[Axis; 3]> {
    let mut axes = [Axis::FLAT; 3];
    for (index, (&column, values)) in columns.iter().zip(coordinates).enumerate() {
        let axis = match (index, &values[..]) {
            (2, &[first]) => Axis { first, ..Axis::FLAT },
            _ => Axis::covering(values)?,
        };
        let descends = index == 1 && rows[0].values[column] > rows[rows.len() - 1].values[column];
        axes[index] = if descends { axis.reversed() } else { axis };
    }
    let samples: f64 = axes.iter().map(|axis| axis.count as f64).product();
    (samples <= MAX_SAMPLES_PER_POINT * rows.len() as f64).then_some(axes)
}
