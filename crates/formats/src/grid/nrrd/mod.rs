//! NRRD, attached or detached, and 3D Slicer's segmentations in it.
//!
//! The samples are raw, text, hex, gzip or bzip2, in one file or in a list or pattern of files, after any `line skip`
//! and `byte skip`. With `byte skip: -1`, up to 64 MiB may come before compressed samples.
//!
//! `space directions` and `space origin` place the grid, or else `spacings`, `axis mins`, `axis maxs` and `centers` do.
//! `space units` or `units` may differ between axes. Axes that are not spatial are frames. Spacings and origins may
//! have decimal commas where spaces separate the numbers, but not within a vector.

mod placement;
mod units;
pub mod write;

use std::io::{self, Read};
use std::path::PathBuf;

use super::axes::Array;
use super::payload::{Frames, Payload};
use super::{Format, Holds, Request, ascii, data_files, stack};
use crate::entries::Entries;
use crate::input::Codec;
use crate::scanner::Scanner;
use crate::{Input, text};
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Content, Grid, Header, LabelEntry, Placement, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "nrrd",
    holds: Holds::Volume,
    extensions: &["nrrd", "nhdr"],
    recognises: |head| text::starts_with(head, "NRRD0"),
    open,
};

/// With `byte skip: -1`, the most decompressed bytes that may precede the samples.
const MAX_UNSTATED_SKIP: u64 = 64 << 20;
/// The key under which isomarch records a grid's `Content`.
const CONTENT_KEY: &str = "isomarch_meaning";
const EPSG_KEY: &str = "isomarch_epsg";

/// Each type's names, without spaces and without `_t`. The first is the one that is written.
const TYPES: [(SampleType, &[&str]); 10] = [
    (SampleType::I8, &["int8", "signedchar", "char"]),
    (SampleType::U8, &["uint8", "uchar", "unsignedchar"]),
    (SampleType::I16, &["int16", "short", "shortint", "signedshort", "signedshortint"]),
    (SampleType::U16, &["uint16", "ushort", "unsignedshort", "unsignedshortint"]),
    (SampleType::I32, &["int32", "int", "signedint"]),
    (SampleType::U32, &["uint32", "uint", "unsignedint"]),
    (SampleType::I64, &["int64", "longlong", "longlongint", "signedlonglong", "signedlonglongint"]),
    (SampleType::U64, &["uint64", "ulonglong", "unsignedlonglong", "unsignedlonglongint"]),
    (SampleType::F32, &["float"]),
    (SampleType::F64, &["double"]),
];

/// How the samples of one file are stored.
#[derive(Clone)]
struct DataLayout {
    encoding: String,
    big_endian: bool,
    line_skip: usize,
    /// `None` for `byte skip: -1`, which means that the samples are at the end of the file.
    byte_skip: Option<u64>,
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let mut scanner = Scanner::new(input)?;
    if !scanner.required_line()?.to_uppercase().starts_with("NRRD") {
        bail!(Malformed, "the file does not start with NRRD; it is corrupt or of another format");
    }
    let mut fields = Entries::default();
    let mut pairs = Entries::default();
    let mut listed = Vec::new();
    while let Some(line) = scanner.next_line()? {
        match line.split_once(':') {
            // A blank line ends the header, unless a required field is still to come.
            _ if line.is_empty() && input.has_extension("nhdr") && fields.get("data file").is_none() => {}
            _ if line.is_empty() && fields.get("encoding").is_some() && fields.get("data file").is_none() => break,
            _ if line.is_empty() || line.starts_with('#') => {}
            _ if fields.lowercase("data file").split_whitespace().next() == Some("list") => {
                listed.push(PathBuf::from(line))
            }
            Some((key, value)) if value.starts_with('=') => pairs.insert(key, &value[1..]),
            Some((key, value)) => fields.insert(key, value),
            None => bail!(
                Malformed,
                "line {}: '{}' is not a field; the header is truncated or corrupt",
                scanner.line,
                text::excerpt(&line)
            ),
        }
    }

    let (mut header, frames) = header(&fields, request)?;
    // ITK and 3D Slicer write no unit, and mean millimetres. isomarch omits it only if there is none.
    let system = &mut header.placement.system;
    let states_units = units::names(fields.get("space units").unwrap_or_default()).into_iter().any(units::is_stated);
    if system.space.is_some() && system.units.is_none() && !states_units && !write::is_own(&input.head()?) {
        system.units = Some(Unit::Millimetre);
    }
    header.labels = segments(&pairs)?;
    header.content = match pairs.get(CONTENT_KEY) {
        Some("distances") => Content::Distances,
        content if content == Some("labels") || !header.labels.is_empty() => Content::Labels,
        _ => Content::Intensities,
    };
    let layout = DataLayout::new(&fields, header.sample_type)?;
    let Some(file) = fields.get("data file") else { return layout.open(scanner.rest(), scanner.line, header, frames) };
    match stack::numbered_names(file)?.or(Some(listed).filter(|names| !names.is_empty())) {
        None => input.companion(file).and_then(|file| layout.open(file.clone(), 0, header, frames).in_file(file.name)),
        Some(names) => {
            data_files::open(input, header, frames, names, move |file, part, frames| layout.open(file, 0, part, frames))
        }
    }
}

fn header(fields: &Entries, request: &Request) -> Result<(Header, Frames)> {
    let name = fields.required("type")?.to_lowercase().replace(' ', "").replace("_t", "");
    let Some(&(sample_type, _)) = TYPES.iter().find(|(_, names)| names.contains(&&*name)) else {
        bail!(Unsupported, "samples of type '{name}' are not read; convert the file to float");
    };
    let sizes = fields.sizes("sizes")?;
    if fields.sizes("dimension")? != [sizes.len()] {
        bail!(Malformed, "'dimension' is not the number of 'sizes'; mend the header");
    }
    let axes = placement::Axes::new(fields, &sizes, request)?;
    let (mut header, frames) =
        Array { shape: &sizes, first_is_fastest: true, sample_type }.header_as(&axes.names(), request)?;
    let (affine, system) = axes.placement(&mut header.notes)?;
    header.placement = Placement { system, ..Placement::new(affine, header.placement.named_axes) };
    Ok((header, frames))
}

fn segments(pairs: &Entries) -> Result<Vec<LabelEntry>> {
    let is_there = |index: &usize| pairs.get(&format!("Segment{index}_ID|Segment{index}_Name")).is_some();
    let segment = |index: usize| {
        let key = |field| format!("Segment{index}_{field}");
        // Older files have no `LabelValue`: each segment has its own layer, and the value 1.
        let value = pairs.number(&key("LabelValue"))?;
        Ok(LabelEntry {
            value: value.unwrap_or(1.0) as i128,
            layer: pairs.number(&key("Layer"))?.map_or(if value.is_some() { 0 } else { index }, |layer| layer as usize),
            name: pairs
                .get(&key("Name"))
                .map(|name| Vec::from_iter(name.split("\\\\").map(|part| part.replace("\\n", "\n"))).join("\\")),
            colour: pairs
                .vector(&key("Color"))?
                .map(|colour| colour.to_array().map(|channel| (255.0 * channel).round() as u8)),
        })
    };
    (0..).take_while(is_there).map(segment).collect()
}

impl DataLayout {
    fn new(fields: &Entries, sample_type: SampleType) -> Result<Self> {
        let encoding = fields.required("encoding")?.to_lowercase();
        let big_endian = match &*fields.lowercase("endian") {
            "big" => true,
            "little" => false,
            _ if sample_type.size() == 1 || matches!(&*encoding, "ascii" | "text" | "txt") => false,
            _ => bail!(Malformed, "the header gives no byte order; add 'endian: little' or 'endian: big'"),
        };
        let byte_skip =
            Some(fields.number("byte skip")?.unwrap_or(0.0)).filter(|&skip| skip >= 0.0).map(|skip| skip as u64);
        Ok(Self { encoding, big_endian, line_skip: fields.number("line skip")?.unwrap_or(0.0) as usize, byte_skip })
    }

    fn open(&self, input: Input, header_lines: usize, header: Header, frames: Frames) -> Result<Grid<'static>> {
        // A detached data file has the header's encoding, even if it happens to start like gzip.
        let mut scanner = Scanner::new(&if header_lines == 0 { input.undecoded() } else { input })?;
        for _ in 0..self.line_skip {
            scanner
                .next_line()?
                .ok_or_else(|| error!(Malformed, "'line skip' goes past the end; the file is truncated"))?;
        }
        let rest = scanner.rest();
        let needed = header.bytes().saturating_mul(frames.count as u64);
        let bytes = match &*self.encoding {
            "raw" => rest,
            "gz" | "gzip" => rest.decoded(Codec::Gzip),
            "bz2" | "bzip2" => rest.decoded(Codec::Bzip2),
            "ascii" | "text" | "txt" => {
                return ascii::open_rest(
                    &rest.skip(self.byte_skip.unwrap_or(0)),
                    header_lines + self.line_skip,
                    header,
                    frames,
                );
            }
            "hex" => {
                let digits = rest.clone().skip(self.byte_skip.unwrap_or(0)).text()?.replace(char::is_whitespace, "");
                let bytes = hex::decode(digits)
                    .map_err(|error| error!(Malformed, "the samples are truncated or corrupt: {error}"))?;
                return Payload::new(rest.with_bytes(bytes), self.big_endian, frames).open(header);
            }
            other => bail!(Unsupported, "the encoding '{other}' is not read; save the file as raw or gzip"),
        };
        let (bytes, skip) = match self.byte_skip {
            Some(skip) => (bytes, skip),
            None if bytes.plain_file().is_some() => (bytes.clone(), bytes.size_limit().saturating_sub(needed)),
            None => {
                let most = needed.saturating_add(MAX_UNSTATED_SKIP);
                match io::copy(&mut bytes.header_stream()?.take(most.saturating_add(1)), &mut io::sink())? {
                    length if length > most => {
                        bail!(TooLarge, "over 64 MiB come before the samples; state how many with 'byte skip'")
                    }
                    length => (bytes, length.saturating_sub(needed)),
                }
            }
        };
        Payload::new(bytes.skip(skip), self.big_endian, frames).open(header)
    }
}
