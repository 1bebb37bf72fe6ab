//! The pages of a TIFF file, and the values of their tags.
//!
//! The tiff crate is not used: it misreads sparse chunks, fill order and planar tiles, and reaches a page only by
//! walking all earlier ones.

use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use super::tag;
use crate::Input;
use crate::bytes::Fields;
use crate::input::LazyInput;
use isomarch_core::error::{Result, bail};

/// An image file directory.
#[derive(Clone)]
pub struct Page {
    pub file: LazyInput,
    pub big_endian: bool,
    pub dialect: Dialect,
    /// The bytes in an offset: 4, or 8 in BigTIFF.
    word: usize,
    entries: Arc<[Entry]>,
    /// Added to the offsets of the samples, for a page that borrows the first one's directory.
    pub shift: u64,
    /// The transparency mask, which is 0 where samples are missing.
    pub mask: Option<Arc<Page>>,
}

/// The writers whose pages mean something else than libtiff's. Only a file's first page tells.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Standard,
    Tifffile,
    Lsm,
}

struct Entry {
    tag: u16,
    field_type: u16,
    count: u64,
    /// The values if they fit in a word, or else their offset.
    value: [u8; 8],
}

impl Entry {
    fn value_size(&self) -> usize {
        match self.field_type {
            3 | 8 => 2,
            4 | 9 | 11 | 13 => 4,
            5 | 10 | 12 | 16..=18 => 8,
            _ => 1,
        }
    }
}

/// Every page of a file, with thumbnails, overviews and masks. There is at least one.
pub fn pages(input: &Input) -> Result<Vec<Page>> {
    pages_of(LazyInput::Open(input.spooled()?))
}

pub fn pages_of_companion(input: &Input, name: &str) -> Result<Vec<Page>> {
    pages_of(LazyInput::companion(input, name.as_ref()))
}

fn pages_of(file: LazyInput) -> Result<Vec<Page>> {
    let input = file.open()?;
    let head = read_at(&input, 0, 16)?;
    let big_endian = head[0] == b'M';
    let number = |bytes: &[u8]| unsigned(bytes, big_endian);
    let (word, count_bytes) = match (&head[..2], number(&head[2..4])) {
        (b"II" | b"MM", 42) => (4, 2),
        (b"II" | b"MM", 43) => (8, 8),
        _ => bail!(Malformed, "not a TIFF file; export it again"),
    };
    let entry = |bytes: &[u8]| {
        let mut value = [0; 8];
        value[..word].copy_from_slice(&bytes[4 + word..]);
        let [tag, field_type] = [&bytes[..2], &bytes[2..4]].map(|field| number(field) as u16);
        Entry { tag, field_type, count: number(&bytes[4..4 + word]), value }
    };
    let (mut pages, mut seen) = (Vec::new(), HashSet::new());
    let (mut offset, mut bytes_left) = (number(&head[word..2 * word]), input.size_limit());
    while offset != 0 {
        let entry_bytes = 4 + 2 * word;
        let count = number(&read_at(&input, offset, count_bytes)?);
        let length = count.saturating_mul(entry_bytes as u64).saturating_add(word as u64);
        // Directories that add up to more than the file's size overlap.
        let Some(rest) = bytes_left.checked_sub(length).filter(|_| seen.insert(offset)) else {
            bail!(Malformed, "the TIFF's list of pages is corrupt or truncated; export it again")
        };
        let bytes = read_at(&input, offset + count_bytes, length)?;
        let entries = bytes.chunks_exact(entry_bytes).map(entry).collect();
        let dialect = Dialect::Standard;
        pages.extend((count > 0).then(|| Page {
            file: file.clone(),
            big_endian,
            dialect,
            word,
            entries,
            shift: 0,
            mask: None,
        }));
        (offset, bytes_left) = (number(&bytes[bytes.len() - word..]), rest);
    }
    if pages.is_empty() {
        bail!(Malformed, "the TIFF has no image; export it again");
    }
    let dialect = match &pages[0] {
        first if first.count(tag::LSM_INFO) > 0 => Dialect::Lsm,
        first if first.text(tag::SOFTWARE).is_ok_and(|name| name.starts_with("tifffile")) => Dialect::Tifffile,
        _ => Dialect::Standard,
    };
    pages.iter_mut().for_each(|page| page.dialect = dialect);
    Ok(pages)
}

fn unsigned(bytes: &[u8], big_endian: bool) -> u64 {
    let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
}

/// The standard asks for ASCII, but writers use UTF-8 or Latin-1.
fn decoded(bytes: Vec<u8>) -> String {
    let text =
        String::from_utf8(bytes).unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect());
    text.trim_end_matches('\0').into()
}

/// A reader at `offset`, once it is known that `length` bytes follow.
pub fn reader_at(input: &Input, offset: u64, length: u64) -> Result<impl Read + use<>> {
    if offset.saturating_add(length) > input.size_limit() {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    let mut file = input.seekable();
    file.seek(SeekFrom::Start(offset))?;
    Ok(file)
}

pub fn read_at(input: &Input, offset: u64, length: u64) -> Result<Vec<u8>> {
    let mut file = reader_at(input, offset, length)?;
    let mut bytes = vec![0; length as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Page {
    fn entry(&self, tag: u16) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.tag == tag)
    }

    /// How many values a tag has. An absent tag has none, here and in the other getters.
    pub fn count(&self, tag: u16) -> u64 {
        self.entry(tag).map_or(0, |entry| entry.count)
    }

    pub fn bytes(&self, tag: u16) -> Result<Vec<u8>> {
        self.entry(tag).map_or(Ok(vec![]), |entry| self.bytes_of(entry))
    }

    /// For a tag whose values take more bytes than their type says.
    pub fn bytes_at(&self, tag: u16, length: u64) -> Result<Vec<u8>> {
        let offset = |entry: &Entry| unsigned(&entry.value[..self.word], self.big_endian);
        self.entry(tag).map_or(Ok(vec![]), |entry| read_at(&self.file.open()?, offset(entry), length))
    }

    fn bytes_of(&self, entry: &Entry) -> Result<Vec<u8>> {
        match entry.count.saturating_mul(entry.value_size() as u64) {
            length if length <= self.word as u64 => Ok(entry.value[..length as usize].into()),
            length => read_at(&self.file.open()?, unsigned(&entry.value[..self.word], self.big_endian), length),
        }
    }

    pub fn integers(&self, tag: u16) -> Result<Vec<u64>> {
        let size = self.entry(tag).map_or(1, Entry::value_size);
        Ok(self.bytes(tag)?.chunks_exact(size).map(|bytes| unsigned(bytes, self.big_endian)).collect())
    }

    pub fn integer_or(&self, tag: u16, default: usize) -> Result<usize> {
        Ok(self.integers(tag)?.first().map_or(default, |&value| value as usize))
    }

    pub fn reals(&self, tag: u16) -> Result<Vec<f64>> {
        let Some(entry) = self.entry(tag) else { return Ok(vec![]) };
        let real = |bytes: &[u8]| {
            let fields = Fields { bytes, big_endian: self.big_endian };
            match entry.field_type {
                5 => f64::from(fields.u32(0)) / f64::from(fields.u32(4)),
                8 => fields.i16(0).into(),
                9 => fields.i32(0).into(),
                10 => f64::from(fields.i32(0)) / f64::from(fields.i32(4)),
                11 => fields.f32(0).into(),
                12 => fields.f64(0),
                _ => unsigned(bytes, self.big_endian) as f64,
            }
        };
        Ok(self.bytes(tag)?.chunks_exact(entry.value_size()).map(real).collect())
    }

    /// The length of a pixel by a resolution tag, in the tag's unit.
    pub fn step(&self, tag: u16) -> Option<f64> {
        let step = match (self.entry(tag)?.field_type, &self.bytes(tag).ok()?) {
            // One division, so that a step that was written as a fraction comes back exactly.
            (5, bytes) if bytes.len() == 8 => {
                unsigned(&bytes[4..], self.big_endian) as f64 / unsigned(&bytes[..4], self.big_endian) as f64
            }
            _ => self.reals(tag).ok()?.first()?.recip(),
        };
        (step.is_normal() && step > 0.0).then_some(step)
    }

    pub fn text(&self, tag: u16) -> Result<String> {
        self.bytes(tag).map(decoded)
    }

    pub fn description(&self) -> Result<String> {
        self.text(tag::IMAGE_DESCRIPTION)
    }

    /// Where the user gives a description, tifffile puts its own in a second tag.
    pub fn last_description(&self) -> Result<String> {
        let entry = self.entries.iter().rfind(|entry| entry.tag == tag::IMAGE_DESCRIPTION);
        entry.map_or(Ok(vec![]), |entry| self.bytes_of(entry)).map(decoded)
    }

    pub fn dims(&self) -> Result<[usize; 2]> {
        Ok([self.integer_or(tag::IMAGE_WIDTH, 0)?, self.integer_or(tag::IMAGE_LENGTH, 0)?])
    }
}
