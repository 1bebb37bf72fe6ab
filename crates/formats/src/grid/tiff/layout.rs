//! What the pixels of a page are.

use super::page::{Dialect, Page};
use super::tag;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{SampleType, check_size};

/// What all pages of a stack have in common.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Layout {
    /// As stored, whatever the orientation.
    pub dims: [usize; 2],
    pub sample_type: SampleType,
    pub bits: usize,
    pub channels: usize,
    pub is_colour: bool,
    /// The channel of opacity.
    pub alpha: Option<usize>,
}

pub const MIN_IS_WHITE: usize = 0;
pub const MIN_IS_BLACK: usize = 1;
pub const RGB: usize = 2;
pub const PALETTE: usize = 3;
pub const MASK: usize = 4;
pub const YCBCR: usize = 6;

impl Layout {
    pub fn of(page: &Page) -> Result<Self> {
        if page.integer_or(tag::IMAGE_DEPTH, 1)? > 1 {
            bail!(Unsupported, "volumetric pages (ImageDepth) are not read; save the stack with a page for each plane");
        }
        let dims = page.dims()?;
        check_size([dims[0], dims[1], 1])?;
        let channels @ 1..=0xffff = page.integer_or(tag::SAMPLES_PER_PIXEL, 1)? else {
            bail!(Malformed, "the TIFF's SamplesPerPixel is corrupt; export it again");
        };
        let is_colour = match page.integer_or(tag::PHOTOMETRIC, MIN_IS_BLACK)? {
            // The first channel of YCbCr is the luminance already.
            MIN_IS_WHITE | MIN_IS_BLACK | PALETTE | MASK | YCBCR => false,
            // Zeiss marks fluorescence channels as colours.
            RGB => channels >= 3 && page.dialect != Dialect::Lsm,
            other => {
                let name = match other {
                    5 => "CMYK".into(),
                    8..=10 => "Lab".into(),
                    32803 | 34892 => "raw camera".into(),
                    32844 | 32845 => "LogLuv".into(),
                    _ => format!("PhotometricInterpretation {other}"),
                };
                bail!(Unsupported, "{name} pixels are not read; save the image as grey or RGB")
            }
        };
        let shared = |tag, name| -> Result<usize> {
            let values = page.integers(tag)?;
            if values.iter().take(channels).any(|value| *value != values[0]) {
                bail!(Unsupported, "channels that differ in {name} are not read; save one channel on its own");
            }
            Ok(values.first().map_or(1, |&value| value as usize))
        };
        let bits = shared(tag::BITS_PER_SAMPLE, "BitsPerSample")?;
        let (kind, name) = match shared(tag::SAMPLE_FORMAT, "SampleFormat")? {
            2 => ('i', "signed"),
            3 => ('f', "floating-point"),
            5 | 6 => bail!(Unsupported, "complex samples have no level; save their magnitude"),
            _ => ('u', "unsigned"),
        };
        // Writers disagree on the byte order of 24 bits.
        let is_read = matches!((kind, bits), (_, 8 | 16 | 32 | 64) | ('u', 1..=23 | 25..=31));
        let Some(sample_type) =
            is_read.then(|| SampleType::of_kind(kind, bits.div_ceil(8).next_power_of_two())).flatten()
        else {
            bail!(Unsupported, "{name} samples of {bits} bits are not read; save the image with 8, 16 or 32");
        };
        let extras = page.integers(tag::EXTRA_SAMPLES)?;
        let alpha = extras.iter().position(|kind| matches!(kind, 1 | 2));
        let alpha = alpha.and_then(|index| (channels + index).checked_sub(extras.len()));
        Ok(Self { dims, sample_type, bits, channels, is_colour, alpha })
    }

    /// The number of channels that are read as separate frames. Colour counts as one.
    pub fn bands(self) -> usize {
        if self.is_colour { 1 } else { self.channels }
    }

    pub fn is_packed(self) -> bool {
        self.bits != 8 * self.sample_type.size()
    }

    pub fn pixels(self) -> usize {
        self.dims[0] * self.dims[1]
    }

    pub fn describe(self) -> String {
        format!("{} × {} × {} {}", self.dims[0], self.dims[1], self.channels, self.sample_type.name())
    }
}
