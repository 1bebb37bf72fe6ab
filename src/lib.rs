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
//! [`mesh()`] and [`contour()`] take an array and need no feature. With the feature `formats`, which is on by
//! default, a `Pipeline` does the whole job: it reads any file, meshes, refines, measures and writes.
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
//! The positions of a [`Mesh`] are `f32`, so for [`mesh()`] a grid that is very far from the origin for its spacing is refused.

// What serves only the command line is checked for dead code together with it.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// Each imports only from those above it. The blank lines keep rustfmt from sorting them.
mod arrays;

#[cfg(feature = "formats")]
mod surface;

#[cfg(feature = "formats")]
mod blender;

#[cfg(feature = "formats")]
#[doc(hidden)]
pub mod options;

#[cfg(feature = "formats")]
mod plan;

#[cfg(feature = "formats")]
mod source;

#[cfg(feature = "formats")]
mod run;

#[cfg(feature = "formats")]
mod output;

#[cfg(feature = "formats")]
mod scene;

#[cfg(feature = "formats")]
mod jobs;

#[cfg(feature = "formats")]
mod report;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use arrays::{Options, contour, gradients, mesh};
pub use isomarch_core::contour::{Contour, Polygon};
pub use isomarch_core::error::{Error, ErrorKind};
pub use isomarch_core::grid::{Element, Inside};
pub use isomarch_core::march::{Border, Topology};
pub use isomarch_core::mesh::Mesh;
/// The version of `ndarray` whose views this crate takes.
pub use ndarray;
#[cfg(feature = "formats")]
pub use {
    isomarch_core::geometry::{Space, Unit},
    isomarch_core::march::Missing,
    isomarch_core::mesh::{Defect, Label},
    isomarch_core::observer::{Notice, Observer, Stage},
    isomarch_ops::measure::{Hull, Morphology, Thickness, Values, Wall},
    isomarch_ops::remesh::{Infill, InfillPattern},
    jobs::{Description, Object, Outline},
    options::{
        Background, Base, CompareOptions, ContourOptions, CutPlane, EditOptions, MeshFormat, MetricsOptions, Pipeline,
        PlaceOptions, RawLayout, ReadOptions, RefineOptions, SceneOptions, Simplify, SurfaceOptions, Threshold,
        WriteOptions,
    },
    run::Model,
    run::comparison::Comparison,
    run::metrics::{Contact, Metrics, Summary},
    scene::Failure,
    source::Source,
    surface::Surface,
};

#[cfg(feature = "formats")]
#[doc(hidden)]
pub use report::Columns;

#[cfg(all(doctest, feature = "formats"))]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/library.md"))]
struct Manual;
