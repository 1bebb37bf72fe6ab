//! An array that someone else reads, such as a library for cloud storage. It is asked for many chunks at once, so that it
//! can fetch them side by side.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array3;

use super::Request;
use super::chunks::Chunked;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Element, Grid};

/// For each axis from the fastest, a piece grows along it up to so many bytes.
const PIECE_BYTES: [usize; 3] = [128 << 20, 128 << 20, 1 << 20];
/// A larger chunk is asked for in slices.
const MAX_PIECE_BYTES: usize = 1 << 30;
/// Planes are taken along the first axis, unless a row of chunks across it is larger than this.
const ROW_BYTES: f64 = (1 << 30) as f64;

/// Gives the samples in a box.
type Read<T> = dyn Fn([Range<usize>; 3]) -> io::Result<Array3<T>> + Send + Sync;

pub struct Pieces<T> {
    pub shape: [usize; 3],
    pub chunk: [usize; 3],
    pub read: Arc<Read<T>>,
}

impl<T: Element> Pieces<T> {
    pub fn grid(&self) -> Result<Grid<'static>> {
        let (shape, read) = (self.shape, self.read.clone());
        let chunk = [0, 1, 2].map(|axis| self.chunk[axis].min(shape[axis]).max(1));
        let bytes = shape.iter().fold(size_of::<T>() as f64, |bytes, &side| bytes * side as f64);
        let row = |axis: usize| (bytes * chunk[axis] as f64 / shape[axis] as f64).max(ROW_BYTES) as u64;
        let slowest = (0..3).min_by_key(|&axis| row(axis)).unwrap_or(0);
        let order = [[0, 1, 2], [1, 0, 2], [2, 0, 1]][slowest];
        let decode = move |ranges: &[Range<usize>]| {
            let mut wanted = [0..0, 0..0, 0..0];
            order.iter().zip(ranges).for_each(|(&axis, range)| wanted[axis] = range.clone());
            let (sides, piece) = (wanted.each_ref().map(Range::len), read(wanted)?);
            if piece.shape() != sides {
                bail!(Malformed, "it gave a piece of shape {:?} where {sides:?} was asked for", piece.shape());
            }
            let piece = piece.permuted_axes(order);
            Ok(bytemuck::cast_slice(piece.as_standard_layout().as_slice().unwrap_or_default()).to_vec())
        };
        let [shape, chunk] = [shape, chunk].map(|sides| order.map(|axis| sides[axis]));
        let (chunk, names) = (piece(shape, chunk, size_of::<T>()).into(), order.map(|axis| ['x', 'y', 'z'][axis]));
        let array = Chunked { shape: shape.into(), chunk, sample_type: T::TYPE, decode };
        array.open(Some(&String::from_iter(names)), &Request::default())
    }
}

/// The shape of what is asked for at once.
fn piece(shape: [usize; 3], mut piece: [usize; 3], sample_bytes: usize) -> [usize; 3] {
    let bytes = |piece: [usize; 3]| piece.into_iter().fold(sample_bytes, usize::saturating_mul);
    piece[0] = piece[0].div_ceil(bytes(piece).div_ceil(MAX_PIECE_BYTES));
    for (axis, room) in (0..3).rev().zip(PIECE_BYTES) {
        piece[axis] = (piece[axis] * (room / bytes(piece)).max(1)).min(shape[axis].max(1));
    }
    piece
}
