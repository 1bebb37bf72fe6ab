//! PNG. Colour is converted to luminance, and a fully transparent pixel is a missing sample.

use std::io::{BufReader, Read, Seek};

use png::{BitDepth, Decoder, DecodingError, Limits, Reader, Transformations};

use super::pixels::luminance;
use super::{Format, Request};
use crate::error::{Error, Result, bail, error};
use crate::formats::Input;
use crate::formats::codec::MAX_DEFLATE_RATIO;
use crate::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "png", extensions: &["png"], recognises: |head| head.starts_with(b"\x89PNG"), open };

impl From<DecodingError> for Error {
    fn from(error: DecodingError) -> Self {
        match error {
            DecodingError::IoError(error) => error.into(),
            _ => error!(Malformed, "the PNG is corrupt or truncated ({error}); export it again"),
        }
    }
}

fn reader(input: &Input) -> Result<Reader<BufReader<impl Read + Seek + use<>>>> {
    let mut decoder = Decoder::new_with_limits(BufReader::new(input.seekable()), Limits::default());
    // Palettes become colours, and greys of fewer than eight bits are spread over 0 to 255.
    decoder.set_transformations(Transformations::EXPAND);
    let reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    if (reader.info().raw_row_length() as u64).saturating_mul(height.into())
        > input.size_limit().saturating_mul(MAX_DEFLATE_RATIO)
    {
        bail!(Malformed, "the file cannot hold {width} × {height} pixels; it is truncated or corrupt");
    }
    Ok(reader)
}

fn open(input: &Input, _: &Request) -> Result<Grid<'static>> {
    let mut reader = reader(&input.spooled()?)?;
    let (width, height) = reader.info().size();
    let (colour, depth) = reader.output_color_type();
    let sample_type = if depth == BitDepth::Sixteen { SampleType::U16 } else { SampleType::U8 };
    let mut header = Header { is_picture: true, ..Header::new([width as usize, height as usize, 1], sample_type)? };
    let mut bytes = vec![0; header.plane_bytes() * colour.samples()];
    reader.next_frame(&mut bytes)?;
    reader.finish()?;
    if colour.samples() == 1 && sample_type == SampleType::U8 {
        return Ok(Grid::from_samples(header, bytes));
    }

    let size = sample_type.size();
    let channel = |pixel: &[u8], index: usize| {
        pixel[size * index..][..size].iter().fold(0, |value, &byte| value << 8 | u16::from(byte))
    };
    let pixels = || bytes.chunks_exact(size * colour.samples());
    let grey = |pixel| match colour.samples() {
        1 | 2 => channel(pixel, 0),
        _ => luminance([0, 1, 2].map(|index| channel(pixel, index).into())).round() as u16,
    };
    let mut values: Vec<u16> = pixels().map(grey).collect();
    let alpha = |pixel| if colour.samples() % 2 == 0 { channel(pixel, colour.samples() - 1) } else { 1 };
    if pixels().any(|pixel| alpha(pixel) == 0) {
        let mut shown = pixels().filter(|pixel| alpha(pixel) > 0).map(grey);
        if shown.next().is_some_and(|first| shown.any(|other| other != first)) {
            let marked = values
                .into_iter()
                .zip(pixels())
                .map(|(value, pixel)| if alpha(pixel) > 0 { value.into() } else { f32::NAN });
            return Ok(Grid::from_samples(Header { sample_type: SampleType::F32, ..header }, marked.collect()));
        }
        header.notes.push("the picture is one colour on a transparent background, so its opacity is used".into());
        values = pixels().map(alpha).collect();
    }
    Ok(match sample_type {
        SampleType::U8 => Grid::from_samples(header, values.into_iter().map(|value| value as u8).collect()),
        _ => Grid::from_samples(header, values),
    })
}
