//! Points, boxes, affines and units. Knows nothing of grids or meshes.

mod affine;
mod bounds;
mod plane;
pub mod polygon;
mod tags;
pub mod triangle;
#[cfg(feature = "cli")]
mod triangulation;

pub use affine::{AxisOrder, euler_rotation, f32_spacing, is_singular, rotation, rows, smallest_stretch};
pub use bounds::Bounds;
pub use plane::Plane;
pub use tags::{Space, Tags, Unit, tidy};
#[cfg(feature = "cli")]
pub use triangulation::triangulate;
