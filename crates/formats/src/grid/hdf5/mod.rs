//! Datasets of HDF5 files, through rust-hdf5, and the formats that are built on them.
//!
//! Links, external storage and virtual datasets are followed. Axes are named by dimension labels, ilastik's `axistags`
//! or the attributes of true-colour images. Each format that is built on HDF5 gives more:
//!
//! - VTKHDF: point or cell data, the direction, time steps, the active scalars and blanking.
//! - Imaris: the size, the extent and the unit. ITK: a placement in LPS and millimetres.
//! - DREAM.3D: the spacing and the origin, with `FeatureIds` as the default array.
//! - NeXus: the signal and its axes. openPMD: the axes, steps, offset, staggering and SI units.

mod attributes;
mod big_data_viewer;
mod dream3d;
mod external;
mod imaris;
mod itk;
mod netcdf;
mod nexus;
mod openpmd;
mod vtkhdf;

use std::io;
use std::ops::Range;
use std::path::Path;

use glam::DAffine3;
use itertools::Itertools;
use rust_hdf5::format::FormatError;
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Type, Hdf5Error};

use self::big_data_viewer::View;
use super::cf::{self, Attributes};
use super::chunks::{Chunked, contiguous_chunk_shape};
use super::vtk::ghosts::GHOSTS;
use super::{Format, Holds, Request};
use crate::{Input, catch_panic};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::{Content, Grid, Placement, SampleType};
use isomarch_core::hint::{DATASET, ORIGIN, SPACING};

pub(super) const FORMAT: Format = Format {
    name: "hdf5",
    holds: Holds::Volumes,
    extensions: &["h5", "hdf5", "hdf", "nxs", "dream3d"],
    // The signature may follow a user block.
    recognises: |head| {
        [0, 512, 1024, 2048].iter().any(|&at| head.get(at..).is_some_and(|rest| rest.starts_with(b"\x89HDF\r\n")))
    },
    open: |input, request| catch_panic(|| open(input, request)),
};

/// How a format that is built on HDF5 lays out an image in a dataset.
struct Layout {
    /// One character for each axis of the dataset.
    axes: String,
    /// The part of the dataset that is the image.
    shape: Vec<usize>,
    affine: DAffine3,
    system: CoordinateSystem,
}

fn unreadable(error: Hdf5Error) -> Error {
    match error {
        Hdf5Error::Unsupported(what) | Hdf5Error::Format(FormatError::UnsupportedFeature(what)) => {
            error!(Unsupported, "this HDF5 is not read ({what}); save it with gzip, as `h5repack -f GZIP=1` does")
        }
        Hdf5Error::ExternalFileNotFound { link, file, .. } => {
            error!(Io(io::ErrorKind::NotFound), "'{link}' links to {file}, which is missing; put it beside this file")
        }
        Hdf5Error::DanglingLink { link, target } => {
            error!(Malformed, "'{link}' links to '{target}', which is missing; choose another with {DATASET}")
        }
        _ => error!(Malformed, "the file is truncated, corrupt or of a kind that is not read ({error}); save it again"),
    }
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let Some(path) = input.path().filter(|_| input.plain_file().is_some()) else {
        bail!(Unsupported, "HDF5 is read from a plain file, not from a pipe or through gzip; save or unpack it first")
    };
    // Locks fail on many cluster file systems, and nothing is written.
    let file = H5File::options().no_locking().open(path).map_err(unreadable)?;
    let mut names = file.dataset_names().map_err(unreadable)?;
    if names.iter().any(|name| split(name).0.starts_with("minc-2.0/image")) {
        bail!(Unsupported, "MINC 2 is not read; convert it to NIfTI with `mnc2nii` or nibabel");
    }
    vtkhdf::check(&file)?;
    names.sort_by(|a, b| natord::compare(a, b));
    // `dataset_names` omits links. Those to other files are followed only if this one has no grid to offer.
    let mut default = default_dataset(&file, &names);
    if default.is_none() {
        names.extend(external::links(&file));
        default = default_dataset(&file, &names);
    }
    let is_link = |name: &String| {
        !names.contains(name)
            && matches!(
                file.dataset(name),
                Ok(_) | Err(Hdf5Error::ExternalFileNotFound { .. } | Hdf5Error::DanglingLink { .. })
            )
    };
    names.extend(request.dataset.clone().filter(is_link));
    let (chosen, note) = request.dataset_of(&names, default)?;

    let name = names[chosen].clone();
    let dataset = external::open(input, path.parent().unwrap_or(Path::new("")), &file, &name)?;
    // Without its attributes, packed samples would pass for plain ones.
    dataset.attr_names().map_err(unreadable)?;
    let view = View::of(&name);
    let sample_type = match sample_type(&dataset.datatype().map_err(unreadable)?)? {
        // BigDataViewer writes unsigned samples as Java's signed shorts.
        SampleType::I16 if view.is_some_and(|view| !view.is_signed(&file)) => SampleType::U16,
        declared => declared,
    };
    let sizes = |sizes: Vec<u64>| Vec::from_iter(sizes.into_iter().map(|size| size as usize));
    let shape = sizes(dataset.shape().map_err(unreadable)?);
    let chunk = dataset.chunk_dims().map_or_else(|| contiguous_chunk_shape(&shape), sizes);
    let mut variable = netcdf::variable(&file, &names, &name, &dataset, &shape, sample_type)?;
    nexus::add_axes(&file, &name, &shape, &mut variable);
    // Axes that the user names make any dataset a bare array.
    let layout = match request.axes {
        None => vtkhdf::layout(&file, &name, &shape, request)?
            .or(itk::layout(&file, &name, &shape, request)?)
            .or(dream3d::layout(&file, &name, &shape, request)?)
            .or(openpmd::layout(&file, &name, &variable.attributes, &shape, request)?)
            .or(view.map_or(Ok(None), |view| view.layout(input, &file, &shape))?)
            .or_else(|| imaris::layout(&file, &name, &shape)),
        Some(_) => None,
    };
    let dialect_note =
        dialect_note(&name, &variable.attributes).filter(|_| layout.is_none() && !request.is_placed_by_user);
    let decode = move |ranges: &[Range<usize>]| {
        let read = match sample_type.size() {
            1 => read::<u8>,
            2 => read::<u16>,
            4 => read::<u32>,
            _ => read::<u64>,
        };
        read(&dataset, ranges).map_err(|error| match error {
            Hdf5Error::Unsupported(_) | Hdf5Error::Format(FormatError::UnsupportedFeature(_)) => unreadable(error),
            _ => {
                let start = Vec::from_iter(ranges.iter().map(|range| range.start));
                error!(
                    Malformed,
                    "the chunk at {start:?} of '{name}' cannot be decoded ({error}); copy or save it again"
                )
            }
        })
    };
    let mut grid = match layout {
        Some(Layout { axes, shape, affine, system }) => {
            let mut grid = Chunked { shape, chunk, sample_type, decode }.open(Some(&axes), request)?;
            grid.header.placement = Placement::new(affine, grid.header.placement.named_axes);
            (grid.header.placement.system, grid.header.content) = (system, Content::Intensities);
            grid
        }
        None => variable.open(Chunked { shape, chunk, sample_type, decode }, request)?,
    };
    grid.header.notes.splice(..0, note.into_iter().chain(dialect_note));
    // openPMD's factor for the values.
    grid.header.rescale.slope *=
        variable.attributes.numbers("unitSI").first().filter(|factor| factor.is_normal()).unwrap_or(&1.0);
    vtkhdf::blanked(grid, &names[chosen], &names, request, |request| open(input, request))
}

/// A dataset's group, and its name within that.
fn split(path: &str) -> (&str, &str) {
    let path = path.trim_matches('/');
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The image that the format marks as the main one, else the only grid.
fn default_dataset(file: &H5File, names: &[String]) -> Option<usize> {
    let marked = vtkhdf::active(file, names).or_else(|| nexus::signal(file, names));
    let mains = [marked.as_deref().unwrap_or(imaris::FIRST).trim_matches('/'), big_data_viewer::FIRST];
    let grains = || names.iter().positions(|name| split(name).1 == dream3d::FEATURES).exactly_one().ok();
    if let Some(index) = names.iter().position(|name| mains.contains(&name.trim_matches('/'))).or_else(grains) {
        return Some(index);
    }
    // Tiny datasets, such as a spacing stored beside the grid, are not candidates.
    let is_large =
        |shape: Vec<u64>| shape.len() > 1 && shape.iter().fold(1u64, |all, &size| all.saturating_mul(size)) > 16;
    let is_text =
        |datatype| matches!(datatype, DatatypeMessage::FixedString { .. } | DatatypeMessage::VarLenString { .. });
    let is_grid = |index: usize| {
        split(&names[index]).1 != GHOSTS
            && file
                .dataset(&names[index])
                .is_ok_and(|each| each.shape().is_ok_and(is_large) && !each.datatype().is_ok_and(is_text))
    };
    let datasets = names.iter().filter_map(|name| file.dataset(name).ok());
    cf::only_grid(names, is_grid, datasets.map(|dataset| attributes::of_dataset(&dataset)))
}

/// What the user should know of a format whose dataset is read as a bare array.
fn dialect_note(name: &str, attributes: &Attributes) -> Option<String> {
    let unplaced = match split(name).0 {
        _ if attributes.has("MATLAB_class") => {
            return Some(
                "MATLAB stores its axes in reverse, so by default x, y and z are i, j and k of A(i, j, k)".into(),
            );
        }
        _ if View::of(name).is_some() => "a BigDataViewer view without its XML file",
        group if ["DataSet/ResolutionLevel", "VTKHDF", "ITKImage"].iter().any(|own| group.starts_with(own)) => {
            "this dataset"
        }
        _ => return None,
    };
    Some(format!("{unplaced} is read as a bare array; place it with {SPACING} and {ORIGIN}"))
}

fn read<T: H5Type + bytemuck::Pod>(dataset: &H5Dataset, ranges: &[Range<usize>]) -> Result<Vec<u8>, Hdf5Error> {
    let (starts, counts): (Vec<_>, Vec<_>) =
        ranges.iter().map(|range| (range.start as u64, range.len() as u64)).unzip();
    let samples = dataset.read_slice::<T>(&starts, &counts)?;
    Ok(bytemuck::try_cast_vec(samples).unwrap_or_else(|(_, samples)| bytemuck::cast_slice(&samples).to_vec()))
}

fn sample_type(datatype: &DatatypeMessage) -> Result<SampleType> {
    let found = match *datatype {
        // h5py stores booleans as an enum.
        DatatypeMessage::Enum { ref base, .. } => return sample_type(base),
        DatatypeMessage::FixedPoint { size, signed, bit_offset: 0, bit_precision, .. }
            if !signed || u32::from(bit_precision) == 8 * size =>
        {
            SampleType::of_kind(if signed { 'i' } else { 'u' }, size as usize)
        }
        DatatypeMessage::FloatingPoint { size, mantissa_size, .. }
            if matches!((size, mantissa_size), (2, 10) | (4, 23) | (8, 52)) =>
        {
            SampleType::of_kind('f', size as usize)
        }
        _ => None,
    };
    found.ok_or_else(|| error!(Unsupported, "the dataset holds no plain integers or floats; save it as one of those"))
}
