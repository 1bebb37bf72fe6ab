//! Where outputs go, and in which format.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::io::IsTerminal;
use std::path::PathBuf;

use super::{Encoding, FileType};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::hint::{ASCII, FORMAT};

/// Where an output goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Stdout,
    Path(PathBuf),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdout => f.write_str("standard output"),
            Self::Path(path) => path.display().fmt(f),
        }
    }
}

impl Target {
    /// In any letter case.
    pub fn has_extension(&self, extension: &str) -> bool {
        let Self::Path(path) = self else { return false };
        path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().ends_with(&format!(".{extension}"))
    }

    /// The error for a target that is named wrongly.
    pub fn refusal(&self, cause: impl fmt::Display) -> Error {
        error!(InvalidOptions, "{cause}").about(self)
    }

    /// A pipe or a device: something to write to, never to replace.
    pub fn is_stream(&self) -> bool {
        match self {
            Self::Stdout => true,
            Self::Path(path) => path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()),
        }
    }

    /// The file that will be replaced, with links followed.
    pub(super) fn resolved_path(&self) -> Option<PathBuf> {
        let Self::Path(path) = self else { return None };
        let mut path = std::path::absolute(path).ok().filter(|_| !self.is_stream())?;
        // A link may point to a file that is yet to be made.
        for _ in 0..40 {
            let Ok(linked) = path.read_link() else { break };
            path = path.parent()?.join(linked);
        }
        let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
        let mut destination = existing.canonicalize().ok()?;
        for part in path.strip_prefix(existing).ok()? {
            if part == ".." {
                destination.pop();
            } else {
                destination.push(part);
            }
        }
        Some(destination)
    }

    /// Refuses targets that are one another, inside one another, or one of the inputs.
    pub fn check_distinct<'a>(targets: impl IntoIterator<Item = &'a Self>, inputs: &[PathBuf]) -> Result<()> {
        let inputs: HashSet<_> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        let mut seen = HashSet::new();
        for target in targets {
            let destination = target.resolved_path();
            if destination.as_ref().is_some_and(|path| inputs.contains(path)) {
                return Err(target.refusal("this output is also an input; choose another name"));
            }
            if (destination.is_some() || *target == Self::Stdout) && !seen.insert(destination) {
                return Err(target.refusal("two outputs would go here; give each its own name"));
            }
        }
        let files = || seen.iter().flatten();
        let folders: HashSet<_> = files().flat_map(|file| file.ancestors().skip(1)).collect();
        match files().filter(|file| folders.contains(file.as_path())).min() {
            Some(file) => Err(Self::Path(file.clone()).refusal("this is one output's name and another's folder")),
            None => Ok(()),
        }
    }
}

/// The outputs of a job, as the user named them.
#[derive(Debug, Clone, Default)]
pub struct Targets {
    pub all: Vec<Target>,
    /// The format of those whose extension names none.
    pub format: Option<String>,
    /// Text is wanted from the formats that have both a text and a binary form.
    pub ascii: bool,
}

impl Targets {
    /// Each target with the index of its file type. The first type is the default for pipes and devices.
    pub fn with_types(&self, types: &[FileType]) -> Result<Vec<(Target, usize)>> {
        self.all.iter().map(|target| Ok((target.clone(), self.type_of(target, types)?))).collect()
    }

    fn type_of(&self, target: &Target, types: &[FileType]) -> Result<usize> {
        let known = Vec::from_iter(BTreeSet::from_iter(types.iter().map(|each| each.name))).join(", ");
        let index = match (types.iter().position(|each| target.has_extension(each.name)), &self.format) {
            (Some(index), _) => index,
            (None, Some(name)) => {
                let named = types.iter().position(|each| each.name.eq_ignore_ascii_case(name));
                named.ok_or_else(|| error!(InvalidOptions, "{FORMAT} {name} is none of {known}"))?
            }
            (None, None) if target.is_stream() => 0,
            (None, None) => {
                return Err(target.refusal(format!("the extension is none of {known}; change it, or give {FORMAT}")));
            }
        };
        let encoding = types[index].encoding;
        let is_text = encoding == Encoding::Text || (self.ascii && encoding == Encoding::Either);
        if *target == Target::Stdout && !is_text && std::io::stdout().is_terminal() {
            bail!(InvalidOptions, "binary data is not written to a terminal; pipe it, name a file, or give {ASCII}");
        }
        Ok(index)
    }
}
