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
/// So may soft links, and each turn makes the name longer.
const MAX_NAME_BYTES: usize = 4096;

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
    register_linked(input, name);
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
    // A name with % is a pattern, for as many sources as there are.
    for (source, name) in sources.into_iter().filter(|(source, name)| !source.contains('%') && !name.contains('%')) {
        let holds_it = |path: PathBuf| {
            path.is_file() && H5File::options().no_locking().open(path).is_ok_and(|file| file.dataset(name).is_ok())
        };
        let is_found = match source {
            "." => dataset.file().dataset(name).is_ok(),
            _ => places(folder, source, "HDF5_VDS_PREFIX").into_iter().any(holds_it),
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

/// Where HDF5 looks for a file that one in `folder` names. The environment's `variable` may add folders.
fn places(folder: &Path, name: &str, variable: &str) -> Vec<PathBuf> {
    let prefixes = std::env::var(variable).unwrap_or_default().replace("${ORIGIN}", &folder.to_string_lossy());
    let path = Path::new(name);
    let moved = path.file_name().filter(|_| path.is_absolute()).map_or(path, Path::new);
    let folders = std::env::split_paths(&prefixes).chain([folder.into(), PathBuf::new()]);
    folders.flat_map(|folder| [folder.join(path), folder.join(moved)]).collect()
}

/// Records the files that the links to a dataset and its virtual sources lead to.
fn register_linked(input: &Input, name: &str) {
    let (mut due, mut seen) =
        (Vec::from_iter(input.path().map(|path| (path.to_owned(), name.to_owned()))), BTreeSet::new());
    while let Some((path, name)) = due.pop() {
        if name.len() < MAX_NAME_BYTES && seen.insert((path.canonicalize().ok(), name.clone())) {
            due.extend(leads_to(&path, &name).unwrap_or_default());
            input.register(path);
        }
    }
}

/// The files, each with a dataset's name, that a name in this file leads to next.
fn leads_to(own: &Path, name: &str) -> Option<Vec<(PathBuf, String)>> {
    let (file, folder) = (H5File::options().no_locking().open(own).ok()?, own.parent()?);
    let in_file = |other: &str, variable: &str, name: &str| {
        let numbered = |block: usize| places(folder, &other.replace("%b", &block.to_string()), variable);
        let blocks = 0..if other.contains("%b") { usize::MAX } else { 1 };
        let found = blocks.map_while(|block| numbered(block).into_iter().find(|path| path.is_file()));
        Vec::from_iter(found.chain((other == ".").then(|| own.into())).map(|path| (path, name.to_owned())))
    };
    let (mut group, steps) = (file.root_group(), Vec::from_iter(name.split('/').filter(|step| !step.is_empty())));
    for (index, step) in steps.iter().enumerate() {
        let onwards = |target: &str| format!("{target}/{}", steps[index + 1..].join("/"));
        match group.link_class(step) {
            Ok(LinkClass::External { file, path }) => return Some(in_file(&file, "HDF5_EXT_PREFIX", &onwards(&path))),
            Ok(LinkClass::Soft { path }) => {
                let start = if path.starts_with('/') { String::new() } else { steps[..index].join("/") };
                return Some(vec![(own.into(), onwards(&format!("{start}/{path}")))]);
            }
            _ => group = group.group(step).unwrap_or(group),
        }
    }
    let dataset = file.dataset(&steps.join("/")).ok()?;
    let (segments, mappings) = (dataset.external_files().ok()?, dataset.virtual_mappings().ok()?);
    let stored = segments.iter().flat_map(|segment| in_file(&segment.name, "HDF5_EXTFILE_PREFIX", ""));
    let sources = BTreeSet::from_iter(mappings.iter().map(|each| (&each.source_file_name, &each.source_dset_name)));
    Some(stored.chain(sources.into_iter().flat_map(|(other, name)| in_file(other, "HDF5_VDS_PREFIX", name))).collect())
}
