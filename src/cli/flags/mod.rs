//! Groups of flags that several commands share, so that a flag means the same in each.

mod cut;
mod grid;
mod labels;
mod level;
mod output;
mod refine;
mod report;
mod transform;
pub mod values;

pub use cut::CutFlags;
pub use grid::GridFlags;
pub use labels::LabelFlags;
pub use level::{Given, LevelFlags};
pub use output::{MeshOutputFlags, OutputFlags};
pub use refine::RefineFlags;
pub use report::ReportFlags;
pub use transform::{Transform, TransformFlags};
