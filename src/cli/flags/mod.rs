//! Groups of flags that several commands share, so that a flag means the same in each.

mod grid;
mod level;
mod output;
mod report;
mod transform;
mod values;

pub use grid::GridFlags;
pub use level::LevelFlags;
pub use output::MeshOutputFlags;
pub use report::ReportFlags;
pub use transform::TransformFlags;
