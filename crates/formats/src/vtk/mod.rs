//! VTK's files, legacy or XML, as lists of arrays. The readers of grids and of surfaces give those their meaning.

mod legacy;
mod xml;

use crate::bytes::Fields;
use crate::entries::Entries;
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::SampleType;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Image,
    Rectilinear,
    Surface,
}

pub struct Dataset {
    pub kind: Kind,
    /// `extent` or `dimensions`, `origin`, `spacing` and `direction`.
    pub fields: Entries,
    /// The title, the comments, and `NAME=text` for each string that describes the whole.
    pub remarks: String,
    pub pieces: Vec<Vec<Array>>,
}

/// What an array's values belong to.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Points,
    Cells,
    /// Named `x`, `y`, `z` or `points`; or `polygons` or `strips`, alone or followed by ` offsets` or ` connectivity`.
    Geometry,
}

pub struct Array {
    pub role: Role,
    pub name: String,
    pub components: usize,
    /// Whether the file marks it as the scalars.
    pub is_active: bool,
    pub sample_type: Result<SampleType>,
    /// Legacy text gives colours as fractions of 255.
    pub are_fractions: bool,
    /// The number of values, if the file says.
    pub count: Option<u64>,
    /// Takes the number of bytes that binary values have.
    load: Box<dyn Fn(u64) -> Result<Stored>>,
}

/// An input that starts with an array's values.
pub enum Stored {
    Text { input: Input, lines_before: usize },
    Binary { input: Input, big_endian: bool },
}

pub fn is_legacy(head: &[u8]) -> bool {
    text::starts_with(head, "# vtk DataFile")
}

pub fn is_xml(head: &[u8]) -> bool {
    text::decode(head).contains("<VTKFile")
}

pub fn is_surface(head: &[u8]) -> bool {
    let text = text::decode(head).to_lowercase();
    let names_it = |(_, line): (usize, &str)| line.split_whitespace().eq(["dataset", "polydata"]);
    (is_legacy(head) && text::lines(&text).any(names_it)) || (is_xml(head) && text.contains("<polydata"))
}

pub fn read(input: &Input) -> Result<Dataset> {
    if is_xml(&input.head()?) { xml::read(input) } else { legacy::read(input) }
}

impl Kind {
    fn named(name: &str) -> Result<Self> {
        Ok(match &*name.to_lowercase() {
            "structured_points" | "imagedata" => Self::Image,
            "rectilinear_grid" | "rectilineargrid" => Self::Rectilinear,
            "polydata" => Self::Surface,
            _ => bail!(
                Unsupported,
                "a VTK {} is not read; resample it to an image, or extract its surface",
                text::excerpt(name)
            ),
        })
    }
}

impl Array {
    /// There must be so many values.
    pub fn stored(&self, count: u64) -> Result<Stored> {
        if let Some(own) = self.count.filter(|&own| own != count) {
            bail!(
                Malformed,
                "'{}' has {own} values, which does not fit the {count} of the dataset; mend the header",
                self.name
            );
        }
        (self.load)(count.saturating_mul(self.sample_type.clone()?.size() as u64))
    }

    pub fn numbers(&self, count: u64) -> Result<Vec<f64>> {
        let sample_type = self.sample_type.clone()?;
        let numbers = match self.stored(count)? {
            Stored::Text { input, lines_before } => {
                let text = input.text()?;
                let words =
                    text::lines(&text).flat_map(|(line, text)| text.split_whitespace().map(move |word| (line, word)));
                let parse =
                    |(line, word)| text::number(word).ok_or_else(|| text::not_a_number(lines_before + line, word));
                let stored =
                    |number: f64| if sample_type == SampleType::F32 { f64::from(number as f32) } else { number };
                words.take(count as usize).map(|word| parse(word).map(stored)).collect::<Result<Vec<_>>>()?
            }
            Stored::Binary { input, big_endian } => {
                let bytes = input.first_bytes(count.saturating_mul(sample_type.size() as u64))?;
                Fields { bytes: &bytes, big_endian }.numbers(sample_type)
            }
        };
        if numbers.len() as u64 != count {
            bail!(Malformed, "'{}' has {} of its {count} values; the file is truncated", self.name, numbers.len());
        }
        Ok(numbers)
    }

    /// The same for whole numbers of 64 bits. Stored as binary, they keep all their digits.
    pub fn integers(&self, count: u64) -> Result<Vec<i128>> {
        let (sample_type, rounded) = (self.sample_type.clone()?, self.numbers(count)?);
        let Stored::Binary { input, big_endian } = self.stored(count)? else {
            return Ok(rounded.into_iter().map(|number| number as i128).collect());
        };
        let decode = if big_endian { i64::from_be_bytes } else { i64::from_le_bytes };
        Ok(input
            .first_bytes(8 * count)?
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| sample_type.label_value(decode(bytes)))
            .collect())
    }
}

/// The array of this name among those that give a piece its shape.
pub fn geometry<'a>(piece: &'a [Array], name: &str) -> Option<&'a Array> {
    piece.iter().find(|array| array.role == Role::Geometry && array.name == name)
}
