//! Contours, and the jobs that only the command line offers. Each returns plain data to report.

mod blender;
mod compare;
mod contour;
mod grids;
mod mesh;
mod render;

pub use self::blender::SceneFile;
pub use self::compare::Distances;
pub use self::contour::{ContourOptions, ContourSummary, CutPlane, Outline};
pub use self::grids::{Converted, GridInfo, GridSummary};
