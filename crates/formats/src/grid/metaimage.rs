//! MetaImage, ITK's `.mha` and `.mhd`. Positions are LPS.
//!
//! An image has two to four axes, and may lie within a scene. Its samples are binary, zlib or text, in one file or in a
//! list or pattern of files, after `HeaderSize` bytes. Channels and the fourth axis are frames. Spacing, origin,
//! direction and byte order are read under each name that MetaIO has for them, and `ElementToIntensityFunctionSlope`
//! and `ElementToIntensityFunctionOffset` scale the values.

use std::path::PathBuf;

use glam::{DAffine3, DVec3};

use super::axes::Array;
use super::payload::{Frames, Payload};
use super::{Format, Holds, Request, ascii, data_files, stack};
use crate::entries::{Entries, numbers, padded};
use crate::input::Codec;
use crate::scanner::Scanner;
use crate::{Input, text};
use isomarch_core::error::{Error, InFile, Result, bail};
use isomarch_core::geometry::{CoordinateSystem, Space, Unit};
use isomarch_core::grid::{Content, Grid, Header, Placement, Rescale, SampleType};
use isomarch_core::hint::ROTATE;

pub(super) const FORMAT: Format =
    Format { name: "metaimage", holds: Holds::Volume, extensions: &["mha", "mhd"], recognises, open };

/// MetaIO takes either between a key and its value.
const SEPARATORS: [char; 2] = ['=', ':'];

fn recognises(head: &[u8]) -> bool {
    let is_ndims =
        |line: &str| line.split_once(SEPARATORS).is_some_and(|(key, _)| key.trim().eq_ignore_ascii_case("NDims"));
    text::lines(&text::decode(head)).take(12).any(|(_, line)| is_ndims(line))
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let mut scanner = Scanner::new(input)?;
    let mut fields = Entries::default();
    while fields.get("ElementDataFile").is_none() {
        scanner.required_line()?.split_once(SEPARATORS).inspect(|(key, value)| fields.insert(key, value));
        let may_hold_image = |kind: &str| matches!(&*kind.to_lowercase(), "image" | "scene" | "group");
        if let Some(kind) = fields.get("ObjectType").filter(|kind| !may_hold_image(kind)) {
            bail!(Unsupported, "a MetaIO {} is not read; save it as an image", text::excerpt(kind));
        }
    }
    let (header, frames) = header(&fields, request)?;
    let is_set = |keys| fields.get(keys).map(|value| value.starts_with(['T', 't', '1']));
    let layout = DataLayout {
        big_endian: is_set("BinaryDataByteOrderMSB|ElementByteOrderMSB") == Some(true),
        is_compressed: is_set("CompressedData") == Some(true),
        is_text: is_set("BinaryData") == Some(false),
        header_size: Some(fields.number("HeaderSize")?.unwrap_or(0.0))
            .filter(|&size| size >= 0.0)
            .map(|size| size as u64),
    };

    let file = fields.required("ElementDataFile")?;
    let sizes = &fields.sizes("DimSize")?[..fields.sizes("NDims")?[0]];
    let exists = |name: &str| input.register_companion(name.as_ref()).is_ok();
    let names = match Vec::from_iter(file.to_lowercase().split_whitespace())[..] {
        // `HeaderSize` counts from the start of the file, also when the samples are in the header's own.
        ["local"] if layout.header_size > Some(0) => return layout.open(input.clone(), 0, header, frames),
        ["local"] => return layout.open(scanner.rest(), scanner.line, header, frames),
        ["list", ref rest @ ..] if !exists(file) => {
            // As in `LIST 2D`. Names beyond those needed are ignored.
            let axes_each = rest.first().and_then(|word| word.trim_end_matches('d').parse().ok());
            let others = axes_each.filter(|&axes| axes > 0).and_then(|axes| sizes.get(axes..));
            let needed = others.unwrap_or(&sizes[sizes.len() - 1..]).iter().copied().fold(1, usize::saturating_mul);
            let mut names: Vec<_> = std::iter::from_fn(|| scanner.next_non_blank().transpose())
                .map(|name| name.map(PathBuf::from))
                .collect::<Result<_>>()?;
            // A series of volumes may list each slice without saying so.
            if sizes.len() < 4 || others.is_some() {
                names.truncate(needed);
            }
            Some(names)
        }
        _ if exists(file) => None,
        _ => numbered_names(file, sizes)?,
    };
    let open = move |file: Input, header: Header, frames: Frames| {
        // Other files may only happen to start like gzip.
        let is_packed = file.path().is_some_and(|path| crate::uncompressed(path) != path) && !layout.is_compressed;
        layout.open(if is_packed { file } else { file.undecoded() }, 0, header, frames)
    };
    match names {
        Some(names) => data_files::open(input, header, frames, names, open),
        None => {
            // MetaIO also finds a data file that has since been gzipped.
            let gzipped = format!("{file}.gz");
            let file = input.companion(if !exists(file) && exists(&gzipped) { &gzipped } else { file })?;
            open(file.clone(), header, frames).in_file(file.name)
        }
    }
}

/// Expands a pattern, which names a file for each index of the last axis. Its first, last and step are optional.
fn numbered_names(text: &str, sizes: &[usize]) -> Result<Option<Vec<PathBuf>>> {
    let Some(mark) = text.find('%') else { return Ok(None) };
    let (pattern, range) = text.split_at(text[mark..].find(char::is_whitespace).map_or(text.len(), |end| mark + end));
    let needed = sizes[sizes.len() - 1];
    let count = needed as f64;
    let [first, last, step] = match numbers(range).as_deref() {
        None => return Ok(None),
        Some([]) => [1.0, count, 1.0],
        Some(&[first]) => [first, first + count - 1.0, 1.0],
        Some(&[first, last]) => [first, last, ((last - first) / count).floor().max(1.0)],
        Some(&[first, last, step, ..]) => [first, last, step],
    };
    let mut names = stack::numbered_names(&format!("{pattern} {first} {last} {step}"))?;
    // A series of volumes may have a file for each slice.
    if let Some(names) =
        names.as_mut().filter(|names| sizes.len() < 4 || names.len() != needed.saturating_mul(sizes[2]))
    {
        names.truncate(needed);
    }
    Ok(names)
}

/// How the samples of one file are stored.
#[derive(Clone, Copy)]
struct DataLayout {
    big_endian: bool,
    is_compressed: bool,
    is_text: bool,
    /// `None` for `HeaderSize = -1`, which means that the samples are at the end of the file.
    header_size: Option<u64>,
}

impl DataLayout {
    fn open(self, input: Input, header_lines: usize, header: Header, frames: Frames) -> Result<Grid<'static>> {
        let bytes = input.skip(self.header_size.unwrap_or(0));
        let bytes = if self.is_text {
            return ascii::open_rest(&bytes, header_lines, header, frames);
        } else if self.is_compressed {
            // The stream marks its own end, so `CompressedDataSize`, which is sometimes wrong, is ignored.
            let codec = if bytes.first_bytes(2)? == [0x1f, 0x8b] { Codec::Gzip } else { Codec::Zlib };
            bytes.decoded(codec)
        } else if self.header_size.is_none() {
            let file = bytes.spooled()?;
            let before = file.size_limit().saturating_sub(header.bytes().saturating_mul(frames.count as u64));
            file.skip(before)
        } else {
            bytes
        };
        Payload::new(bytes, self.big_endian, frames).open(header)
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
    let (mut header, frames) = array.header_as(&"cxyzt"[..=rank], request)?;

    let per_axis = |keys, fill| {
        Ok::<_, Error>(fields.numbers(keys, rank)?.map_or(DVec3::splat(fill), |numbers| padded(&numbers[..rank], fill)))
    };
    let steps = per_axis("ElementSpacing|ElementSize", 1.0)?;
    // The keys are in MetaIO's order of precedence.
    let origin = per_axis("ImagePosition|Origin|Offset|Position", 0.0)?;
    // Each group of `rank` numbers is the direction of one axis.
    let matrix = fields.numbers("TransformMatrix|Rotation|Orientation", rank * rank)?;
    let direction = |axis: usize| {
        matrix
            .as_ref()
            .filter(|_| axis < rank)
            .map_or(DVec3::AXES[axis], |matrix| padded(&matrix[axis * rank..][..rank], 0.0))
    };
    let [x, y, z] = [0, 1, 2].map(|axis| direction(axis) * steps[axis]);
    // `RAI` names where the axes start, so it is LPS.
    let orientation = fields.get("AnatomicalOrientation").unwrap_or("RAI").to_uppercase();
    if matrix.is_none() && rank > 2 && !orientation.starts_with("RAI") && !orientation.contains('?') {
        let orientation = text::excerpt(&orientation);
        header.notes.push(format!("as in ITK, AnatomicalOrientation {orientation} is not used; {ROTATE} turns it"));
    }
    let slope = fields.number("ElementToIntensityFunctionSlope")?.filter(|slope| slope.is_normal()).unwrap_or(1.0);
    let intercept =
        fields.number("ElementToIntensityFunctionOffset")?.filter(|offset| offset.is_finite()).unwrap_or(0.0);
    if (slope, intercept) != (1.0, 0.0) {
        header.rescale = Rescale { slope, intercept };
        header.notes.push(format!(
            "ElementToIntensityFunction gives the values a slope of {slope} and an offset of {intercept}"
        ));
    }
    let system = CoordinateSystem {
        space: Some(Space::Lps),
        // ITK writes no unit, and means millimetres.
        units: fields.get("DistanceUnits").and_then(Unit::named).or(Some(Unit::Millimetre)),
        ..Default::default()
    };
    let placement =
        Placement { system, ..Placement::new(DAffine3::from_cols(x, y, z, origin), header.placement.named_axes) };
    Ok((Header { placement, content: Content::Intensities, ..header }, frames))
}
