//! The interface of the grid readers, and the options that they take.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use itertools::Itertools;

use super::picture::Reading;
use crate::Input;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, SampleType};
use isomarch_core::hint::{DATASET, FRAME};

pub struct Format {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub holds: Holds,
    /// Whether a file's first bytes identify this format.
    pub recognises: fn(&[u8]) -> bool,
    pub open: fn(&Input, &Request) -> Result<Grid<'static>>,
}

/// What one file of a format has in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Volume,
    /// Several arrays to choose from.
    Volumes,
    /// Perhaps just one slice of a volume.
    Slice,
    /// Perhaps just one slice, or else several images to choose from.
    Slices,
}

/// Which grid to read from a file, and any layout that the file does not record.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub frame: Option<usize>,
    pub axes: Option<Axes>,
    pub dataset: Option<String>,
    /// Keep labels distinct, in a format that would otherwise be read as one mask.
    pub labels: bool,
    /// The grid will be meshed, so a file of outlines may choose a lattice to suit each.
    pub is_for_mesh: bool,
    /// The user gives the steps, so a placement that cannot be read is no obstacle.
    pub is_placed_by_user: bool,
    pub raw: Option<Raw>,
    /// For a TIFF that is one slice in a folder, the reading that all the slices share.
    pub reading: Option<Reading>,
    /// Those of the TIFF pages that have been read, in any file.
    pub label_colours: LabelColours,
}

/// The colour that each label stands for.
pub type LabelColours = Arc<Mutex<HashMap<i64, [f64; 3]>>>;

impl Request {
    /// The index of the requested frame, checked against the number of frames. The default is 0.
    pub(super) fn frame_of(&self, frames: usize) -> Result<usize> {
        match self.frame.unwrap_or(0) {
            frame if frame < frames => Ok(frame),
            frame => {
                bail!(OptionMismatch, "there is no frame {frame}: the file has {frames}, and {FRAME} counts from 0")
            }
        }
    }

    /// Like `frame_of`, for the components of a vector. There is no sensible default, so the user must choose.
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

    /// Refuses a placement that is not read, unless the user sets it aside. `what` is the subject of the message.
    #[cfg(any(feature = "zarr", feature = "hdf5"))]
    pub(super) fn check_may_ignore(&self, what: &str) -> Result<()> {
        use isomarch_core::hint::{AXES, SPACING};
        if !self.is_placed_by_user && self.axes.is_none() {
            bail!(
                Unsupported,
                "{what} cannot be applied; resample it to a regular grid, or set that aside with {SPACING} or {AXES}"
            );
        }
        Ok(())
    }

    /// The index of the requested array, with a note for the user if it was picked by default from several.
    pub(super) fn dataset_of(&self, names: &[String], default: Option<usize>) -> Result<(usize, Option<String>)> {
        let list = names[..names.len().min(50)].join("', '") + if names.len() > 50 { "', '…" } else { "" };
        match (&self.dataset, default) {
            _ if names.is_empty() => {
                bail!(Malformed, "the file holds no array; it is truncated, or was saved without data")
            }
            (Some(wanted), _) => {
                let wanted = wanted.trim_matches('/');
                let with = |fits: &dyn Fn(&str) -> bool| {
                    Vec::from_iter(names.iter().positions(|name| fits(name.trim_matches('/'))))
                };
                let by_index = Vec::from_iter(wanted.parse().ok().filter(|&index: &usize| index < names.len()));
                let ends_path = |name: &str| name.strip_suffix(wanted).is_some_and(|start| start.ends_with(['/', '.']));
                let exact = Vec::from_iter(with(&|name| name == wanted).into_iter().take(1));
                let tiers = [exact, by_index, with(&ends_path), with(&|name| name.eq_ignore_ascii_case(wanted))];
                match tiers.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
                    Some(&[index]) => Ok((index, None)),
                    Some(&[one, other, ..]) => bail!(
                        OptionMismatch,
                        "'{wanted}' may be '{}' or '{}'; give {DATASET} more of its name",
                        names[one],
                        names[other]
                    ),
                    _ => bail!(OptionMismatch, "there is no array '{wanted}'; {DATASET} takes one of '{list}'"),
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
        let names: String = text.to_lowercase().chars().filter(|name| !", ".contains(*name)).collect();
        let is_valid = |name| "xyztc".contains(name) && names.matches(name).count() == 1;
        match names.chars().all(is_valid) && names.contains('x') && names.contains('y') {
            true => Ok(Self(names)),
            false => Err("name each axis once, as in zyx: x, y and z, and t or c for time or channels"),
        }
    }
}

impl Axes {
    pub fn count(&self) -> usize {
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
