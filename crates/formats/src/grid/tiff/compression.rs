//! The compression schemes of strips and tiles.

use std::fmt::Display;
use std::io::Read;

use weezl::{BitOrder, LzwStatus};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::layout::YCBCR;
use super::page::Page;
use super::tag;
use crate::catch_panic;
use isomarch_core::error::{Error, Result, bail, error};

const WAY_OUT: &str = "save it uncompressed, or with deflate or LZW";
const MAX_RATIO: u64 = 1 << 13;

#[derive(PartialEq)]
pub enum Compression {
    None,
    Group4,
    Lzw,
    Jpeg { tables: Vec<u8>, is_ycbcr: bool },
    Deflate,
    PackBits,
    Zstd,
}

fn corrupt(cause: impl Display) -> Error {
    error!(Malformed, "the TIFF is corrupt or truncated ({cause}); export it again")
}

fn ends_early() -> Error {
    corrupt("a strip or tile ends early")
}

impl Compression {
    pub fn of(page: &Page, bits: usize) -> Result<Self> {
        let name = match page.integer_or(tag::COMPRESSION, 1)? {
            1 => return Ok(Self::None),
            4 if bits == 1 => return Ok(Self::Group4),
            5 => return Ok(Self::Lzw),
            7 if bits == 8 => {
                let is_ycbcr = page.integer_or(tag::PHOTOMETRIC, 0)? == YCBCR;
                return Ok(Self::Jpeg { tables: page.bytes(tag::JPEG_TABLES)?, is_ycbcr });
            }
            8 | 32946 => return Ok(Self::Deflate),
            32773 => return Ok(Self::PackBits),
            34926 | 50000 => return Ok(Self::Zstd),
            2 | 32771 => "CCITT modified Huffman".into(),
            3 => "CCITT Group 3".into(),
            6 => "old-style JPEG".into(),
            7 => format!("{bits}-bit JPEG"),
            33003..=33005 | 34712 => "JPEG 2000".into(),
            34887 => "LERC".into(),
            34925 => "LZMA".into(),
            34933 => "PNG".into(),
            34927 | 50001 => "WebP".into(),
            22610 | 34934 => "JPEG XR".into(),
            50002 | 52546 => "JPEG XL".into(),
            other => format!("scheme {other}"),
        };
        bail!(Unsupported, "TIFF compressed with {name} is not read; {WAY_OUT}")
    }

    /// An upper bound on how much the scheme shrinks anything.
    pub fn max_ratio(&self) -> u64 {
        match self {
            Self::None => 1,
            Self::Group4 | Self::Zstd => 1 << 16,
            _ => MAX_RATIO,
        }
    }

    /// Fills `rows`, which are each `width` pixels in `row_bytes` bytes. Any further rows are padding.
    pub fn decode(&self, stored: &[u8], rows: &mut [u8], width: usize, row_bytes: usize) -> Result<()> {
        catch_panic(|| match self {
            Self::None => Ok({ stored }.read_exact(rows)?),
            Self::Group4 => group_4(stored, rows, width, row_bytes),
            Self::Lzw => lzw(stored, rows),
            Self::Jpeg { tables, is_ycbcr } => jpeg(tables, *is_ycbcr, stored, rows, width, row_bytes),
            Self::Deflate => to_end(flate2::bufread::ZlibDecoder::new(stored), rows),
            Self::PackBits => pack_bits(stored, rows).ok_or_else(ends_early),
            Self::Zstd => to_end(ruzstd::decoding::StreamingDecoder::new(stored).map_err(corrupt)?, rows),
        })
    }
}

fn to_end(mut decoder: impl Read, rows: &mut [u8]) -> Result<()> {
    decoder.read_exact(rows).map_err(corrupt)?;
    // One more read reaches the checksum. Some writers leave that out, so only a wrong one is an error.
    match decoder.read(&mut [0]) {
        Err(error) if error.kind() != std::io::ErrorKind::UnexpectedEof => Err(corrupt(error)),
        _ => Ok(()),
    }
}

fn lzw(mut stored: &[u8], mut rows: &mut [u8]) -> Result<()> {
    // Before TIFF 6, codes were packed from the low bit, which shows in the clear code at the start.
    let mut decoder = match stored {
        [0, second, ..] if second & 1 == 1 => weezl::decode::Decoder::new(BitOrder::Lsb, 8),
        _ => weezl::decode::Decoder::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let mut was_idle = false;
    loop {
        let done = decoder.decode_bytes(stored, rows);
        (stored, rows) = (&stored[done.consumed_in..], &mut rows[done.consumed_out..]);
        if rows.is_empty() {
            return Ok(());
        }
        // A call may only move a word to the decoder's own buffer, so one without progress is not the end.
        let is_idle = done.consumed_in + done.consumed_out == 0;
        if matches!(done.status.map_err(corrupt)?, LzwStatus::Done) || (is_idle && was_idle) {
            return Err(ends_early());
        }
        was_idle = is_idle;
    }
}

fn pack_bits(mut stored: &[u8], mut rows: &mut [u8]) -> Option<()> {
    while !rows.is_empty() {
        let control = *stored.split_off_first()? as i8;
        if control != i8::MIN {
            let run = rows.split_off_mut(..rows.len().min(usize::from(control.unsigned_abs()) + 1))?;
            match control {
                0.. => run.copy_from_slice(stored.split_off(..run.len())?),
                _ => run.fill(*stored.split_off_first()?),
            }
        }
    }
    Some(())
}

fn group_4(stored: &[u8], rows: &mut [u8], width: usize, row_bytes: usize) -> Result<()> {
    let (Ok(width), Ok(height)) = (u16::try_from(width), u16::try_from(rows.len() / row_bytes)) else {
        bail!(Unsupported, "CCITT Group 4 is read up to 65535 pixels a side; {WAY_OUT}");
    };
    rows.fill(0);
    let mut rows = rows.chunks_exact_mut(row_bytes);
    let decoded = fax::decoder::decode_g4(stored.iter().copied(), width, Some(height), |transitions| {
        let Some(row) = rows.next() else { return };
        // The code's black is a stored 1, whichever way the page shows it.
        for (x, colour) in fax::decoder::pels(transitions, width).enumerate() {
            row[x / 8] |= u8::from(colour == fax::Color::Black) << (7 - x % 8);
        }
    });
    decoded.ok_or_else(ends_early)
}

fn jpeg(tables: &[u8], is_ycbcr: bool, stored: &[u8], rows: &mut [u8], width: usize, row_bytes: usize) -> Result<()> {
    let not_read = |cause: &dyn Display| error!(Unsupported, "this JPEG in a TIFF is not read ({cause}); {WAY_OUT}");
    // The shared tables are a JPEG of their own, so their end marker and the chunk's start marker are dropped.
    let whole = match (tables, stored) {
        ([tables @ .., _, _], [_, _, rest @ ..]) => [tables, rest].concat(),
        _ => stored.into(),
    };
    // Unless it is strict, the decoder fills the rest of a truncated chunk with grey.
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(width).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(whole), options);
    decoder.decode_headers().map_err(|error| not_read(&error))?;
    let (Some(space), Some((own_width, height))) = (decoder.input_colorspace(), decoder.dimensions()) else {
        return Err(ends_early());
    };
    if own_width != width || width * space.num_components() != row_bytes || height < rows.len() / row_bytes {
        return Err(not_read(&"its size is not that of its strip or tile"));
    }
    if (height * row_bytes) as u64 > stored.len() as u64 * MAX_RATIO {
        return Err(ends_early());
    }
    if is_ycbcr && space == ColorSpace::RGB {
        return Err(not_read(&"it is RGB, in a page that is marked as YCbCr"));
    }
    // The page says what the channels mean, so they are not converted.
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let pixels = decoder.decode().map_err(|error| not_read(&error))?;
    rows.copy_from_slice(pixels.get(..rows.len()).ok_or_else(ends_early)?);
    Ok(())
}

#[test]
fn pack_bits_skips_its_no_op_and_stops_at_the_end() {
    let mut rows = [0; 5];
    assert_eq!(pack_bits(&[128, 254, 7, 1, 8, 9], &mut rows), Some(()));
    assert_eq!(rows, [7, 7, 7, 8, 9]);
    assert_eq!(pack_bits(&[254, 7, 1, 8], &mut rows), None);
}
