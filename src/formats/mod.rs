//! File formats: a file for each, and a registry for each kind.

pub mod grid;
mod input;
pub mod mesh;
mod output;
pub mod spool;

pub use input::Input;
pub use output::{Output, Target};
