//! Temporary files that never outlive the process.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, OnceLock};

use tempfile::TempPath;

use crate::error::{Error, Result};
use crate::parallel::lock;

/// Temporary files with names, which Ctrl-C has to remove.
static NAMED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The user's choice of folder for files without a name.
pub static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// A file without a name: in the user's folder, else in `beside`, else in the system's temporary folder.
pub fn anonymous(beside: Option<&Path>) -> Result<File> {
    let folder = FOLDER.get().map(PathBuf::as_path).or(beside).map_or_else(std::env::temp_dir, Path::to_owned);
    tempfile::tempfile_in(&folder).map_err(|error| {
        Error::new(format!(
            "cannot make a temporary file in {}: {error}; choose a folder with --temp-dir",
            folder.display()
        ))
    })
}

/// A file that gets its name only when it is complete.
pub struct Draft {
    pub file: File,
    name: Option<TempPath>,
}

impl Draft {
    pub fn new(folder: &Path) -> io::Result<Self> {
        // Without a name, not even a kill leaves anything behind. Network file systems have no such files.
        #[cfg(target_os = "linux")]
        if Path::new("/proc/self/fd").exists() {
            use rustix::fs::{Mode, OFlags};
            let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
            if let Ok(file) = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)) {
                return Ok(Self { file: file.into(), name: None });
            }
        }
        Self::named(folder)
    }

    fn named(folder: &Path) -> io::Result<Self> {
        let (file, name) = hidden_names().make_in(folder, |path| File::create_new(path))?.into_parts();
        Ok(Self { file, name: Some(watched(name)) })
    }

    /// Closes the file, which then waits under a hidden name.
    pub fn close(self, folder: &Path) -> io::Result<TempPath> {
        self.name.map_or_else(|| link(&self.file, folder).map(watched), Ok)
    }

    /// Puts the file at `path` in one step, in place of whatever is there.
    pub fn publish(self, path: &Path) -> io::Result<()> {
        let name = match self.name {
            Some(name) => name,
            None => link(&self.file, path.parent().unwrap_or(path))?,
        };
        name.persist(path).map_err(|failure| failure.error)
    }
}

/// Has Ctrl-C remove a file.
fn watched(name: TempPath) -> TempPath {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // This fails when the caller has told the process to ignore Ctrl-C, which is as it should be.
        let _ = ctrlc::try_set_handler(|| {
            lock(&NAMED).iter().for_each(|path| drop(std::fs::remove_file(path)));
            std::process::exit(130);
        });
    });
    lock(&NAMED).push(name.to_path_buf());
    name
}

fn hidden_names() -> tempfile::Builder<'static, 'static> {
    let mut names = tempfile::Builder::new();
    names.prefix(".isomarch-");
    names
}

#[cfg(target_os = "linux")]
fn link(file: &File, folder: &Path) -> io::Result<TempPath> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let source = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    let link = |path: &Path| Ok(linkat(CWD, &source, CWD, path, AtFlags::SYMLINK_FOLLOW)?);
    Ok(hidden_names().make_in(folder, link)?.into_temp_path())
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<TempPath> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_draft_leaves_the_whole_file_or_nothing() {
        for make in [Draft::new, Draft::named] {
            let folder = tempfile::tempdir().unwrap();
            let (path, entries) = (folder.path().join("a"), || folder.path().read_dir().unwrap().count());
            drop(make(folder.path()).unwrap());
            assert_eq!(entries(), 0);

            let mut draft = make(folder.path()).unwrap();
            draft.file.write_all(b"whole").unwrap();
            draft.publish(&path).unwrap();
            assert_eq!((entries(), std::fs::read(path).unwrap()), (1, b"whole".to_vec()));
        }
    }
}
