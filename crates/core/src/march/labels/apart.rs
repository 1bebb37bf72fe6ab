//! Marches one slab into a patch for each of its labels, which is just what that label's mask would give.

use std::ops::Range;

use foldhash::HashMap;

use super::walk::{CrossedEdge, Visitor, Walk};
use crate::error::Result;
use crate::grid::Header;
use crate::march::Border;
use crate::march::cube::EDGES;
use crate::march::slab::Kernel;
use crate::mesh::Patch;

/// In place of an index, for a label that is not wanted.
const NONE: u32 = u32::MAX;

/// One label's part of a slab.
#[derive(Default)]
pub struct Piece {
    pub label: i64,
    pub patch: Patch,
    /// How many samples of the slab have the label.
    pub voxels: i64,
    on_padding: Vec<u32>,
}

#[derive(Default)]
pub struct Pieces {
    pub layers: Range<usize>,
    walk: Walk,
    /// Those past `used` are kept for their buffers.
    all: Vec<Piece>,
    used: usize,
    of_label: HashMap<i64, u32>,
    /// For each end of each crossed edge, the piece of its label and the vertex there.
    ends: Vec<[u32; 2]>,
}

struct Marcher<'a> {
    pieces: &'a mut Pieces,
    kernel: &'a Kernel,
    is_wanted: &'a dyn Fn(i64) -> bool,
    /// The latest label at each end of an edge, with its piece.
    recent: [(i64, u32); 2],
}

impl Pieces {
    pub fn all(&mut self) -> &mut [Piece] {
        &mut self.all[..self.used]
    }

    pub fn march(
        &mut self,
        grid @ (kernel, _): (&Kernel, &Header),
        bytes: &[u8],
        is_wanted: &dyn Fn(i64) -> bool,
    ) -> Result<()> {
        self.ends.clear();
        self.of_label.clear();
        self.used = 0;
        let (mut walk, layers) = (std::mem::take(&mut self.walk), self.layers.clone());
        walk.run(grid, bytes, layers, &mut Marcher { pieces: self, kernel, is_wanted, recent: [(0, NONE); 2] })?;
        self.walk = walk;
        for Piece { patch, on_padding, .. } in self.all() {
            patch.layer_ends.push(patch.triangles.len());
            patch.cut_away(if kernel.interpolation.border == Border::Open { on_padding } else { &[] });
        }
        Ok(())
    }

    fn find(&mut self, label: i64, is_wanted: &dyn Fn(i64) -> bool) -> u32 {
        *self.of_label.entry(label).or_insert_with(|| {
            if !is_wanted(label) {
                return NONE;
            }
            self.used += 1;
            self.all.resize_with(self.all.len().max(self.used), Piece::default);
            let piece = &mut self.all[self.used - 1];
            piece.patch.clear();
            piece.on_padding.clear();
            (piece.label, piece.voxels) = (label, 0);
            self.used as u32 - 1
        })
    }
}

impl Visitor for Marcher<'_> {
    #[inline(always)]
    fn edge(&mut self, edge: &CrossedEdge) {
        for (end, sign) in [(0, 1), (1, -1)] {
            let (label, recent) = (edge.labels[end], &mut self.recent[end]);
            if recent.0 != label {
                *recent = (label, self.pieces.find(label, self.is_wanted));
            }
            let mut vertex = NONE;
            if let Some(piece) = self.pieces.all.get_mut(recent.1 as usize) {
                vertex = piece.patch.vertices.len() as u32;
                piece.patch.vertices.push(edge.position);
                if self.kernel.records_sites {
                    piece.patch.sites.push(edge.site());
                }
                piece.voxels += sign * edge.voxels();
                if edge.is_on_padding {
                    piece.on_padding.push(vertex);
                }
            }
            self.pieces.ends.push([recent.1, vertex]);
        }
    }

    fn after_seam(&mut self) {
        for piece in self.pieces.all() {
            (piece.patch.repeated, piece.voxels) = (piece.patch.vertices.len(), 0);
        }
    }

    #[inline(always)]
    fn label(&mut self, _: i64, case: u8, edges: &[u32; 16]) {
        let Pieces { all, ends, .. } = self.pieces;
        let end = |edge: u8| {
            let is_far = case >> EDGES[usize::from(edge)][1] & 1;
            ends[2 * edges[usize::from(edge) % 16] as usize + usize::from(is_far)]
        };
        let triangles = self.kernel.cases.triangles(case);
        if let Some(piece) = all.get_mut(end(triangles[0][0])[0] as usize) {
            for &[a, b, c] in triangles {
                piece.patch.triangles.push([end(a)[1], end(b)[1], end(c)[1]]);
            }
        }
    }
}
