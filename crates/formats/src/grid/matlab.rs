//! MATLAB's MAT-file of level 5, which versions 5 to 7 write. Version 7.3 is HDF5.
//!
//! The matfile crate is not used: it holds every variable in memory, inflates without a limit, and skips structs.

use std::io::{self, Read};

use super::axes::Array;
use super::payload::Payload;
use super::{Format, Holds, Request};
use crate::bytes::Fields;
use crate::input::{self, Codec, Stream};
use crate::{Input, text};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::{Grid, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "matlab",
    holds: Holds::Volumes,
    extensions: &["mat"],
    recognises: |head| head.starts_with(b"MATLAB 5.0 MAT-file"),
    open,
};

const HEADER_BYTES: usize = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const STRUCT_CLASS: u32 = 2;
const COMPLEX: u32 = 0x800;
const LOGICAL: u32 = 0x200;
/// Of the names and sizes before a variable's values.
const MAX_PREAMBLE_BYTES: u64 = 1 << 20;
const MAX_NESTING: usize = 32;

/// An array of numbers.
pub struct Variable {
    /// The fields of a struct follow its name after a dot.
    pub name: String,
    pub shape: Vec<usize>,
    flags: u32,
    /// MATLAB stores doubles that are whole in the smallest type that holds them.
    sample_type: SampleType,
    samples: Input,
    big_endian: bool,
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let all = variables(&input.spooled()?)?;
    if all.is_empty() {
        bail!(Unsupported, "it holds no plain array of numbers, and cells and sparse matrices are not read; save one");
    }
    // Tiny arrays, such as a spacing or an affine stored beside the grid, are not candidates for the default.
    let with_rank = |rank: usize| {
        let is_grid = |shape: &[usize]| {
            shape.iter().filter(|&&size| size > 1).count() >= rank
                && shape.iter().map(|&size| size as f64).product::<f64>() > 16.0
        };
        Vec::from_iter((0..all.len()).filter(|&index| is_grid(&all[index].shape)))
    };
    let default = [3, 2].map(with_rank).into_iter().find(|grids| !grids.is_empty()).filter(|grids| grids.len() == 1);
    let names = Vec::from_iter(all.iter().map(|variable| variable.name.clone()));
    let (chosen, note) = request.dataset_of(&names, default.map(|only| only[0]))?;
    let mut grid = all[chosen].open(request)?;
    grid.header.notes.extend(note);
    Ok(grid)
}

impl Variable {
    pub fn open(&self, request: &Request) -> Result<Grid<'static>> {
        if self.flags & COMPLEX != 0 {
            bail!(Unsupported, "complex samples have no level; save abs({})", self.name);
        }
        let is_logical = self.flags & LOGICAL != 0 && self.sample_type == SampleType::U8;
        let sample_type = if is_logical { SampleType::Bool } else { self.sample_type };
        let (header, frames) =
            Array { shape: &self.shape, first_is_fastest: true, sample_type }.header(request, "xyz")?;
        Payload::new(self.samples.clone(), self.big_endian, frames).open(header)
    }
}

/// The input must not be a pipe.
pub fn variables(input: &Input) -> Result<Vec<Variable>> {
    let big_endian = match input.first_bytes(HEADER_BYTES as u64)?.get(HEADER_BYTES - 2..) {
        Some(order @ (b"IM" | b"MI")) => order == b"MI",
        _ => bail!(
            Unsupported,
            "this is no MAT-file of version 5 or later; load it in MATLAB or Octave, and save it with -v7"
        ),
    };
    let (mut position, mut found) = (HEADER_BYTES as u64, Vec::new());
    while position + 8 <= input.size_limit() {
        let mut elements = Elements::new(input.clone().skip(position), big_endian)?;
        let (kind, length) = elements.tag()?;
        position += 8 + if kind == COMPRESSED { length } else { length.next_multiple_of(8) };
        if kind == COMPRESSED {
            elements = Elements::new(elements.input.skip(8).decoded(Codec::Zlib), big_endian)?;
        }
        if (if kind == COMPRESSED { elements.tag()? } else { (kind, length) }).0 == MATRIX {
            elements.matrix("", 0, &mut found)?;
        }
    }
    Ok(found)
}

fn corrupt() -> Error {
    error!(Malformed, "a variable is corrupt; save the file again")
}

struct Elements {
    input: Input,
    stream: Stream,
    position: u64,
    big_endian: bool,
}

impl Elements {
    fn new(input: Input, big_endian: bool) -> Result<Self> {
        Ok(Self { stream: input.header_stream()?, input, position: 0, big_endian })
    }

    fn word(&mut self) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.stream.read_exact(&mut bytes)?;
        self.position += 4;
        Ok(Fields { bytes: &bytes, big_endian: self.big_endian }.u32(0))
    }

    /// The type and the length of the next element. A short one has both in one word.
    fn tag(&mut self) -> io::Result<(u32, u64)> {
        Ok(match self.word()? {
            both @ 0x10000.. => (both & 0xffff, (both >> 16).into()),
            kind => (kind, self.word()?.into()),
        })
    }

    /// Goes on to the element that follows the one which ends there.
    fn skip_to(&mut self, end: u64) -> Result<()> {
        let count = end.next_multiple_of(8).checked_sub(self.position).ok_or_else(corrupt)?;
        self.position += count;
        Ok(input::skip(&mut self.stream, count)?)
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let (_, length @ 0..=MAX_PREAMBLE_BYTES) = self.tag()? else { return Err(corrupt()) };
        let mut bytes = vec![0; length as usize];
        self.stream.read_exact(&mut bytes)?;
        self.position += length;
        self.skip_to(self.position).map(|()| bytes)
    }

    fn words(&mut self) -> Result<Vec<u32>> {
        let (bytes, big_endian) = (self.bytes()?, self.big_endian);
        Ok(bytes.chunks_exact(4).map(|bytes| Fields { bytes, big_endian }.u32(0)).collect())
    }

    /// Adds the arrays of the matrix whose tag has just been read. A field has its name from its struct.
    fn matrix(&mut self, field: &str, depth: usize, found: &mut Vec<Variable>) -> Result<()> {
        let flags = *self.words()?.first().ok_or_else(corrupt)?;
        let class = flags & 0xff;
        if class != STRUCT_CLASS && !(6..=15).contains(&class) {
            return Ok(());
        }
        let shape = Vec::from_iter(self.words()?.into_iter().map(|size| size as usize));
        let name = format!("{field}{}", text::decode(&self.bytes()?));
        if class != STRUCT_CLASS {
            let (kind, length) = self.tag()?;
            let (sample_type, samples) =
                (stored_type(kind).ok_or_else(corrupt)?, self.input.clone().skip(self.position));
            if shape.iter().try_fold(sample_type.size(), |bytes, &size| bytes.checked_mul(size))
                != Some(length as usize)
            {
                return Err(corrupt());
            }
            // The variable without a name holds what MATLAB's objects need.
            if !name.is_empty() {
                found.push(Variable { name, shape, flags, sample_type, samples, big_endian: self.big_endian });
            }
        } else if shape.iter().all(|&size| size == 1) && depth < MAX_NESTING {
            let width = self.words()?.first().map_or(1, |&width| width.max(1));
            for field in self.bytes()?.chunks(width as usize) {
                let (_, length) = self.tag()?;
                let (end, field) = (self.position + length, field.split(|&byte| byte == 0).next().unwrap_or_default());
                if length > 0 {
                    self.matrix(&format!("{name}.{}", text::decode(field)), depth + 1, found)?;
                }
                self.skip_to(end)?;
            }
        }
        Ok(())
    }
}

fn stored_type(kind: u32) -> Option<SampleType> {
    use SampleType::*;
    let types = [(1, I8), (2, U8), (3, I16), (4, U16), (5, I32), (6, U32), (7, F32), (9, F64), (12, I64), (13, U64)];
    types.into_iter().find(|&(own, _)| own == kind).map(|(_, sample_type)| sample_type)
}
