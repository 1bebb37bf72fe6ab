//! File formats: a file for each, and a registry for each kind.

mod archive;
mod bytes;
mod codec;
pub mod collection;
pub mod contour;
mod entries;
pub mod grid;
mod input;
mod mapping;
pub mod mesh;
pub mod names;
mod output;
pub mod picture;
mod ply_header;
mod scanner;
pub mod spool;
mod storage;
mod target;
mod text;
mod vtk;

pub use input::{Input, STDIN_PATH};
pub use mapping::{Epoch, allow_mapping};
pub use output::{HiddenFiles, Output, Sink, Transaction, write_buffered};
pub use target::{Target, Targets};

use std::path::{Path, PathBuf};

use isomarch_core::error::{Result, error};

/// What is needed of a format in order to choose it for an output.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FileType {
    /// The format's name, which is also its extension.
    pub name: &'static str,
    pub encoding: Encoding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Text,
    Binary,
    /// Binary, unless text is asked for.
    Either,
}

/// The extensions that compression adds to a name.
const COMPRESSED: [&str; 2] = ["gz", "bz2"];

/// The path without one of `COMPRESSED`.
fn uncompressed(path: &Path) -> PathBuf {
    let is_compressed = path.extension().is_some_and(|end| COMPRESSED.iter().any(|own| end.eq_ignore_ascii_case(own)));
    if is_compressed { path.with_extension("") } else { path.into() }
}

/// Ignores letter case and a final `.gz` or `.bz2`.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    let name = uncompressed(path).to_string_lossy().to_lowercase();
    name.strip_suffix(extension).is_some_and(|stem| stem.ends_with('.'))
}

/// The file name without its folder and extension.
pub fn stem(path: &Path) -> String {
    uncompressed(path).file_stem().map_or("isomarch".into(), |stem| stem.to_string_lossy().into())
}

/// Runs a third-party decoder and turns a panic into an error, since some panic on damaged files.
fn catch_panic<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    let corrupt = |_| error!(Malformed, "the file is corrupt, and its decoder gave up; export it again");
    // An abortable job unwinds with its error.
    outcome.unwrap_or_else(|panic| Err(panic.downcast().map_or_else(corrupt, |own| *own)))
}
