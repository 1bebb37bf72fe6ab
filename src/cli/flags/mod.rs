//! Groups of flags that several commands share, so that a flag means the same in each.

mod camera;
pub mod declared;
mod output;
mod report;
mod source;

pub use camera::CameraFlags;
pub use declared::Declared;
pub use output::{OutputFlags, RequiredOutputFlags, target};
pub use report::{ColumnFlags, ReportFlags};
pub use source::SourceFlags;
