//! DICOM: a folder of slices, or a file of one or many frames. Positions are LPS, in millimetres.

mod image;
mod lengths;
mod segmentation;
mod series;

use std::path::PathBuf;

use dicom_dictionary_std::tags;

use self::image::{Slice, number, parse, text};
use self::series::Series;
use super::{Format, Request};
use crate::error::{InFile, Result, bail, error};
use crate::formats::Input;
use crate::formats::input::LazyInput;
use crate::grid::Grid;
use crate::hint::DATASET;
use crate::parallel;

pub(super) const FORMAT: Format = Format { name: "dicom", extensions: &["dcm", "ima"], recognises, open };

fn recognises(head: &[u8]) -> bool {
    head.get(128..132) == Some(b"DICM")
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    match describe(LazyInput::Open(input.spooled()?))? {
        (_, Some(series)) => series.open(request),
        _ => bail!(Unsupported, "this DICOM file has no image; name the folder of a series"),
    }
}

/// A file's SOP Class UID and, if it is an image, a series of just its frames.
fn describe(file: LazyInput) -> Result<(String, Option<Series>)> {
    if !recognises(&file.open()?.first_bytes(132)?) {
        bail!(Malformed, "there is no DICOM preamble; the file is truncated, or needs one added, as dcmconv does");
    }
    let object = parse(&file, true)?;
    let kind = object.meta().media_storage_sop_class_uid().to_owned();
    if number(&object, tags::ROWS).is_none() {
        return Ok((kind, None));
    }
    let [uid, number, title] = [tags::SERIES_INSTANCE_UID, tags::SERIES_NUMBER, tags::SERIES_DESCRIPTION]
        .map(|tag| text(&object, tag).unwrap_or_default());
    let segments = segmentation::Segments::of(&object);
    Ok((kind, Some(Series { uid, number, title, segments, slices: Slice::all_of(&file, &object)? })))
}

/// `None` if there is no DICOM image among the files.
pub(super) fn open_folder(folder: &Input, names: &[PathBuf], request: &Request) -> Result<Option<Grid<'static>>> {
    let inspect = |name: &PathBuf| {
        let input = folder.companion(name)?;
        if !recognises(&input.first_bytes(132).in_file(&input.name)?)
            && !FORMAT.extensions.iter().any(|end| input.has_extension(end))
        {
            return Ok(None);
        }
        let file = if input.plain_file().is_some() {
            LazyInput::companion(folder, name)
        } else {
            LazyInput::Open(input.spooled()?)
        };
        Ok(Some((input.name.clone(), describe(file).in_file(&input.name)?)))
    };
    let files: Vec<_> = parallel::map(names, inspect).into_iter().collect::<Result<_>>()?;
    let (images, others): (Vec<_>, Vec<_>) = files.into_iter().flatten().partition(|(_, (_, series))| series.is_some());
    if let Some((name, _)) = others.iter().find(|(_, (kind, _))| images.iter().any(|(_, (image, _))| image == kind)) {
        return Err(error!(Malformed, "this is of the same kind as the slices, but has no image; it is truncated"))
            .in_file(name);
    }

    let mut all: Vec<Series> = Vec::new();
    for part in images.into_iter().filter_map(|(_, (_, series))| series) {
        match all.iter_mut().find(|series| series.is_same_volume(&part)) {
            Some(series) => series.slices.extend(part.slices),
            None => all.push(part),
        }
    }
    if all.is_empty() {
        return Ok(None);
    }
    // A series is named by its Series Number, with an index appended if that is missing or not unique.
    let name = |index: usize| match all.iter().filter(|series| series.number == all[index].number).count() {
        1 if !all[index].number.is_empty() => all[index].number.clone(),
        _ => format!("{}.{index}", all[index].number),
    };
    let is_wanted = |&index: &usize| {
        request
            .dataset
            .as_ref()
            .is_none_or(|wanted| [&name(index), &all[index].uid, &all[index].title].contains(&wanted))
    };
    let [chosen] = Vec::from_iter((0..all.len()).filter(is_wanted))[..] else {
        let list = all
            .iter()
            .enumerate()
            .map(|(index, series)| format!("{} ('{}', {} slices)", name(index), series.title, series.slices.len()));
        bail!(OptionMismatch, "choose one series with {DATASET}: {}", Vec::from_iter(list).join(", "));
    };
    all.swap_remove(chosen).open(request).map(Some)
}
