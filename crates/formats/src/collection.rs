//! Files that belong together, but are not one grid: the volumes or meshes in a folder, and numbered sequences.

use std::path::{Path, PathBuf};

use super::grid::{self, Request, files, is_numbered, is_volume_name};
use super::{Input, has_extension, mesh};
use isomarch_core::error::{ErrorKind, Result};

/// The paths of a folder's volumes or, if it has none, of its meshes. Nothing if the folder is one grid.
pub fn members(input: &Input) -> Result<Vec<PathBuf>> {
    let Some(root) = input.folder() else { return Ok(vec![]) };
    let names = files(root, 1)?;
    let those = |is_wanted: &dyn Fn(&Path) -> bool| {
        Vec::from_iter(names.iter().filter(|name| is_wanted(name)).map(|name| root.join(name)))
    };
    let is_stack = |path: &PathBuf| {
        Input::open(path)
            .and_then(|file| grid::open(&file, &Request::default()))
            .is_ok_and(|grid| grid.header.dims[2] > 1)
    };
    let mut members = those(&is_volume_name);
    let tiffs = those(&|name| has_extension(name, "tif") || has_extension(name, "tiff"));
    if tiffs.len() > 1 && tiffs[..2].iter().all(is_stack) {
        members.extend(tiffs);
    }
    if members.is_empty() {
        members = those(&mesh::is_mesh_name);
    }
    // Slices are often kept with what has been made of them, and volumes with a picture of each.
    let is_one_grid = || match grid::open(input, &Request::default()) {
        Ok(grid) => !grid::is_of_pictures(&grid) || grid.header.dims[2] > members.len(),
        Err(error) => error.kind() == ErrorKind::OptionMismatch,
    };
    Ok(if members.is_empty() || is_one_grid() { vec![] } else { members })
}

/// The files that are numbered like this OpenVDB file, itself among them. Nothing if it is alone, or of another format.
pub fn sequence(input: &Input) -> Result<Vec<PathBuf>> {
    let Some(path) = input.path().filter(|path| path.is_file() && input.has_extension("vdb")) else {
        return Ok(vec![]);
    };
    let root = path.parent().unwrap_or(Path::new(""));
    let paths = files(&Path::new(".").join(root), 1)?.into_iter().map(|name| root.join(name));
    let paths = Vec::from_iter(paths.filter(|other| is_numbered(&[path.into(), other.clone()])));
    Ok(if paths.len() > 1 { paths } else { vec![] })
}
