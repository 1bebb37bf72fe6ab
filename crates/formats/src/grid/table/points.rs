//! XYZ lists, with a row for each point. Those that lie on a regular lattice are read as that grid. Without values, the
//! points are the filled voxels of a mask.

use std::collections::HashSet;
use std::ops::Range;

use glam::{DAffine3, DVec3};
use itertools::Itertools;

use super::cells::Row;
use super::lattice::{Axis, axis_named, names_block_size};
use crate::grid::Request;
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Header, SampleType};

/// Of a list without headings.
const MAX_COLUMNS: usize = 12;
/// Without a heading, fewer rows may lie on a lattice by chance.
const MIN_ROWS: usize = 6;
/// Three columns of this many rows are far more often points than a strip of samples.
const LONG_LIST: usize = 50;
/// Writers leave out points that have no value. In a sparser list, the lattice is only that of the rounding, unless
/// most points have a neighbour on it.
const MAX_SAMPLES_PER_POINT: f64 = 8.0;
const MAX_SAMPLES: f64 = (1 << 28) as f64;

/// `None` if the table is no list of points.
pub fn open(
    heading: Option<&Row>,
    rows: &[Row],
    columns: Range<usize>,
    input: &Input,
    request: &Request,
    notes: &mut Vec<String>,
) -> Result<Option<Grid<'static>>> {
    let name_of = |column: usize| heading?.words.iter().find(|word| word.0 == column).map(|word| &word.1);
    let is_size = |column: usize| name_of(column).is_some_and(|name| names_block_size(name));
    let named = |axis| {
        columns.clone().find(|&at| !is_size(at) && name_of(at).is_some_and(|name| axis_named(name) == Some(axis)))
    };
    let has_headings = named(0).and(named(1)).is_some();
    if !has_headings && !(3..=MAX_COLUMNS).contains(&columns.len()) {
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
    // A block model states the size of its blocks. Short names may be those of a displacement.
    let is_positive = |at: usize| rows.iter().all(|row| row.values[at] > 0.0);
    let sizes = Vec::from_iter(columns.clone().filter(|&at| is_size(at) && is_positive(at) && distinct(&[at]) <= 8));
    let sizes = if sizes.len() == 3 && named(2).is_some() { sizes } else { vec![] };
    if sizes.iter().any(|&column| distinct(&[column]) > 1) {
        bail!(Unsupported, "blocks of several sizes are not read; export the model regularised to one size");
    }
    // Three columns are heights, unless points lie above each other.
    let is_solid = |z| match columns.len() {
        3 => {
            places < rows.len()
                && distinct(&[x, y, z]) == rows.len()
                && (is_declared || (rows.len() >= 2 * MIN_ROWS && 3 * places < 2 * rows.len()))
        }
        _ => places < rows.len() || !sizes.is_empty() || (named(2).is_some() && distinct(&[z]) == 1),
    };
    axes.extend(z.filter(|&z| is_solid(z)));
    let coordinates = Vec::from_iter(axes.iter().map(|&column| coordinates(rows, column)));
    let is_one_each = distinct(&axes) == rows.len();
    let lattice = lattice(rows, &axes, &coordinates, &sizes).filter(|_| is_one_each);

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
    let is_value =
        |&at: &usize| !axes.contains(&at) && !sizes.contains(&at) && rows.iter().any(|row| !row.values[at].is_nan());
    // A column before the coordinates is more likely an index, so it is not the default frame.
    let values =
        Vec::from_iter(columns.clone().filter(is_value).sorted_by_key(|&at| (Some(at) != named(2), at < x.min(y))));
    let Some(lattice) = lattice.filter(|_| (is_declared || is_lattice) && (!values.is_empty() || axes.len() == 3))
    else {
        bail!(
            Unsupported,
            "this is a list of points that fill no regular grid; interpolate them, as gdal_grid does, or pivot them so \
             that each row holds the values of one y. If the columns are samples, save them as .npy"
        );
    };

    let names =
        Vec::from_iter(axes.iter().zip(["x", "y", "z"]).map(|(at, name)| format!("{name} in column {}", at + 1)));
    if values.is_empty() {
        notes.push(format!("the rows are the filled voxels of a grid, with {}", names.join(", ")));
        let lattice = lattice.map(Axis::padded);
        let (header, mut samples) = blank(lattice, SampleType::U8, 0u8)?;
        rows.iter().for_each(|row| samples[place(row, &axes, lattice)] = 1);
        return Ok(Some(Grid::from_samples(header, samples)));
    }
    let (mut header, mut samples) = blank(lattice, SampleType::F64, f64::NAN)?;
    let column = match request.dataset {
        Some(_) => {
            let names = values.iter().map(|&at| name_of(at).cloned().unwrap_or(format!("column {}", at + 1)));
            values[request.dataset_of(&Vec::from_iter(names), None)?.0]
        }
        None => values[request.frame_of(values.len())?],
    };
    (header.frames, header.has_datasets) = (if request.dataset.is_some() { 1 } else { values.len() }, true);
    for row in rows {
        if let Some((_, word)) = row.words.iter().find(|word| word.0 == column) {
            return Err(text::not_a_number(row.line, word));
        }
        samples[place(row, &axes, lattice)] = row.values[column];
    }
    notes.push(format!("the rows are points of a grid, with {} and the value in {}", names.join(", "), column + 1));
    Ok(Some(Grid::from_samples(header, samples)))
}

fn blank<T: Clone>(lattice: [Axis; 3], sample_type: SampleType, value: T) -> Result<(Header, Vec<T>)> {
    let mut header = Header::new(lattice.map(|axis| axis.count), sample_type)?;
    header.placement.affine = DAffine3::from_translation(DVec3::from(lattice.map(|axis| axis.first)))
        * DAffine3::from_scale(DVec3::from(lattice.map(|axis| axis.step)));
    let samples = vec![value; header.samples() as usize];
    Ok((header, samples))
}

/// The index of a point's sample. `columns` hold its coordinates.
fn place(row: &Row, columns: &[usize], lattice: [Axis; 3]) -> usize {
    let along = |index, (&at, axis): (&usize, Axis)| index * axis.count + axis.index(row.values[at]).unwrap_or(0);
    columns.iter().zip(lattice).rev().fold(0, along)
}

/// A column's distinct values, ascending. Empty if any is missing.
fn coordinates(rows: &[Row], column: usize) -> Vec<f64> {
    let mut values = Vec::from_iter(rows.iter().map(|row| row.values[column]).sorted_by(f64::total_cmp));
    let range = values[values.len() - 1] - values[0];
    // Sums of steps leave noise in the last digits.
    values.dedup_by(|later, earlier| *later - *earlier <= 1e-9 * range);
    if range.is_finite() { values } else { vec![] }
}

/// The axes that the points lie along. Maps list their rows from the north, and that order is kept. `sizes` are the
/// columns of the steps, if there are any.
fn lattice(rows: &[Row], columns: &[usize], coordinates: &[Vec<f64>], sizes: &[usize]) -> Option<[Axis; 3]> {
    let mut axes = [Axis::FLAT; 3];
    for (index, (&column, values)) in columns.iter().zip(coordinates).enumerate() {
        let axis = match (index, &values[..]) {
            _ if !sizes.is_empty() => Axis::stepping(values, rows[0].values[sizes[index]])?,
            (2, &[first]) => Axis { first, ..Axis::FLAT },
            _ => Axis::covering(values)?,
        };
        let descends = index == 1 && rows[0].values[column] > rows[rows.len() - 1].values[column];
        axes[index] = if descends { axis.reversed() } else { axis };
    }
    let samples: f64 = axes.iter().map(|axis| axis.count as f64).product();
    let is_clustered = || {
        let places = HashSet::<usize>::from_iter(rows.iter().map(|row| place(row, columns, axes)));
        let steps = [1, axes[0].count, axes[0].count * axes[1].count];
        2 * places.iter().filter(|&place| steps.iter().any(|step| places.contains(&(place + step)))).count()
            > rows.len()
    };
    (samples <= MAX_SAMPLES_PER_POINT * rows.len() as f64
        || (samples <= MAX_SAMPLES && (!sizes.is_empty() || is_clustered())))
    .then_some(axes)
}
