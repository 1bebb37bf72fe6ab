//! Decodes a frame of the JPEG family. A stream's own size is checked before any memory is set aside for it.

use std::fmt::Display;

use super::{lossless, sequential};
use crate::catch_panic;
use crate::grid::picture;
use isomarch_core::error::{Error, Result, bail, error};

pub const DECOMPRESS: &str = "decompress the file with gdcmconv --raw";

pub struct Decoded {
    /// Negative samples are in two's complement.
    pub samples: Vec<u32>,
    /// The number of bits that the stream says are significant, if it is to be believed over Bits Stored.
    pub precision: Option<usize>,
}

/// The marker segments of a JPEG or JPEG-LS stream, up to its first scan.
#[derive(Default)]
pub struct Markers<'a> {
    /// The code of the start-of-frame marker.
    pub process: u8,
    pub precision: u8,
    pub dims: [usize; 2],
    pub components: u8,
    pub huffman_tables: Vec<&'a [u8]>,
    pub quantisation_tables: Vec<&'a [u8]>,
    /// Which of them the first component uses.
    pub quantisation_id: u8,
    pub restart_interval: usize,
    pub scan_header: &'a [u8],
    pub scan: &'a [u8],
}

impl<'a> Markers<'a> {
    fn of(stream: &'a [u8]) -> Option<Self> {
        let number = |high, low| usize::from(u16::from_be_bytes([high, low]));
        let mut markers = Self::default();
        let mut rest = stream.strip_prefix(b"\xff\xd8")?;
        loop {
            let &[0xff, code @ 1..=0xfe, high, low, ..] = rest else {
                rest = rest.get(1..)?;
                continue;
            };
            let body;
            (body, rest) = rest[4..].split_at_checked(number(high, low).checked_sub(2)?)?;
            match (code, body) {
                (0xc4, _) => markers.huffman_tables.push(body),
                (0xdb, _) => markers.quantisation_tables.push(body),
                (
                    0xc0..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf | 0xf7,
                    &[precision, a, b, c, d, components, _, _, quantisation_id, ..],
                ) => {
                    let dims = [number(c, d), number(a, b)];
                    markers = Self { process: code, precision, dims, components, quantisation_id, ..markers };
                }
                (0xdd, &[high, low]) => markers.restart_interval = number(high, low),
                (0xda, _) => return Some(Self { scan_header: body, scan: rest, ..markers }),
                _ => {}
            }
        }
    }
}

fn corrupt(cause: impl Display) -> Error {
    error!(Malformed, "the compressed frame is truncated or corrupt ({cause}); export the file again")
}

fn check_size(own: [usize; 2], components: usize, dims: [usize; 2]) -> Result<()> {
    if (own, components) != (dims, 1) {
        let ([x, y], [columns, rows]) = (own, dims);
        bail!(
            Malformed,
            "the compressed frame is {x} × {y} × {components}, but the header says {columns} × {rows} × 1; \
             export the file again"
        );
    }
    Ok(())
}

/// JPEG or JPEG-LS. The stream says which process it is of; the transfer syntax is often wrong about that.
pub fn decode(stream: &[u8], dims: [usize; 2]) -> Result<Decoded> {
    let mut markers = Markers::of(stream).ok_or_else(|| corrupt("it has no JPEG scan"))?;
    if markers.dims[1] == 0 {
        // The number of lines follows the scan.
        markers.dims[1] = dims[1];
    }
    check_size(markers.dims, markers.components.into(), dims)?;
    let widened = |samples: Vec<u16>| samples.into_iter().map(u32::from).collect();
    let refused = |form: &str| error!(Unsupported, "{form} is not read; {DECOMPRESS}");
    catch_panic(|| match (markers.process, markers.precision) {
        (0xc2, 8) => {
            let samples = picture::jpeg::decode_bytes(stream).map_err(|_| corrupt("progressive JPEG"))?.bytes;
            Ok(Decoded { samples: samples.into_iter().map(u32::from).collect(), precision: None })
        }
        (0xc0 | 0xc1, 8 | 12) => {
            let samples = sequential::decode(&markers).ok_or_else(|| corrupt("lossy JPEG"))?;
            Ok(Decoded { samples: widened(samples), precision: None })
        }
        (0xc2, bits) => Err(refused(&format!("progressive JPEG of {bits} bits"))),
        (0xc0 | 0xc1, bits) => Err(refused(&format!("lossy JPEG of {bits} bits"))),
        (0xc3, _) => {
            let samples = lossless::decode(&markers).ok_or_else(|| corrupt("lossless JPEG"))?;
            Ok(Decoded { samples: widened(samples), precision: None })
        }
        (0xf7, _) if !matches!(markers.scan_header, [_, _, 0, _, _, 0]) => {
            Err(refused("JPEG-LS with a mapping table or a point transform"))
        }
        (0xf7, bits) => match jpegls::decode(stream, dims[0] as u32, dims[1] as u32) {
            Ok((samples, ..)) => Ok(Decoded { samples: widened(samples), precision: Some(bits.into()) }),
            Err(jpegls::CodecError::Unsupported(form)) => Err(refused(&format!("this JPEG-LS ({form})"))),
            Err(error) => Err(corrupt(error)),
        },
        _ => Err(refused("arithmetic or hierarchical JPEG")),
    })
}

pub fn decode_2000(stream: &[u8], dims: [usize; 2]) -> Result<Decoded> {
    // The size segment starts the codestream, which some writers wrap in JP2 boxes.
    let start = memchr::memmem::find(stream, b"\xff\x4f\xff\x51").ok_or_else(|| corrupt("it is no JPEG 2000"))?;
    let stream = &stream[start..];
    let size = stream.first_chunk::<42>().ok_or_else(|| corrupt("it ends in its header"))?;
    let field = |at: usize| u32::from_be_bytes([size[at], size[at + 1], size[at + 2], size[at + 3]]) as usize;
    let own = [8, 12].map(|at| field(at).saturating_sub(field(at + 8)));
    check_size(own, u16::from_be_bytes([size[40], size[41]]).into(), dims)?;
    catch_panic(|| {
        // Unless it is strict, the decoder makes a blurred frame of a truncated stream.
        let parameters = jpeg2k::DecodeParameters::new().strict(true);
        let image = jpeg2k::Image::from_bytes_with(stream, parameters).map_err(corrupt)?;
        let component = image.components().first().ok_or_else(|| corrupt("it has no component"))?;
        let samples = component.data().iter().map(|&sample| sample as u32).collect();
        Ok(Decoded { samples, precision: Some(component.precision() as usize) })
    })
}
