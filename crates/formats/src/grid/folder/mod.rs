//! A folder of DICOM files, of pictures that are the slices of a volume, or of OpenVDB files that are its frames.
//!
//! Slices are ordered by the numbers in their names, which may be negative or decimal. Names without a common numbering
//! are taken in alphabetical order. Transparency and masks are judged over all the slices, so that all are read alike.
//! A folder is refused if two files have one number, if its names count along two unnamed axes, or if more slices are
//! missing than present.

mod names;
mod order;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::names::{Series, has_extension, is_png_or_tiff, is_stray, prefer};
use self::order::Stack;
use super::picture::{self, Conversion};
use super::{Request, stack, tiff};
use crate::Input;
use isomarch_core::error::{InFile, Result, bail};
use isomarch_core::grid::{Grid, Header};
use isomarch_core::hint::{DATASET, SPACING};

const PICTURE_EXTENSIONS: [&str; 6] = ["png", "tif", "tiff", "bmp", "jpg", "jpeg"];
pub const ZARR_NAMES: [&str; 3] = [".zarray", ".zgroup", "zarr.json"];

/// The files' paths within the folder, in natural order: 2 before 10. Hidden files are left out.
pub fn files(root: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut names = Vec::new();
    for entry in walkdir::WalkDir::new(root).max_depth(depth).into_iter().filter_entry(is_shown) {
        let path = entry.map_err(std::io::Error::from)?.into_path();
        names.extend(path.strip_prefix(root).ok().filter(|_| path.is_file()).map(Path::to_owned));
    }
    names.sort_by(|a, b| natord::compare_ignore_case(&a.to_string_lossy(), &b.to_string_lossy()).then(a.cmp(b)));
    Ok(names)
}

/// Whether there are several names, which differ only in their numbers.
pub fn is_numbered(names: &[PathBuf]) -> bool {
    let without_numbers = |name: &PathBuf| name.to_string_lossy().replace(|each: char| each.is_ascii_digit(), "");
    names.len() > 1 && names.iter().all(|name| without_numbers(name) == without_numbers(&names[0]))
}

type OpenFile = fn(&Input, &Request) -> Result<Grid<'static>>;

/// Opens a folder as a grid, and returns the name of its format with it.
pub fn open(
    folder: &Input,
    root: &Path,
    request: &Request,
    open_file: OpenFile,
) -> Result<(&'static str, Grid<'static>)> {
    if ZARR_NAMES.iter().any(|name| root.join(name).exists()) {
        #[cfg(feature = "zarr")]
        return Ok(("zarr", super::zarr::open(folder, root, request)?));
        #[cfg(not(feature = "zarr"))]
        bail!(Unsupported, "this build does not read Zarr; install it with `--features zarr`");
    }
    let names = files(root, 1)?;
    let sequence = Vec::from_iter(names.iter().filter(|name| has_extension(name, &["vdb"])).cloned());
    if is_numbered(&sequence) {
        let file = folder.companion(&sequence[request.frame_of(sequence.len())?])?;
        let mut grid = open_file(&file, &Request { frame: None, ..request.clone() })?;
        grid.header.frames = sequence.len();
        return Ok((grid.header.format, grid));
    }
    let pictures = Vec::from_iter(names.iter().filter(|name| has_extension(name, &PICTURE_EXTENSIONS)).cloned());
    #[cfg(feature = "dicom")]
    if let Some(mut grid) = super::dicom::open_folder(folder, &dicom_candidates(root, &names, &pictures)?, request)? {
        grid.header.notes.extend(left_out(&pictures, &[]));
        return Ok((super::dicom::FORMAT.name, grid));
    }
    if pictures.is_empty() {
        bail!(
            Unsupported,
            "the folder has no slices in {}PNG, TIFF, BMP or JPEG; name a file in it",
            if cfg!(feature = "dicom") { "DICOM, " } else { "" }
        );
    }
    let (used, mut grid) = match linked_tiffs(folder, root, &pictures, open_file) {
        Some(linked) => {
            let grid = open_file(&folder.companion(&linked[0])?, request)?;
            (linked, grid)
        }
        None => open_pictures(folder, &pictures, request, open_file)?,
    };
    grid.header.notes.extend(left_out(&pictures, &used));
    Ok((grid.header.format, grid))
}

/// The files that may be DICOM. Discs and archives keep it in subfolders, with logos and previews on top.
#[cfg(feature = "dicom")]
fn dicom_candidates(root: &Path, names: &[PathBuf], pictures: &[PathBuf]) -> Result<Vec<PathBuf>> {
    const MAX_DEPTH: usize = 6;
    const MIN_SLICES: usize = 4;
    let is_disc = names.iter().any(|name| name.as_os_str().eq_ignore_ascii_case("DICOMDIR"));
    let is_volume = |series: &Series| {
        series.files.len() >= MIN_SLICES && is_png_or_tiff(&series.files[0]) && !is_stray(&series.files[0])
    };
    let mut names = match is_disc || !Series::all_of(pictures).iter().any(is_volume) {
        true => files(root, MAX_DEPTH)?,
        false => names.to_vec(),
    };
    names.retain(|name| !has_extension(name, &PICTURE_EXTENSIONS));
    Ok(names)
}

/// The files of an OME-TIFF that spans several. Its XML arranges them, whatever their names.
fn linked_tiffs(folder: &Input, root: &Path, pictures: &[PathBuf], open_file: OpenFile) -> Option<Vec<PathBuf>> {
    let mut tiffs = Vec::from_iter(pictures.iter().filter(|name| has_extension(name, &["tif", "tiff"])));
    prefer(&mut tiffs, |name| !is_stray(name));
    let depth = open_file(&folder.companion(tiffs.first()?).ok()?, &Request::default()).ok()?.header.dims[2];
    let opened = BTreeSet::from_iter(folder.opened_files());
    let linked = Vec::from_iter(tiffs.iter().filter(|name| opened.contains(&root.join(name))).copied().cloned());
    (linked.len() > 1 && (depth > 1 || linked.len() == tiffs.len())).then_some(linked)
}

/// The grid, and the pictures of all its frames.
fn open_pictures(
    folder: &Input,
    pictures: &[PathBuf],
    request: &Request,
    open_file: OpenFile,
) -> Result<(Vec<PathBuf>, Grid<'static>)> {
    if let Some(series) = Series::choose(pictures, request)? {
        let request = Request { dataset: None, ..request.clone() };
        let grid = open_frame(folder, order::frames(&series)?, &request, open_file)?;
        return Ok((series.files, grid));
    }
    let mut files = pictures.to_vec();
    prefer(&mut files, |name| !is_stray(name));
    prefer(&mut files, |name| is_png_or_tiff(name));
    // A TIFF may have several images of its own.
    if request.dataset.is_some() && !has_extension(&files[0], &["tif", "tiff"]) {
        bail!(OptionMismatch, "the folder has no numbered series to choose from; leave {DATASET} out");
    }
    let mut frame = Stack { files: files.clone(), ..Stack::default() };
    if files.len() > 1 {
        frame.notes.push("the names have no numbering in common, so they are taken in alphabetical order".into());
    }
    Ok((files, open_frame(folder, vec![frame], request, open_file)?))
}

fn open_frame(folder: &Input, mut frames: Vec<Stack>, request: &Request, open_file: OpenFile) -> Result<Grid<'static>> {
    // Each file may have frames of its own, such as bands.
    let first = open_file(&folder.companion(&frames[0].files[0])?, &Request { frame: None, ..request.clone() })?;
    let (within, count) = (first.header.frames, first.header.frames.saturating_mul(frames.len()));
    drop(first);
    let chosen = request.frame_of(count)?;
    let request = Request { frame: request.frame.map(|_| chosen % within), ..request.clone() };
    let mut frame = frames.swap_remove(chosen / within);
    let mut grid = match &frame.files[..] {
        [only] => open_file(&folder.companion(only)?, &request)?,
        _ => open_slices(folder, &mut frame, request, open_file)?,
    };
    grid.header.frames = count;
    grid.header.notes.append(&mut frame.notes);
    Ok(grid)
}

fn open_slices(folder: &Input, frame: &mut Stack, request: Request, open_file: OpenFile) -> Result<Grid<'static>> {
    let conversion = Conversion::of_slices(folder, &frame.files, &request)?;
    let request = Request { reading: Some(tiff::reading_of_slices(folder, &frame.files, &request)), ..request };
    let open_slice = move |file: &Input| match picture::decoder_of(file)? {
        Some((format, decode)) => {
            let mut grid = conversion.apply(file, decode(file)?)?;
            grid.header.format = format;
            Ok(grid)
        }
        None => open_file(file, &request),
    };
    let (first, count) = (folder.companion(&frame.files[0])?, frame.files.len());
    let mut header = open_slice(&first).in_file(&first.name)?.header;
    let [start, end] = [0, count - 1].map(|index| frame.files[index].display());
    if header.dims[2] > 1 {
        bail!(Unsupported, "{start} is a stack of its own; name one file, or a folder of single slices");
    }
    header.notes.push(format!("{count} slices from {start} to {end}; {SPACING} gives the distance between them"));
    frame.fill_gaps()?;
    (header.dims[2], header.is_picture) = (frame.files.len(), false);
    stack::of_files(folder, header, frame.files.clone(), move |file, wanted: Header| {
        let grid = open_slice(file)?;
        if grid.header.rescale != wanted.rescale {
            bail!(Unsupported, "its scale or offset is not that of the first slice; save the true values as floats");
        }
        Ok(grid)
    })
}

/// A note that names the pictures that are no part of the grid.
fn left_out(pictures: &[PathBuf], used: &[PathBuf]) -> Option<String> {
    const MAX_NAMED: usize = 8;
    let used = BTreeSet::from_iter(used);
    let all = Series::all_of(&Vec::from_iter(pictures.iter().filter(|name| !used.contains(name)).cloned()));
    let mut names = Vec::from_iter(all.iter().take(MAX_NAMED).map(|series| match &series.files[..] {
        [first, .., last] if series.files.len() > 3 => format!("{} to {}", first.display(), last.display()),
        files => Vec::from_iter(files.iter().map(|name| name.to_string_lossy())).join(", "),
    }));
    if all.len() > MAX_NAMED {
        names.push("and others".into());
    }
    let has_series = !used.is_empty() && all.iter().any(|series| series.files.len() > 1);
    let way_out = if has_series { format!("; {DATASET} chooses a series by part of its name") } else { String::new() };
    (!names.is_empty()).then(|| format!("left out, as no slices of this volume: {}{way_out}", names.join(", ")))
}
