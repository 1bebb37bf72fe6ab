//! Datasets of HDF5 files, through rust-hdf5.

use std::ops::Range;

use glam::DVec3;
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Type, Hdf5Error};

use super::chunks::Chunked;
use super::{Axes, Format, Request};
use crate::error::{Error, Result, bail, error};
use crate::formats::{Input, catch_panic};
use crate::geometry::Unit;
use crate::grid::{Grid, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "hdf5",
    extensions: &["h5", "hdf5", "hdf", "nxs"],
    // The signature may follow a user block.
    recognises: |head| {
        [0, 512, 1024, 2048].iter().any(|&at| head.get(at..).is_some_and(|rest| rest.starts_with(b"\x89HDF\r\n")))
    },
    open: |input, request| catch_panic(|| open(input, request)),
};

fn corrupt(error: Hdf5Error) -> Error {
    error!(Malformed, "the file is truncated, corrupt or of a kind that is not read ({error}); save it again")
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let Some(path) = input.path().filter(|_| input.plain_file().is_some()) else {
        bail!(Unsupported, "HDF5 is read from a plain file, not from a pipe or through gzip; save or unpack it first")
    };
    // Locks fail on many cluster file systems, and nothing is written.
    let file = H5File::options().no_locking().open(path).map_err(corrupt)?;
    let mut names = file.dataset_names().map_err(corrupt)?;
    names.sort_by(|a, b| natord::compare(a, b));
    // `dataset_names` omits links, so add the requested name if it is one.
    let is_link = |name: &String| !names.contains(name) && file.dataset(name).is_ok();
    names.extend(request.dataset.clone().filter(is_link));
    // Tiny datasets, such as a spacing stored beside the grid, are not candidates for the default.
    let is_grid =
        |shape: Vec<u64>| shape.len() > 1 && shape.iter().fold(1u64, |all, &size| all.saturating_mul(size)) > 16;
    let grids =
        (0..names.len()).filter(|&index| file.dataset(&names[index]).and_then(|set| set.shape()).is_ok_and(is_grid));
    let (chosen, note) =
        request.dataset_of(&names, if let [only] = Vec::from_iter(grids)[..] { Some(only) } else { None })?;

    let name = names.swap_remove(chosen);
    let dataset = file.dataset(&name).map_err(corrupt)?;
    let sample_type = sample_type(&dataset.datatype().map_err(corrupt)?)?;
    let sizes = |sizes: Vec<u64>| Vec::from_iter(sizes.into_iter().map(|size| size as usize));
    let shape = sizes(dataset.shape().map_err(corrupt)?);
    let chunk = dataset.chunk_dims().map_or_else(|| contiguous_chunk_shape(&shape), sizes);
    let steps = dataset.attr("element_size_um").and_then(|steps| steps.read_numeric_as::<f64>()).ok();
    let decode = move |ranges: &[Range<usize>]| {
        let read = match sample_type.size() {
            1 => read::<u8>,
            2 => read::<u16>,
            4 => read::<u32>,
            _ => read::<u64>,
        };
        read(&dataset, ranges).map_err(|error| {
            let start = Vec::from_iter(ranges.iter().map(|range| range.start));
            error!(Malformed, "the chunk at {start:?} of '{name}' cannot be decoded ({error}); copy or save it again")
        })
    };
    let mut grid = Chunked { shape, chunk, sample_type, decode }.open(None, request)?;
    grid.header.notes.extend(note);
    // `element_size_um` is the spacing, by the convention of Fiji's HDF5 plug-in and of ilastik.
    let order = request.axes.as_ref().map_or(vec![2, 1, 0], Axes::spatial);
    if let Some(steps) = steps.filter(|steps| steps.len() == order.len() && steps.iter().all(|&step| step > 0.0)) {
        let mut spacing = DVec3::ONE;
        order.into_iter().zip(steps).for_each(|(axis, step)| spacing[axis] = step);
        grid.header.placement.set_spacing(spacing);
        grid.header.placement.system.units = Some(Unit::Micrometre);
    }
    Ok(grid)
}

/// A chunk shape of about a million samples, for reading a contiguous dataset piece by piece.
fn contiguous_chunk_shape(shape: &[usize]) -> Vec<usize> {
    let mut chunk = shape.to_vec();
    let mut room = 1 << 20;
    for side in chunk.iter_mut().rev() {
        *side = (*side).clamp(1, room);
        room /= *side;
    }
    chunk
}

fn read<T: H5Type + bytemuck::Pod>(dataset: &H5Dataset, ranges: &[Range<usize>]) -> Result<Vec<u8>, Hdf5Error> {
    let (starts, counts): (Vec<_>, Vec<_>) =
        ranges.iter().map(|range| (range.start as u64, range.len() as u64)).unzip();
    let samples = dataset.read_slice::<T>(&starts, &counts)?;
    Ok(bytemuck::try_cast_vec(samples).unwrap_or_else(|(_, samples)| bytemuck::cast_slice(&samples).to_vec()))
}

fn sample_type(datatype: &DatatypeMessage) -> Result<SampleType> {
    let found = match *datatype {
        // h5py stores booleans as an enum.
        DatatypeMessage::Enum { ref base, .. } => return sample_type(base),
        DatatypeMessage::FixedPoint { size, signed, bit_offset: 0, bit_precision, .. }
            if !signed || u32::from(bit_precision) == 8 * size =>
        {
            SampleType::of_kind(if signed { 'i' } else { 'u' }, size as usize)
        }
        DatatypeMessage::FloatingPoint { size, mantissa_size, .. }
            if matches!((size, mantissa_size), (2, 10) | (4, 23) | (8, 52)) =>
        {
            SampleType::of_kind('f', size as usize)
        }
        _ => None,
    };
    found.ok_or_else(|| error!(Unsupported, "the dataset holds no plain integers or floats; save it as one of those"))
}
