//! Points, boxes, affines and units. Knows nothing of grids or meshes.

mod affine;
mod bounds;
mod coordinates;
mod plane;
pub mod polygon;
pub mod triangle;
#[cfg(feature = "cli")]
mod triangulation;

pub use affine::{AxisOrder, euler_rotation, f32_spacing, is_singular, min_singular_value, rotation, rows};
pub use bounds::Bounds;
pub use coordinates::{CoordinateSystem, Space, Unit, round_decimal};
pub use plane::Plane;
#[cfg(feature = "cli")]
pub use triangulation::triangulate;
