//! What a reader is asked for, and what each reader offers.

use std::str::FromStr;

use crate::error::{Result, bail};
use crate::formats::Input;
use crate::grid::{Grid, SampleType};
use crate::hint::{DATASET, FRAME};

pub struct Format {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    /// Whether a file that starts so is of this format.
    pub recognises: fn(&[u8]) -> bool,
    pub open: fn(&Input, &Request) -> Result<Grid<'static>>,
}

/// Which grid of a file the user wants, and what the file cannot say about it.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub frame: Option<usize>,
    pub axes: Option<Axes>,
    pub dataset: Option<String>,
    /// Labels are to be told apart, where a format could also give them as one mask.
    pub labels: bool,
    pub raw: Option<Raw>,
}

impl Request {
    /// The chosen one of a file's frames.
    pub(super) fn frame_of(&self, frames: usize) -> Result<usize> {
        match self.frame.unwrap_or(0) {
            frame if frame < frames => Ok(frame),
            frame => {
                bail!(OptionMismatch, "there is no frame {frame}: the file has {frames}, and {FRAME} counts from 0")
            }
        }
    }

    /// The same for the components of a vector, of which none is a fair default.
    pub(super) fn component_of(&self, components: usize) -> Result<usize> {
        match components {
            1 => Ok(0),
            _ if self.frame.is_some() => self.frame_of(components),
            _ => bail!(
                OptionMismatch,
                "a vector field of {components} components has no level; choose one with {FRAME}, or save the magnitude"
            ),
        }
    }

    /// The chosen one of a file's arrays, and a remark if it was taken by default from several.
    pub(super) fn dataset_of(&self, names: &[String], default: Option<usize>) -> Result<(usize, Option<String>)> {
        let list = names[..names.len().min(50)].join("', '") + if names.len() > 50 { "', '…" } else { "" };
        match (&self.dataset, default) {
            _ if names.is_empty() => {
                bail!(Malformed, "the file holds no array; it is truncated, or was saved without data")
            }
            (Some(wanted), _) => {
                let by_place = || wanted.parse().ok().filter(|&index: &usize| index < names.len());
                match names.iter().position(|name| name.trim_matches('/') == wanted.trim_matches('/')).or_else(by_place)
                {
                    Some(index) => Ok((index, None)),
                    None => bail!(OptionMismatch, "there is no array '{wanted}'; {DATASET} takes one of '{list}'"),
                }
            }
            (None, _) if names.len() == 1 => Ok((0, None)),
            (None, Some(index)) => {
                Ok((index, Some(format!("using '{}' of '{list}'; choose another with {DATASET}", names[index]))))
            }
            (None, None) => bail!(OptionMismatch, "there are several arrays; choose one of '{list}' with {DATASET}"),
        }
    }
}

/// The names of an array's axes, first to last: x, y and z, and t or c for frames.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Axes(pub(super) String);

impl FromStr for Axes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let letters: String = text.to_lowercase().chars().filter(|letter| !", ".contains(*letter)).collect();
        let is_valid = |letter| "xyztc".contains(letter) && letters.matches(letter).count() == 1;
        match letters.chars().all(is_valid) && letters.contains('x') && letters.contains('y') {
            true => Ok(Self(letters)),
            false => Err("name each axis once, as in zyx: x, y and z, and t or c for time or channels"),
        }
    }
}

impl Axes {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// 0, 1 and 2 for x, y and z, in the array's order.
    pub fn spatial(&self) -> Vec<usize> {
        self.0.chars().filter_map(|name| "xyz".find(name)).collect()
    }
}

#[derive(Debug, Clone)]
pub struct Raw {
    /// Fastest axis first.
    pub shape: Vec<usize>,
    pub sample_type: SampleType,
    pub big_endian: bool,
    pub offset: Option<u64>,
}
