//! NumPy's `.npy`, versions 1 to 3: a Python dictionary, then the samples.
//!
//! The samples are bools, integers of 8 to 64 bits or floats of 16 to 64, in either byte order, and in C or Fortran
//! order. Surplus axes of length 1 are dropped. Time and channel axes must be adjacent.

pub mod write;

use super::axes::Array;
use super::payload::Payload;
use super::{Format, Holds, Request};
use crate::Input;
use crate::bytes::Fields;
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::{Grid, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "npy",
    holds: Holds::Volume,
    extensions: &["npy"],
    recognises: |head| head.starts_with(MAGIC),
    open,
};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 1 << 20;

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let head = input.first_bytes(12)?;
    if !head.starts_with(MAGIC) || head.len() < 12 {
        bail!(Malformed, "not a NumPy file, or one cut off at its start; write it with numpy.save");
    }
    let fields = Fields { bytes: &head, big_endian: false };
    let (start, length) = match head[6] {
        1 => (10, usize::from(fields.u16(8))),
        2 | 3 => (12, fields.u32(8) as usize),
        version => bail!(Unsupported, "version {version} of the NumPy format is not read; write it with numpy.save"),
    };
    let bytes = input.first_bytes((start + length.min(MAX_HEADER_BYTES)) as u64)?;
    if bytes.len() < start + length {
        bail!(Malformed, "the header claims {length} bytes, which it does not have; the file is truncated or corrupt");
    }
    let text = String::from_utf8_lossy(&bytes[start..]).replace('"', "'");
    let corrupt = |key| error!(Malformed, "the header has no readable '{key}'; the file is corrupt, so save it again");
    let value = |key| {
        let after_key = text.split_once(&format!("'{key}'")).and_then(|(_, rest)| rest.trim_start().strip_prefix(':'));
        after_key.map(str::trim_start).ok_or_else(|| corrupt(key))
    };
    let enclosed = |key, open, close| {
        let inner = value(key)?.strip_prefix(open).and_then(|rest: &str| rest.split_once(close));
        inner.map(|(inner, _)| inner).ok_or_else(|| corrupt(key))
    };

    if value("descr")?.starts_with('[') {
        bail!(Unsupported, "a structured array has several values per sample; save one of its fields");
    }
    let (sample_type, big_endian) = parse_type(enclosed("descr", '\'', '\'')?)?;
    let first_is_fastest = match value("fortran_order")? {
        order if order.starts_with("True") => true,
        order if order.starts_with("False") => false,
        _ => return Err(corrupt("fortran_order")),
    };
    // Python 2 wrote an L after long integers.
    let sizes = enclosed("shape", '(', ')')?.split_terminator(',').map(|size| size.trim().trim_end_matches('L'));
    let shape = sizes.filter(|size| !size.is_empty()).map(str::parse).collect::<Result<Vec<_>, _>>();
    let shape = shape.map_err(|_| corrupt("shape"))?;

    let (header, frames) = Array { shape: &shape, first_is_fastest, sample_type }.header(request, "xyz")?;
    Payload::new(input.clone().skip(bytes.len() as u64), big_endian, frames).open(header)
}

/// Parses a type string such as `<f4` into the sample type and whether it is big-endian.
pub fn parse_type(text: &str) -> Result<(SampleType, bool)> {
    let big_endian = text.starts_with('>') || (!text.starts_with('<') && cfg!(target_endian = "big"));
    let mut characters = text.trim_start_matches(['<', '>', '=', '|']).chars();
    let kind = characters.next().unwrap_or_default();
    match characters.as_str().parse().ok().and_then(|size| SampleType::of_kind(kind, size)) {
        Some(sample_type) => Ok((sample_type, big_endian)),
        None if kind == 'c' => bail!(Unsupported, "complex samples have no level; save numpy.abs(array) or array.real"),
        None if kind == 'O' => {
            bail!(Unsupported, "an object array holds pickles, not samples; save array.astype('float32')")
        }
        None => bail!(Unsupported, "samples of type '{text}' are not read; save array.astype('float64')"),
    }
}
