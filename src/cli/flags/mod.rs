//! Groups of flags that several commands share, so that a flag means the same in each.

mod camera;
mod conversion;
mod cut;
mod edit;
mod formula;
mod grid;
mod labels;
mod level;
mod model;
mod named;
mod output;
mod place;
mod raw;
mod refine;
mod report;
mod samples;
mod scene;
pub mod values;

pub use camera::CameraFlags;
pub use conversion::ConversionFlags;
pub use cut::CutFlags;
pub use edit::{EditFlags, MeshEditFlags};
pub use formula::FormulaFlags;
pub use grid::GridFlags;
pub use labels::LabelFlags;
pub use level::{LevelFlags, SharpFlags};
pub use model::ModelFlags;
pub use output::{BinaryOutputFlags, MeshOutputFlags, OutputFlags, target};
pub use place::PlaceFlags;
pub use refine::RefineFlags;
pub use report::ReportFlags;
pub use samples::SampleFlags;
pub use scene::SceneFlags;
