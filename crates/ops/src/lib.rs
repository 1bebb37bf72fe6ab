//! What isomarch does to volumes and meshes: distances, refining, editing and pictures.
//!
//! This crate is internal, and may change with any release.

// Each imports only from those above it. The blank lines keep rustfmt from sorting them.
pub mod distance;

pub mod refine;

pub mod sharp;

pub mod partition;

pub mod edit;

pub mod remesh;

pub mod measure;

pub mod render;

#[cfg(test)]
use isomarch_core::{geometry, mesh::TriangleMesh};
#[cfg(test)]
#[allow(dead_code, reason = "some serve only the tests of their own crate")]
#[path = "../../core/src/mesh/fixtures.rs"]
mod fixtures;
