//! A mesh on its way from the kernel, a slab at a time.

use glam::DVec3;

use crate::error::Result;
use crate::grid::Progress;

/// Whether a mesh encloses a definite volume, from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closure {
    #[default]
    Closed,
    /// Without holes, but its triangles do not agree on which side is out.
    MixedWinding,
    Open,
}

/// Whatever gives a mesh patch by patch.
pub trait Patches {
    /// What was noticed on the way.
    type Findings;

    /// A point near the mesh.
    fn middle(&self) -> DVec3;

    /// `prepare` sees each patch on the thread that made it, and `accept` then gets the patches in order.
    fn run<P: Default + Send>(
        &self,
        prepare: impl Fn(&Patch, &mut P) + Sync,
        accept: impl FnMut(&Patch, &mut P) -> Result<()> + Send,
        progress: Progress,
    ) -> Result<Self::Findings>;
}

/// The part of a mesh that lies in one slab, with indices of its own.
///
/// Its first `repeated` vertices are the last ones of the patch before.
#[derive(Debug, Default)]
pub struct Patch {
    pub vertices: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
    pub repeated: usize,
    /// How many of its last vertices the next slab repeats.
    pub continued: usize,
    /// How many triangles there are up to the end of each layer of cells.
    pub layer_ends: Vec<usize>,
    /// Open where the surface ends at the border of the grid.
    pub closure: Closure,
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
        self.triangles.clear();
        self.layer_ends.clear();
        (self.repeated, self.continued, self.closure) = (0, 0, Closure::Closed);
    }

    /// Removes these vertices, and every triangle that has one of them.
    pub fn cut_away(&mut self, vertices: &[u32]) {
        const GONE: u32 = u32::MAX;
        if vertices.is_empty() {
            return;
        }
        let mut new_index = vec![0; self.vertices.len()];
        vertices.iter().for_each(|&vertex| new_index[vertex as usize] = GONE);
        let left = |indices: &[u32]| indices.iter().filter(|&&index| index != GONE).count();
        self.repeated = left(&new_index[..self.repeated]);
        self.continued = left(&new_index[new_index.len() - self.continued..]);
        let mut kept = 0;
        for (old, index) in new_index.iter_mut().enumerate().filter(|(_, index)| **index != GONE) {
            (self.vertices[kept], *index) = (self.vertices[old], kept as u32);
            kept += 1;
        }
        self.vertices.truncate(kept);

        let (mut kept, mut start) = (0, 0);
        for end in &mut self.layer_ends {
            for old in start..*end {
                let triangle = self.triangles[old].map(|vertex| new_index[vertex as usize]);
                if triangle.contains(&GONE) {
                    self.closure = if triangle == [GONE; 3] { self.closure } else { Closure::Open };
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
