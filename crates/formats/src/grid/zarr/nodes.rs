//! The groups and arrays in a Zarr folder.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::xarray;
use crate::Input;
use crate::grid::{Request, cf};
use isomarch_core::error::{InFile, Result, error};

const MAX_DEPTH: usize = 8;

pub struct Node {
    pub folder: PathBuf,
    /// The path from the folder that the user named.
    pub name: String,
    pub metadata: Value,
    pub attributes: Value,
}

impl Node {
    pub fn read(folder: &Path, name: String) -> Result<Self> {
        let json = |name: &str| match folder.join(name) {
            path if path.is_file() => serde_json::from_str(&with_quoted_constants(&Input::open(&path)?.text()?))
                .map_err(|error| {
                    error!(Malformed, "this is not valid JSON ({error}); mend it, or save the array again")
                })
                .in_file(path.display()),
            _ => Ok(Value::Null),
        };
        let (metadata, attributes) = match json("zarr.json")? {
            Value::Null => (json(".zarray")?, json(".zattrs")?),
            metadata => (metadata.clone(), metadata["attributes"].clone()),
        };
        Ok(Self { folder: folder.into(), name, metadata, attributes })
    }

    fn is_array(&self) -> bool {
        self.metadata["shape"].is_array()
    }

    /// Version 0.5 moved OME's attributes under a key of their own.
    pub fn ome(&self) -> &Value {
        self.attributes.get("ome").unwrap_or(&self.attributes)
    }

    /// The array paths of an image's resolution levels, finest first.
    fn levels(&self) -> Vec<String> {
        let datasets = self.ome()["multiscales"][0]["datasets"].as_array().into_iter().flatten();
        datasets.filter_map(|dataset| dataset["path"].as_str()).map(|path| joined(&self.name, path)).collect()
    }

    /// Lists this node and all below it. The folders of an array's chunks are not entered.
    fn walk(self, depth: usize, found: &mut Vec<Self>) -> Result<()> {
        let mut children = Vec::new();
        let parent = self.name.clone();
        if !self.is_array() && depth < MAX_DEPTH {
            for entry in self.folder.read_dir()? {
                children.extend(
                    Some(entry?).filter(|entry| entry.path().is_dir()).map(|entry| (entry.file_name(), entry.path())),
                );
            }
        }
        children.sort_by(|a, b| natord::compare(&a.0.to_string_lossy(), &b.0.to_string_lossy()));
        found.push(self);
        for (name, folder) in children {
            // A symbolic link may form a cycle.
            let is_loop = folder.is_symlink()
                && found.iter().any(|node| node.folder.canonicalize().ok() == folder.canonicalize().ok());
            if !is_loop {
                Self::read(&folder, joined(&parent, &name.to_string_lossy()))?.walk(depth + 1, found)?;
            }
        }
        Ok(())
    }
}

/// Python writes NaN and Infinity bare, which JSON does not allow. Zarr's own spelling has quotes.
fn with_quoted_constants(text: &str) -> String {
    let (mut quoted, mut rest) = (String::new(), text);
    let (mut is_in_string, mut is_escaped) = (false, false);
    while let Some(next) = rest.chars().next() {
        match ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !is_in_string && rest.starts_with(word)) {
            Some(word) => {
                quoted.extend(["\"", word, "\""]);
                rest = &rest[word.len()..];
            }
            None => {
                is_in_string ^= next == '"' && !is_escaped;
                is_escaped = next == '\\' && !is_escaped;
                quoted.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    quoted
}

fn joined(parent: &str, child: &str) -> String {
    format!("{parent}/{}", child.trim_start_matches("./")).trim_matches('/').into()
}

/// The array that is asked for, else the label image if labels are wanted, else the only grid, else the finest level of the only image.
pub fn choose(root: &Path, request: &Request) -> Result<(Node, Option<String>)> {
    let mut nodes = Vec::new();
    Node::read(root, String::new())?.walk(0, &mut nodes)?;
    let (mut arrays, groups): (Vec<_>, Vec<_>) = nodes.into_iter().partition(Node::is_array);
    let is_image =
        |group: &&Node| !group.levels().is_empty() && (group.name.is_empty() || group.ome()["image-label"].is_null());
    let levels = match Vec::from_iter(groups.iter().filter(is_image))[..] {
        [image] => image.levels(),
        [image, ..] if image.name.is_empty() => image.levels(),
        _ => vec![],
    };
    // Sort the levels first, so that a numeric dataset option selects a level whatever its name.
    arrays.sort_by_key(|array| levels.iter().position(|level| *level == array.name).unwrap_or(usize::MAX));
    let names = Vec::from_iter(arrays.iter().map(|array| array.name.clone()));
    let images = Vec::from_iter(groups.iter().filter(|group| !group.levels().is_empty()));
    let is_of_labels =
        |image: &&&Node| !image.ome()["image-label"].is_null() || image.name.split('/').any(|part| part == "labels");
    let names_of = |images: &[&Node]| Vec::from_iter(images.iter().map(|image| image.name.clone()));
    let label_images = Vec::from_iter(images.iter().filter(is_of_labels).copied());
    let image = match &request.dataset {
        None if request.labels && !label_images.is_empty() => {
            Some(label_images[request.dataset_of(&names_of(&label_images), None)?.0])
        }
        Some(wanted) if wanted.parse::<usize>().is_err() || images.iter().any(|image| image.name == *wanted) => {
            request.dataset_of(&names_of(&images), None).ok().map(|(index, _)| images[index])
        }
        _ => None,
    };
    let dataset = image.map(|image| image.levels().remove(0)).or(request.dataset.clone());
    let is_grid = |index: usize| arrays[index].metadata["shape"].get(1).is_some();
    let only_grid = || cf::only_grid(&names, is_grid, arrays.iter().map(xarray::attributes));
    let default = levels.first().filter(|&finest| names.first() == Some(finest)).map(|_| 0).or_else(only_grid);
    let (chosen, note) = Request { dataset, ..request.clone() }.dataset_of(&names, default)?;
    Ok((arrays.swap_remove(chosen), note))
}
