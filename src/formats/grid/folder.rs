//! A folder of DICOM files, or of pictures that are the slices of a volume.

use std::path::{Path, PathBuf};

use super::{Request, stack};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::grid::{Grid, Header};
use crate::hint::SPACING;

const MAX_DEPTH: usize = 6;
pub const ZARR_NAMES: [&str; 3] = [".zarray", ".zgroup", "zarr.json"];

/// The files' paths within the folder, in natural order: 2 before 10. Hidden files are left out.
fn files(root: &Path, depth: usize) -> Result<Vec<PathBuf>> {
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

type OpenFile = fn(&Input, &Request) -> Result<Grid<'static>>;

/// Opens a folder as a grid, and returns the name of its format with it.
pub fn open(
    folder: &Input,
    root: &Path,
    request: &Request,
    open_file: OpenFile,
) -> Result<(&'static str, Grid<'static>)> {
    if ZARR_NAMES.iter().any(|name| root.join(name).exists()) {
        #[cfg(feature = "formats-zarr")]
        return Ok(("zarr", super::zarr::open(root, request)?));
        #[cfg(not(feature = "formats-zarr"))]
        bail!(Unsupported, "this build does not read Zarr; install it with `--features zarr`");
    }
    let is_picture = |name: &PathBuf| {
        name.extension().is_some_and(|end| ["png", "tif", "tiff"].iter().any(|known| end.eq_ignore_ascii_case(known)))
    };
    #[cfg_attr(not(feature = "formats-dicom"), allow(unused_variables))]
    let (pictures, others): (Vec<_>, Vec<_>) = files(root, 1)?.into_iter().partition(is_picture);
    // Discs and archives keep their DICOM series in subfolders.
    #[cfg(feature = "formats-dicom")]
    if let Some(grid) =
        super::dicom::open_folder(folder, &if pictures.is_empty() { files(root, MAX_DEPTH)? } else { others }, request)?
    {
        return Ok((super::dicom::FORMAT.name, grid));
    }
    let Some(first) = pictures.first() else {
        bail!(
            Unsupported,
            "the folder has no slices in {}PNG or TIFF; name a file in it",
            if cfg!(feature = "formats-dicom") { "DICOM, " } else { "" }
        );
    };
    let grid = open_file(&folder.companion(first)?, request)?;
    let format = grid.header.format;
    match grid.header.dims {
        // Opening one file of a multi-file OME-TIFF has already brought in the others.
        [.., depth] if pictures.len() == 1 || (depth > 1 && folder.opened_files().len() > pictures.len()) => {
            Ok((format, grid))
        }
        [nx, ny, 1] => {
            let mut header = Header { dims: [nx, ny, pictures.len()], is_picture: false, ..grid.header };
            header.notes.push(format!(
                "{} slices from {} on; {SPACING} gives the distance between them",
                pictures.len(),
                first.display()
            ));
            let request = request.clone();
            Ok((format, stack::of_files(folder, header, pictures, move |file, _| open_file(file, &request))?))
        }
        _ => {
            bail!(Unsupported, "{} is a stack of its own; name one file, or a folder of single slices", first.display())
        }
    }
}
