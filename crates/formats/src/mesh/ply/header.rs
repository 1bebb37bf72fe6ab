//! Reads the header of a PLY. ply-rs refuses types and names that other programs write.

use crate::text;
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::SampleType::{self, *};

#[derive(Default)]
pub struct Header {
    /// `ascii`, `binary_little_endian` or `binary_big_endian`.
    pub format: String,
    pub elements: Vec<Element>,
    pub comments: String,
}

pub struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

pub struct Property {
    pub name: String,
    /// For a list, the type of its length.
    pub length: Option<SampleType>,
    pub scalar: SampleType,
}

impl Header {
    /// Takes the lines up to `end_header`. Names are put in lower case.
    pub fn read(lines: impl Iterator<Item = Result<String>>) -> Result<Self> {
        let mut header = Self::default();
        for line in lines {
            let line = line?;
            let lower = line.to_lowercase();
            let corrupt =
                || error!(Malformed, "the header cannot be read at '{}'; export the mesh again", text::excerpt(&line));
            match &Vec::from_iter(lower.split_whitespace())[..] {
                ["ply"] => {}
                [] | ["comment" | "obj_info", ..] => header.comments += &format!("{line}\n"),
                ["format", format @ ("ascii" | "binary_little_endian" | "binary_big_endian"), _] => {
                    header.format = (*format).into()
                }
                ["element", name, count] => header.elements.push(Element {
                    name: (*name).into(),
                    count: count.parse().map_err(|_| corrupt())?,
                    properties: vec![],
                }),
                ["property", words @ ..] => {
                    let property = Property::of(words, header.format == "ascii").ok_or_else(corrupt)?;
                    header.elements.last_mut().ok_or_else(corrupt)?.properties.push(property)
                }
                ["end_header"] if !header.format.is_empty() => return Ok(header),
                _ => return Err(corrupt()),
            }
        }
        bail!(Malformed, "there is no 'end_header'; the file is truncated, or not PLY")
    }
}

impl Property {
    /// In text, a type need not be known in order to be passed over.
    fn of(words: &[&str], is_text: bool) -> Option<Self> {
        let scalar = |name: &str| {
            let own = [("char", I8), ("uchar", U8), ("short", I16), ("ushort", U16), ("int", I32), ("uint", U32)];
            let wider = [("long", I64), ("ulong", U64), ("half", F16), ("float", F32), ("double", F64)];
            let known = own.into_iter().chain(wider).find(|&(own, _)| own == name).map(|(_, scalar)| scalar);
            known.or(SampleType::all().find(|scalar| scalar.name() == name)).or(is_text.then_some(F64))
        };
        Some(match words {
            ["list", length, item, name @ ..] => {
                Self { name: name.join(" "), length: Some(scalar(length)?), scalar: scalar(item)? }
            }
            [own, name @ ..] => Self { name: name.join(" "), length: None, scalar: scalar(own)? },
            [] => return None,
        })
    }
}
