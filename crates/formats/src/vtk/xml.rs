//! VTK's XML formats.

use std::borrow::Cow;
use std::io::Read;
use std::ops::RangeInclusive;
use std::rc::Rc;

use base64::Engine;
use roxmltree::Node;

use super::{Array, Dataset, Kind, Role, Stored};
use crate::bytes::Fields;
use crate::entries::Entries;
use crate::{Input, text};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::SampleType;

/// Of a string that describes the dataset.
const MAX_REMARK_BYTES: u64 = 64;

fn corrupt(cause: impl std::fmt::Display) -> Error {
    error!(Malformed, "the file is truncated or corrupt ({cause}); export it again")
}

fn attributes(node: Node) -> Entries {
    let mut entries = Entries::default();
    node.attributes().for_each(|attribute| entries.insert(attribute.name(), attribute.value()));
    entries
}

/// What the arrays of a file have in common.
struct File {
    input: Input,
    bytes: Vec<u8>,
    attributes: Entries,
    /// Where the appended data starts, and whether it is raw.
    appended: Option<(usize, bool)>,
}

pub fn read(input: &Input) -> Result<Dataset> {
    let bytes = input.bytes()?;
    // The bytes after the underscore in `AppendedData` are not XML.
    let mark =
        memchr::memmem::find(&bytes, b"<AppendedData").and_then(|tag| Some(tag + memchr::memchr(b'_', &bytes[tag..])?));
    let ending = mark.map_or("", |_| "</AppendedData></VTKFile>");
    let xml = text::decode(&bytes[..mark.unwrap_or(bytes.len())]).into_owned() + ending;
    let document = roxmltree::Document::parse(xml.trim_start()).map_err(corrupt)?;
    let named = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    let is_raw = named("AppendedData").any(|node| node.attribute("encoding") == Some("raw"));
    let file = File {
        input: input.clone(),
        bytes: if mark.is_some() { bytes } else { vec![] },
        attributes: attributes(document.root_element()),
        appended: mark.map(|mark| (mark + 1, is_raw)),
    };
    let file = Rc::new(file);
    let whole = document.root_element().first_element_child().ok_or_else(|| corrupt("it has no dataset"))?;
    let kind = Kind::named(whole.tag_name().name())?;
    let mut fields = attributes(whole);
    named("Piece").find_map(|piece| piece.attribute("Extent")).inspect(|extent| fields.insert("extent", extent));

    let comments = document.descendants().filter(Node::is_comment).filter_map(|node| node.text().map(String::from));
    let space =
        named("FieldData").flat_map(|data| data.children()).find(|node| node.attribute("Name") == Some("SPACE"));
    let space = space.map(|node| file.string(node)).transpose()?.map(|space| format!("SPACE={space}"));
    let arrays = |piece: Node| {
        let nodes = piece
            .children()
            .flat_map(|group| group.children().filter(|node| node.has_tag_name("DataArray")).enumerate());
        nodes.filter_map(|(place, node)| describe(node, place, &attributes(piece), &file).transpose()).collect()
    };
    Ok(Dataset {
        kind,
        fields,
        remarks: Vec::from_iter(space.into_iter().chain(comments)).join("\n"),
        pieces: named("Piece").map(arrays).collect::<Result<_>>()?,
    })
}

/// `place` counts the arrays of its group. `None` for those of lines and vertices.
fn describe(node: Node, place: usize, piece: &Entries, file: &Rc<File>) -> Result<Option<Array>> {
    let (own, group) = (attributes(node), node.parent().unwrap_or(node));
    let name = node.attribute("Name").unwrap_or_default();
    let of_list = |key| piece.number(key).map(|count| (name == "offsets").then_some(count.unwrap_or(0.0)));
    let (role, name, count) = match group.tag_name().name() {
        "PointData" => (Role::Points, name.into(), None),
        "CellData" => (Role::Cells, name.into(), None),
        "Coordinates" => (Role::Geometry, "xyz".get(place..=place).unwrap_or_default().into(), None),
        "Points" => (Role::Geometry, "points".into(), Some(3.0 * piece.number("NumberOfPoints")?.unwrap_or(0.0))),
        "Polys" => (Role::Geometry, format!("polygons {name}"), of_list("NumberOfPolys")?),
        "Strips" => (Role::Geometry, format!("strips {name}"), of_list("NumberOfStrips")?),
        _ => return Ok(None),
    };
    let type_name = own.lowercase("type");
    let sample_type = SampleType::all().find(|each| each.name() == type_name);
    let (file, values) = (file.clone(), Values::of(node)?);
    Ok(Some(Array {
        role,
        components: own.number("NumberOfComponents")?.unwrap_or(1.0).max(1.0) as usize,
        is_active: group.attribute("Scalars") == Some(&name),
        name,
        sample_type: sample_type
            .ok_or_else(|| error!(Unsupported, "arrays of type '{type_name}' are not read; save numbers")),
        are_fractions: false,
        count: count.map(|count| count as u64),
        load: Box::new(move |bytes| file.load(&values, bytes..=bytes)),
    }))
}

/// Where an array's values are.
enum Values {
    Text { text: String, lines_before: usize },
    Base64(String),
    Appended { offset: usize },
}

impl Values {
    fn of(node: Node) -> Result<Self> {
        let text = node.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
        let own = attributes(node);
        Ok(match &*own.lowercase("format") {
            "binary" => Self::Base64(text),
            "appended" => Self::Appended { offset: own.number("offset")?.unwrap_or(0.0) as usize },
            _ => Self::Text { text, lines_before: node.document().text_pos_at(node.range().start).row as usize - 1 },
        })
    }
}

impl File {
    /// `sizes` are the numbers of bytes that binary values may have.
    fn load(&self, values: &Values, sizes: RangeInclusive<u64>) -> Result<Stored> {
        let stored = match (values, self.appended) {
            (Values::Text { text, lines_before }, _) => {
                return Ok(Stored::Text {
                    input: self.input.with_bytes(text.clone().into()),
                    lines_before: *lines_before,
                });
            }
            (Values::Base64(text), _) => from_base64(text.as_bytes())?.into(),
            (Values::Appended { offset }, Some((start, is_raw))) => {
                let rest = self.bytes[start..].get(*offset..).ok_or_else(|| corrupt("an offset is past its end"))?;
                match is_raw {
                    true => Cow::from(rest),
                    false => from_base64(&rest[..memchr::memchr(b'<', rest).unwrap_or(rest.len())])?.into(),
                }
            }
            _ => return Err(corrupt("an array has no data")),
        };
        let big_endian = self.attributes.lowercase("byte_order") == "bigendian";
        let samples = extract_samples(&stored, &self.attributes, big_endian, sizes)?;
        Ok(Stored::Binary { input: self.input.with_bytes(samples), big_endian })
    }

    /// A short string. As text, it is the numbers of its bytes.
    fn string(&self, node: Node) -> Result<String> {
        Ok(match self.load(&Values::of(node)?, 0..=MAX_REMARK_BYTES)? {
            Stored::Text { input, .. } => {
                input.text()?.split_whitespace().filter_map(|word| word.parse::<u8>().ok()).map(char::from).collect()
            }
            Stored::Binary { input, .. } => input.text()?,
        })
    }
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
fn extract_samples(stored: &[u8], file: &Entries, big_endian: bool, sizes: RangeInclusive<u64>) -> Result<Vec<u8>> {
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
        if sizes.contains(&length) {
            Ok(())
        } else {
            Err(corrupt(format!("an array has {length} bytes, and the dataset needs {}", sizes.end())))
        }
    };
    let compressor = file.get("compressor").unwrap_or_default();
    if compressor.is_empty() {
        check(number(0)?)?;
        return Ok(part(word, number(0)?)?.to_vec());
    }
    let (blocks, block_bytes) = (number(0)?, number(1)?);
    let last_bytes = Some(number(2)?).filter(|&bytes| bytes > 0).unwrap_or(block_bytes * blocks.min(1));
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
