//! The keys and values of a text header.

use std::collections::HashMap;

use glam::DVec3;

use crate::text;
use isomarch_core::error::{Result, bail, error};

/// Keys are compared ignoring case and white space.
#[derive(Default)]
pub struct Entries(HashMap<String, String>);

fn normalised(key: &str) -> String {
    key.to_lowercase().replace(char::is_whitespace, "")
}

impl Entries {
    pub fn insert(&mut self, key: &str, value: &str) {
        self.0.insert(normalised(key), value.trim().to_owned());
    }

    /// The value of the first key that is present. `keys` lists alternatives, separated by `|`.
    pub fn get(&self, keys: &str) -> Option<&str> {
        keys.split('|').find_map(|key| self.0.get(&normalised(key))).map(String::as_str)
    }

    pub fn lowercase(&self, keys: &str) -> String {
        self.get(keys).unwrap_or_default().to_lowercase()
    }

    pub fn required(&self, keys: &str) -> Result<&str> {
        self.get(keys)
            .ok_or_else(|| error!(Malformed, "the header has no '{}'; it is truncated or corrupt", name(keys)))
    }

    /// At least `count` numbers, if the key is there.
    pub fn numbers(&self, keys: &str, count: usize) -> Result<Option<Vec<f64>>> {
        let Some(value) = self.get(keys) else { return Ok(None) };
        // Writers that follow the locale give `1,5 1,5 2,5`, which must not pass for 1, 5 and 1.
        let by_words = value.split_whitespace().map(|word| text::number(&word.replacen(',', ".", 1)));
        match by_words.collect::<Option<Vec<_>>>().filter(|words| words.len() >= count).or_else(|| numbers(value)) {
            Some(numbers) if numbers.len() >= count => Ok(Some(numbers)),
            _ => {
                bail!(
                    Malformed,
                    "'{}' should be {count} numbers, but is '{}'; mend the header",
                    name(keys),
                    text::excerpt(value)
                )
            }
        }
    }

    pub fn number(&self, keys: &str) -> Result<Option<f64>> {
        Ok(self.numbers(keys, 1)?.map(|numbers| numbers[0]))
    }

    pub fn vector(&self, keys: &str) -> Result<Option<DVec3>> {
        Ok(self.numbers(keys, 3)?.map(|numbers| DVec3::from_slice(&numbers)))
    }

    pub fn sizes(&self, keys: &str) -> Result<Vec<usize>> {
        let value = self.required(keys)?;
        let sizes = numbers(value).and_then(|numbers| numbers.into_iter().map(size).collect::<Option<Vec<_>>>());
        sizes.filter(|sizes| !sizes.is_empty()).ok_or_else(|| {
            error!(
                Malformed,
                "'{}' is '{}', which are not valid sizes; mend the header",
                name(keys),
                text::excerpt(value)
            )
        })
    }
}

fn name(keys: &str) -> &str {
    keys.split('|').next().unwrap_or(keys)
}

/// Parses numbers separated by white space, commas or parentheses.
pub fn numbers(text: &str) -> Option<Vec<f64>> {
    text.split(|character: char| character.is_whitespace() || "(),".contains(character))
        .filter(|word| !word.is_empty())
        .map(text::number)
        .collect()
}

/// The number as a size, if it is a positive integer.
pub fn size(number: f64) -> Option<usize> {
    (number >= 1.0 && number.fract() == 0.0).then_some(number as usize)
}

/// The first three numbers, with `fill` for those that a flat grid lacks.
pub fn padded(numbers: &[f64], fill: f64) -> DVec3 {
    [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(fill)).into()
}
