//! The header of a classic NetCDF file, in versions 1, 2 and 5. Its numbers are big-endian.

use std::io::{self, Read};

use crate::grid::cf::{self, Attribute, Attributes};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::SampleType::{self, *};
use isomarch_core::grid::with_sample_type;

/// By type code, from 1. `None` is text.
const TYPES: [Option<SampleType>; 11] =
    [Some(I8), None, Some(I16), Some(I32), Some(F32), Some(F64), Some(U8), Some(U16), Some(U32), Some(I64), Some(U64)];
const DIMENSIONS: u64 = 10;
const VARIABLES: u64 = 11;
const ATTRIBUTES: u64 = 12;
/// The limit of NetCDF's own library.
const MAX_RANK: u64 = 1024;

/// A variable, and where its samples are.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub attributes: Attributes,
    pub dimensions: Vec<String>,
    pub shape: Vec<usize>,
    /// `None` for text.
    pub sample_type: Option<SampleType>,
    pub begin: u64,
    /// The bytes from one sample to the next, along each axis.
    pub strides: Vec<u64>,
    /// Whether the first axis is the unlimited one. The records of all such variables are interleaved.
    pub has_records: bool,
}

impl Entry {
    /// The bytes of one record, or of the whole if it has none.
    fn slab_bytes(&self) -> u64 {
        let sides = &self.shape[usize::from(self.has_records)..];
        sides.iter().fold(size_of_type(self.sample_type), |bytes, &side| bytes.saturating_mul(side as u64))
    }

    /// The offset just past the last sample.
    pub fn end(&self) -> u64 {
        let before = match self.has_records {
            true => self.strides[0].saturating_mul((self.shape[0] as u64).saturating_sub(1)),
            false => 0,
        };
        self.begin.saturating_add(before).saturating_add(self.slab_bytes())
    }
}

/// The bytes need not be aligned.
pub fn from_big_endian(bytes: &mut [u8], sample_type: SampleType) {
    with_sample_type!(sample_type, T => bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse));
}

fn size_of_type(sample_type: Option<SampleType>) -> u64 {
    sample_type.map_or(1, |known| known.size() as u64)
}

fn corrupt(what: &str) -> Error {
    error!(Malformed, "the header is corrupt at {what}; copy or save the file again")
}

pub fn read(stream: impl Read, file_size: u64) -> Result<Vec<Entry>> {
    let mut fields = Fields { stream, version: 0 };
    fields.version = fields.number(4)? as u8;
    let records = fields.count()?;
    let dimensions = fields.list(DIMENSIONS, |fields| Ok((fields.name()?, fields.count()? as usize)))?;
    fields.attributes()?;
    let mut entries = fields.list(VARIABLES, |fields| fields.entry(&dimensions))?;

    let mut interleaved = Vec::from_iter(entries.iter_mut().filter(|entry| entry.has_records));
    let record_bytes = match &interleaved[..] {
        // A lone variable's records are not padded.
        [only] => only.slab_bytes(),
        all => all.iter().fold(0u64, |sum, entry| sum.saturating_add(entry.slab_bytes().saturating_add(3) & !3)),
    };
    // A writer that cannot seek leaves the count at all ones.
    let is_streamed = records == if fields.version == 5 { u64::MAX } else { u32::MAX.into() };
    let records = match interleaved.first() {
        Some(first) if is_streamed => file_size.saturating_sub(first.begin) / record_bytes,
        _ => records,
    };
    for entry in &mut interleaved {
        (entry.shape[0], entry.strides[0]) = (records as usize, record_bytes);
    }
    Ok(entries)
}

/// Nothing is allocated ahead of the bytes that fill it, so a false count only runs into the end of the file.
struct Fields<R> {
    stream: R,
    version: u8,
}

impl<R: Read> Fields<R> {
    fn number(&mut self, size: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.stream.read_exact(&mut bytes[8 - size..])?;
        Ok(u64::from_be_bytes(bytes))
    }

    fn count(&mut self) -> Result<u64> {
        self.number(if self.version == 5 { 8 } else { 4 })
    }

    /// A count, and that many values, padded to four bytes.
    fn values(&mut self, size: u64) -> Result<Vec<u8>> {
        let length = self.count()?.saturating_mul(size);
        let mut bytes = Vec::new();
        if (&mut self.stream).take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        self.number(bytes.len().next_multiple_of(4) - bytes.len())?;
        Ok(bytes)
    }

    fn name(&mut self) -> Result<String> {
        match self.values(1)? {
            bytes if bytes.is_empty() => Err(corrupt("a name")),
            bytes => Ok(String::from_utf8_lossy(&bytes).into()),
        }
    }

    fn sample_type(&mut self) -> Result<Option<SampleType>> {
        TYPES.get((self.number(4)? as usize).wrapping_sub(1)).copied().ok_or_else(|| corrupt("a type"))
    }

    fn list<T>(&mut self, tag: u64, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        match (self.number(4)?, self.count()?) {
            (found, count) if found == tag || count == 0 => (0..count).map(|_| item(self)).collect(),
            _ => Err(corrupt("a list")),
        }
    }

    fn attributes(&mut self) -> Result<Attributes> {
        let attribute = |fields: &mut Self| {
            let (name, sample_type) = (fields.name()?, fields.sample_type()?);
            let mut bytes = fields.values(size_of_type(sample_type))?;
            let Some(sample_type) = sample_type else {
                return Ok((name, Attribute::Text(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())));
            };
            from_big_endian(&mut bytes, sample_type);
            let variant = if sample_type.is_float() { Attribute::Floats } else { Attribute::Integers };
            Ok((name, variant(cf::numbers(&bytes, sample_type))))
        };
        Ok(Attributes(self.list(ATTRIBUTES, attribute)?.into_iter().collect()))
    }

    /// `all` has the name and size of each of the file's dimensions. The unlimited one has size 0.
    fn entry(&mut self, all: &[(String, usize)]) -> Result<Entry> {
        let (name, rank) = (self.name()?, self.count()?);
        if rank > MAX_RANK {
            return Err(corrupt("a variable's rank"));
        }
        let own = (0..rank).map(|_| all.get(self.count()? as usize).cloned().ok_or_else(|| corrupt("a dimension")));
        let (dimensions, shape): (Vec<_>, Vec<_>) = own.collect::<Result<_>>()?;
        if shape.iter().skip(1).any(|&size| size == 0) {
            bail!(Malformed, "the unlimited dimension of '{name}' is not its first; copy or save the file again");
        }
        let (attributes, sample_type) = (self.attributes()?, self.sample_type()?);
        // The stated size is redundant, and wrong past 4 GiB.
        self.count()?;
        let begin = self.number(if self.version == 1 { 4 } else { 8 })?;
        let mut strides = vec![size_of_type(sample_type); shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].saturating_mul(shape[axis] as u64);
        }
        let has_records = shape.first() == Some(&0);
        Ok(Entry { name, attributes, dimensions, shape, sample_type, begin, strides, has_records })
    }
}
