//! Marching cubes: from planes of samples to patches of a mesh.
//!
//! The grid is wrapped in a ring of positions that count as outside. A layer is the cells between
//! two planes: layer `l` lies between planes `l − 1` and `l`, so `n` planes make `n + 1` layers.

mod cells;
mod crossings;
mod cube;
mod extraction;
mod precision;
mod signs;
mod slab;
mod tables;

pub use extraction::{Extraction, Settings, Tally};

/// What the surface does at the edge of the grid.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Border {
    /// Closed half a step outside the last samples, so that cropping a mask changes nothing.
    #[default]
    Voxel,
    /// Closed on the last samples.
    Sample,
    /// Left open.
    Open,
}
