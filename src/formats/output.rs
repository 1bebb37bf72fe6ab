//! Outputs that appear whole or not at all.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use super::spool::{self, Draft};
use crate::error::{Error, InFile, Result, bail};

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
    pub fn new(path: &Path) -> Self {
        if path == Path::new("-") || path == Path::new("/dev/stdout") { Self::Stdout } else { Self::Path(path.into()) }
    }

    /// The file's name in lower case, for matching its extension.
    pub fn lowercase_name(&self) -> String {
        match self {
            Self::Stdout => String::new(),
            Self::Path(path) => path.file_name().unwrap_or_default().to_string_lossy().to_lowercase(),
        }
    }

    /// A pipe or a device: something to write to, never to replace.
    pub fn is_stream(&self) -> bool {
        match self {
            Self::Stdout => true,
            Self::Path(path) => path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()),
        }
    }

    /// The file that will be replaced, with links followed.
    fn destination(&self) -> Option<PathBuf> {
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

    /// Refuses targets that are one another, or one of the inputs.
    pub fn check_distinct<'a>(targets: impl IntoIterator<Item = &'a Self>, inputs: &[PathBuf]) -> Result<()> {
        let inputs: Vec<_> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        let mut seen = std::collections::HashSet::new();
        for target in targets {
            let destination = target.destination();
            if destination.as_ref().is_some_and(|path| inputs.contains(path)) {
                return Err(Error::usage("this output is also an input; choose another name")).in_file(target);
            }
            if (destination.is_some() || *target == Self::Stdout) && !seen.insert(destination) {
                return Err(Error::usage("two outputs would go here; give each its own name")).in_file(target);
            }
        }
        Ok(())
    }
}

/// A file to write, of which nothing shows at the target before `commit`.
pub struct Output {
    pub target: Target,
    body: Body,
}

enum Body {
    Draft { draft: Draft, folder: PathBuf, destination: PathBuf },
    Spool(File),
}

impl Output {
    pub fn create(target: Target) -> Result<Self> {
        let body = Self::body(&target).in_file(&target)?;
        Ok(Self { target, body })
    }

    fn body(target: &Target) -> Result<Body> {
        let Some(destination) = target.destination() else { return Ok(Body::Spool(spool::anonymous(None)?)) };
        if destination.is_dir() {
            bail!("this is a folder; name a file in it");
        }
        // Missing folders are made last, so that a failed run leaves none.
        let folder = destination.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&destination).to_owned();
        match Draft::new(&folder) {
            Ok(draft) => Ok(Body::Draft { draft, folder, destination }),
            Err(error) => bail!("cannot write in {}: {error}", folder.display()),
        }
    }

    pub fn file(&self) -> &File {
        match &self.body {
            Body::Draft { draft, .. } => &draft.file,
            Body::Spool(file) => file,
        }
    }

    /// A temporary file on the same disk.
    pub fn spool(&self) -> Result<File> {
        spool::anonymous(match &self.body {
            Body::Draft { folder, .. } => Some(folder),
            Body::Spool(_) => None,
        })
    }

    /// Closes a finished file, since a process may not have thousands open. Returns what commits it.
    pub fn set_aside(self) -> Result<Box<dyn FnOnce() -> Result<()>>> {
        let Body::Draft { draft, folder, destination } = self.body else {
            return Ok(Box::new(|| Self::commit_all(vec![self])));
        };
        let (target, name) = (self.target.clone(), draft.close(&folder).in_file(&self.target)?);
        Ok(Box::new(move || {
            destination
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| Ok(name.persist(destination)?))
                .in_file(target)
        }))
    }

    /// Streams go first: they can still fail, and then no file has been touched.
    pub fn commit_all(mut outputs: Vec<Self>) -> Result<()> {
        outputs.sort_by_key(|output| matches!(output.body, Body::Draft { .. }));
        outputs.into_iter().try_for_each(|Self { target, body }| match body.commit(&target) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.in_file(target),
        })
    }
}

impl Body {
    fn commit(self, target: &Target) -> io::Result<()> {
        match self {
            Self::Draft { draft, destination, .. } => {
                destination.parent().map_or(Ok(()), fs::create_dir_all)?;
                if let Ok(older) = destination.metadata() {
                    draft.file.set_permissions(older.permissions())?;
                }
                draft.publish(&destination)
            }
            Self::Spool(mut file) => {
                file.rewind()?;
                match target {
                    Target::Stdout => io::copy(&mut file, &mut io::stdout().lock()).and_then(|_| io::stdout().flush()),
                    Target::Path(path) => io::copy(&mut file, &mut File::options().write(true).open(path)?).map(drop),
                }
            }
        }
    }
}
