//! Distances to meshes and formulas, as grids or as a comparison of two surfaces.

mod bvh;
mod compare;
mod edge_search;
mod formula;
mod intersections;
mod nearest_vertex;
mod obb_tree;
mod sampling;
mod signed;
mod winding;

pub use bvh::Bvh;
pub use compare::Comparison;
pub use formula::{FileShape, Formula, Unbounded};
pub use intersections::self_intersections;
pub use nearest_vertex::keeping_vertex_colours;
pub use sampling::{BatchFunction, Density, Field, Function, Row, Sampling};
pub use signed::SignedDistance;
