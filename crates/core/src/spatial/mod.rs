//! Trees that find the triangles of a mesh by their place, and the exact search for those that intersect.

mod bvh;
mod edge_search;
mod intersections;
mod obb_tree;

pub use bvh::*;
pub use intersections::self_intersections;
