//! Groups of flags that several commands share, so that a flag means the same in each.

mod cut;
mod grid;
mod level;
mod output;
mod report;
mod transform;
pub mod values;

pub use cut::CutFlags;
pub use grid::GridFlags;
pub use level::{Given, LevelFlags, Named};
pub use output::{MeshOutputFlags, OutputFlags};
pub use report::ReportFlags;
pub use transform::{Transform, TransformFlags};
