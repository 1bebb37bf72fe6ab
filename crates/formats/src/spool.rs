//! Temporary files without a name, which cannot outlive the process.

use std::fs::File;
use std::path::Path;

use isomarch_core::error::{Result, error};
use isomarch_core::hint::TEMP_DIR;

/// In this folder, or else in the system's temporary one.
pub fn file(folder: Option<&Path>) -> Result<File> {
    let folder = folder.map_or_else(std::env::temp_dir, Path::to_owned);
    tempfile::tempfile_in(&folder).map_err(|error| {
        let folder = folder.display();
        error!(Io(error.kind()), "cannot make a temporary file in {folder}: {error}; choose a folder with {TEMP_DIR}")
    })
}
