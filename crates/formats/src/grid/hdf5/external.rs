//! Samples that lie in other files: external links, external storage and virtual datasets.

use std::collections::{BTreeSet, VecDeque};
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use rust_hdf5::{DatasetAccess, H5Dataset, H5File, LinkClass};

use super::unreadable;
use crate::Input;
use isomarch_core::error::{Result, bail};

/// Hard links between groups may form a cycle.
const MAX_GROUPS: usize = 10_000;

/// The paths of the links to other files, except those that lead to a group.
pub fn links(file: &H5File) -> Vec<String> {
    let (mut links, mut groups) = (BTreeSet::new(), VecDeque::from([(file.root_group(), String::new())]));
    let mut count = 0;
    while let Some((group, path)) = groups.pop_front() {
        for name in group.link_names().unwrap_or_default() {
            match (group.link_class(&name), group.group(&name)) {
                (Ok(LinkClass::External { .. }), Err(_)) => drop(links.insert(format!("{path}{name}"))),
                (Ok(LinkClass::Hard), Ok(child)) if count < MAX_GROUPS && path.matches('/').count() < 16 => {
                    count += 1;
                    groups.push_back((child, format!("{path}{name}/")));
                }
                _ => {}
            }
        }
    }
    links.into_iter().collect()
}

/// Opens a dataset, unless a file that holds its samples is missing. `folder` is that of the input.
pub fn open(input: &Input, folder: &Path, file: &H5File, name: &str) -> Result<H5Dataset> {
    let dataset = file.dataset(name).map_err(unreadable)?;
    check_sources(folder, &dataset)?;
    let segments = dataset.external_files().map_err(unreadable)?;
    // HDF5 looks for these in the working folder only, though they are mostly kept beside the file.
    let are_all_in = |folder: &Path| segments.iter().all(|segment| folder.join(&segment.name).is_file());
    if segments.is_empty() || (!are_all_in(folder) && are_all_in(Path::new(""))) {
        return Ok(dataset);
    }
    segments.iter().try_for_each(|segment| input.register_companion(Path::new(&segment.name)))?;
    drop(dataset);
    file.dataset_with(name, DatasetAccess::new().efile_prefix("${ORIGIN}")).map_err(unreadable)
}

/// HDF5 gives the fill value for a source that it cannot find, which would pass for data.
fn check_sources(folder: &Path, dataset: &H5Dataset) -> Result<()> {
    let mappings = dataset.virtual_mappings().map_err(unreadable)?;
    let sources = BTreeSet::from_iter(mappings.iter().map(|each| (&*each.source_file_name, &*each.source_dset_name)));
    let prefixes = std::env::var("HDF5_VDS_PREFIX").unwrap_or_default().replace("${ORIGIN}", &folder.to_string_lossy());
    let folders = Vec::from_iter(std::env::split_paths(&prefixes).chain([folder.into(), PathBuf::new()]));
    // A name with % is a pattern, for as many sources as there are.
    for (source, name) in sources.into_iter().filter(|(source, name)| !source.contains('%') && !name.contains('%')) {
        let holds_it = |path: PathBuf| {
            path.is_file() && H5File::options().no_locking().open(path).is_ok_and(|file| file.dataset(name).is_ok())
        };
        let path = Path::new(source);
        let moved = path.file_name().filter(|_| path.is_absolute()).map_or(path, Path::new);
        let is_found = match source {
            "." => dataset.file().dataset(name).is_ok(),
            _ => folders.iter().flat_map(|folder| [folder.join(path), folder.join(moved)]).any(holds_it),
        };
        if !is_found {
            bail!(
                Io(NotFound),
                "the virtual dataset's source '{name}' in {source} is missing; put it beside this file"
            );
        }
    }
    Ok(())
}
