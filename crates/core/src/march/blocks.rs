//! Marches blocks of layers with a halo, for an edit that has to see beyond a patch.
//!
//! The grid alone fixes the blocks, so the result depends neither on the threads nor on the parts of a split job.

use std::ops::Range;

use super::slab::{Scratch, SlabTotals};
use super::{Border, Extraction, Topology};
use crate::grid::{Grid, Level, Placement, PlaneBuffer};
use crate::memory::expect;
use crate::mesh::Patch;

pub const BLOCK_LAYERS: usize = 32;

pub trait BlockEdit: Sync {
    /// The layers that it needs on each side of a block. Its triangles stay within them.
    fn halo(&self, grid: &Grid) -> usize;

    /// The planes of samples that it needs beyond those layers.
    fn reach(&self, grid: &Grid) -> usize;

    /// Makes the patch of a block's own layers. `marched` has the halo too, and the site of each vertex.
    fn apply(&self, block: &Block, marched: &mut Patch, patch: &mut Patch);
}

pub struct Block<'a> {
    pub grid: &'a Grid<'a>,
    /// In the output.
    pub placement: &'a Placement,
    pub level: Level,
    pub border: Border,
    pub topology: Topology,
    /// The fraction of an edge that a vertex keeps clear at each end.
    pub clearance: f64,
    /// The bytes of the planes from `first_plane` on.
    pub samples: &'a [u8],
    pub first_plane: usize,
    /// The layer that the marched patch starts with.
    pub first_layer: usize,
    /// The block's own layers.
    pub layers: Range<usize>,
    /// Where their vertices start in the marched patch, where those of their lowest plane end, where those of their
    /// highest start, and where they end.
    pub vertices: [usize; 4],
}

impl Extraction<'_> {
    /// One more layer shows which vertices at the rim of the halo have a neighbour within a cell.
    pub(super) fn halo_of(&self, edit: &dyn BlockEdit) -> usize {
        edit.halo(self.grid) + usize::from(self.kernel.trilinear.is_some())
    }

    /// Makes the patch of a block. The totals are those of its own layers.
    pub(super) fn march_block(
        &self,
        edit: &dyn BlockEdit,
        planes: (&PlaneBuffer, usize),
        layers: Range<usize>,
        scratch: &mut Scratch,
        [marched, piece]: &mut [Patch; 2],
        patch: &mut Patch,
    ) -> SlabTotals {
        let halo = self.halo_of(edit);
        let all = layers.start.saturating_sub(halo)..(layers.end + halo).min(self.kernel.depth + 1);
        marched.clear();
        if all.start < layers.start {
            self.march_layers(planes, all.start..layers.start, scratch, marched);
        }
        let totals = self.march_layers(planes, layers.clone(), scratch, piece);
        marched.append(piece);
        let (start, end) = (marched.vertices.len() - piece.vertices.len(), marched.vertices.len());
        let (vertices, closure) = ([start, start + piece.repeated, end - piece.continued, end], piece.closure);
        if layers.end < all.end {
            self.march_layers(planes, layers.end..all.end, scratch, piece);
            marched.append(piece);
        }
        let block = Block {
            grid: self.grid,
            placement: &self.kernel.placement,
            level: self.level,
            border: self.kernel.interpolation.border,
            topology: if self.kernel.trilinear.is_some() { Topology::Trilinear } else { Topology::Classic },
            clearance: self.least_clearance(),
            samples: planes.0.bytes(),
            first_plane: planes.1,
            first_layer: all.start,
            layers,
            vertices,
        };
        patch.clear();
        expect::<[u8; 600]>(marched.triangles.len());
        edit.apply(&block, marched, patch);
        patch.closure = closure;
        totals
    }
}
