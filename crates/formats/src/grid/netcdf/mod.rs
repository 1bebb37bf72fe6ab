//! Variables of classic NetCDF files. NetCDF-4 is HDF5, and is read as that.

mod header;

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use self::header::Entry;
use super::cf::{self, Attributes, Auxiliary, Dimension, MAX_COORDINATES, Variable};
use super::chunks::{Chunked, contiguous_chunk_shape};
use super::{Format, Holds, Request};
use crate::Input;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "netcdf",
    holds: Holds::Volumes,
    extensions: &[],
    recognises: |head| matches!(head, [b'C', b'D', b'F', 1 | 2 | 5, ..]),
    open,
};

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let input = input.spooled()?;
    let entries = header::read(&input)?;
    let find = |name: &str| entries.iter().find(|entry| entry.name == name);
    if find("image").is_some_and(|image| image.attributes.has("signtype")) {
        bail!(Unsupported, "MINC 1 is not read; convert it to NIfTI with `mnc2nii` or nibabel");
    }
    let names = Vec::from_iter(entries.iter().map(|entry| entry.name.clone()));
    let is_grid = |index: usize| entries[index].shape.len() > 1 && entries[index].sample_type.is_some();
    let default = cf::only_grid(&names, is_grid, entries.iter().map(|entry| entry.attributes.clone()));
    let (chosen, note) = request.dataset_of(&names, default)?;
    let entry = entries[chosen].clone();
    let Some(sample_type) = entry.sample_type else {
        bail!(Unsupported, "'{}' holds text; choose a variable of numbers", entry.name)
    };
    check_extent(&input, &entry)?;

    let dimensions = entry.dimensions.iter().map(|name| dimension(&input, name, find(name)));
    let auxiliaries = entry.attributes.text("coordinates").split_whitespace().filter_map(find);
    let auxiliaries = auxiliaries.map(|own| Ok(Auxiliary { variable: values(&input, own)?, shape: own.shape.clone() }));
    let variable = Variable {
        attributes: entry.attributes.clone(),
        dimensions: dimensions.collect::<Result<_>>()?,
        implied_fill: default_fill(sample_type, &entry.attributes),
        grid_mapping: find(entry.attributes.grid_mapping()).map(|found| found.attributes.clone()).unwrap_or_default(),
        auxiliaries: auxiliaries.collect::<Result<_>>()?,
        ..Variable::default()
    };
    let (shape, chunk) = (entry.shape.clone(), contiguous_chunk_shape(&entry.shape));
    let decode = move |ranges: &[Range<usize>]| read_box(&input, &entry, sample_type, ranges);
    let mut grid = variable.open(Chunked { shape, chunk, sample_type, decode }, request)?;
    grid.header.notes.splice(..0, note);
    Ok(grid)
}

/// What NetCDF leaves where nothing was written. Its guide says to assume none for bytes. Read as unsigned, it would
/// lie amid the data.
pub fn default_fill(sample_type: SampleType, attributes: &Attributes) -> Option<f64> {
    Some(match sample_type {
        _ if sample_type.kind() == 'i' && attributes.text("_Unsigned").eq_ignore_ascii_case("true") => return None,
        SampleType::I16 => -32767.0,
        SampleType::U16 => 65535.0,
        SampleType::I32 => -2_147_483_647.0,
        SampleType::U32 => 4_294_967_295.0,
        SampleType::I64 => (i64::MIN + 2) as f64,
        SampleType::U64 => (u64::MAX - 1) as f64,
        SampleType::F32 | SampleType::F64 => 9.969_209_968_386_869e36,
        _ => return None,
    })
}

fn check_extent(input: &Input, entry: &Entry) -> Result<()> {
    if !entry.shape.contains(&0) && entry.end() > input.size_limit() {
        bail!(Malformed, "the file is truncated within '{}'; copy or save it again", entry.name);
    }
    Ok(())
}

/// `namesake` is the dimension's coordinate variable, if it runs along that dimension alone.
fn dimension(input: &Input, name: &str, namesake: Option<&Entry>) -> Result<Dimension> {
    match namesake.filter(|entry| entry.dimensions == [name]) {
        Some(entry) => values(input, entry),
        None => Ok(Dimension { name: name.into(), ..Dimension::default() }),
    }
}

/// A variable with all its values as coordinates, unless they are text or too many.
fn values(input: &Input, entry: &Entry) -> Result<Dimension> {
    let mut dimension =
        Dimension { name: entry.name.clone(), attributes: entry.attributes.clone(), coordinates: vec![] };
    let count = entry.shape.iter().fold(1u64, |all, &size| all.saturating_mul(size as u64));
    if let Some(sample_type) = entry.sample_type.filter(|_| (1..=MAX_COORDINATES).contains(&count)) {
        check_extent(input, entry)?;
        let ranges = Vec::from_iter(entry.shape.iter().map(|&size| 0..size));
        dimension.coordinates = cf::numbers(&read_box(input, entry, sample_type, &ranges)?, sample_type);
    }
    Ok(dimension)
}

fn read_box(input: &Input, entry: &Entry, sample_type: SampleType, ranges: &[Range<usize>]) -> Result<Vec<u8>> {
    let (mut file, mut samples) = (input.seekable(), Vec::new());
    // Other variables lie between the records, so each record is a read of its own.
    let outer = usize::from(entry.has_records);
    let (inner, strides) = (&ranges[outer..], &entry.strides[outer..]);
    let offset = |index: fn(&Range<usize>) -> usize| -> u64 {
        inner.iter().zip(strides).map(|(range, stride)| index(range) as u64 * stride).sum()
    };
    let mut span = vec![0; offset(|range| range.len() - 1) as usize + sample_type.size()];
    for record in if entry.has_records { ranges[0].clone() } else { 0..1 } {
        file.seek(SeekFrom::Start(entry.begin + record as u64 * entry.strides[0] + offset(|range| range.start)))?;
        file.read_exact(&mut span)?;
        append_box(&span, inner, strides, &mut samples);
    }
    header::from_big_endian(&mut samples, sample_type);
    Ok(samples)
}

/// `span` starts at the box's first sample.
fn append_box(span: &[u8], ranges: &[Range<usize>], strides: &[u64], into: &mut Vec<u8>) {
    match ranges {
        [] => into.extend_from_slice(span),
        [line] => into.extend_from_slice(&span[..line.len() * strides[0] as usize]),
        [outer, inner @ ..] => (0..outer.len())
            .for_each(|index| append_box(&span[index * strides[0] as usize..], inner, &strides[1..], into)),
    }
}
