//! Arrays that are stored in chunks. A row of chunks is decoded at once, on all cores, and held until
//! its planes have been read.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::Request;
use super::axes::Array;
use crate::error::{Result, bail};
use crate::formats::catch_panic;
use crate::grid::{Access, Grid, PlaneBuffer, PlaneSource, SampleType};
use crate::hint::CROP;
use crate::parallel::{SeparatePool, lock};

const MAX_CHUNK_BYTES: usize = 2 << 30;
const MAX_ROW_BYTES: u64 = 32 << 30;
const MAX_ROW_CHUNKS: usize = 1 << 22;
/// Rows of few chunks are decoded several at a time, up to this size.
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
    /// The array's axis for each of the grid's. An axis of one sample has none.
    axes: [Option<usize>; 3],
    /// What is wanted of each of the array's axes.
    wanted: Vec<Range<usize>>,
    held: Mutex<Vec<Row>>,
    pool: SeparatePool,
}

struct Row {
    planes: Range<usize>,
    /// A fault counts only once the row is needed.
    tiles: Result<Vec<Vec<u8>>>,
}

impl<F: Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync + 'static> Chunked<F> {
    /// `names` are those of all axes, where the format gives them.
    pub fn open(self, names: Option<&str>, request: &Request) -> Result<Grid<'static>> {
        let bytes = self.chunk.iter().fold(self.sample_type.size(), |bytes, &side| bytes.saturating_mul(side));
        if !(1..=MAX_CHUNK_BYTES).contains(&bytes) || self.chunk.len() != self.shape.len() {
            bail!(
                TooLarge,
                "chunks of {:?} are past the limit of 2 GiB, or do not fit the array; save it again",
                self.chunk
            );
        }
        let array = Array { shape: &self.shape, first_is_fastest: false, sample_type: self.sample_type };
        let named = match names {
            Some(names) => names.chars().zip(self.shape.iter().copied()).collect(),
            None => array.named(request, "zyx")?,
        };
        // The limits on size hold for what is left after cropping, so the header starts from a small stand-in.
        let is_spatial = |name: char| "xyz".contains(name);
        let small = Vec::from_iter(named.iter().map(|&(name, size)| if is_spatial(name) { size.min(2) } else { size }));
        let letters = String::from_iter(named.iter().map(|&(name, _)| name));
        let (mut header, frames) = Array { shape: &small, ..array }.header_as(&letters, request)?;

        let long_axes = (0..self.shape.len()).rev().filter(|&axis| self.shape[axis] != 1);
        let mut wanted = Vec::from_iter(self.shape.iter().map(|&size| 0..size));
        let mut frame = frames.index;
        let mut spatial = Vec::new();
        for (axis, &(name, size)) in long_axes.zip(named.iter().rev().filter(|&&(_, size)| size != 1)) {
            if is_spatial(name) {
                header.dims[spatial.len()] = size;
                spatial.push(axis);
            } else {
                (wanted[axis], frame) = (frame % size..frame % size + 1, frame / size);
            }
        }
        let axes = [0, 1, 2].map(|axis| spatial.get(axis).copied());
        Ok(Grid::new(header, Rows { array: self, axes, wanted, held: Mutex::default(), pool: SeparatePool::default() }))
    }
}

impl<F: Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync> Rows<F> {
    /// The first wanted index along an axis of the grid, how many are wanted, and the size of a chunk.
    fn span(&self, axis: usize) -> (usize, usize, usize) {
        self.axes[axis]
            .map_or((0, 1, 1), |axis| (self.wanted[axis].start, self.wanted[axis].len(), self.array.chunk[axis]))
    }

    /// The grid's indices in each chunk along an axis, from the chunk that holds `from` on.
    fn cuts(&self, axis: usize, from: usize) -> impl Iterator<Item = Range<usize>> + Clone + use<F> {
        let (first, count, chunk) = self.span(axis);
        ((first + from) / chunk..(first + count).div_ceil(chunk))
            .map(move |index| (index * chunk).saturating_sub(first)..count.min((index + 1) * chunk - first))
    }

    fn decode_rows(&self, from: usize) -> Result<Vec<Row>> {
        let [(_, width, _), (_, height, _), (_, depth, chunk_depth)] = [0, 1, 2].map(|axis| self.span(axis));
        let bytes = (width * height * self.array.sample_type.size()) as u64 * chunk_depth.min(depth) as u64;
        let tiles = self.cuts(0, 0).size_hint().0 * self.cuts(1, 0).size_hint().0;
        if bytes > MAX_ROW_BYTES || tiles > MAX_ROW_CHUNKS {
            bail!(
                TooLarge,
                "a row of chunks is past the limit of 32 GiB and 2^22 chunks; read the array in tiles with {CROP}"
            );
        }
        let count = (4 * rayon::current_num_threads()).div_ceil(tiles).min((AHEAD_BYTES / bytes) as usize).max(1);
        let tiles = Vec::from_iter(self.cuts(1, 0).flat_map(|y| self.cuts(0, 0).map(move |x| (x, y.clone()))));
        let decode_row = |planes: Range<usize>| {
            let decode = |(x, y): &(Range<usize>, Range<usize>)| self.decode_tile([x, y, &planes]);
            // Collected first, so that the fault that is told does not depend on the threads.
            let tiles = tiles.par_iter().map(decode).collect::<Vec<_>>().into_iter().collect();
            Row { planes, tiles }
        };
        let rows = Vec::from_iter(self.cuts(2, from).take(count));
        Ok(self.pool.run(|| rows.into_par_iter().map(decode_row).collect()))
    }

    fn decode_tile(&self, ranges: [&Range<usize>; 3]) -> Result<Vec<u8>> {
        let bytes = catch_panic(|| (self.array.decode)(&self.within(ranges)))?;
        if bytes.len() != ranges.iter().map(|range| range.len()).product::<usize>() * self.array.sample_type.size() {
            bail!(Malformed, "a chunk does not have the size that the array declares; save it again");
        }
        Ok(bytes)
    }

    /// The array's box for a box of the grid.
    fn within(&self, ranges: [&Range<usize>; 3]) -> Vec<Range<usize>> {
        let mut wanted = self.wanted.clone();
        for (&axis, range) in self.axes.iter().flatten().zip(ranges) {
            wanted[axis] = wanted[axis].start + range.start..wanted[axis].start + range.end;
        }
        wanted
    }
}

impl<F: Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync> PlaneSource for Rows<F> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let size = self.array.sample_type.size();
        let mut held = lock(&self.held);
        let (line_bytes, height) = (self.span(0).1 * size, self.span(1).1);
        for (index, plane) in planes.enumerate() {
            if !held.iter().any(|row| row.planes.contains(&plane)) {
                held.clear();
                *held = self.decode_rows(plane)?;
            }
            let row = &held[held.partition_point(|row| row.planes.end <= plane)];
            let mut tiles = row.tiles.as_ref().map_err(Clone::clone)?.iter();
            let bytes = &mut into.fill((index + 1) * line_bytes * height)[index * line_bytes * height..];
            for y in self.cuts(1, 0) {
                for (x, tile) in self.cuts(0, 0).zip(&mut tiles) {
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
        (self.wanted, self.held) = (self.within(ranges.each_ref()), Mutex::default());
        true
    }
}
