//! File formats: a file for each, and a registry for each kind.

mod codec;
pub mod contour;
pub mod grid;
mod input;
pub mod mesh;
pub mod names;
mod output;
mod overlaid;
pub mod picture;
mod ply_header;
pub mod spool;
mod storage;
mod target;
mod text;

pub use input::Input;
pub use output::{HiddenFiles, Output, Sink, Transaction, write_buffered};
use overlaid::Overlaid;
pub use target::{Target, Targets};

use crate::error::{Result, error};

/// What is needed of a format in order to choose it for an output.
#[derive(Debug, Clone, Copy)]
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

/// Runs a third-party decoder and turns a panic into an error, since some panic on damaged files.
fn catch_panic<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    outcome.unwrap_or_else(|_| Err(error!(Malformed, "the file is corrupt, and its decoder gave up; export it again")))
}
