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

use crate::error::error;
pub use input::Input;
pub use output::{Output, Sink, Transaction, write_buffered};
use overlaid::Overlaid;
pub use target::{Target, Targets};

/// What choosing an output format needs to know of it.
#[derive(Debug, Clone, Copy)]
pub struct FileType {
    /// Also its extension.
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

/// Runs another crate's decoder, some of which panic on damaged files.
fn catch_panic<T>(decode: impl FnOnce() -> crate::error::Result<T>) -> crate::error::Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    outcome.unwrap_or_else(|_| Err(error!(Malformed, "the file is corrupt, and its decoder gave up; export it again")))
}
