//! Distances to meshes and formulas, as grids or as a comparison of two surfaces.

mod compare;
mod formula;
mod intersections;
mod sampling;
mod signed;
mod tree;
mod winding;

pub use compare::Comparison;
pub use formula::Formula;
pub use intersections::self_intersections;
pub use sampling::{Fineness, Sampling};
pub use signed::SignedDistance;
pub use tree::Tree;
