//! The grids, meshes and contours of isomarch, and the kernels that march them.
//!
//! This crate is internal, and may change with any release.

// Each group imports only from those above it. The blank lines keep rustfmt from sorting them.
pub mod hint;
pub mod number;

pub mod error;

pub mod abort;

pub mod memory;
pub mod observer;

pub mod parallel;

pub mod geometry;

pub mod grid;

pub mod mesh;

pub mod spatial;

pub mod contour;

pub mod march;
