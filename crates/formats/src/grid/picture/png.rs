//! PNG.

use std::io::{BufReader, Read, Seek};

use png::{BitDepth, ColorType, Decoder, DecodingError, Limits, Reader, Transformations};

use super::pixels::{Pixels, unpacked};
use crate::Input;
use crate::codec::MAX_DEFLATE_RATIO;
use crate::grid::{Format, Holds, Request};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::{SampleType, check_size};

pub const FORMAT: Format = Format {
    name: "png",
    holds: Holds::Slice,
    extensions: &["png"],
    recognises: |head| head.starts_with(b"\x89PNG"),
    open: |input, request| super::open(input, decode(input)?, request),
};

fn corrupt(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(error) => error.into(),
        _ => error!(Malformed, "the PNG is corrupt or truncated ({error}); export it again"),
    }
}

fn reader(input: &Input) -> Result<Reader<BufReader<impl Read + Seek + use<>>>> {
    let mut decoder = Decoder::new_with_limits(BufReader::new(input.seekable()), Limits::default());
    if decoder.read_header_info().map_err(corrupt)?.color_type != ColorType::Indexed {
        // Greys of fewer than eight bits are spread over 0 to 255, and a transparent colour becomes alpha.
        decoder.set_transformations(Transformations::EXPAND);
    }
    let reader = decoder.read_info().map_err(corrupt)?;
    let (width, height) = reader.info().size();
    if (reader.info().raw_row_length() as u64).saturating_mul(height.into())
        > input.size_limit().saturating_mul(MAX_DEFLATE_RATIO)
    {
        bail!(Malformed, "the file cannot hold {width} × {height} pixels; it is truncated or corrupt");
    }
    Ok(reader)
}

/// Whether the header tells of transparency, or of colours that are wanted as labels.
pub(super) fn needs_survey(input: &Input, request: &Request) -> bool {
    input.spooled().and_then(|input| reader(&input)).is_ok_and(|reader| match reader.info().color_type {
        ColorType::Rgb | ColorType::Indexed if request.labels => true,
        ColorType::GrayscaleAlpha | ColorType::Rgba => true,
        _ => reader.info().trns.is_some(),
    })
}

pub(super) fn decode(input: &Input) -> Result<Pixels> {
    let mut reader = reader(&input.spooled()?)?;
    let (width, height) = (reader.info().width as usize, reader.info().height as usize);
    check_size([width, height, 1])?;
    let (colour, depth) = reader.output_color_type();
    let row_bytes = (width * colour.samples() * depth as usize).div_ceil(8);
    let mut bytes = vec![0; row_bytes * height];
    reader.next_frame(&mut bytes).map_err(corrupt)?;
    reader.finish().map_err(corrupt)?;
    if (depth as usize) < 8 {
        bytes = bytes.chunks_exact(row_bytes).flat_map(|row| unpacked(row, depth as usize).take(width)).collect();
    }

    let info = reader.info();
    let mut pixels = Pixels::new(width, height, colour.samples(), bytes);
    if depth == BitDepth::Sixteen {
        pixels.sample_type = SampleType::U16;
    }
    if info.color_type == ColorType::Grayscale && (info.bit_depth as u8) < 8 {
        pixels.gain = 255 / ((1 << info.bit_depth as u8) - 1);
    }
    if colour == ColorType::Indexed {
        let Some(palette) = &info.palette else { bail!(Malformed, "the PNG lacks its palette; export it again") };
        let alphas = info.trns.as_deref().unwrap_or_default().iter().copied().chain(std::iter::repeat(255));
        let entries = palette.as_chunks().0.iter().zip(alphas);
        pixels.palette = Some(entries.map(|(&[red, green, blue], alpha)| [red, green, blue, alpha]).collect());
    }
    if info.animation_control.is_some_and(|animation| animation.num_frames > 1) {
        pixels.notes.push("only the animation's first picture is read; save its frames as files to stack them".into());
    }
    Ok(pixels.upright(info.exif_metadata.as_deref()))
}
