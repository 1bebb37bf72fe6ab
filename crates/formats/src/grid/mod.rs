//! Readers of grids. A new format is one file or folder here, and one line in `FORMATS`.

mod ascii;
mod axes;
mod band;
mod binvox;
#[cfg(any(feature = "zarr", feature = "hdf5"))]
mod cf;
mod chunks;
mod copies;
mod cube;
mod data_files;
#[cfg(feature = "dicom")]
mod dicom;
mod dx;
mod encode;
mod esri;
mod folder;
mod foreign;
#[cfg(feature = "hdf5")]
mod hdf5;
mod matlab;
mod metaimage;
mod mgh;
mod mrc;
#[cfg(feature = "hdf5")]
mod netcdf;
mod nifti;
mod npy;
mod npz;
mod nrrd;
mod payload;
mod picture;
mod pieces;
mod raw;
mod request;
mod sdfgen;
mod stack;
mod table;
mod tiff;
mod vasp;
mod vdb;
mod vox;
mod vtk;
mod world_file;
pub mod write;
mod xsf;
#[cfg(feature = "zarr")]
mod zarr;

use std::path::Path;

pub use copies::{decoded, rereadable, rereadable_with_stats};
pub use folder::{files, is_numbered};
pub use pieces::Pieces;
pub use request::{Axes, Raw, Request};
use request::{Format, Holds};

use super::Input;
use isomarch_core::error::{ErrorKind, InFile, Result, bail};
use isomarch_core::grid::Grid;

const FORMATS: &[Format] = &[
    npy::FORMAT,
    npz::FORMAT,
    nifti::FORMAT,
    #[cfg(feature = "dicom")]
    dicom::FORMAT,
    #[cfg(feature = "hdf5")]
    hdf5::FORMAT,
    #[cfg(feature = "hdf5")]
    netcdf::FORMAT,
    nrrd::FORMAT,
    metaimage::FORMAT,
    picture::png::FORMAT,
    picture::bmp::FORMAT,
    picture::jpeg::FORMAT,
    tiff::FORMAT,
    vdb::FORMAT,
    vox::FORMAT,
    binvox::FORMAT,
    vtk::LEGACY,
    vtk::XML,
    matlab::FORMAT,
    mrc::FORMAT,
    mgh::FORMAT,
    esri::FORMAT,
    dx::FORMAT,
    sdfgen::FORMAT,
    vasp::FORMAT,
    cube::FORMAT,
    xsf::FORMAT,
    table::FORMAT,
];

/// Whether these first bytes identify a grid format.
pub fn recognises(head: &[u8]) -> bool {
    FORMATS.iter().any(|format| (format.recognises)(head))
}

/// Whether a file with this name holds a whole volume. Of a header and its data, that is the header.
pub fn is_volume_name(name: &Path) -> bool {
    let formats = FORMATS.iter().filter(|format| matches!(format.holds, Holds::Volume | Holds::Volumes));
    formats.flat_map(|format| format.extensions).any(|end| *end != "img" && super::has_extension(name, end))
}

/// Whether a grid has been read from pictures of one plane each.
pub fn is_of_pictures(grid: &Grid) -> bool {
    picture::DECODERS.iter().any(|(format, _)| format.name == grid.header.format)
}

/// Opens a grid of any format, detected by content or, failing that, by extension.
pub fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let (format, mut grid) = open_any(input, request).in_file(&input.name)?;
    grid.header.frame = request.frame_of(grid.header.frames).in_file(&input.name)?;
    grid.header.format = format;
    world_file::place_picture(input, &mut grid.header).in_file(&input.name)?;
    grid.header.has_datasets |= input.folder().is_some();
    Ok(grid.with_true_as_one())
}

fn open_any(input: &Input, request: &Request) -> Result<(&'static str, Grid<'static>)> {
    if folder::ZARR_NAMES.iter().any(|name| input.path().is_some_and(|path| path.ends_with(name))) {
        bail!(Unsupported, "this is a Zarr's metadata; name the folder that it is in");
    }
    if let Some(root) = input.folder() {
        return folder::open(input, root, request, open);
    }
    if let Some(raw) = &request.raw {
        return Ok(("raw", raw.open(input, request)?));
    }
    let head = input.head()?;
    if head.is_empty() {
        bail!(Malformed, "the file is empty");
    }
    let open = |format: &Format| {
        let mut grid = (format.open)(input, request)?;
        grid.header.has_datasets |= matches!(format.holds, Holds::Volumes | Holds::Slices);
        Ok((format.name, grid))
    };
    let by_content = FORMATS.iter().find(|format| (format.recognises)(&head)).map(Ok);
    let by_name = || FORMATS.iter().find(|format| format.extensions.iter().any(|end| input.has_extension(end))).map(Ok);
    let found = by_content.or_else(|| foreign::by_signature(&head).map(Err)).or_else(by_name);
    let unknown = || foreign::unknown(&head, &Vec::from_iter(FORMATS.iter().map(|format| format.name)).join(", "));
    match found.or_else(|| foreign::by_name_or_kind(input, &head).map(Err)) {
        Some(format) => open(format?),
        // A table has no signature, so it is the last resort. Only a pipe has no name to say that it is one.
        None if table::is_likely(&head) => open(&table::FORMAT).map_err(|error| match error.kind() {
            ErrorKind::Malformed if !input.is_pipe() => unknown(),
            _ => error,
        }),
        None => Err(unknown()),
    }
}
