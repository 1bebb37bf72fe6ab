//! Makes one mesh of all the labels of a grid from the faces of its voxels. Neighbours share their triangles, and each
//! label is a solid.
//!
//! ```text
//! Grid ─ Runs ─ clean-up ─┬─ Net ─ smoothing ─ steering ─ guard ─ LabelPatch
//!                         └─ the same for the next slab
//! ```
//!
//! `cells.rs` has the rule that parts voxels which meet only at an edge or a corner.
//!
//! Voxels that meet only at an edge or a corner are set 1/64 of a step apart, or an eighth before smoothing. In a
//! blocky surface they are 1/4096 of a step apart, or as far as `f32` needs.

mod bodies;
mod cells;
mod guard;
mod junctions;
mod net;
mod runs;
mod sheets;
mod slabs;
mod smooth;
mod steering;

pub use cells::SPREAD;
pub use runs::{Runs, Voxels};
pub use slabs::VoxelFaces;
