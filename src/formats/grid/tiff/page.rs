//! One page of a TIFF file, decoded to its stored values.
//!
//! The tiff crate refuses palettes, inverts WhiteIsZero images, and can only reach a page by walking all
//! earlier ones. So it reads through an overlay that makes this page the first, and marks it as plain grey.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use crate::error::{Error, Result, bail, error};
use crate::formats::grid::bytes::Fields;
use crate::formats::grid::pixels::luminance;
use crate::formats::input::LazyInput;
use crate::formats::{Input, Overlaid, catch_panic};
use crate::grid::{Sample, SampleType, with_sample_type};

/// An upper bound on the ratio of any TIFF compression.
const MAX_RATIO: u64 = 8192;
/// SGI's tag for a whole volume in one page.
const IMAGE_DEPTH: Tag = Tag::Unknown(32997);

impl From<TiffError> for Error {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::UnsupportedError(error) => error!(
                Unsupported,
                "this kind of TIFF is not read ({error}); save it uncompressed, or with deflate or LZW"
            ),
            _ => error!(Malformed, "the TIFF is corrupt or truncated ({error}); export it again"),
        }
    }
}

#[derive(Clone)]
pub struct Page {
    pub file: LazyInput,
    /// Bytes that the decoder sees in place of the file's, with their offsets.
    overlay: Vec<(u64, Vec<u8>)>,
}

/// What all pages of a stack have in common.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Layout {
    pub dims: [usize; 2],
    pub sample_type: SampleType,
    bits: usize,
    channels: usize,
    pub is_colour: bool,
    /// One uncompressed channel of whole bytes.
    pub is_plain: bool,
}

impl Layout {
    /// The number of channels that are read as separate frames. Colour counts as one.
    pub fn bands(self) -> usize {
        if self.is_colour { 1 } else { self.channels }
    }
}

/// The full images in a file, without thumbnails, overviews or masks.
pub fn pages(input: &Input) -> Result<Vec<Page>> {
    pages_of(LazyInput::Open(input.spooled()?))
}

pub fn pages_of_companion(input: &Input, name: &str) -> Result<Vec<Page>> {
    pages_of(LazyInput::companion(input, name.as_ref()))
}

fn pages_of(source: LazyInput) -> Result<Vec<Page>> {
    let input = source.open()?;
    let mut file = input.seekable();
    let mut read = |offset: u64, length: u64| -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        if file.by_ref().take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        Ok(bytes)
    };
    let head = read(0, 16)?;
    let big_endian = head[0] == b'M';
    let number = |bytes: &[u8]| {
        let fields = Fields { bytes, big_endian };
        match bytes.len() {
            2 => fields.u16(0).into(),
            4 => fields.u32(0).into(),
            _ => fields.u64(0),
        }
    };
    // BigTIFF has wider offsets and counts.
    let (word, count_bytes) = match (&head[..2], number(&head[2..4])) {
        (b"II" | b"MM", 42) => (4, 2),
        (b"II" | b"MM", 43) => (8, 8),
        _ => bail!(Malformed, "not a TIFF file; export it again"),
    };
    let mut link = head[word..2 * word].to_vec();
    let mut pages = Vec::new();
    let mut bytes_left = input.size_limit();
    while let offset @ 1.. = number(&link) {
        let entry_bytes = 4 + 2 * word;
        let length = number(&read(offset, count_bytes)?).saturating_mul(entry_bytes as u64).saturating_add(word as u64);
        // If the directories add up to more than the file's size, their links form a cycle.
        let Some(rest) = bytes_left.checked_sub(length) else {
            bail!(Malformed, "the TIFF's list of pages is corrupt or truncated; export it again")
        };
        let entries = read(offset + count_bytes, length)?;
        let next = entries[entries.len() - word..].to_vec();
        let mut overlay = vec![(word as u64, std::mem::replace(&mut link, next))];
        let mut is_image = true;
        for (index, entry) in entries.chunks_exact(entry_bytes).enumerate() {
            let value = &entry[4 + word..][..if number(&entry[2..4]) == 3 { 2 } else { 4 }];
            match (Tag::from_u16_exhaustive(number(&entry[..2]) as u16), number(value)) {
                (Tag::NewSubfileType, kind) => is_image = kind & 0b101 == 0,
                (IMAGE_DEPTH, 2..) => {
                    bail!(
                        Unsupported,
                        "volumetric pages (ImageDepth) are not read; save the stack with a page for each plane"
                    )
                }
                (Tag::PhotometricInterpretation, 0 | 3) => {
                    let mut one = vec![0; value.len()];
                    one[if big_endian { value.len() - 1 } else { 0 }] = 1;
                    overlay.push((offset + count_bytes + (index * entry_bytes + 4 + word) as u64, one));
                }
                _ => {}
            }
        }
        pages.extend((is_image || pages.is_empty()).then(|| Page { file: source.clone(), overlay }));
        bytes_left = rest;
    }
    if pages.is_empty() {
        bail!(Malformed, "the TIFF has no image; export it again");
    }
    Ok(pages)
}

impl Page {
    pub fn decoder(&self) -> Result<Decoder<impl Read + Seek + use<>>> {
        let input = self.file.open()?;
        let file = BufReader::new(Overlaid { file: input.seekable(), overlay: self.overlay.clone() });
        let mut limits = Limits::default();
        limits.decoding_buffer_size =
            usize::try_from(input.size_limit().saturating_mul(MAX_RATIO)).unwrap_or(usize::MAX);
        limits.ifd_value_size = input.size_limit() as usize;
        limits.intermediate_buffer_size = usize::MAX;
        catch_panic(|| Ok(Decoder::new(file)?.with_limits(limits)))
    }

    /// The ImageDescription tag, decoded leniently: it is not always the ASCII that the standard requires.
    pub fn description(&self) -> Result<String> {
        let mut decoder = self.decoder()?;
        let length = decoder.image_ifd().find_entry(Tag::ImageDescription).map_or(0, |entry| entry.count());
        let mut bytes = vec![0; length.min(self.file.open()?.size_limit()) as usize];
        decoder.image_ifd().find_tag_bytes(Tag::ImageDescription, &mut bytes, 0)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }

    pub fn layout(&self) -> Result<Layout> {
        self.layout_from(&mut self.decoder()?)
    }

    fn layout_from(&self, decoder: &mut Decoder<impl Read + Seek>) -> Result<Layout> {
        let (bits, channels, is_colour) = match decoder.colortype()? {
            ColorType::Gray(bits) => (bits, 1, false),
            ColorType::Multiband { bit_depth, num_samples } => (bit_depth, num_samples, false),
            // The first channel is the luminance already.
            ColorType::YCbCr(bits) => (bits, 3, false),
            ColorType::RGB(bits) => (bits, 3, true),
            ColorType::RGBA(bits) => (bits, 4, true),
            other => bail!(Unsupported, "{other:?} pixels are not read; save the image as grey or RGB"),
        };
        let format =
            decoder.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?.and_then(|formats| formats.first().copied());
        let kind = match format {
            Some(2) => 'i',
            Some(3) => 'f',
            Some(5 | 6) => bail!(Unsupported, "complex samples have no level; save their magnitude"),
            _ => 'u',
        };
        let is_whole = bits.is_power_of_two() && (bits >= 8 || channels == 1);
        let Some(sample_type) = SampleType::of_kind(kind, usize::from(bits).div_ceil(8)).filter(|_| is_whole) else {
            bail!(Unsupported, "samples of {bits} bits are not read; save the image with 8, 16 or 32");
        };
        let (width, height) = decoder.dimensions()?;
        let bytes = (u64::from(width) * u64::from(height)).saturating_mul(u64::from(bits) * u64::from(channels)) / 8;
        let ratio = if decoder.find_tag_unsigned::<u16>(Tag::Compression)?.unwrap_or(1) == 1 { 1 } else { MAX_RATIO };
        if bytes > self.file.open()?.size_limit().saturating_mul(ratio) {
            bail!(Malformed, "the file cannot hold {width} × {height} pixels; it is truncated or corrupt");
        }
        Ok(Layout {
            dims: [width as usize, height as usize],
            sample_type,
            bits: bits.into(),
            channels: channels.into(),
            is_colour,
            is_plain: ratio == 1 && channels == 1 && bits >= 8,
        })
    }

    /// Decodes one band, or the luminance of a colour image.
    pub fn read(&self, layout: Layout, band: usize, plane: &mut [u8]) -> Result<()> {
        catch_panic(|| self.decode(layout, band, plane))
    }

    fn decode(&self, layout: Layout, band: usize, plane: &mut [u8]) -> Result<()> {
        let mut decoder = self.decoder()?;
        let own = self.layout_from(&mut decoder)?;
        if own != (Layout { is_plain: own.is_plain, ..layout }) {
            let describe = |Layout { dims: [width, height], sample_type, channels, .. }| {
                format!("{width} × {height} × {channels} {}", sample_type.name())
            };
            bail!(
                Malformed,
                "a page is {}, but the first is {}; a volume needs slices that are all alike",
                describe(own),
                describe(layout)
            );
        }
        if layout.channels == 1 && layout.bits >= 8 {
            return Ok(decoder.read_image_bytes(plane)?);
        }
        let mut decoded = DecodingResult::U8(vec![]);
        let is_planar = decoder.read_image_to_buffer(&mut decoded)?.planes > 1;
        let buffer = decoded.as_buffer(0);
        let [width, height] = layout.dims;
        if layout.bits < 8 {
            for (row, packed) in
                plane.chunks_mut(width).zip(buffer.as_bytes().chunks((width * layout.bits).div_ceil(8)))
            {
                for (sample, bit) in row.iter_mut().zip((0..).step_by(layout.bits)) {
                    *sample = packed[bit / 8] << (bit % 8) >> (8 - layout.bits);
                }
            }
            return Ok(());
        }
        if buffer.byte_len() < plane.len() * layout.channels {
            bail!(
                Unsupported,
                "the TIFF's channels are laid out in a way that is not read; save one channel on its own"
            );
        }
        with_sample_type!(layout.sample_type, T => {
            let samples: &[T] = bytemuck::cast_slice(buffer.as_bytes());
            let at = |pixel, channel| samples[if is_planar { channel * width * height + pixel } else { pixel * layout.channels + channel }];
            for (pixel, slot) in bytemuck::cast_slice_mut::<u8, T>(plane).iter_mut().enumerate() {
                let grey = || <T as Sample>::from_f64(luminance([0, 1, 2].map(|channel| at(pixel, channel).to_f64())));
                *slot = if layout.is_colour { grey() } else { at(pixel, band) };
            }
        });
        Ok(())
    }
}
