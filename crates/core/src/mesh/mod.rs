//! Triangle meshes and their measures. Triangles wind counter-clockwise as seen from outside.
//!
//! A [`Surface`] adds a name, a colour and a label to one of these:
//!
//! | Type | Holds | Positions | Used by |
//! |---|---|---|---|
//! | [`Patch`] | One slab of a mesh, in reused buffers | `f32` | The kernel and streaming code |
//! | [`LabelPatch`] | The same for labels that share triangles | `f32` | Making and simplifying those |
//! | [`Mesh`] | The patches joined, and nothing more | `f32` | The result of `isomarch::mesh` |
//! | [`TriangleMesh`] | A whole mesh | `f64`, since mesh files and refining need it | All other work |
//! | [`Partition`] | Labels that conform, with each triangle once | `f32` | Reading and writing those |

mod bodies;
mod collect;
mod colours;
mod connectivity;
mod creases;
mod csr;
mod cuts;
mod extent;
#[cfg(test)]
pub mod fixtures;
mod identity;
mod inertia;
mod inspection;
mod label_patch;
mod lanes;
pub mod links;
mod measures;
mod partition;
mod patch;
mod periodic;
mod point_tree;
mod shells;
mod staircase;
mod streaming;
mod surface;
mod triangle_mesh;
mod union_find;
mod weld;

pub use bodies::Bodies;
pub use colours::{ColourScale, GREY, VertexColours};
pub use connectivity::Connectivity;
pub use creases::{Shading, is_crease};
pub use csr::Csr;
pub use cuts::{Cuts, MaskEdges};
pub use extent::Extent;
pub use identity::{Identity, ObjectKey, object_keys, timeline};
pub use inspection::{Defect, Inspection};
pub use label_patch::{GatheredLabel, LabelGatherer, LabelNumbers, LabelPatch, Region};
pub use lanes::{LANES, Vectors, corners};
pub use measures::Measures;
pub use partition::{BACKGROUND, Partition};
pub use patch::{Closure, Patch, PatchSource, VertexSite, retain_marked};
pub use periodic::Endless;
pub use shells::{Shells, intersect_x_line};
pub use staircase::{CaseAreas, SmoothArea, Staircase};
pub use surface::{Label, Surface};
pub use triangle_mesh::{TriangleMesh, renumber_used};
pub use union_find::UnionFind;
pub use weld::Welder;

/// A triangle mesh with shared vertices.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mesh {
    #[doc(hidden)]
    pub vertices: Vec<[f32; 3]>,
    #[doc(hidden)]
    pub triangles: Vec<[u32; 3]>,
    #[doc(hidden)]
    pub closure: Closure,
}

impl Mesh {
    /// The position of each vertex.
    pub fn vertices(&self) -> &[[f32; 3]] {
        &self.vertices
    }

    /// Indices into [`vertices`](Self::vertices), counter-clockwise as seen from outside.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    /// The vertices and the triangles, without a copy.
    pub fn into_parts(self) -> (Vec<[f32; 3]>, Vec<[u32; 3]>) {
        (self.vertices, self.triangles)
    }

    /// The sum of the triangles' areas.
    pub fn area(&self) -> f64 {
        self.measures().area()
    }

    /// The enclosed volume, or `None` if the surface is open.
    pub fn volume(&self) -> Option<f64> {
        self.measures().volume()
    }

    /// The centre of mass of the enclosed solid, or `None` if the surface is open or empty.
    pub fn centroid(&self) -> Option<[f64; 3]> {
        self.measures().centroid().map(Into::into)
    }

    #[doc(hidden)]
    pub fn measures(&self) -> Measures {
        Measures { closure: self.closure, ..Measures::of(&self.vertices, &self.triangles) }
    }
}
