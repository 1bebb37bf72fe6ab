//! Runs the steps that edit a volume.

mod changes;
mod grid;
mod labels;
mod limits;
mod mask;
mod steps;

pub use self::changes::{Changes, Step, remove_empty, warn_of_labels};
pub use self::grid::{EditedGrid, masked_survey};
pub use self::steps::Editor;
