//! DICOM: a folder or a zip of slices, or a file of one or many frames. Positions are LPS, in millimetres.
//!
//! - Files may be implicit, explicit, big-endian or deflated, and may have tags of type UN. A file without a preamble
//!   is read if it is in a folder or is named `.dcm`. Fragments may be plain or deflated.
//! - Position, orientation and spacing may be in functional groups. Dose offsets and nuclear medicine vectors place
//!   slices too. Without positions, Slice Location orders the slices, or else Instance Number does, with a note.
//! - Slices at one position are frames, ordered by time, phase, echo and acquisition. Acquisitions that overlap
//!   unevenly are listed for the user to choose from.
//! - Bits Stored, the sign, floats, a rescale for each slice, dose scaling and modality look-up tables all apply. One
//!   linear Real World Value Mapping applies if nothing else scales the values.
//! - Segmentations are binary, fractional (0 to 1) or label maps, and may have uneven slices and omitted or cropped
//!   frames. Height maps, a segment 0 that is not the background, and frames off one lattice of pixels are refused.
//! - Also refused are JPEG-LS with restart markers, a mapping table or a point transform; RLE of single bits; a High
//!   Bit above Bits Stored − 1; and big-endian words (OW) of other than 16-bit samples.

mod charset;
mod colour;
mod dataset;
mod format;
mod frame;
mod gaps;
mod huffman;
mod instance;
mod jpeg;
mod lossless;
mod mapping;
mod parser;
mod pixels;
mod rle;
mod segmentation;
mod sequential;
mod series;
mod slice;
mod structures;
mod study;
mod values;

use std::path::{Component, Path, PathBuf};

use dicom_dictionary_std::tags;

use self::dataset::DataSet;
use self::instance::{DIRECTORY, Instance, Role, STRUCTURE_SET};
use super::folder::ZARR_NAMES;
use super::{Format, Holds, Request};
use crate::input::LazyInput;
use crate::{Input, archive};
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::grid::Grid;
use isomarch_core::parallel;

pub(super) const FORMAT: Format = Format {
    name: "dicom",
    holds: Holds::Slices,
    extensions: &["dcm", "ima", "dicom", "zip"],
    recognises: parser::has_preamble,
    open,
};

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let input = input.spooled()?;
    let head = input.first_bytes(132)?;
    let instances = if archive::recognises(&head) && !parser::has_preamble(&head) {
        in_archive(&input)?
    } else {
        match Instance::of(LazyInput::Open(input.clone()), &input) {
            only if only.identity.class == DIRECTORY => in_folder(&input, &listed_files(&input)?)?,
            only => vec![only],
        }
    };
    study::open(instances, request)?
        .ok_or_else(|| error!(Unsupported, "this holds no DICOM image; if it is an archive, unpack it first"))
}

/// `None` if there is no DICOM image among the files.
pub(super) fn open_folder(folder: &Input, names: &[PathBuf], request: &Request) -> Result<Option<Grid<'static>>> {
    let instances = in_folder(folder, names)?;
    let is_image = |instance: &Instance| match instance.identity.role {
        Role::Other(what) => ["colour picture", "projections", STRUCTURE_SET].contains(&what),
        _ => true,
    };
    if instances.iter().any(is_image) { study::open(instances, request) } else { Ok(None) }
}

/// `None` if the file is not DICOM.
fn inspect(file: LazyInput, input: &Input) -> Result<Option<Instance>> {
    let head = input.first_bytes(132).in_file(&input.name)?;
    let is_declared = parser::has_preamble(&head) || ["dcm", "ima"].iter().any(|end| input.has_extension(end));
    let instance = (is_declared || parser::is_bare(&head)).then(|| Instance::of(file, input));
    // Any binary file may start like an element.
    Ok(instance.filter(|instance| is_declared || instance.content.is_ok() || !instance.identity.class.is_empty()))
}

fn in_folder(folder: &Input, names: &[PathBuf]) -> Result<Vec<Instance>> {
    let inspect = |name: &PathBuf| inspect(LazyInput::companion(folder, name), &folder.companion(name)?);
    parallel::map(names, inspect).into_iter().filter_map(Result::transpose).collect()
}

fn in_archive(input: &Input) -> Result<Vec<Instance>> {
    let mut members = archive::members(input)?;
    let is_zarr = members.iter().any(|(name, _)| ZARR_NAMES.iter().any(|end| Path::new(name).ends_with(end)));
    // macOS adds a hidden twin of each file.
    members.retain(|(name, _)| !name.rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with('.')));
    members.sort_by(|a, b| natord::compare_ignore_case(&a.0, &b.0));
    let inspect = |(name, member): &(String, Result<Input>)| {
        let mut member = member.clone()?;
        member.name = format!("{}/{name}", input.name);
        inspect(LazyInput::Open(member.clone()), &member)
    };
    let instances =
        parallel::map(&members, inspect).into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    if is_zarr && instances.is_empty() {
        bail!(Unsupported, "a zipped Zarr is not read; unpack it, and name its folder");
    }
    Ok(instances)
}

/// The files that a DICOMDIR refers to.
fn listed_files(input: &Input) -> Result<Vec<PathBuf>> {
    let mut directory = DataSet::default();
    parser::parse(input, &mut directory)?;
    let folder = input.path().and_then(Path::parent).unwrap_or(Path::new(""));
    let mut names = Vec::new();
    for record in directory.items(tags::DIRECTORY_RECORD_SEQUENCE) {
        let name = record.text(tags::REFERENCED_FILE_ID).replace('\\', "/");
        if !Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) {
            bail!(Malformed, "the directory refers to {name}, which is outside its folder; name the folder instead");
        }
        if !name.is_empty() {
            // A disc's names may be shown in lower case.
            let is_lowered = !folder.join(&name).exists() && folder.join(name.to_lowercase()).exists();
            names.push(if is_lowered { name.to_lowercase() } else { name }.into());
        }
    }
    Ok(names)
}
