//! Serves the planes of a box within a tree.

use std::ops::Range;

use glam::I64Vec3;

use super::tree::{Block, SIDES, Tree, Values};
use isomarch_core::error::Result;
use isomarch_core::grid::{Gathered, PlaneBuffer, PlaneSource, SparsePlanes};

pub struct Planes {
    pub tree: Tree,
    /// The tree's indices of the first sample.
    pub first: I64Vec3,
    pub dims: [usize; 3],
    /// The first and the last index of all that is active or is not background.
    pub field: [I64Vec3; 2],
}

/// The part of a block that lies in some planes of the box.
struct Piece<'a> {
    values: &'a Values,
    /// In the box's indices, as are the ranges.
    origin: I64Vec3,
    ranges: [Range<usize>; 3],
}

impl Planes {
    fn pieces(&self, planes: &Range<usize>) -> Vec<Piece<'_>> {
        let limits = [0..self.dims[0], 0..self.dims[1], planes.clone()];
        let mut pieces = Vec::new();
        for (blocks, side) in self.tree.blocks.iter().zip(SIDES.map(i64::from)) {
            let origin = |block: &Block| block.origin.as_i64vec3() - self.first;
            let start = blocks.partition_point(|block| origin(block).z + side <= planes.start as i64);
            for block in blocks[start..].iter().take_while(|block| origin(block).z < planes.end as i64) {
                let origin = origin(block);
                let ranges = [0, 1, 2].map(|axis| {
                    let within = |index: i64| index.clamp(limits[axis].start as i64, limits[axis].end as i64) as usize;
                    within(origin[axis])..within(origin[axis] + side)
                });
                if !ranges.iter().any(Range::is_empty) {
                    pieces.push(Piece { values: &block.values, origin, ranges });
                }
            }
        }
        pieces
    }

    /// Fills planes that have only these columns and rows, among which are all those of the pieces.
    fn paint(&self, pieces: &[Piece], first_plane: usize, [columns, rows]: [&[usize]; 2], samples: &mut [f32]) {
        samples.fill(self.tree.background);
        for Piece { values, origin, ranges: [xs, ys, zs] } in pieces {
            let (column, row) = (columns.partition_point(|&x| x < xs.start), rows.partition_point(|&y| y < ys.start));
            for (z, y) in zs.clone().flat_map(|z| ys.clone().map(move |y| (z, y))) {
                let start = ((z - first_plane) * rows.len() + row + y - ys.start) * columns.len() + column;
                let slots = &mut samples[start..][..xs.len()];
                match values {
                    Values::Tile(value) => slots.fill(*value),
                    Values::Leaf(values) => {
                        let within = I64Vec3::new(xs.start as i64, y as i64, z as i64) - origin;
                        slots.copy_from_slice(&values[within.dot(I64Vec3::new(1, 8, 64)) as usize..][..xs.len()]);
                    }
                }
            }
        }
    }
}

impl PlaneSource for Planes {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let [columns, rows] = [0, 1].map(|axis| Vec::from_iter(0..self.dims[axis]));
        let samples = bytemuck::cast_slice_mut(into.fill(4 * columns.len() * rows.len() * planes.len()));
        self.paint(&self.pieces(&planes), planes.start, [&columns, &rows], samples);
        Ok(())
    }

    fn is_decoded(&self) -> bool {
        true
    }

    fn sparse(&self) -> Option<&dyn SparsePlanes> {
        Some(self)
    }

    fn narrow(&mut self, ranges: &[Range<usize>; 3]) -> bool {
        self.first += I64Vec3::from(ranges.each_ref().map(|range| range.start as i64));
        self.dims = ranges.each_ref().map(Range::len);
        true
    }

    fn widen(&mut self, margin: usize) -> Option<([usize; 3], [usize; 3])> {
        let counts = |counts: I64Vec3| counts.to_array().map(|count| count as usize);
        let [first, last] = [self.field[0] - margin as i64, self.field[1] + margin as i64];
        let before = counts(self.first - first);
        (self.first, self.dims) = (first, counts(last - first + 1));
        Some((before, self.dims))
    }
}

impl SparsePlanes for Planes {
    fn background(&self) -> f32 {
        self.tree.background
    }

    fn gather(&self, planes: Range<usize>, Gathered { columns, rows, samples }: &mut Gathered) {
        let pieces = self.pieces(&planes);
        for (axis, indices) in [&mut *columns, &mut *rows].into_iter().enumerate() {
            let mut spans =
                Vec::from_iter(pieces.iter().map(|piece| (piece.ranges[axis].start, piece.ranges[axis].end)));
            spans.sort_unstable();
            *indices = vec![0];
            for (start, end) in spans {
                let next = indices[indices.len() - 1] + 1;
                indices.extend(start.saturating_sub(1).max(next)..self.dims[axis].min(end + 1));
            }
        }
        samples.resize(columns.len() * rows.len() * planes.len(), 0.0);
        self.paint(&pieces, planes.start, [columns, rows], samples);
    }
}
