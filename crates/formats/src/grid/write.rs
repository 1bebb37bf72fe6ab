//! The formats in which a grid is written.

use std::io::Write;

use super::encode::gzipped;
pub use super::npy::write::array_axes;
use super::{nifti, npy, nrrd};
use crate::{Encoding, FileType};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Space;
use isomarch_core::grid::{Grid, Header};
use isomarch_core::hint::{CROP, RESAMPLE, SPACING};

pub struct Writer {
    pub file_type: FileType,
    pub keeps_placement: bool,
    /// The one anatomical frame that the format has.
    pub space: Option<Space>,
    write: fn(Grid, &mut (dyn Write + Send)) -> Result<()>,
}

const fn binary(name: &'static str) -> FileType {
    FileType { name, encoding: Encoding::Binary }
}

pub const WRITERS: &[Writer] = &[
    Writer { file_type: binary("nrrd"), keeps_placement: true, space: None, write: nrrd::write::write },
    Writer { file_type: binary("nii"), keeps_placement: true, space: Some(Space::Ras), write: nifti::write::write },
    Writer {
        file_type: binary("nii.gz"),
        keeps_placement: true,
        space: Some(Space::Ras),
        write: |grid, out| gzipped(out, |out| nifti::write::write(grid, out)),
    },
    Writer { file_type: binary("npy"), keeps_placement: false, space: None, write: npy::write::write },
];

impl Writer {
    pub fn file_types() -> Vec<FileType> {
        WRITERS.iter().map(|writer| writer.file_type).collect()
    }

    /// Refuses a grid that the format cannot hold.
    pub fn check(&self, header: &Header) -> Result<()> {
        if self.keeps_placement && header.placement.plane_origins.is_some() {
            bail!(
                Unsupported,
                "the slices are unevenly spaced, which no affine can hold; even them out with {RESAMPLE}, {CROP} to an even run, or force one step with {SPACING}"
            );
        }
        Ok(())
    }

    pub fn write(&self, grid: Grid, out: &mut (dyn Write + Send)) -> Result<()> {
        (self.write)(grid, out)
    }
}
