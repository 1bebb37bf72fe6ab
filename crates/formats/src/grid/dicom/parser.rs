//! Parses a file up to its pixel data (PS3.5 section 7, PS3.10 section 7).
//!
//! dicom-rs's parser is not used: it allocates whatever length an element claims, and cannot read a sequence
//! that is sent as UN.

use std::io::{self, BufRead, Read};

use dicom_core::dictionary::{DataDictionary, DataDictionaryEntry};
use dicom_core::{Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};
use encoding_rs::Encoding;

use super::charset;
use super::dataset::{DataSet, Value};
use crate::Input;
use crate::input::{self, Codec, Stream};
use isomarch_core::error::{Result, bail};

const MAX_NESTING: usize = 64;
/// No attribute that is used is longer. Longer ones, such as documents, are skipped.
const MAX_VALUE_BYTES: u32 = 16 << 20;
const UNDEFINED_LENGTH: u32 = u32::MAX;
const ITEM: Tag = Tag(0xfffe, 0xe000);
const ITEM_END: Tag = Tag(0xfffe, 0xe00d);
const SEQUENCE_END: Tag = Tag(0xfffe, 0xe0dd);

pub fn has_preamble(head: &[u8]) -> bool {
    head.get(128..132) == Some(b"DICM")
}

/// Whether a file starts right with one of the usual first elements, as older archives store them.
pub fn is_bare(head: &[u8]) -> bool {
    match *head {
        [0, 8, 0, 0, b'U', b'L', ..] | [0, 8, 0, 5 | 8, b'C', b'S', ..] | [0, 8, 0, 0x16, b'U', b'I', ..] => true,
        [2 | 8, 0, 0 | 1 | 2 | 5 | 8 | 0x10 | 0x12 | 0x16, 0, a, b, c, d, ..] => {
            matches!(&[a, b], b"UL" | b"CS" | b"DA" | b"UI" | b"OB") || (a > 0 && [b, c, d] == [0; 3])
        }
        _ => false,
    }
}

/// Where a file's pixel data is.
#[derive(Clone)]
pub struct PixelData {
    /// The transfer syntax's UID.
    pub syntax: String,
    pub vr: VR,
    pub is_float: bool,
    pub is_big_endian: bool,
    /// `None` if it is encapsulated.
    pub length: Option<u64>,
    /// Where the data set starts in the file, and where the value starts in the data set.
    offsets: [u64; 2],
}

impl PixelData {
    /// The file from the value's first byte on.
    pub fn within(&self, file: Input) -> Input {
        body(file, self.offsets[0], &self.syntax).skip(self.offsets[1])
    }
}

fn body(file: Input, start: u64, syntax: &str) -> Input {
    let body = file.skip(start);
    if syntax == "1.2.840.10008.1.2.1.99" { body.decoded(Codec::Deflate) } else { body }
}

/// Adds the file's attributes to `into`. After an error, those before the fault are there.
pub fn parse(file: &Input, into: &mut DataSet) -> Result<Option<PixelData>> {
    let head = file.first_bytes(132)?;
    let mut start = match has_preamble(&head) {
        true => 132,
        false if is_bare(&head) => 0,
        false => bail!(Malformed, "this does not start as a DICOM file does; it is truncated, or of another format"),
    };
    let mut meta = Parser::new(file.clone().skip(start))?;
    let origin = start;
    let mut mode = Mode { is_explicit: true, is_big_endian: false };
    while let Some(element) = meta.next(mode)?.filter(|element| element.tag.0 == 2) {
        meta.value(element, mode, 0, into)?;
        start = origin + meta.position;
    }
    let syntax = into.text(tags::TRANSFER_SYNTAX_UID);
    let mut parser = Parser::new(body(file.clone(), start, &syntax))?;
    let is_big_endian = syntax == "1.2.840.10008.1.2.2" || (start == 0 && head.starts_with(&[0, 8]));
    mode = Mode { is_explicit: parser.looks_explicit()?, is_big_endian };
    while let Some(element @ Element { tag, vr, length }) = parser.next(mode)? {
        if [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA].contains(&tag) {
            return Ok(Some(PixelData {
                syntax,
                vr,
                is_float: tag != tags::PIXEL_DATA,
                is_big_endian: mode.is_big_endian,
                length: (length != UNDEFINED_LENGTH).then_some(length.into()),
                offsets: [start, parser.position],
            }));
        }
        parser.value(element, mode, 0, into)?;
    }
    Ok(None)
}

#[derive(Clone, Copy)]
struct Mode {
    is_explicit: bool,
    is_big_endian: bool,
}

#[derive(Clone, Copy)]
struct Element {
    tag: Tag,
    /// UN if the file does not say.
    vr: VR,
    length: u32,
}

struct Parser {
    stream: Stream,
    position: u64,
    /// The first bytes of the next element, if they have been looked at.
    peeked: Option<[u8; 8]>,
    charset: Option<&'static Encoding>,
}

impl Parser {
    fn new(input: Input) -> Result<Self> {
        Ok(Self { stream: input.header_stream()?, position: 0, peeked: None, charset: None })
    }

    fn peek(&mut self) -> Result<Option<[u8; 8]>> {
        if self.peeked.is_none() && !self.stream.fill_buf()?.is_empty() {
            self.stream.read_exact(self.peeked.insert([0; 8]))?;
        }
        Ok(self.peeked)
    }

    /// Writers do not always keep to the transfer syntax that they name, so the first element decides.
    fn looks_explicit(&mut self) -> Result<bool> {
        Ok(self.peek()?.is_some_and(|head| VR::from_binary([head[4], head[5]]).is_some()))
    }

    fn next(&mut self, mode: Mode) -> Result<Option<Element>> {
        let Some([a, b, c, d, rest @ ..]) = self.peek()? else { return Ok(None) };
        (self.peeked, self.position) = (None, self.position + 8);
        let short = if mode.is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let long = if mode.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let tag = Tag(short([a, b]), short([c, d]));
        let vr = VR::from_binary([rest[0], rest[1]]).filter(|_| mode.is_explicit && tag.0 != ITEM.0);
        let length = match vr {
            None => long(rest),
            Some(VR::OB | VR::OD | VR::OF | VR::OL | VR::OV | VR::OW | VR::SQ | VR::SV)
            | Some(VR::UC | VR::UN | VR::UR | VR::UT | VR::UV) => {
                let mut bytes = [0; 4];
                self.stream.read_exact(&mut bytes)?;
                self.position += 4;
                long(bytes)
            }
            Some(_) => short([rest[2], rest[3]]).into(),
        };
        Ok(Some(Element { tag, vr: vr.unwrap_or(VR::UN), length }))
    }

    /// The next element of a sequence or an item, which ends at `end` or with its delimiter.
    fn next_within(&mut self, mode: Mode, end: Option<u64>, delimiter: Tag) -> Result<Option<Element>> {
        if end.is_some_and(|end| self.position >= end) {
            return Ok(None);
        }
        let element = self.next(mode)?.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
        Ok(Some(element).filter(|element| element.tag != delimiter))
    }

    fn end_of(&self, element: Element) -> Option<u64> {
        (element.length != UNDEFINED_LENGTH).then_some(self.position + u64::from(element.length))
    }

    fn skip(&mut self, length: u32) -> Result<()> {
        self.position += u64::from(length);
        Ok(input::skip(&mut self.stream, length.into())?)
    }

    fn value(&mut self, element: Element, mut mode: Mode, depth: usize, into: &mut DataSet) -> Result<()> {
        let Element { tag, mut vr, length } = element;
        let is_unused = tag.0 % 2 == 1 || tag.0 == ITEM.0 || tag.0 == 0;
        if is_unused && length != UNDEFINED_LENGTH {
            return self.skip(length);
        }
        if vr == VR::UN {
            // Such a value is little-endian in every transfer syntax (PS3.5 6.2.2).
            mode.is_big_endian = false;
            vr = StandardDataDictionary.by_tag(tag).map_or(VR::UN, |entry| entry.vr().relaxed());
        }
        if vr == VR::SQ || length == UNDEFINED_LENGTH {
            into.0.push((tag, Value::Items(self.items(element, mode, depth + 1)?)));
            return Ok(());
        }
        if length > MAX_VALUE_BYTES {
            return self.skip(length);
        }
        let mut bytes = Vec::with_capacity(length.min(256) as usize);
        if self.stream.by_ref().take(length.into()).read_to_end(&mut bytes)? < length as usize {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        self.position += u64::from(length);
        let mut swap = |size| bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        match vr {
            VR::US | VR::SS | VR::OW | VR::AT if mode.is_big_endian => swap(2),
            VR::UL | VR::SL | VR::FL | VR::OF | VR::OL if mode.is_big_endian => swap(4),
            VR::FD | VR::OD | VR::UV | VR::SV if mode.is_big_endian => swap(8),
            VR::LO => bytes = charset::decode(bytes, self.charset),
            _ => {}
        }
        into.0.push((tag, Value::Bytes(vr, bytes)));
        if tag == tags::SPECIFIC_CHARACTER_SET {
            self.charset = charset::named(&into.text(tag));
        }
        Ok(())
    }

    fn items(&mut self, sequence: Element, mode: Mode, depth: usize) -> Result<Vec<DataSet>> {
        let end = self.end_of(sequence);
        let mut items = Vec::new();
        while let Some(item) = self.next_within(mode, end, SEQUENCE_END)? {
            if item.tag != ITEM || depth > MAX_NESTING {
                bail!(Malformed, "the sequence {} is broken, or nested too deeply; the file is corrupt", sequence.tag);
            }
            // The items of an icon's pixel data are fragments, not data sets.
            if sequence.tag == tags::PIXEL_DATA || matches!(sequence.vr, VR::OB | VR::OW) {
                self.skip(item.length)?;
                continue;
            }
            let item_end = self.end_of(item);
            let mode = Mode { is_explicit: mode.is_explicit && item.length > 0 && self.looks_explicit()?, ..mode };
            let mut attributes = DataSet::default();
            // An item may overstate its length. If the file ends just where the sequence does, nothing is lost.
            while (end != Some(self.position) || self.peek()?.is_some())
                && let Some(element) = self.next_within(mode, item_end, ITEM_END)?
            {
                self.value(element, mode, depth, &mut attributes)?;
            }
            items.push(attributes);
        }
        Ok(items)
    }
}
