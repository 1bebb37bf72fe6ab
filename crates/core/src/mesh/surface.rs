//! A mesh with its name, its colour and what it was made of.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::partition::Shared;
use super::{Cuts, Endless, Extent, Identity, Staircase, TriangleMesh, VertexColours};
use crate::geometry::Bounds;
use crate::memory::expect;

/// It derefs to its mesh.
#[derive(Debug, Clone, Default)]
pub struct Surface {
    pub mesh: TriangleMesh,
    pub name: String,
    pub colour: Option<[u8; 3]>,
    /// The colour was given, and is not just one that tells objects apart.
    pub is_colour_chosen: bool,
    /// It encloses another level, which is to show through it.
    pub is_translucent: bool,
    /// It is made of balls or sticks, which are shown and never measured.
    pub is_of_atoms: bool,
    pub label: Option<Label>,
    pub identity: Identity,
    /// Given if it was made from a grid.
    pub extent: Option<Arc<Extent>>,
    /// It has been clipped. That is sound as it was rounded, but may leave slivers that do not bear another rounding.
    pub is_clipped: bool,
    /// Given if it is known which of its triangles are caps.
    pub cuts: Option<Arc<Cuts>>,
    pub endless: Option<Endless>,
    pub staircase: Staircase,
    /// Smoothing and shading keep the edges at which triangles differ by more than so many degrees.
    pub crease_angle: Option<f64>,
    /// Given if it shares its triangles with other labels.
    pub shared: Option<Shared>,
}

/// Which label of a label map a surface encloses.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// The value of its samples.
    pub value: i128,
    /// Its layer, in a file that has several because its labels overlap.
    pub layer: Option<usize>,
    /// Its name in the file, or in the table of names.
    pub name: Option<String>,
    /// How many samples have the value.
    pub voxels: u64,
    /// For a union, the values of its other labels.
    #[doc(hidden)]
    pub joined: Vec<i128>,
}

impl Label {
    #[doc(hidden)]
    pub fn new(value: i128, voxels: u64, name: Option<String>) -> Self {
        Self { value, voxels, name, ..Self::default() }
    }

    /// Its name, or one made from its value.
    #[doc(hidden)]
    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("label-{}", self.values()))
    }

    /// Its value, or for a union such text as `1+2`.
    #[doc(hidden)]
    pub fn values(&self) -> String {
        self.joined.iter().fold(self.value.to_string(), |text, value| format!("{text}+{value}"))
    }
}

impl Deref for Surface {
    type Target = TriangleMesh;

    #[inline]
    fn deref(&self) -> &TriangleMesh {
        &self.mesh
    }
}

impl DerefMut for Surface {
    #[inline]
    fn deref_mut(&mut self) -> &mut TriangleMesh {
        &mut self.mesh
    }
}

impl From<TriangleMesh> for Surface {
    fn from(mesh: TriangleMesh) -> Self {
        Self { mesh, ..Self::default() }
    }
}

impl Surface {
    /// All that describes it, with another mesh.
    pub fn with_mesh(&self, mesh: TriangleMesh) -> Self {
        let (name, label, identity) = (self.name.clone(), self.label.clone(), self.identity.clone());
        Self {
            mesh,
            name,
            label,
            identity,
            extent: self.extent.clone(),
            cuts: self.cuts.clone(),
            shared: None,
            ..*self
        }
    }

    /// What a message calls it.
    pub fn in_words(&self) -> String {
        if self.name.is_empty() { "the mesh".into() } else { format!("'{}'", self.name) }
    }

    /// What a message calls those of some that are not empty, as a singular. `None` if there are none.
    pub fn some_in_words<'s>(surfaces: impl Iterator<Item = &'s Self>) -> Option<String> {
        let mut surfaces = surfaces.filter(|surface| !surface.triangles.is_empty());
        let first = surfaces.next()?.in_words();
        Some(match surfaces.count() {
            0 => first,
            more => format!("{first}, like {more} more,"),
        })
    }

    /// That of its label, in a file that has several.
    pub fn layer(&self) -> Option<usize> {
        self.label.as_ref().and_then(|label| label.layer)
    }

    pub fn without_triangles(&self) -> Self {
        self.with_mesh(self.emptied())
    }

    /// Some of its triangles, with the vertices from the least to the greatest that they use.
    pub fn with_triangles(&self, triangles: &[[u32; 3]]) -> Self {
        let corners = || triangles.as_flattened().iter().copied();
        let used = corners().min().unwrap_or(0) as usize..corners().max().map_or(0, |last| last as usize + 1);
        self.with_mesh(TriangleMesh {
            vertices: self.vertices[used.clone()].into(),
            triangles: triangles.iter().map(|triangle| triangle.map(|vertex| vertex - used.start as u32)).collect(),
            vertex_colours: self.vertex_colours.select(used),
            ..self.emptied()
        })
    }

    /// Several as one, which has no name.
    pub fn joined(surfaces: &[Self]) -> Cow<'_, Self> {
        if let [only] = surfaces {
            return Cow::Borrowed(only);
        }
        let all = TriangleMesh::joined(&Vec::from_iter(surfaces.iter().map(Self::deref)));
        Cow::Owned(TriangleMesh { vertex_colours: VertexColours::joined(surfaces), ..all }.into())
    }

    pub fn bounds_of(surfaces: &[Self]) -> Bounds {
        surfaces.iter().map(|surface| surface.bounds()).fold(Bounds::default(), Bounds::union)
    }

    pub fn median_edge(surfaces: &[Self]) -> f64 {
        TriangleMesh::median_edge(surfaces.iter().map(Self::deref))
    }

    /// Moves the mesh, and its grid with it.
    pub fn transform(&mut self, affine: DAffine3) {
        self.mesh.transform(affine);
        if affine != DAffine3::IDENTITY {
            self.extent = self.extent.as_ref().map(|extent| Arc::new(extent.transformed(affine)));
            self.cuts = self.cuts.as_ref().map(|cuts| Arc::new(cuts.transformed(affine)));
            self.endless.iter_mut().for_each(|endless| endless.volume *= affine.matrix3.determinant().abs());
        }
    }

    /// The area of the caps among some of its triangles, in the units of its cuts.
    pub fn cap_quanta<C: Copy + Into<f64>>(&self, points: &[[C; 3]], triangles: &[[u32; 3]]) -> u128 {
        let mask = self.extent.as_ref().and_then(|extent| extent.mask.as_ref());
        self.cuts.as_ref().map_or(0, |cuts| cuts.quanta(points, triangles, mask))
    }

    /// Puts a surface that has been made about this origin into the world.
    pub fn move_to(&mut self, origin: DVec3) {
        self.transform(DAffine3::from_translation(origin));
        self.origin = origin;
    }

    /// Announces a step that takes about so many bytes for each triangle, which may end an abortable job.
    pub fn expect_work(surfaces: &[Self], bytes: usize) {
        expect::<u8>(bytes * surfaces.iter().map(|surface| surface.triangles.len()).sum::<usize>());
    }

    /// Whether a file needs `f64` for the positions of these surfaces.
    pub fn need_doubles(surfaces: &[Self]) -> bool {
        surfaces.iter().any(|surface| surface.origin != DVec3::ZERO)
    }
}
