//! The attributes of a data set, and their values as text and numbers.

use dicom_core::dictionary::{DataDictionary, DataDictionaryEntry};
use dicom_core::{Tag, VR};
use dicom_dictionary_std::StandardDataDictionary;

use crate::text;
use isomarch_core::error::{Result, error};

pub enum Value {
    /// Binary numbers are little-endian, whatever the file's order.
    Bytes(VR, Vec<u8>),
    Items(Vec<DataSet>),
}

#[derive(Default)]
pub struct DataSet(pub Vec<(Tag, Value)>);

pub fn keyword(tag: Tag) -> String {
    StandardDataDictionary.by_tag(tag).map_or(tag.to_string(), |entry| entry.alias().to_owned())
}

impl DataSet {
    fn get(&self, tag: Tag) -> Option<&Value> {
        self.0.iter().find(|(own, _)| *own == tag).map(|(_, value)| value)
    }

    pub fn bytes(&self, tag: Tag) -> &[u8] {
        match self.get(tag) {
            Some(Value::Bytes(_, bytes)) => bytes,
            _ => &[],
        }
    }

    pub fn items(&self, tag: Tag) -> &[Self] {
        match self.get(tag) {
            Some(Value::Items(items)) => items,
            _ => &[],
        }
    }

    /// Empty if the attribute is absent.
    pub fn text(&self, tag: Tag) -> String {
        text::decode(self.bytes(tag)).trim_matches([' ', '\0']).to_owned()
    }

    /// Whether this is one of the attribute's values.
    pub fn has_term(&self, tag: Tag, term: &str) -> bool {
        self.text(tag).split('\\').any(|value| value.trim() == term)
    }

    /// Empty if the attribute is absent. One that does not parse is an error, since a default would misplace or
    /// misscale the samples.
    pub fn numbers(&self, tag: Tag) -> Result<Vec<f64>> {
        let Some(Value::Bytes(vr, bytes)) = self.get(tag) else { return Ok(vec![]) };
        macro_rules! binary {
            ($type:ty) => {
                Ok(bytes.as_chunks().0.iter().map(|&bytes| <$type>::from_le_bytes(bytes) as f64).collect())
            };
        }
        match vr {
            VR::US | VR::OW | VR::AT => binary!(u16),
            VR::SS => binary!(i16),
            VR::UL | VR::OL => binary!(u32),
            VR::SL => binary!(i32),
            VR::FL | VR::OF => binary!(f32),
            VR::FD | VR::OD => binary!(f64),
            VR::UV => binary!(u64),
            VR::SV => binary!(i64),
            _ => {
                let text = self.text(tag);
                // Some writers follow their locale, and write a decimal comma.
                let parse = |value: &str| value.trim().replace(',', ".").parse().ok().filter(|x: &f64| x.is_finite());
                let values = text.trim_end_matches(['\\', ' ']).split_terminator('\\');
                values.map(parse).collect::<Option<_>>().ok_or_else(|| {
                    error!(Malformed, "{} is '{text:.80}', which is no number; mend it with dcmodify", keyword(tag))
                })
            }
        }
    }

    pub fn number(&self, tag: Tag) -> Result<Option<f64>> {
        Ok(self.numbers(tag)?.first().copied())
    }

    pub fn count(&self, tag: Tag) -> Result<Option<usize>> {
        Ok(self.number(tag)?.map(|number| number as usize))
    }

    /// The tags that an attribute points to.
    pub fn pointers(&self, tag: Tag) -> Vec<Tag> {
        let tag_of = |&[a, b, c, d]: &[u8; 4]| Tag(u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
        self.bytes(tag).as_chunks().0.iter().map(tag_of).collect()
    }
}

#[test]
fn decimal_strings_parse_or_fail() {
    let tag = dicom_dictionary_std::tags::PIXEL_SPACING;
    let numbers = |text: &str| DataSet(vec![(tag, Value::Bytes(VR::DS, text.into()))]).numbers(tag);
    assert_eq!(numbers(" +1,5\\2E-1 ").unwrap(), [1.5, 0.2]);
    assert!(numbers("\\ ").unwrap().is_empty());
    assert!(numbers("1.5mm").unwrap_err().to_string().contains("PixelSpacing"));
}
