//! Turns voxel and signed distance grids into solid triangle meshes, and flat grids into polygons.
//!
//! ```
//! use ndarray::Array3;
//!
//! let distance = |i: usize, j: usize, k: usize| [i, j, k].map(|n| (n as f32 - 31.5).powi(2)).iter().sum::<f32>().sqrt();
//! let sdf = Array3::from_shape_fn((64, 64, 64), |(i, j, k)| distance(i, j, k) - 25.0);
//! let ball = isomarch::mesh(sdf.view(), &isomarch::Options::below(0.0))?;
//! assert!((ball.area() / 7854.0 - 1.0).abs() < 0.002);
//! assert!((ball.volume().unwrap() / 65450.0 - 1.0).abs() < 0.002);
//! # Ok::<(), isomarch::Error>(())
//! ```
//!
//! # Guarantees
//!
//! - Unless the border is [open](Border::Open), the mesh is a solid: closed, manifold, wound outwards
//!   and free of zero-area triangles, also after its vertices are welded by position. That holds for
//!   samples on the level, NaN, infinities and mirrored affines.
//! - The result is the same, bit for bit, for any number of threads. Work runs on the current
//!   [rayon](https://docs.rs/rayon) pool.
//! - An array gives the same triangles in any memory layout, though in another order.
//!
//! Positions are `f32`, so a grid that is very far from the origin for its spacing is refused.

// Much of the core serves only the command line, and is checked for dead code together with it.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod error;
mod memory;
mod parallel;

mod geometry;

mod grid;

mod mesh;

mod contour;

mod march;

#[cfg(feature = "cli")]
mod distance;

#[cfg(feature = "cli")]
mod refine;

#[cfg(feature = "cli")]
mod render;

mod api;

#[cfg(feature = "cli")]
mod formats;

#[cfg(feature = "cli")]
mod blender;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use api::{Options, contour, mesh};
pub use contour::{Contour, Polygon};
pub use error::Error;
pub use grid::{Element, Inside};
pub use march::{Border, Topology};
pub use mesh::Mesh;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
