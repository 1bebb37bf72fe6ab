//! Marching cubes and marching squares: from samples to patches of a mesh, or to rings.
//!
//! The grid is padded by one position on every side, which counts as outside. The padded grid is the lattice.
//! A layer is the cells between
//! two planes: layer `l` lies between planes `l − 1` and `l`, so `n` planes make `n + 1` layers.

mod band;
mod blocks;
mod cells;
mod contours;
mod crossings;
mod cube;
mod extraction;
mod label_contours;
mod labels;
mod missing;
mod precision;
mod relocate;
mod signs;
mod slab;
mod sparse;
mod squares;
mod tables;
mod trilinear;

pub use blocks::{Block, BlockEdit};
pub use cells::SetBits;
pub use contours::{ContourSettings, Region};
pub use crossings::crossing_fraction;
pub use extraction::{Extraction, PatchEdit, Settings};
pub use labels::Leeway;
pub use precision::{advice as precision_advice, clearance, flat_clearance};
pub use slab::{Seam, SlabTotals};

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
    /// The grid repeats, and a body that crosses the border is one. Only a `Pipeline` does this, and only for meshes.
    Periodic,
}

/// What the surface does at a sample that is NaN, or the file's value for no data.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// The sample is outside, so the surface closes around it.
    #[default]
    Outside,
    /// The cells at the sample are left out, so the surface ends where the data does.
    Open,
}

/// How a cell is cut where the signs of its corners allow more than one way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// Inside corners that lie diagonally across a square are kept apart.
    #[default]
    Classic,
    /// As the bilinear or trilinear interpolant of the samples does.
    Trilinear,
}
