//! The formats in which a grid is written.

use std::io::{BufWriter, Write};

use super::encode::gzipped;
pub use super::npy::write::array_axes;
use super::{nifti, npy, nrrd};
use crate::error::{InFile, Result, bail};
use crate::formats::{Encoding, FileType, Output};
use crate::grid::Grid;

pub struct Writer {
    pub kind: FileType,
    pub keeps_placement: bool,
    write: fn(Grid, &mut (dyn Write + Send)) -> Result<()>,
}

const fn binary(name: &'static str) -> FileType {
    FileType { name, encoding: Encoding::Binary }
}

pub const WRITERS: &[Writer] = &[
    Writer { kind: binary("nrrd"), keeps_placement: true, write: nrrd::write::write },
    Writer { kind: binary("nii"), keeps_placement: true, write: nifti::write::write },
    Writer {
        kind: binary("nii.gz"),
        keeps_placement: true,
        write: |grid, out| gzipped(out, |out| nifti::write::write(grid, out)),
    },
    Writer { kind: binary("npy"), keeps_placement: false, write: npy::write::write },
];

impl Writer {
    pub fn kinds() -> Vec<FileType> {
        WRITERS.iter().map(|writer| writer.kind).collect()
    }

    pub fn write(&self, grid: Grid, output: &Output) -> Result<()> {
        if self.keeps_placement && grid.header.placement.plane_origins.is_some() {
            bail!(
                "the slices are unevenly spaced, which no affine can hold; --crop to an even run, or force one step with --spacing"
            );
        }
        let mut file = BufWriter::new(output.file());
        (self.write)(grid, &mut file).and_then(|()| Ok(file.flush()?)).in_file(&output.target)
    }
}
