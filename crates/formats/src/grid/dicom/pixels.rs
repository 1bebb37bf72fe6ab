//! Reads the frames of a file's pixel data, native or encapsulated (PS3.5 section 8 and annex A.4).

use std::io::{self, Read};
use std::sync::OnceLock;

use dicom_core::VR;

use super::format::PixelFormat;
use super::jpeg::{self, DECOMPRESS, Decoded};
use super::parser::PixelData;
use super::rle;
use crate::Input;
use crate::input::LazyInput;
use isomarch_core::error::{Error, Result, bail, error};

/// Keeps a false size from setting memory aside. Even blank frames compress by less.
const MAX_RATIO: u64 = 1 << 13;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Native,
    /// Native frames, one in each fragment.
    Fragments,
    Deflate,
    Rle,
    Jpeg,
    Jpeg2000,
}

impl Encoding {
    fn of(data: &PixelData) -> Result<Self> {
        let syntax = &data.syntax;
        let name = match syntax.strip_prefix("1.2.840.10008.1.2.").unwrap_or_default() {
            "4.110" | "4.111" | "4.112" => "JPEG XL",
            rest if rest.starts_with("4.10") => "video",
            _ if syntax == "1.2.840.113619.5.2" => "GE's private big-endian pixel data",
            _ if data.length.is_some() => return Ok(Self::Native),
            "1.98" => return Ok(Self::Fragments),
            "8.1" => return Ok(Self::Deflate),
            "5" => return Ok(Self::Rle),
            "4.90" | "4.91" | "4.92" | "4.93" | "4.201" | "4.202" | "4.203" => return Ok(Self::Jpeg2000),
            rest if ("4.50"..="4.81").contains(&rest) => return Ok(Self::Jpeg),
            _ => "this compression",
        };
        bail!(Unsupported, "{name} (transfer syntax {syntax}) is not read; {DECOMPRESS}")
    }
}

pub struct Pixels {
    pub file: LazyInput,
    pub format: PixelFormat,
    pub frames: usize,
    data: PixelData,
    encoding: Encoding,
    /// The pieces of a file of many frames, so that it is read only once.
    loaded: OnceLock<Result<Vec<Vec<u8>>>>,
}

fn short() -> Error {
    error!(Malformed, "there are fewer samples than the header counts; the file is truncated")
}

impl Pixels {
    pub fn new(file: LazyInput, input: &Input, data: PixelData, format: PixelFormat, frames: usize) -> Result<Self> {
        let encoding = Encoding::of(&data)?;
        let needed = ((format.samples() * format.bits) as u64).saturating_mul(frames as u64).div_ceil(8);
        let available = data.within(input.clone()).size_limit();
        match data.length {
            Some(length) if needed > length.min(available) => return Err(short()),
            Some(length) if frames == 1 && length / 2 >= needed.max(2) => {
                bail!(Malformed, "there are more samples than the header counts; the file is corrupt")
            }
            // Each fragment has a header of 8 bytes.
            None if frames as u64 > available / 8 => return Err(short()),
            _ if frames > 1 << 20 || needed / MAX_RATIO > input.size_limit() => {
                let [columns, rows] = format.dims;
                bail!(TooLarge, "{frames} frames of {columns} × {rows} are too much for this file; check its header");
            }
            _ => {}
        }
        if data.is_big_endian && data.vr == VR::OW && format.bits != 16 {
            bail!(
                Unsupported,
                "big-endian samples of {} bits are not read; convert the file to little-endian with dcmconv",
                format.bits
            );
        }
        Ok(Self { file, format, frames, data, encoding, loaded: OnceLock::new() })
    }

    pub fn is_compressed(&self) -> bool {
        self.encoding != Encoding::Native
    }

    /// Fills an aligned plane with a frame's stored values.
    pub fn read(&self, frame: usize, plane: &mut [u8]) -> Result<()> {
        let value = self.data.within(self.file.open()?);
        let mut format = self.format;
        if self.encoding == Encoding::Native && format.bits > 1 && value.plain_file().is_some() {
            value.skip((frame * plane.len()) as u64).header_stream()?.read_exact(plane)?;
        } else if self.frames == 1 {
            self.decode(&self.load(&value)?, frame, plane, &mut format)?;
        } else {
            let pieces = self.loaded.get_or_init(|| self.load(&value)).as_ref().map_err(Error::clone)?;
            self.decode(pieces, frame, plane, &mut format)?;
        }
        if self.data.is_big_endian {
            format.sample_type.swap_bytes(plane);
        }
        format.extend_stored_bits(plane);
        Ok(())
    }

    /// The bits from one native frame to the next. The standard has no padding between frames of single bits,
    /// but some writers fill each up to a byte or a word, which the length gives away.
    fn stride(&self) -> usize {
        let packed = self.format.samples() * self.format.bits;
        let is_length = |stride: &usize| {
            let bytes = (*stride as u64 * self.frames as u64).div_ceil(8);
            self.data.length.is_some_and(|length| length.div_ceil(2) == bytes.div_ceil(2))
        };
        let strides = [1, 8, 16].map(|unit| packed.next_multiple_of(unit));
        strides.into_iter().filter(|_| self.format.bits == 1).find(is_length).unwrap_or(packed)
    }

    /// Native pixel data as one piece, or else a piece for each frame.
    fn load(&self, value: &Input) -> Result<Vec<Vec<u8>>> {
        let mut stream = value.stream()?;
        let mut take = |length: u64| {
            let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
            let count = stream.by_ref().take(length).read_to_end(&mut bytes)?;
            if count as u64 == length { Ok(bytes) } else { Err(short()) }
        };
        let pieces = match self.data.length {
            Some(length) => vec![take(length)?],
            None => {
                let mut items = Vec::new();
                loop {
                    match take(8)?[..] {
                        [0xfe, 0xff, 0, 0xe0, a, b, c, d] => items.push(take(u32::from_le_bytes([a, b, c, d]).into())?),
                        [0xfe, 0xff, 0xdd, 0xe0, ..] => break frames_of(items, self.frames)?,
                        _ => bail!(Malformed, "a fragment of the pixel data has a false length; the file is corrupt"),
                    }
                }
            }
        };
        // An archive's checksum is tested at the end of the member.
        io::copy(&mut stream, &mut io::sink())?;
        Ok(pieces)
    }

    fn decode(&self, pieces: &[Vec<u8>], frame: usize, plane: &mut [u8], format: &mut PixelFormat) -> Result<()> {
        let Decoded { samples, precision } = match self.encoding {
            Encoding::Native => return unpack(&pieces[0], frame * self.stride(), format.bits, plane),
            Encoding::Fragments => return unpack(&pieces[frame], 0, format.bits, plane),
            Encoding::Deflate => {
                let mut bytes = Vec::new();
                flate2::bufread::DeflateDecoder::new(&pieces[frame][..])
                    .take(plane.len() as u64)
                    .read_to_end(&mut bytes)?;
                return unpack(&bytes, 0, format.bits, plane);
            }
            Encoding::Rle if format.bits == 1 => bail!(Unsupported, "RLE of single bits is not read; {DECOMPRESS}"),
            Encoding::Rle => return rle::decode(&pieces[frame], format.sample_type.size(), plane).ok_or_else(short),
            Encoding::Jpeg => jpeg::decode(&pieces[frame], format.dims)?,
            Encoding::Jpeg2000 => jpeg::decode_2000(&pieces[frame], format.dims)?,
        };
        if samples.len() != format.samples() {
            return Err(short());
        }
        if let Some(precision) = precision {
            // Lossy coding may overshoot Bits Stored, and dropping the high bits would turn white into black.
            let is_lossy = [".81", ".91", ".93", ".203"].iter().any(|end| self.data.syntax.ends_with(end));
            format.stored_bits = precision.clamp(1, if is_lossy { format.bits } else { format.stored_bits });
        }
        match format.sample_type.size() {
            1 if format.bits == 1 => plane.iter_mut().zip(samples).for_each(|(to, from)| *to = u8::from(from != 0)),
            1 if samples.iter().all(|&sample| (-128..256).contains(&(sample as i32))) => {
                plane.iter_mut().zip(samples).for_each(|(to, from)| *to = from as u8);
            }
            2 => bytemuck::cast_slice_mut::<u8, u16>(plane).iter_mut().zip(samples).for_each(|(to, x)| *to = x as u16),
            4 => plane.copy_from_slice(bytemuck::cast_slice(&samples)),
            _ => bail!(Malformed, "the compressed samples do not suit Bits Allocated; {DECOMPRESS}"),
        }
        Ok(())
    }
}

/// Copies the frame of native pixel data that starts at this bit.
fn unpack(bytes: &[u8], start: usize, bits: usize, plane: &mut [u8]) -> Result<()> {
    if bits > 1 {
        plane.copy_from_slice(bytes.get(start / 8..start / 8 + plane.len()).ok_or_else(short)?);
        return Ok(());
    }
    // The least significant bit comes first.
    for (bit, sample) in (start..).zip(plane) {
        *sample = bytes.get(bit / 8).ok_or_else(short)? >> (bit % 8) & 1;
    }
    Ok(())
}

/// Joins the fragments of each frame. The first item is the Basic Offset Table, which may be empty.
fn frames_of(items: Vec<Vec<u8>>, count: usize) -> Result<Vec<Vec<u8>>> {
    let is_one_each = items.len() == count + 1;
    let mut items = items.into_iter();
    let table = items.next().unwrap_or_default();
    let offsets = Vec::from_iter(table.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes) as usize));
    let mut frames = Vec::<Vec<u8>>::new();
    let mut offset = 0;
    for fragment in items {
        let starts_frame = match offsets.len() == count {
            _ if is_one_each || count == 1 => is_one_each,
            true => offsets.get(frames.len()) == Some(&offset),
            false => {
                [&b"\xff\xd8\xff"[..], b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP"].iter().any(|s| fragment.starts_with(s))
            }
        };
        offset += fragment.len() + 8;
        match frames.last_mut() {
            Some(frame) if !starts_frame => frame.extend(fragment),
            _ => frames.push(fragment),
        }
    }
    if frames.len() != count {
        bail!(Malformed, "the header counts {count} frames, but there are {}; export the file again", frames.len());
    }
    Ok(frames)
}
