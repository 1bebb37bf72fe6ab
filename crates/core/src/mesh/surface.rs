//! A whole mesh in full precision, with its name.

use std::borrow::Cow;
use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::partition::Shared;
use super::patch::compact;
use super::{Closure, Connectivity, Extent, Identity, Measures, Staircase, VertexColours, VertexSite};
use crate::geometry::{Bounds, Coordinate};
use crate::memory::{expect, reserve};
use crate::parallel;

/// A triangle mesh, with all that is known of it.
#[derive(Debug, Clone, Default)]
pub struct Surface {
    pub name: String,
    pub colour: Option<[u8; 3]>,
    /// The colour was given, and is not just one that tells objects apart.
    pub is_colour_chosen: bool,
    pub vertex_colours: VertexColours,
    /// It encloses another level, which is to show through it.
    pub is_translucent: bool,
    pub label: Option<Label>,
    pub identity: Identity,
    /// Given if it was made from a grid.
    pub extent: Option<Arc<Extent>>,
    pub vertices: Vec<[f64; 3]>,
    /// The point from which the vertices are rounded to `f32`. They include it.
    pub origin: DVec3,
    /// The site of each vertex in the grid. Empty unless the kernel was asked for sites.
    pub sites: Vec<VertexSite>,
    pub triangles: Vec<[u32; 3]>,
    pub closure: Closure,
    /// How far simplifying has moved it, if it has been simplified.
    pub deviation: Option<f64>,
    /// It has been clipped. That is sound as it was rounded, but may leave slivers that do not bear another rounding.
    pub is_clipped: bool,
    pub staircase: Staircase,
    /// Smoothing and shading keep the edges at which triangles differ by more than so many degrees.
    pub crease_angle: Option<f64>,
    /// Given if it shares its triangles with other labels.
    pub shared: Option<Shared>,
    /// Cached when a mesh file is read, so that inspection need not compute it again.
    pub connectivity: Option<Connectivity>,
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

impl Surface {
    /// The sum of the triangles' areas.
    pub fn area(&self) -> f64 {
        self.measures().area()
    }

    /// The enclosed volume, or `None` if the surface is open or its winding is mixed.
    pub fn volume(&self) -> Option<f64> {
        self.measures().volume()
    }

    /// An unnamed surface. It is assumed to be closed.
    pub fn new(vertices: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> Self {
        Self { vertices, triangles, ..Self::default() }
    }

    /// All that describes it, but no vertex or triangle.
    pub fn without_triangles(&self) -> Self {
        Self {
            name: self.name.clone(),
            label: self.label.clone(),
            identity: self.identity.clone(),
            extent: self.extent.clone(),
            vertex_colours: VertexColours::default(),
            vertices: vec![],
            sites: vec![],
            triangles: vec![],
            closure: Closure::default(),
            shared: None,
            connectivity: None,
            ..*self
        }
    }

    /// Some of its triangles, with the vertices from the least to the greatest that they use.
    pub fn with_triangles(&self, triangles: &[[u32; 3]]) -> Self {
        let corners = || triangles.as_flattened().iter().copied();
        let used = corners().min().unwrap_or(0) as usize..corners().max().map_or(0, |last| last as usize + 1);
        Self {
            vertices: self.vertices[used.clone()].into(),
            triangles: triangles.iter().map(|triangle| triangle.map(|vertex| vertex - used.start as u32)).collect(),
            vertex_colours: self.vertex_colours.select(used),
            ..self.without_triangles()
        }
    }

    /// Concatenates the vertices and triangles of several surfaces, in order.
    pub fn joined(surfaces: &[Self]) -> Cow<'_, Self> {
        if let [only] = surfaces {
            return Cow::Borrowed(only);
        }
        let mut all = Self { vertex_colours: VertexColours::joined(surfaces), ..Self::default() };
        reserve(&mut all.vertices, surfaces.iter().map(|surface| surface.vertices.len()).sum());
        reserve(&mut all.triangles, surfaces.iter().map(|surface| surface.triangles.len()).sum());
        for surface in surfaces {
            let first = all.vertices.len() as u32;
            all.triangles.extend(surface.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + first)));
            all.vertices.extend(&surface.vertices);
            all.closure = all.closure.max(surface.closure);
        }
        Cow::Owned(all)
    }

    #[inline]
    pub fn vertex(&self, index: u32) -> DVec3 {
        self.vertices[index as usize].into()
    }

    #[inline]
    pub fn corners(&self, [a, b, c]: [u32; 3]) -> [DVec3; 3] {
        [self.vertex(a), self.vertex(b), self.vertex(c)]
    }

    /// A triangle's unnormalised normal, whose length is twice its area.
    #[inline]
    pub fn normal(&self, triangle: [u32; 3]) -> DVec3 {
        crate::geometry::triangle::normal(self.corners(triangle))
    }

    pub fn bounds(&self) -> Bounds {
        super::measures::bounds_of(&self.vertices)
    }

    pub fn bounds_of(surfaces: &[Self]) -> Bounds {
        surfaces.iter().map(Self::bounds).fold(Bounds::default(), Bounds::union)
    }

    pub fn measures(&self) -> Measures {
        Measures { closure: self.closure, deviation: self.deviation, ..Measures::of(&self.vertices, &self.triangles) }
    }

    /// A mirroring transform also reverses the triangles, so that they still face outwards.
    pub fn transform(&mut self, affine: DAffine3) {
        if affine != DAffine3::IDENTITY {
            parallel::update(&mut self.vertices, |_, vertex| {
                *vertex = affine.transform_point3((*vertex).into()).into()
            });
            self.extent = self.extent.as_ref().map(|extent| Arc::new(extent.transformed(affine)));
            self.origin = DVec3::ZERO;
        }
        if affine.matrix3.determinant() < 0.0 {
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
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

    /// The positions in the world, as a file will hold them.
    pub fn positions<C: Coordinate>(&self) -> Vec<[C; 3]> {
        self.vertices.iter().map(|vertex| vertex.map(C::rounded)).collect()
    }

    /// The positions relative to its origin.
    pub fn rounded_vertices(&self) -> Vec<[f32; 3]> {
        self.vertices.iter().map(|&vertex| (DVec3::from(vertex) - self.origin).as_vec3().into()).collect()
    }

    /// Rounds the positions to `f32` about its origin, and returns whether any moved.
    pub fn round(&mut self) -> bool {
        let origin = self.origin;
        let round = |vertex: &mut [f64; 3]| {
            let rounded = (DVec3::from(*vertex) - origin).as_vec3().as_dvec3();
            // Adding zero would turn −0 into 0.
            let rounded = if origin == DVec3::ZERO { rounded } else { rounded + origin };
            std::mem::replace(vertex, rounded.into()) != *vertex
        };
        let round_chunk = |chunk: &mut [[f64; 3]]| chunk.iter_mut().map(round).fold(false, std::ops::BitOr::bitor);
        parallel::map(self.vertices.chunks_mut(1 << 14), round_chunk).contains(&true)
    }

    /// The median length of some of the edges of these surfaces.
    pub fn median_edge(surfaces: &[Self]) -> f64 {
        let mut lengths = Vec::new();
        for surface in surfaces {
            let some = surface.triangles.iter().step_by(surface.triangles.len() / 1000 + 1);
            lengths.extend(some.map(|&[a, b, _]| surface.vertex(a).distance(surface.vertex(b))));
        }
        lengths.sort_by(f64::total_cmp);
        lengths.get(lengths.len() / 2).copied().unwrap_or(f64::INFINITY)
    }

    /// A unit normal for each vertex: the area-weighted mean of its triangles' normals.
    pub fn vertex_normals(&self) -> Vec<[f32; 3]> {
        let mut sums = vec![DVec3::ZERO; self.vertices.len()];
        for &triangle in &self.triangles {
            let normal = self.normal(triangle);
            triangle.into_iter().for_each(|vertex| sums[vertex as usize] += normal);
        }
        sums.into_iter().map(|sum| sum.normalize_or(DVec3::Z).as_vec3().into()).collect()
    }

    /// Removes the vertices that no triangle uses, and keeps the order of the rest.
    pub fn drop_unused_vertices(&mut self) {
        let mut is_used = vec![false; self.vertices.len()];
        self.triangles.as_flattened().iter().for_each(|&vertex| is_used[vertex as usize] = true);
        self.vertex_colours = self.vertex_colours.select((0..is_used.len()).filter(|&vertex| is_used[vertex]));
        let new_index = compact(&is_used, &mut self.vertices, &mut self.sites);
        self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = new_index[*vertex as usize]);
        self.connectivity = None;
    }
}
