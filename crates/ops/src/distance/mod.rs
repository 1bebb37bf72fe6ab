//! Distances to meshes and formulas, as grids or as a comparison of two surfaces.

mod cluster;
mod compare;
mod formula;
mod function;
mod nearest_vertex;
mod rim;
mod sampling;
mod signed;
mod winding;

pub use compare::Comparison;
pub use formula::{FileShape, Formula, Unbounded};
pub use function::Function;
pub use nearest_vertex::keeping_vertex_colours;
pub use sampling::{Density, Field, Sampling};
pub use signed::{Row, SignedDistance};
