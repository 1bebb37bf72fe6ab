//! Trees and blocks that find the triangles of a mesh by their place, and the exact search for those that intersect.

pub mod blocking;
pub mod box_tree;
mod bvh;
mod edge_search;
mod intersections;
mod obb_tree;
mod pairs;
mod self_intersections;

pub use bvh::*;
pub use intersections::{are_clearly_apart, intersections};
pub use self_intersections::self_intersections;
