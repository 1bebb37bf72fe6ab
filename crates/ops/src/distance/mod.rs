//! Distances to meshes and formulas, as grids or as a comparison of two surfaces.

mod compare;
mod formula;
mod nearest_vertex;
mod sampling;
mod signed;
mod winding;

pub use compare::Comparison;
pub use formula::{FileShape, Formula, Unbounded};
pub use nearest_vertex::keeping_vertex_colours;
pub use sampling::{BatchFunction, Density, Field, Function, Row, Sampling};
pub use signed::SignedDistance;
