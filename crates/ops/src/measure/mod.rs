//! The measures of a surface that need it whole: its hull, its thickness and walls, and the samples within it.

mod ball;
mod curvature;
mod hinges;
mod hull;
mod morphology;
mod overlap;
mod solid;
mod spans;
mod subdivision;
mod thickness;
mod triangle_tree;
mod values;
mod walls;

pub use curvature::mean_curvatures;
pub use hull::Hull;
pub use morphology::Morphology;
pub use overlap::{dice_by_volume, dice_by_voxels};
pub use solid::Solid;
pub use spans::{Span, Spans, Window, check_not_too_slender, window_of};
pub use subdivision::subdivided;
pub use thickness::Thickness;
pub use values::{LoadedGrid, Values};
pub use walls::Wall;
