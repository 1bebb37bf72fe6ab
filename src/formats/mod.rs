//! File formats: a file for each, and a registry for each kind.

pub mod contour;
pub mod grid;
mod input;
pub mod mesh;
mod output;
mod overlaid;
mod ply_header;
pub mod spool;
mod text;

pub use input::Input;
pub use output::{Output, Target};
use overlaid::Overlaid;

/// What choosing an output format needs to know of it.
#[derive(Debug, Clone, Copy)]
pub struct Kind {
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
