//! VTK's XML image data.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use glam::{DAffine3, DMat3, DVec3};
use itertools::Itertools;
use roxmltree::Node;

use super::attribute::{Attribute, open_chosen, usable_steps};
use crate::grid::bytes::Fields;
use crate::grid::entries::Entries;
use crate::grid::payload::Payload;
use crate::grid::{Format, Holds, Request, ascii};
use crate::{Input, text};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::{Grid, SampleType};

pub const FORMAT: Format = Format {
    name: "vti",
    holds: Holds::Volumes,
    extensions: &["vti"],
    recognises: |head| text::decode(head).contains("<VTKFile"),
    open,
};

fn corrupt(cause: impl std::fmt::Display) -> Error {
    error!(Malformed, "the file is truncated or corrupt ({cause}); export it again")
}

fn attributes(node: Node) -> Entries {
    let mut entries = Entries::default();
    node.attributes().for_each(|attribute| entries.insert(attribute.name(), attribute.value()));
    entries
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let bytes = input.bytes()?;
    // The bytes after the underscore in `AppendedData` are not XML.
    let appended =
        memchr::memmem::find(&bytes, b"<AppendedData").and_then(|tag| Some(tag + memchr::memchr(b'_', &bytes[tag..])?));
    let xml = match appended {
        Some(mark) => text::decode(&bytes[..mark]) + "</AppendedData></VTKFile>",
        None => text::decode(&bytes),
    };
    let document = roxmltree::Document::parse(xml.trim_start()).map_err(corrupt)?;
    let file = attributes(document.root_element());
    let named = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    let (Some(image), [piece]) = (named("ImageData").next(), &Vec::from_iter(named("Piece"))[..]) else {
        bail!(
            Unsupported,
            "a VTK {} in {} pieces is not read; save it as image data in one piece",
            file.get("type").unwrap_or("file"),
            named("Piece").count()
        );
    };
    let geometry = geometry(&attributes(image), &attributes(*piece))?;

    let is_data = |node: &Node| {
        node.parent().is_some_and(|parent| parent.has_tag_name("PointData") || parent.has_tag_name("CellData"))
    };
    let arrays: Vec<_> = named("DataArray").filter(is_data).collect();
    let described: Vec<_> = arrays.iter().copied().map(describe).collect::<Result<_>>()?;
    let only_data = (0..described.len()).filter(|&index| described[index].is_data()).exactly_one().ok();
    open_chosen(&described, only_data, request, |index, request| {
        let (node, attribute) = (arrays[index], &described[index]);
        let array = attributes(node);
        let type_name = array.lowercase("type");
        let Some(sample_type) = SampleType::all().find(|each| each.name() == type_name) else {
            bail!(Unsupported, "arrays of type '{type_name}' are not read; save numbers")
        };
        let (header, frames) = attribute.header(sample_type, geometry, request)?;

        let inline: String = node.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
        let stored = match (&*array.lowercase("format"), appended) {
            ("ascii", _) => {
                let before = document.text_pos_at(node.range().start).row as usize - 1;
                return ascii::open(
                    input,
                    text::lines(&inline).map(|(line, text)| (before + line, text)),
                    header,
                    frames,
                    true,
                );
            }
            ("binary", _) => from_base64(inline.as_bytes())?.into(),
            ("appended", Some(mark)) => {
                let offset = array.number("offset")?.unwrap_or(0.0) as usize;
                let rest = bytes[mark + 1..].get(offset..).ok_or_else(|| corrupt("an offset is past its end"))?;
                match named("AppendedData").next().and_then(|node| node.attribute("encoding")) {
                    Some("raw") => Cow::from(rest),
                    _ => from_base64(&rest[..memchr::memchr(b'<', rest).unwrap_or(rest.len())])?.into(),
                }
            }
            _ => return Err(corrupt("an array has no data")),
        };
        let big_endian = file.lowercase("byte_order") == "bigendian";
        let samples =
            extract_samples(&stored, &file, big_endian, header.bytes().saturating_mul(attribute.components as u64))?;
        Payload::new(input.with_bytes(samples), big_endian, frames).open(header)
    })
}

fn describe(array: Node) -> Result<Attribute> {
    let name = array.attribute("Name");
    Ok(Attribute {
        name: name.unwrap_or_default().to_owned(),
        components: attributes(array).number("NumberOfComponents")?.unwrap_or(1.0).max(1.0) as usize,
        is_in_cells: array.parent().is_some_and(|parent| parent.has_tag_name("CellData")),
        is_active: array.parent().and_then(|parent| parent.attribute("Scalars")) == name,
    })
}

/// The number of points along each axis, and the affine that places them.
fn geometry(image: &Entries, piece: &Entries) -> Result<([usize; 3], DAffine3)> {
    let extent = piece.numbers("Extent", 6)?.ok_or_else(|| corrupt("the piece has no extent"))?;
    let [first, last] = [0, 1].map(|end| DVec3::new(extent[end], extent[2 + end], extent[4 + end]));
    let direction =
        image.numbers("Direction", 9)?.map_or(DMat3::IDENTITY, |rows| DMat3::from_cols_slice(&rows).transpose());
    let points = (last - first + 1.0).to_array().map(|count| count as usize);
    let steps = image.vector("Spacing")?.unwrap_or(DVec3::ONE);
    let origin = image.vector("Origin")?.unwrap_or_default() + direction * (steps * first);
    Ok((points, DAffine3::from_mat3_translation(direction * DMat3::from_diagonal(usable_steps(steps, points)), origin)))
}

/// The block table and the blocks are encoded separately, so `=` padding may occur in the middle.
fn from_base64(text: &[u8]) -> Result<Vec<u8>> {
    let characters = Vec::from_iter(text.iter().copied().filter(|character| !character.is_ascii_whitespace()));
    let mut bytes = Vec::new();
    for run in characters.split(|&character| character == b'=') {
        base64::engine::general_purpose::STANDARD_NO_PAD.decode_vec(run, &mut bytes).map_err(corrupt)?;
    }
    Ok(bytes)
}

/// Extracts the samples, which are preceded by their length or, if compressed, by a table of block sizes.
fn extract_samples(stored: &[u8], file: &Entries, big_endian: bool, needed: u64) -> Result<Vec<u8>> {
    let word = if file.lowercase("header_type") == "uint64" { 8 } else { 4 };
    let part = |start: u64, length: u64| {
        stored
            .get(start as usize..)
            .and_then(|rest| rest.get(..length as usize))
            .ok_or_else(|| corrupt("an array ends early"))
    };
    let number = |index: u64| {
        part(index.saturating_mul(word), word)
            .map(|bytes| Fields { bytes, big_endian })
            .map(|fields| if word == 8 { fields.u64(0) } else { fields.u32(0).into() })
    };
    let check = |length: u64| {
        if length == needed {
            Ok(())
        } else {
            Err(corrupt(format!("an array has {length} bytes, and its extent needs {needed}")))
        }
    };
    let compressor = file.get("compressor").unwrap_or_default();
    if compressor.is_empty() {
        check(number(0)?)?;
        return Ok(part(word, needed)?.to_vec());
    }
    let (blocks, block_bytes) = (number(0)?, number(1)?);
    let last_bytes = Some(number(2)?).filter(|&bytes| bytes > 0).unwrap_or(block_bytes);
    check(blocks.saturating_sub(1).saturating_mul(block_bytes).saturating_add(last_bytes))?;
    let mut start = blocks.saturating_add(3).saturating_mul(word);
    let mut samples = Vec::new();
    for block in 0..blocks {
        let compressed = part(start, number(3 + block)?)?;
        let length = if block + 1 == blocks { last_bytes } else { block_bytes };
        let count = match compressor {
            "vtkZLibDataCompressor" => {
                flate2::bufread::ZlibDecoder::new(compressed).take(length).read_to_end(&mut samples)?
            }
            "vtkLZ4DataCompressor" => {
                let bytes =
                    lz4_flex::decompress(compressed, (length as usize).min(256 * compressed.len())).map_err(corrupt)?;
                samples.extend(&bytes);
                bytes.len()
            }
            other => bail!(Unsupported, "{other} is not read; save the file with zlib or LZ4"),
        };
        if count as u64 != length {
            return Err(corrupt("a block ends early"));
        }
        start += compressed.len() as u64;
    }
    Ok(samples)
}
