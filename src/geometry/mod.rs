//! Points, boxes, affines and units. Knows nothing of grids or meshes.

mod affine;
mod bounds;
mod plane;
pub mod polygon;
mod tags;

pub use affine::{AxisOrder, f32_spacing, rows, smallest_stretch};
pub use bounds::Bounds;
pub use plane::Plane;
pub use tags::{Space, Tags, Unit, tidy};
