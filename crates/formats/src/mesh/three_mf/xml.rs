//! The elements of an XML file, one at a time, since a model may be far too large to hold as a tree.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use crate::{Input, text};
use isomarch_core::error::{Error, Result, error};

/// A start tag, and for a setting the text after it.
pub struct Element<'a>(&'a BytesStart<'a>, pub &'a str);

pub fn corrupt(cause: impl Display) -> Error {
    error!(Malformed, "the model is corrupt ({cause}); export it again")
}

/// Visits each start tag.
pub fn for_each_element(input: &Input, mut visit: impl FnMut(Element) -> Result<()>) -> Result<()> {
    let (mut reader, mut buffer, mut depth) = (quick_xml::Reader::from_reader(input.stream()?), Vec::new(), 0usize);
    let mut setting = None::<(BytesStart, String)>;
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(corrupt)? {
            Event::Start(tag) if matches!(Element(&tag, "").name(), "metadata" | "setting") => {
                (depth, setting) = (depth + 1, Some((tag.into_owned(), String::new())))
            }
            Event::Start(tag) => (depth, _) = (depth + 1, visit(Element(&tag, ""))?),
            Event::Empty(tag) => visit(Element(&tag, ""))?,
            Event::Text(text) => setting.iter_mut().for_each(|(_, all)| all.push_str(&text)),
            Event::End(_) => {
                depth = depth.saturating_sub(1);
                setting.take().map_or(Ok(()), |(tag, text)| visit(Element(&tag, text.trim())))?
            }
            Event::Eof => return if depth == 0 { Ok(()) } else { Err(corrupt("it ends early")) },
            _ => {}
        }
    }
}

impl<'a> Element<'a> {
    /// Without its prefix.
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    /// The attributes of these names, whatever their prefixes.
    pub fn texts<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Cow<'a, str>>; N]> {
        let mut texts = [const { None }; N];
        for attribute in self.0.attributes().with_checks(false) {
            let attribute = attribute.map_err(corrupt)?;
            if let Some(place) = names.iter().position(|&name| name == attribute.key.local_name().into_inner()) {
                texts[place] = Some(attribute.normalized_value(XmlVersion::Implicit1_0).map_err(corrupt)?);
            }
        }
        Ok(texts)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.texts([name]).map(|[text]| text.map(Cow::into_owned))
    }

    pub fn numbers<T: FromStr + Copy, const N: usize>(&self, names: [&str; N]) -> Result<[Option<T>; N]> {
        let mut numbers = [None; N];
        for (number, word) in numbers.iter_mut().zip(self.texts(names)?) {
            let parse = |word: Cow<str>| {
                word.trim().parse().map_err(|_| corrupt(format!("'{}' is not a fit number", text::excerpt(&word))))
            };
            *number = word.map(parse).transpose()?;
        }
        Ok(numbers)
    }

    pub fn required<T>(&self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| corrupt(format!("a <{}> lacks an attribute", text::excerpt(self.name()))))
    }

    pub fn number(&self, name: &str) -> Result<u32> {
        self.required(self.numbers([name])?[0])
    }
}
