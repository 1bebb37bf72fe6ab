//! A page's strips or tiles, put together as planes of stored values.

use std::io::Read;
use std::ops::Range;

use super::compression::Compression;
use super::layout::{Layout, MIN_IS_BLACK, YCBCR};
use super::page::{Dialect, Page, read_at, reader_at};
use super::predictor::Predictor;
use super::tag;
use crate::Input;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{PlaneBuffer, Sample, with_sample_type};

pub struct Chunks {
    input: Input,
    layout: Layout,
    big_endian: bool,
    /// The width and height of a chunk. A strip is a tile as wide as the page.
    size: [usize; 2],
    /// The samples of a pixel in one chunk: all its channels, or 1 if each has chunks of its own.
    stride: usize,
    /// The offset and length of each chunk. `None` for one that a sparse file leaves out.
    extents: Vec<Option<(u64, u64)>>,
    compression: Compression,
    predictor: Predictor,
    is_low_bit_first: bool,
}

impl Chunks {
    /// Checks that the file can hold the page, so that a corrupt size allocates nothing.
    pub fn of(page: &Page, layout: Layout) -> Result<Self> {
        let [width, height] = layout.dims;
        let compression = Compression::of(page, layout.bits)?;
        let is_jpeg = matches!(compression, Compression::Jpeg { .. });
        // libtiff has no predictor for the other schemes, and ignores a tag that is left from an earlier one.
        let is_predicted = matches!(compression, Compression::Lzw | Compression::Deflate | Compression::Zstd)
            || (page.dialect == Dialect::Tifffile && !is_jpeg);
        let stride = if page.integer_or(tag::PLANAR_CONFIGURATION, 1)? == 2 { 1 } else { layout.channels };
        if page.integer_or(tag::PHOTOMETRIC, MIN_IS_BLACK)? == YCBCR
            && layout.channels > 1
            && !is_jpeg
            && page.integers(tag::YCBCR_SUBSAMPLING)? != [1, 1]
        {
            bail!(Unsupported, "YCbCr with subsampled chroma is read only from JPEG; save the image as grey or RGB");
        }
        let size = match page.integer_or(tag::TILE_WIDTH, 0)? {
            0 => [width, Some(page.integer_or(tag::ROWS_PER_STRIP, 0)?).filter(|&rows| rows > 0).unwrap_or(height)],
            tile_width => [tile_width, page.integer_or(tag::TILE_LENGTH, 0)?],
        };
        // Early writers of tiles list them under the tags of strips.
        let either = |tiles, strips| page.integers(if page.count(tiles) > 0 { tiles } else { strips });
        let offsets = either(tag::TILE_OFFSETS, tag::STRIP_OFFSETS)?;
        let lengths = either(tag::TILE_BYTE_COUNTS, tag::STRIP_BYTE_COUNTS)?;
        let mut chunks = Self {
            input: page.file.open()?,
            layout,
            big_endian: page.big_endian,
            size,
            stride,
            extents: vec![],
            predictor: if is_predicted { Predictor::of(page, layout)? } else { Predictor::None },
            compression,
            is_low_bit_first: !is_jpeg && page.integer_or(tag::FILL_ORDER, 1)? == 2,
        };
        let too_small =
            || bail!(Malformed, "the file cannot hold {width} × {height} pixels; it is truncated or corrupt");
        if size.contains(&0) || size[0] > 1 << 28 || offsets.len() < chunks.count() {
            return too_small();
        }
        for (index, &offset) in offsets.iter().enumerate().take(chunks.count()) {
            let needed = (chunks.row_bytes() as u64).saturating_mul(chunks.area(index)[1].len() as u64);
            let rest = chunks.input.size_limit().saturating_sub(offset);
            let length = match lengths.get(index) {
                Some(0) if offset == 0 || (chunks.compression != Compression::None && offsets.len() > 1) => {
                    chunks.extents.push(None);
                    continue;
                }
                // Some writers give no length, or a wrong one, for a page's only strip.
                given if chunks.compression == Compression::None => given
                    .filter(|&&length| length > 0 && offsets.len() > 1)
                    .map_or(needed, |&length| length.min(needed)),
                None | Some(0) if offsets.len() == 1 => rest,
                // Zeiss gives the length before compression, which may also be the shorter one.
                Some(&length) if page.dialect == Dialect::Lsm => length.saturating_mul(2).min(rest),
                given => given.copied().unwrap_or_default(),
            };
            let offset = offset.saturating_add(page.shift);
            if offset == 0
                || offset.saturating_add(length) > chunks.input.size_limit()
                || needed > length.saturating_mul(chunks.compression.max_ratio())
            {
                return too_small();
            }
            chunks.extents.push(Some((offset, length)));
        }
        Ok(chunks)
    }

    fn per_channel(&self) -> usize {
        self.layout.dims[0].div_ceil(self.size[0]) * self.layout.dims[1].div_ceil(self.size[1])
    }

    fn count(&self) -> usize {
        self.per_channel() * (self.layout.channels / self.stride)
    }

    fn row_bytes(&self) -> usize {
        (self.size[0] * self.stride * self.layout.bits).div_ceil(8)
    }

    /// The columns and rows of the page that a chunk covers.
    fn area(&self, index: usize) -> [Range<usize>; 2] {
        let (index, across) = (index % self.per_channel(), self.layout.dims[0].div_ceil(self.size[0]));
        [(0, index % across), (1, index / across)].map(|(axis, place)| {
            let start = place * self.size[axis];
            start..start.saturating_add(self.size[axis]).min(self.layout.dims[axis])
        })
    }

    /// The bytes of the page, if it is uncompressed and in one piece.
    pub fn contiguous(&self) -> Option<Range<u64>> {
        let start = self.extents[0]?.0;
        let follow =
            |end, extent: &Option<(u64, u64)>| extent.filter(|extent| extent.0 == end).map(|(_, length)| end + length);
        self.extents
            .iter()
            .try_fold(start, follow)
            .filter(|_| self.compression == Compression::None)
            .map(|end| start..end)
    }

    /// Whether the bytes are one channel's samples in order, with nothing to undo but their byte order.
    pub fn is_plain(&self) -> bool {
        self.layout.channels == 1
            && self.has_whole_rows()
            && self.predictor == Predictor::None
            && !self.is_low_bit_first
    }

    fn has_whole_rows(&self) -> bool {
        self.stride == 1 && self.size[0] == self.layout.dims[0] && !self.layout.is_packed()
    }

    /// Fills a plane for each of these channels. Where a chunk is left out, the samples are `fill`.
    pub fn read(&self, channels: Range<usize>, fill: f64, planes: &mut [u8]) -> Result<()> {
        let (width, size) = (self.layout.dims[0], self.layout.sample_type.size());
        let mut decoded = PlaneBuffer::default();
        for (index, extent) in self.extents.iter().enumerate() {
            let first = index / self.per_channel();
            let held = first.max(channels.start)..(first + self.stride).min(channels.end);
            if held.is_empty() {
                continue;
            }
            let [columns, rows] = self.area(index);
            let start =
                |channel, row| ((channel - channels.start) * self.layout.pixels() + row * width + columns.start) * size;
            let length = self.row_bytes() * rows.len();
            match *extent {
                Some(extent) if self.has_whole_rows() => {
                    self.decode(extent, &mut planes[start(first, rows.start)..][..length])?;
                    continue;
                }
                Some(extent) => self.decode(extent, decoded.fill(length))?,
                None => {}
            }
            for (channel, row) in itertools::iproduct!(held, rows.clone()) {
                let slots = &mut planes[start(channel, row)..][..columns.len() * size];
                let stored =
                    extent.map(|_| &decoded.bytes()[(row - rows.start) * self.row_bytes()..][..self.row_bytes()]);
                with_sample_type!(self.layout.sample_type, T => match stored {
                    Some(stored) => self.pick::<T>(stored, channel - first, bytemuck::cast_slice_mut(slots)),
                    None => bytemuck::cast_slice_mut(slots).fill(<T as Sample>::from_f64(fill)),
                });
            }
        }
        Ok(())
    }

    fn decode(&self, (offset, length): (u64, u64), rows: &mut [u8]) -> Result<()> {
        if self.compression == Compression::None && !self.is_low_bit_first {
            reader_at(&self.input, offset, length)?.read_exact(rows)?;
        } else {
            let mut stored = read_at(&self.input, offset, length)?;
            if self.is_low_bit_first {
                stored.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
            self.compression.decode(&stored, rows, self.size[0], self.row_bytes())?;
        }
        if !self.layout.is_packed() {
            for row in rows.chunks_exact_mut(self.row_bytes()) {
                self.predictor.undo(row, self.layout, self.stride, self.big_endian);
            }
        }
        Ok(())
    }

    /// Copies one channel out of a decoded row.
    fn pick<T: Sample>(&self, row: &[u8], channel: usize, slots: &mut [T]) {
        let places = slots.iter_mut().zip((channel..).step_by(self.stride));
        if !self.layout.is_packed() {
            let samples: &[T] = bytemuck::cast_slice(row);
            return places.for_each(|(slot, index)| *slot = samples[index]);
        }
        // Packed samples run from the high bit of each byte, in files of either byte order.
        let bits = self.layout.bits;
        for (slot, index) in places {
            let (start, end) = (index * bits, (index + 1) * bits);
            let window = row[start / 8..end.div_ceil(8)].iter().fold(0, |window, &byte| window << 8 | u64::from(byte));
            *slot = T::from_rank(((window >> (end.next_multiple_of(8) - end)) & ((1 << bits) - 1)).into());
        }
    }
}
