//! MetaImage, ITK's `.mha` and `.mhd`. Positions are LPS.

use std::path::PathBuf;

use glam::{DAffine3, DVec3};

use super::axes::Array;
use super::entries::{Entries, padded};
use super::payload::{Frames, Payload};
use super::scanner::Scanner;
use super::{Format, Request, ascii, stack};
use crate::error::{Error, InFile, Result, bail};
use crate::formats::input::Codec;
use crate::formats::{Input, text};
use crate::geometry::{CoordinateSystem, Space, Unit};
use crate::grid::{Content, Grid, Header, Placement, SampleType};

pub(super) const FORMAT: Format = Format { name: "metaimage", extensions: &["mha", "mhd"], recognises, open };

fn recognises(head: &[u8]) -> bool {
    let is_ndims = |line: &str| line.split_once('=').is_some_and(|(key, _)| key.trim().eq_ignore_ascii_case("NDims"));
    text::lines(&text::decode(head)).take(12).any(|(_, line)| is_ndims(line))
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let mut scanner = Scanner::new(input)?;
    let mut fields = Entries::default();
    while fields.get("ElementDataFile").is_none() {
        scanner.required_line()?.split_once('=').inspect(|(key, value)| fields.insert(key, value));
    }
    let (header, frames) = header(&fields, request)?;
    let is_set = |keys| fields.get(keys).map(|value| value.starts_with(['T', 't', '1']));
    let big_endian = is_set("BinaryDataByteOrderMSB|ElementByteOrderMSB");
    let is_compressed = is_set("CompressedData");
    let is_text = is_set("BinaryData") == Some(false);
    let skip = fields.number("HeaderSize")?.unwrap_or(0.0);
    let lines = scanner.line;
    let samples = move |bytes: Input, header: Header, frames: Frames| {
        let needed = header.bytes().saturating_mul(frames.count as u64);
        let bytes = match (skip < 0.0, is_compressed == Some(true)) {
            _ if is_text => return ascii::open_rest(&bytes, lines, header, frames),
            // The zlib stream marks its own end, so `CompressedDataSize`, which is sometimes wrong, is ignored.
            (_, true) => bytes.skip(skip as u64).decoded(Codec::Zlib),
            (false, _) => bytes.skip(skip as u64),
            (true, _) => bytes.spooled().map(|file| file.clone().skip(file.size_limit().saturating_sub(needed)))?,
        };
        Payload::new(bytes, big_endian == Some(true), frames).open(header)
    };

    let file = fields.required("ElementDataFile")?;
    let names = match file.to_lowercase().split_whitespace().next() {
        Some("local") => return samples(scanner.rest(), header, frames),
        Some("list") => Some(
            std::iter::from_fn(|| scanner.next_non_blank().transpose())
                .map(|name| name.map(PathBuf::from))
                .collect::<Result<_>>()?,
        ),
        _ => stack::numbered_names(file)?,
    };
    match names {
        None => {
            input.companion(file).and_then(|file| samples(file.clone().undecoded(), header, frames).in_file(file.name))
        }
        Some(_) if frames.after_axes == 3 && frames.count > 1 => {
            bail!(Unsupported, "a list of files with several frames is not read; save one frame")
        }
        Some(names) => {
            stack::of_files(input, header, names, move |file, part| samples(file.clone().undecoded(), part, frames))
        }
    }
}

fn header(fields: &Entries, request: &Request) -> Result<(Header, Frames)> {
    let sample_type =
        match fields.required("ElementType")?.to_uppercase().trim_start_matches("MET_").trim_end_matches("_ARRAY") {
            "CHAR" => SampleType::I8,
            "UCHAR" => SampleType::U8,
            "SHORT" => SampleType::I16,
            "USHORT" => SampleType::U16,
            "INT" | "LONG" => SampleType::I32,
            "UINT" | "ULONG" => SampleType::U32,
            "LONG_LONG" => SampleType::I64,
            "ULONG_LONG" => SampleType::U64,
            "FLOAT" => SampleType::F32,
            "DOUBLE" => SampleType::F64,
            other => bail!(Unsupported, "samples of type MET_{other} are not read; convert the file to MET_FLOAT"),
        };
    let (rank, sizes) = (fields.sizes("NDims")?[0], fields.sizes("DimSize")?);
    if !(2..=4).contains(&rank) || sizes.len() < rank {
        bail!(Unsupported, "'NDims' is {rank} and 'DimSize' has {} sizes; two to four axes are read", sizes.len());
    }
    let channels = fields
        .get("ElementNumberOfChannels")
        .map_or(Ok(1), |_| fields.sizes("ElementNumberOfChannels").map(|sizes| sizes[0]))?;
    request.component_of(channels)?;
    let array = Array { shape: &[&[channels], &sizes[..rank]].concat(), first_is_fastest: true, sample_type };
    let (header, frames) = array.header_as(&"cxyzt"[..=rank], request)?;

    let per_axis = |keys, fill| {
        Ok::<_, Error>(fields.numbers(keys, rank)?.map_or(DVec3::splat(fill), |numbers| padded(&numbers[..rank], fill)))
    };
    let steps = per_axis("ElementSpacing|ElementSize", 1.0)?;
    let origin = per_axis("Offset|Position|Origin", 0.0)?;
    // Each group of `rank` numbers is the direction of one axis.
    let matrix = fields.numbers("TransformMatrix|Rotation|Orientation", rank * rank)?;
    let direction = |axis: usize| {
        matrix
            .as_ref()
            .filter(|_| axis < rank)
            .map_or(DVec3::AXES[axis], |matrix| padded(&matrix[axis * rank..][..rank], 0.0))
    };
    let [x, y, z] = [0, 1, 2].map(|axis| direction(axis) * steps[axis]);
    let system = CoordinateSystem {
        space: Some(Space::Lps),
        units: fields.get("DistanceUnits").and_then(Unit::named),
        epsg: None,
    };
    let placement =
        Placement { system, ..Placement::new(DAffine3::from_cols(x, y, z, origin), header.placement.named_axes) };
    Ok((Header { placement, content: Content::Intensities, ..header }, frames))
}
