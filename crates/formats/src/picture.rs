//! Writes pictures as PNG.

use std::io::Write;

use super::{Encoding, FileType};
use isomarch_core::error::Result;

pub const PNG: FileType = FileType { name: "png", encoding: Encoding::Binary };

pub fn write([width, height]: [usize; 2], pixels: &[[u8; 3]], out: &mut dyn Write) -> Result<()> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_deflate_compression(png::DeflateCompression::Level(3));
    let encoded = encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels.as_flattened()));
    encoded.map_err(std::io::Error::from)?;
    Ok(out.write_all(&bytes)?)
}
