//! Visits the edges and the cells of a slab at which labels differ.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::error::Result;
use crate::grid::{Header, Sample, check_labels, with_sample_type};
use crate::march::cells::SetBits;
use crate::march::slab::Kernel;
use crate::mesh::VertexSite;

/// An edge whose ends have different labels. Edges are numbered in the order of their visits.
pub struct CrossedEdge {
    pub labels: [i64; 2],
    pub position: [f32; 3],
    pub start: [i32; 3],
    pub axis: usize,
    pub is_on_padding: bool,
}

impl CrossedEdge {
    pub fn site(&self) -> VertexSite {
        VertexSite::Edge { start: self.start, axis: self.axis as u8 }
    }

    /// What it adds to the voxels of its first label, and takes from those of its second. The length of a run along x is
    /// the column of its end less that of its start.
    #[inline(always)]
    pub fn voxels(&self) -> i64 {
        if self.axis == 0 { i64::from(self.start[0]) + 1 } else { 0 }
    }
}

pub trait Visitor {
    fn edge(&mut self, edge: &CrossedEdge);

    /// The edges so far are those of the plane that the slab before has ended with.
    fn after_seam(&mut self);

    /// One label of a cell, with the corners that have it and the numbers of the cell's edges.
    fn label(&mut self, label: i64, case: u8, edges: &[u32; 16]);

    fn after_cell(&mut self, _layer: usize, _edges: &[u32; 16]) {}
}

/// A plane of the lattice.
#[derive(Default)]
struct LabelPlane {
    labels: Vec<i64>,
    /// The edges along x and along y whose ends differ.
    crossed: [Vec<u64>; 2],
    /// The number of the first of those along x, and along y.
    first_edges: [u32; 2],
}

/// Buffers that one slab leaves to the next.
#[derive(Default)]
pub struct Walk {
    planes: [LabelPlane; 2],
    between: Vec<u64>,
}

impl Walk {
    /// `bytes` are the planes that these layers lie between. Returns how many edges lie in the last.
    pub fn run(
        &mut self,
        (kernel, header): (&Kernel, &Header),
        bytes: &[u8],
        layers: Range<usize>,
        visitor: &mut impl Visitor,
    ) -> Result<usize> {
        let Self { planes: [lower, upper], between } = self;
        let first = kernel.planes_of(&layers).start;
        let row = 64 * kernel.lattice.row_words;
        let load = |plane: usize, labels: &mut Vec<i64>| {
            let samples = plane.checked_sub(first).and_then(|index| bytes.chunks(header.plane_bytes()).nth(index));
            with_sample_type!(header.sample_type, T => dispatch!(kernel.simd_level, _ => widen::<T>(kernel, samples.map(bytemuck::cast_slice), labels)))
        };
        let differences = |from: &[i64], to: &[i64], bits: &mut Vec<u64>| dispatch!(kernel.simd_level, _ => find_differences(from, to, bits));
        let visit_plane = |plane: &mut LabelPlane, z: isize, mut count: u32, visitor: &mut _| {
            for (axis, step) in [1, row].into_iter().enumerate() {
                let ends = [&plane.labels[..], &plane.labels[step..]];
                differences(ends[0], ends[1], &mut plane.crossed[axis]);
                plane.first_edges[axis] = count;
                count += visit_edges(kernel, (axis, z), &plane.crossed[axis], ends, visitor);
            }
            count
        };
        load(layers.start.wrapping_sub(1), &mut upper.labels)?;
        let mut count = visit_plane(upper, layers.start as isize - 1, 0, visitor);
        visitor.after_seam();
        for layer in layers {
            std::mem::swap(lower, upper);
            load(layer, &mut upper.labels)?;
            differences(&lower.labels, &upper.labels, between);
            let along_z = count;
            count += visit_edges(kernel, (2, layer as isize - 1), between, [&lower.labels, &upper.labels], visitor);
            count = visit_plane(upper, layer as isize, count, visitor);
            dispatch!(kernel.simd_level, _ => visit_cells(kernel, [lower, upper], between, (layer, along_z), visitor));
        }
        Ok((count - upper.first_edges[0]) as usize)
    }
}

/// Fills a plane of the lattice with 64-bit labels. Missing samples and the padding are 0.
#[inline(always)]
fn widen<T: Sample>(kernel: &Kernel, samples: Option<&[T]>, labels: &mut Vec<i64>) -> Result<()> {
    let width = kernel.lattice.width;
    let row = 64 * kernel.lattice.row_words;
    if samples.is_none() {
        labels.clear();
    }
    labels.resize(64 * kernel.lattice.words(), 0);
    let samples = samples.unwrap_or_default();
    for (from, into) in samples.chunks(width).zip(labels[row + 1..].chunks_mut(row)) {
        from.iter().zip(into).for_each(|(sample, label)| *label = sample.to_label());
    }
    check_labels(samples)
}

#[inline(always)]
fn find_differences(from: &[i64], to: &[i64], bits: &mut Vec<u64>) {
    bits.resize(from.len() / 64, 0);
    for ((from, to), bits) in from.as_chunks::<64>().0.iter().zip(to.as_chunks::<64>().0).zip(bits) {
        *bits = (0..64).fold(0, |word, bit| word | u64::from(from[bit] != to[bit]) << bit);
    }
}

/// Visits the edges along an axis that start in plane `z`, and counts them. `labels` are those at their two ends.
fn visit_edges(
    kernel: &Kernel,
    (axis, z): (usize, isize),
    crossed: &[u64],
    labels: [&[i64]; 2],
    visitor: &mut impl Visitor,
) -> u32 {
    let lattice = kernel.lattice;
    let steps = kernel.placement.affine.matrix3;
    let origin = kernel.placement.plane_origin(z);
    let edge = [steps.x_axis, steps.y_axis, kernel.placement.plane_origin(z + 1) - origin][axis];
    let last = [lattice.width, lattice.height, kernel.depth][axis] as isize - 1;
    let mut count = 0;
    for (y, words) in (-1..).zip(crossed.chunks(lattice.row_words)) {
        let row_origin = origin + steps.y_axis * y as f64;
        let row_start = 64 * lattice.row_words * (y + 1) as usize;
        for (word, &bits) in words.iter().enumerate() {
            for column in SetBits(bits).map(|bit| 64 * word + bit) {
                let x = column as isize - 1;
                let along = [x, y, z][axis];
                let is_on_padding = along < 0 || along == last;
                let fraction = if is_on_padding { kernel.interpolation.to_padding(along < 0) } else { 0.5 };
                visitor.edge(&CrossedEdge {
                    labels: [labels[0][row_start + column], labels[1][row_start + column]],
                    position: (row_origin + steps.x_axis * x as f64 + edge * fraction).as_vec3().into(),
                    start: [x as i32, y as i32, z as i32],
                    axis,
                    is_on_padding,
                });
                count += 1;
            }
        }
    }
    count
}

/// As in the plain kernel, a counter for each edge of a cell names it. `z` is the number of the first along z.
#[inline(always)]
fn visit_cells(
    kernel: &Kernel,
    [lower, upper]: [&LabelPlane; 2],
    between: &[u64],
    (layer, z): (usize, u32),
    visitor: &mut impl Visitor,
) {
    let (row_words, row) = (kernel.lattice.row_words, 64 * kernel.lattice.row_words);
    let ([x0, y0], [x1, y1]) = (lower.first_edges, upper.first_edges);
    let mut counters = [x0, x0, x1, x1, y0, y0, y1, y1, z, z, z, z, 0, 0, 0, 0];
    for (word, &crossed_along_z) in between[..row_words * (kernel.lattice.height + 1)].iter().enumerate() {
        // These seven edges join all eight corners.
        let in_plane =
            |plane: &LabelPlane| plane.crossed[0][word] | plane.crossed[0][word + row_words] | plane.crossed[1][word];
        for at in SetBits(in_plane(lower) | in_plane(upper) | crossed_along_z).map(|bit| 64 * word + bit) {
            let (below, above) = (&lower.labels[at..at + row + 2], &upper.labels[at..at + row + 2]);
            let corners =
                [below[0], below[1], below[row], below[row + 1], above[0], above[1], above[row], above[row + 1]];
            let mut left = u8::MAX;
            let mut steps = [0; 16];
            while left != 0 {
                let label = corners[left.trailing_zeros() as usize % 8];
                let mut case = 0u8;
                for (corner, other) in corners.into_iter().enumerate() {
                    case |= u8::from(other == label) << corner;
                }
                left &= !case;
                steps.iter_mut().zip(kernel.cases.increments(case)).for_each(|(step, own)| *step |= own);
                visitor.label(label, case, &counters);
            }
            visitor.after_cell(layer, &counters);
            counters.iter_mut().zip(steps).for_each(|(counter, step)| *counter += step);
        }
    }
}
