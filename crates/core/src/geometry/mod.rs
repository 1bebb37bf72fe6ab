//! Points, boxes, affines and units. Knows nothing of grids or meshes.

mod affine;
mod atom;
mod bounds;
mod coordinates;
pub mod crofton;
mod origin;
mod plane;
pub mod polygon;
pub mod triangle;
#[cfg(feature = "polygons")]
mod triangulation;

pub use affine::{
    AxisOrder, direction, euler_rotation, f32_spacing, from_rows, is_singular, min_singular_value, outer_product,
    rotation, rows, singular_values, widen,
};
pub use atom::Atom;
pub use bounds::{Bounds, spread_in_cube};
pub use coordinates::{CoordinateSystem, Space, Unit, metres_per_degree, round_decimal};
pub use origin::{Coordinate, FINE_ROUNDING, local_origin};
pub use plane::Plane;
#[cfg(feature = "polygons")]
pub use triangulation::triangulate;
