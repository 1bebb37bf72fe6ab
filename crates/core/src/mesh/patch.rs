//! The pieces in which the kernel delivers a mesh, one for each slab.

use glam::{DVec3, IVec3};

use crate::error::Result;
use crate::memory::reserve;
use crate::observer::Progress;

/// Whether a mesh encloses a definite volume, from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closure {
    #[default]
    Closed,
    /// It has no holes, but its triangles disagree on which side is outside.
    MixedWinding,
    Open,
}

/// Where in its grid the kernel put a vertex. Indices are in storage order, and −1 is in the padding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum VertexSite {
    /// On the edge from the sample at `start` to the next one along `axis`.
    Edge { start: [i32; 3], axis: u8 },
    /// Inside a cell. Only the trilinear topology makes such vertices.
    Cell,
}

impl VertexSite {
    /// The least and the greatest index of the four cells around its edge. A cell has the index of its least corner.
    #[inline]
    pub fn cells(self) -> Option<[IVec3; 2]> {
        match self {
            Self::Edge { start, axis } => Some([IVec3::from(start) - 1 + IVec3::AXES[usize::from(axis)], start.into()]),
            Self::Cell => None,
        }
    }

    /// 2z in the grid's plane z, and odd between two planes. `previous` is that of the vertex before it in its patch.
    pub fn tier(self, previous: i32) -> i32 {
        match self {
            Self::Edge { start, axis } => 2 * start[2] + i32::from(axis == 2),
            Self::Cell => previous | 1,
        }
    }

    /// The cell that holds a triangle, if its corners are on edges. No triangle lies in a face, so they
    /// have just one cell in common.
    #[inline]
    pub fn cell_of(corners: [Self; 3]) -> IVec3 {
        corners.into_iter().filter_map(Self::cells).fold(IVec3::MIN, |cell, [least, _]| cell.max(least))
    }
}

/// Produces a mesh patch by patch.
pub trait PatchSource {
    /// What the source reports once it has finished, besides the mesh.
    type Findings;

    /// A point near the mesh, known before it is made, to serve as the apex for its measures.
    fn middle(&self) -> DVec3;

    /// Calls `prepare` for each patch on the thread that made it, then `accept` for each patch in order.
    fn run<P: Default + Send>(
        &self,
        prepare: impl Fn(&Patch, &mut P) + Sync,
        accept: impl FnMut(&Patch, &mut P) -> Result<()> + Send,
        progress: Progress,
    ) -> Result<Self::Findings>;
}

/// The part of a mesh that lies in one slab. Its triangles index its own vertices.
#[derive(Debug, Default)]
pub struct Patch {
    pub vertices: Vec<[f32; 3]>,
    /// One for each vertex, or none if the kernel was not asked for them.
    pub sites: Vec<VertexSite>,
    pub triangles: Vec<[u32; 3]>,
    /// How many of its first vertices repeat the last ones of the previous patch.
    pub repeated: usize,
    /// How many of its last vertices the next patch repeats.
    pub continued: usize,
    /// For each layer of cells, the index just past its last triangle.
    pub layer_ends: Vec<usize>,
    /// Open where the surface ends at the border of the grid.
    pub closure: Closure,
    /// How far simplifying has moved it, if it has been simplified.
    pub deviation: Option<f64>,
}

/// The greater of two deviations, or the only one.
pub fn max_deviation(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    if b > a { b } else { a }
}

impl Patch {
    pub fn new_vertices(&self) -> &[[f32; 3]] {
        &self.vertices[self.repeated..]
    }

    pub fn layers(&self) -> impl Iterator<Item = &[[u32; 3]]> {
        let starts = std::iter::once(&0).chain(&self.layer_ends);
        starts.zip(&self.layer_ends).map(|(&start, &end)| &self.triangles[start..end])
    }

    pub fn clear(&mut self) {
        self.vertices.clear();
        self.sites.clear();
        self.triangles.clear();
        self.layer_ends.clear();
        (self.repeated, self.continued, self.closure, self.deviation) = (0, 0, Closure::Closed, None);
    }

    /// Appends the patch of the next layers.
    pub fn append(&mut self, next: &Self) {
        let repeated = if self.layer_ends.is_empty() { 0 } else { next.repeated };
        let (first_vertex, first_triangle) = ((self.vertices.len() - repeated) as u32, self.triangles.len());
        self.repeated += next.repeated - repeated;
        reserve(&mut self.vertices, next.vertices.len());
        reserve(&mut self.triangles, next.triangles.len());
        self.vertices.extend_from_slice(&next.vertices[repeated..]);
        self.sites.extend_from_slice(next.sites.get(repeated..).unwrap_or_default());
        self.triangles.extend_from_slice(&next.triangles);
        self.triangles[first_triangle..].as_flattened_mut().iter_mut().for_each(|vertex| *vertex += first_vertex);
        self.layer_ends.extend(next.layer_ends.iter().map(|end| first_triangle + end));
        (self.continued, self.closure) = (next.continued, self.closure.max(next.closure));
    }

    /// Removes these vertices and every triangle that uses one. The patch becomes open if a removed triangle
    /// also had a vertex that stays.
    pub fn cut_away(&mut self, vertices: &[u32]) {
        if vertices.is_empty() {
            return;
        }
        let mut is_kept = vec![true; self.vertices.len()];
        vertices.iter().for_each(|&vertex| is_kept[vertex as usize] = false);
        let count_kept = |flags: &[bool]| flags.iter().filter(|&&is_kept| is_kept).count();
        self.repeated = count_kept(&is_kept[..self.repeated]);
        self.continued = count_kept(&is_kept[is_kept.len() - self.continued..]);
        let new_index = compact(&is_kept, &mut self.vertices, &mut self.sites);

        let mut kept = 0;
        let mut start = 0;
        for end in &mut self.layer_ends {
            for old in start..*end {
                let triangle = self.triangles[old].map(|vertex| new_index[vertex as usize]);
                if triangle.contains(&REMOVED) {
                    self.closure = if triangle == [REMOVED; 3] { self.closure } else { Closure::Open };
                } else {
                    self.triangles[kept] = triangle;
                    kept += 1;
                }
            }
            (start, *end) = (*end, kept);
        }
        self.triangles.truncate(kept);
    }
}

/// The new index of a vertex that is not kept.
const REMOVED: u32 = u32::MAX;

/// Keeps the marked items, in order. An empty list stays empty.
pub fn retain_marked<T>(items: &mut Vec<T>, is_kept: &[bool]) {
    let mut flags = is_kept.iter();
    items.retain(|_| flags.next() == Some(&true));
}

/// Keeps the marked vertices and an attribute of each, in order. Returns the new index of each old vertex.
fn compact<V, A>(is_kept: &[bool], vertices: &mut Vec<V>, attributes: &mut Vec<A>) -> Vec<u32> {
    retain_marked(vertices, is_kept);
    retain_marked(attributes, is_kept);
    let mut indices = 0..;
    is_kept.iter().map(|&is_kept| if is_kept { indices.next().unwrap_or(REMOVED) } else { REMOVED }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_layers() -> Patch {
        Patch {
            vertices: (0..6).map(|x| [x as f32, 0.0, 0.0]).collect(),
            triangles: vec![[0, 1, 2], [3, 4, 5]],
            layer_ends: vec![1, 2],
            repeated: 2,
            continued: 2,
            ..Patch::default()
        }
    }

    #[test]
    fn cutting_a_vertex_renumbers_the_rest_and_opens_the_patch() {
        let mut patch = two_layers();
        patch.cut_away(&[0]);
        assert_eq!(patch.triangles, [[2, 3, 4]]);
        assert_eq!(patch.layer_ends, [0, 1]);
        assert_eq!((patch.repeated, patch.continued, patch.closure), (1, 2, Closure::Open));
    }

    #[test]
    fn cutting_a_whole_component_leaves_the_closure_alone() {
        let mut patch = two_layers();
        patch.cut_away(&[3, 4, 5]);
        assert_eq!((patch.triangles.len(), patch.continued, patch.closure), (1, 0, Closure::Closed));
    }
}
