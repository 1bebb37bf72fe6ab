//! Chunked arrays, as in Zarr and HDF5. A row is all the chunks that cover the same planes. It is decoded in
//! parallel, and cached until its planes have been read.

use std::ops::Range;
use std::sync::Mutex;

use super::Request;
use super::axes::Array;
use crate::catch_panic;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Access, Grid, PlaneBuffer, PlaneSource, SampleType};
use isomarch_core::hint::CROP;
use isomarch_core::parallel::{self, SeparatePool, lock};

const MAX_CHUNK_BYTES: usize = 2 << 30;
const MAX_ROW_BYTES: u64 = 32 << 30;
const MAX_ROW_CHUNKS: usize = 1 << 22;
/// Rows with too few chunks to keep the cores busy are decoded several at a time, up to this many bytes.
const AHEAD_BYTES: u64 = 32 << 20;

/// An array whose last axis runs fastest.
pub struct Chunked<F> {
    pub shape: Vec<usize>,
    pub chunk: Vec<usize>,
    pub sample_type: SampleType,
    /// Gives the samples of a box that lies within one chunk.
    pub decode: F,
}

struct Rows<F> {
    array: Chunked<F>,
    /// The array axis of each grid axis; `None` for a grid axis of size 1.
    axes: [Option<usize>; 3],
    /// The selected range along each array axis, after choosing the frame and cropping.
    selected: Vec<Range<usize>>,
    cached: Mutex<Vec<Row>>,
    pool: SeparatePool,
}

struct Row {
    planes: Range<usize>,
    /// The selected part of each chunk, x fastest. An error is only reported once the row is read.
    tiles: Result<Vec<Vec<u8>>>,
}

/// A chunk shape of about a million samples, for reading a contiguous array piece by piece.
#[cfg(feature = "hdf5")]
pub fn contiguous_chunk_shape(shape: &[usize]) -> Vec<usize> {
    let mut chunk = shape.to_vec();
    let mut room = 1 << 20;
    for side in chunk.iter_mut().rev() {
        *side = (*side).clamp(1, room);
        room /= *side;
    }
    chunk
}

impl<F: Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync + 'static> Chunked<F> {
    /// `names` has one character per axis, if the format names its axes.
    pub fn open(self, names: Option<&str>, request: &Request) -> Result<Grid<'static>> {
        if self.shape.contains(&0) {
            bail!(Malformed, "an array of shape {:?} has no samples; save it again with its data", self.shape);
        }
        let bytes = self.chunk.iter().fold(self.sample_type.size(), |bytes, &side| bytes.saturating_mul(side));
        if bytes == 0 || self.chunk.len() != self.shape.len() {
            bail!(Malformed, "chunks of {:?} do not fit the array; save it again", self.chunk);
        }
        if bytes > MAX_CHUNK_BYTES {
            bail!(TooLarge, "chunks of {:?} are past the limit of 2 GiB; save the array with smaller ones", self.chunk);
        }
        let array = Array { shape: &self.shape, first_is_fastest: false, sample_type: self.sample_type };
        let named = match names {
            Some(names) => names.chars().zip(self.shape.iter().copied()).collect(),
            None => array.named(request, "zyx")?,
        };
        // The size limits apply only after cropping, so build the header from a tiny shape and set its sizes
        // below.
        let is_spatial = |name: char| "xyz".contains(name);
        let small = Vec::from_iter(named.iter().map(|&(name, size)| if is_spatial(name) { size.min(2) } else { size }));
        let axis_names = String::from_iter(named.iter().map(|&(name, _)| name));
        let (mut header, frames) = Array { shape: &small, ..array }.header_as(&axis_names, request)?;

        let long_axes = (0..self.shape.len()).rev().filter(|&axis| self.shape[axis] != 1);
        let mut selected = Vec::from_iter(self.shape.iter().map(|&size| 0..size));
        let mut frame = frames.index;
        let mut spatial = Vec::new();
        for (axis, &(name, size)) in long_axes.zip(named.iter().rev().filter(|&&(_, size)| size != 1)) {
            if is_spatial(name) {
                header.dims[spatial.len()] = size;
                spatial.push(axis);
            } else {
                (selected[axis], frame) = (frame % size..frame % size + 1, frame / size);
            }
        }
        let axes = [0, 1, 2].map(|axis| spatial.get(axis).copied());
        Ok(Grid::new(
            header,
            Rows { array: self, axes, selected, cached: Mutex::default(), pool: SeparatePool::default() },
        ))
    }
}

impl<F: Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync> Rows<F> {
    /// Along a grid axis: the first selected array index, the number selected, and the chunk size.
    fn span(&self, axis: usize) -> (usize, usize, usize) {
        self.axes[axis]
            .map_or((0, 1, 1), |axis| (self.selected[axis].start, self.selected[axis].len(), self.array.chunk[axis]))
    }

    /// The range of grid indices that each chunk covers along an axis, starting with the chunk that holds
    /// `from`.
    fn chunk_ranges(&self, axis: usize, from: usize) -> impl Iterator<Item = Range<usize>> + Clone + use<F> {
        let (first, count, chunk) = self.span(axis);
        ((first + from) / chunk..(first + count).div_ceil(chunk))
            .map(move |index| (index * chunk).saturating_sub(first)..count.min((index + 1) * chunk - first))
    }

    fn decode_rows(&self, from: usize) -> Result<Vec<Row>> {
        let [(_, width, _), (_, height, _), (_, depth, chunk_depth)] = [0, 1, 2].map(|axis| self.span(axis));
        let bytes = (width * height * self.array.sample_type.size()) as u64 * chunk_depth.min(depth) as u64;
        let tiles = self.chunk_ranges(0, 0).size_hint().0 * self.chunk_ranges(1, 0).size_hint().0;
        if bytes > MAX_ROW_BYTES || tiles > MAX_ROW_CHUNKS {
            bail!(
                TooLarge,
                "a row of chunks is past the limit of 32 GiB and 2^22 chunks; read the array in tiles with {CROP}"
            );
        }
        let count = (4 * rayon::current_num_threads()).div_ceil(tiles).min((AHEAD_BYTES / bytes) as usize).max(1);
        let tiles =
            Vec::from_iter(self.chunk_ranges(1, 0).flat_map(|y| self.chunk_ranges(0, 0).map(move |x| (x, y.clone()))));
        let decode_row = |planes: Range<usize>| {
            let decode = |(x, y): &(Range<usize>, Range<usize>)| self.decode_tile([x, y, &planes]);

            let tiles = parallel::map(&tiles, decode).into_iter().collect();
            Row { planes, tiles }
        };
        let rows = Vec::from_iter(self.chunk_ranges(2, from).take(count));
        Ok(self.pool.run(|| parallel::map(rows, decode_row)))
    }

    fn decode_tile(&self, ranges: [&Range<usize>; 3]) -> Result<Vec<u8>> {
        let bytes = catch_panic(|| (self.array.decode)(&self.array_ranges(ranges)))?;
        if bytes.len() != ranges.iter().map(|range| range.len()).product::<usize>() * self.array.sample_type.size() {
            bail!(Malformed, "a chunk does not have the size that the array declares; save it again");
        }
        Ok(bytes)
    }

    /// Converts ranges of grid indices to ranges along all of the array's axes.
    fn array_ranges(&self, ranges: [&Range<usize>; 3]) -> Vec<Range<usize>> {
        let mut selected = self.selected.clone();
        for (&axis, range) in self.axes.iter().flatten().zip(ranges) {
            selected[axis] = selected[axis].start + range.start..selected[axis].start + range.end;
        }
        selected
    }
}

impl<F: Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync> PlaneSource for Rows<F> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let size = self.array.sample_type.size();
        let mut cached = lock(&self.cached);
        let (line_bytes, height) = (self.span(0).1 * size, self.span(1).1);
        for (index, plane) in planes.enumerate() {
            if !cached.iter().any(|row| row.planes.contains(&plane)) {
                cached.clear();
                *cached = self.decode_rows(plane)?;
            }
            let row = &cached[cached.partition_point(|row| row.planes.end <= plane)];
            let mut tiles = row.tiles.as_ref().map_err(Clone::clone)?.iter();
            let bytes = &mut into.fill((index + 1) * line_bytes * height)[index * line_bytes * height..];
            for y in self.chunk_ranges(1, 0) {
                for (x, tile) in self.chunk_ranges(0, 0).zip(&mut tiles) {
                    let lines =
                        tile[(plane - row.planes.start) * y.len() * x.len() * size..].chunks_exact(x.len() * size);
                    for (slot, line) in
                        bytes[y.start * line_bytes..y.end * line_bytes].chunks_exact_mut(line_bytes).zip(lines)
                    {
                        slot[x.start * size..x.end * size].copy_from_slice(line);
                    }
                }
            }
        }
        Ok(())
    }

    fn access(&self) -> Access {
        Access::Forward
    }

    fn narrow(&mut self, ranges: &[Range<usize>; 3]) -> bool {
        (self.selected, self.cached) = (self.array_ranges(ranges.each_ref()), Mutex::default());
        true
    }
}
