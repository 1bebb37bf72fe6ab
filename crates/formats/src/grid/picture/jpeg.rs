//! JPEG, sequential or progressive, with eight bits to a sample.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::pixels::Pixels;
use crate::Input;
use crate::grid::{Format, Holds};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::check_size;

pub const FORMAT: Format = Format {
    name: "jpeg",
    holds: Holds::Slice,
    extensions: &["jpg", "jpeg"],
    recognises: |head| head.starts_with(&[0xff, 0xd8, 0xff]),
    open: |input, request| super::open(input, decode(input)?, request),
};

/// Huffman coding spends at least one bit on each block of 8 × 8.
const MAX_PIXELS_PER_BYTE: usize = 8 * 64;

pub(super) fn decode(input: &Input) -> Result<Pixels> {
    decode_bytes(&input.bytes()?)
}

pub fn decode_bytes(bytes: &[u8]) -> Result<Pixels> {
    if let Some(kind) = unread_kind(bytes) {
        bail!(Unsupported, "{kind} is not read; save the picture as PNG or TIFF");
    }
    let failed = |cause: DecodeErrors| {
        error!(Malformed, "the JPEG cannot be decoded ({}); save it again, or as PNG", cause.to_string().trim())
    };
    // Unless it is strict, the decoder fills the rest of a truncated picture with grey.
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(failed)?;
    let (width, height) = decoder.info().map_or((0, 0), |info| (info.width.into(), info.height.into()));
    check_size([width, height, 1])?;
    if width * height / MAX_PIXELS_PER_BYTE > bytes.len() {
        bail!(Malformed, "the file cannot hold {width} × {height} pixels; it is truncated or corrupt");
    }
    let colours = if decoder.input_colorspace() == Some(ColorSpace::Luma) { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let samples = decoder.decode().map_err(failed)?;
    if samples.len() != width * height * colours.num_components() {
        bail!(Unsupported, "a JPEG with these components is not read; save the picture as PNG or TIFF");
    }
    Ok(Pixels::new(width, height, colours.num_components(), samples).upright(decoder.exif().map(Vec::as_slice)))
}

/// The name of a valid kind of JPEG that is not read, going by the frame header.
fn unread_kind(bytes: &[u8]) -> Option<&'static str> {
    let mut rest = bytes.get(2..)?;
    loop {
        rest = match *rest {
            [0xff, 0xff, ..] => &rest[1..],
            [0xff, 0xc0..=0xc2, _, _, 12, ..] => return Some("12-bit JPEG"),
            [0xff, 0xc0..=0xc2, _, _, _, _, _, _, _, 4, ..] => return Some("CMYK JPEG"),
            [0xff, 0xc0..=0xc2, ..] => return None,
            [0xff, 0xc3, ..] => return Some("lossless JPEG"),
            [0xff, 0xc5..=0xc7 | 0xde, ..] => return Some("hierarchical JPEG"),
            [0xff, 0xc9..=0xcf, ..] => return Some("JPEG with arithmetic coding"),
            [0xff, 0xf7, ..] => return Some("JPEG-LS"),
            [0xff, _, high, low, ..] => rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?,
            _ => return None,
        };
    }
}
