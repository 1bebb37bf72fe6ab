//! Windows bitmaps. They are decoded here because the palette indices are the labels, and the crate `image` gives those
//! only at 8 bits without run lengths.

use super::pixels::{Pixels, unpacked};
use crate::Input;
use crate::grid::{Format, Holds};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::check_size;

pub const FORMAT: Format = Format {
    name: "bmp",
    holds: Holds::Slice,
    extensions: &["bmp"],
    recognises,
    open: |input, request| super::open(input, decode(input)?, request),
};

const FILE_HEADER: usize = 14;
const CORE_HEADER: usize = 12;
const OS2_HEADER: usize = 64;
const INFO_HEADERS: [usize; 7] = [CORE_HEADER, 40, 52, 56, OS2_HEADER, 108, 124];
const MASKS_AT: usize = FILE_HEADER + 40;
/// Two bytes of a run fill at most 255 pixels. Skips fill more, so a small picture is allowed at any size.
const MAX_PIXELS_PER_BYTE: usize = 128;
const SMALL_PICTURE: usize = 1 << 24;

fn recognises(head: &[u8]) -> bool {
    head.starts_with(b"BM") && field(head, FILE_HEADER, 4).is_ok_and(|size| INFO_HEADERS.contains(&size))
}

fn truncated() -> Error {
    error!(Malformed, "the BMP ends before its last pixel; it is truncated, so copy it again")
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

fn field(bytes: &[u8], at: usize, size: usize) -> Result<usize> {
    bytes.get(at..at + size).map(little_endian).ok_or_else(truncated)
}

pub(super) fn decode(input: &Input) -> Result<Pixels> {
    let bytes = input.bytes()?;
    if !recognises(&bytes) {
        bail!(Unsupported, "the file has no header of a Windows bitmap; save the picture as PNG");
    }
    let field = |at, size| field(&bytes, at, size);
    let (start, info_size) = (field(10, 4)?, field(FILE_HEADER, 4)?);
    let (width, signed_height, bits, compression, used) = match info_size {
        CORE_HEADER => (field(18, 2)?, field(20, 2)? as i32, field(24, 2)?, 0, 0),
        _ => (field(18, 4)?, field(22, 4)? as i32, field(28, 2)?, field(30, 4)?, field(46, 4)?),
    };
    let height = signed_height.unsigned_abs() as usize;
    check_size([width, height, 1])?;
    let palette_at = FILE_HEADER + info_size;
    if start < palette_at {
        bail!(Malformed, "the BMP's pixels start within its header; export it again");
    }
    let data = bytes.get(start..).ok_or_else(truncated)?;
    let rows = || {
        let stride = (width * bits).div_ceil(32) * 4;
        // Some writers leave out the last row's padding.
        let is_whole = data.len() >= stride * (height - 1) + (width * bits).div_ceil(8);
        is_whole.then(|| data.chunks(stride).take(height)).ok_or_else(truncated)
    };
    let by_masks = |masks: &[usize]| -> Result<_> {
        let values = rows()?.flat_map(|row| row.chunks_exact(bits / 8).take(width).map(little_endian));
        Ok((masks.len(), values.flat_map(|value| masks.iter().map(move |&mask| channel(value, mask))).collect()))
    };
    let (channels, mut samples): (_, Vec<u8>) = match (compression, bits) {
        (0, 1 | 2 | 4 | 8) => (1, rows()?.flat_map(|row| unpacked(row, bits).take(width)).collect()),
        (1, 8) | (2, 4) => (1, expand_runs(data, width, height, bits)?),
        (0, 16) => by_masks(&[0x7c00, 0x3e0, 0x1f])?,
        // Without masks, the fourth byte is unused.
        (0, 24 | 32) => by_masks(&[0xff0000, 0xff00, 0xff])?,
        (3 | 6, 16 | 32) if info_size != OS2_HEADER => {
            let has_alpha = (info_size >= 56 || compression == 6) && field(MASKS_AT + 12, 4)? != 0;
            let masks = (0..3 + usize::from(has_alpha)).map(|index| field(MASKS_AT + 4 * index, 4));
            by_masks(&masks.collect::<Result<Vec<_>>>()?)?
        }
        _ => bail!(Unsupported, "a BMP of {bits} bits with compression {compression} is not read; save it as PNG"),
    };
    if signed_height > 0 {
        samples = samples.rchunks_exact(width * channels).collect::<Vec<_>>().concat();
    }

    let mut pixels = Pixels::new(width, height, channels, samples);
    if bits <= 8 {
        let entries = bytes[palette_at..start].chunks_exact(if info_size == CORE_HEADER { 3 } else { 4 });
        let entries = entries.take(if used == 0 { 1 << bits } else { used.min(256) });
        let palette = Vec::from_iter(entries.map(|entry| [entry[2], entry[1], entry[0], 255]));
        let is_grey_ramp = palette.iter().zip(0..=255).all(|(entry, grey)| entry[..3] == [grey; 3]);
        pixels.palette = (!is_grey_ramp).then_some(palette);
    }
    Ok(pixels)
}

/// The bits under the mask, spread over 0 to 255.
fn channel(value: usize, mask: usize) -> u8 {
    ((value & mask) * 255 + mask / 2).checked_div(mask).unwrap_or(0) as u8
}

/// Decodes RLE4 or RLE8. Pixels that are skipped have index 0.
fn expand_runs(mut data: &[u8], width: usize, height: usize, bits: usize) -> Result<Vec<u8>> {
    if width * height > SMALL_PICTURE.max(data.len() * MAX_PIXELS_PER_BYTE) {
        bail!(TooLarge, "{width} × {height} pixels are too many for so few runs; save the picture as PNG");
    }
    let mut indices = vec![0; width * height];
    let (mut x, mut y) = (0, 0);
    while y < height {
        let mut take = |count: usize| data.split_off(..count).ok_or_else(truncated);
        let code = take(2)?;
        let (count, packed) = match (usize::from(code[0]), usize::from(code[1])) {
            (0, 0) => {
                (x, y) = (0, y + 1);
                continue;
            }
            (0, 1) => break,
            (0, 2) => {
                let skip = take(2)?;
                (x, y) = (x + usize::from(skip[0]), y + usize::from(skip[1]));
                continue;
            }
            (0, count) => (count, take((count * bits).div_ceil(16) * 2)?),
            (count, _) => (count, &code[1..]),
        };
        let run = std::iter::repeat(packed).flat_map(|packed| unpacked(packed, bits)).take(count);
        // Some writers encode a row's padding too.
        indices[y * width..][x.min(width)..width].iter_mut().zip(run).for_each(|(slot, index)| *slot = index);
        x += count;
    }
    Ok(indices)
}
