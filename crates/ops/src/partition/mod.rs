//! Makes one mesh of all the labels of a grid, in which neighbours share their triangles and each label is a solid.
//!
//! ```text
//! Grid ─ Runs ─ clean-up ─ Net ─ smoothing ─ Partition ─ simplifying
//! ```
//!
//! The net is made of the voxels' own faces. `cells.rs` has the rule that parts voxels which meet only at an edge or a corner.

mod bodies;
mod cells;
mod junctions;
mod net;
mod runs;
mod simplify;
mod smooth;
mod triangles;

pub use cells::SPREAD;
pub use net::Net;
pub use runs::Runs;
pub use simplify::{Limits, simplify};
