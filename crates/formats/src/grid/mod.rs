//! Readers of grids. A new format is one file or folder here, and one line in `FORMATS`.

mod ascii;
mod axes;
mod band;
mod binvox;
mod bytes;
#[cfg(any(feature = "zarr", feature = "hdf5"))]
mod cf;
#[cfg(any(feature = "zarr", feature = "hdf5"))]
mod chunks;
mod copies;
mod cube;
mod data_files;
#[cfg(feature = "dicom")]
mod dicom;
mod dx;
mod encode;
mod entries;
mod esri;
mod folder;
#[cfg(feature = "hdf5")]
mod hdf5;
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
mod raw;
mod request;
mod scanner;
mod sdfgen;
mod stack;
mod table;
mod tiff;
mod vdb;
mod vox;
mod vtk;
mod world_file;
pub mod write;
#[cfg(feature = "zarr")]
mod zarr;

use std::path::Path;

pub use copies::{decoded, rereadable, rereadable_with_stats};
pub use folder::{files, is_numbered};
pub use request::{Axes, Raw, Request};
use request::{Format, Holds};

use super::Input;
use isomarch_core::error::{InFile, Result, bail};
use isomarch_core::grid::Grid;
use isomarch_core::hint::{DTYPE, SHAPE};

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
    vtk::legacy::FORMAT,
    vtk::xml::FORMAT,
    mrc::FORMAT,
    mgh::FORMAT,
    esri::FORMAT,
    dx::FORMAT,
    sdfgen::FORMAT,
    cube::FORMAT,
    table::FORMAT,
];

/// Formats that are recognised but not read: the signature, its offset, and advice for the user.
const REFUSED: [(&[u8], usize, &str); 6] = [
    (b"CDF\x01", 0, "this build does not read NetCDF; install it with `--features hdf5`"),
    (b"CDF\x02", 0, "this build does not read NetCDF; install it with `--features hdf5`"),
    (b"CDF\x05", 0, "this build does not read NetCDF; install it with `--features hdf5`"),
    (b"\x0e\x03\x13\x01", 0, "HDF4 is not read; convert it with `h4toh5`"),
    (b"\x89HDF", 0, "this build does not read HDF5 or NetCDF; install it with `--features hdf5`"),
    (b"DICM", 128, "this build does not read DICOM; install it with `--features dicom`"),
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
    Ok(grid)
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
    let by_content = FORMATS.iter().find(|format| (format.recognises)(&head));
    let by_name = || FORMATS.iter().find(|format| format.extensions.iter().any(|end| input.has_extension(end)));
    let refusal = REFUSED
        .iter()
        .find(|(signature, offset, _)| head.get(*offset..).is_some_and(|rest| rest.starts_with(signature)));
    // A table has no signature, so it is the last resort.
    match (by_content.or_else(by_name).or_else(|| table::is_likely(&head).then_some(&table::FORMAT)), refusal) {
        _ if head.is_empty() => bail!(Malformed, "the file is empty"),
        (_, Some((.., advice))) if by_content.is_none() => bail!(Unsupported, "{advice}"),
        (Some(format), _) => {
            let mut grid = (format.open)(input, request)?;
            grid.header.has_datasets = matches!(format.holds, Holds::Volumes | Holds::Slices);
            Ok((format.name, grid))
        }
        (None, _) => {
            let known = Vec::from_iter(FORMATS.iter().map(|format| format.name)).join(", ");
            bail!(
                Unsupported,
                "not a grid in a known format ({known}); describe a raw file with {SHAPE} NX,NY,NZ {DTYPE} TYPE"
            )
        }
    }
}
