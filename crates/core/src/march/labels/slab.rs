//! Marches one slab into a patch for each of its labels.

use std::ops::Range;

use fearless_simd::dispatch;
use foldhash::HashMap;

use crate::error::Result;
use crate::grid::{Header, Sample, check_labels, with_sample_type};
use crate::march::Border;
use crate::march::cells::SetBits;
use crate::march::cube::EDGES;
use crate::march::slab::Kernel;
use crate::mesh::{Patch, VertexSite};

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

/// A plane of the lattice.
#[derive(Default)]
struct LabelPlane {
    labels: Vec<i64>,
    /// The edges along x and along y whose ends differ.
    crossed: [Vec<u64>; 2],
    /// The number of the first of those along x, and along y.
    first_edges: [u32; 2],
}

#[derive(Default)]
pub struct LabelSlab {
    pub layers: Range<usize>,
    planes: [LabelPlane; 2],
    between: Vec<u64>,
    pieces: Pieces,
}

#[derive(Default)]
struct Pieces {
    /// Those past `used` are kept for their buffers.
    all: Vec<Piece>,
    used: usize,
    of_label: HashMap<i64, u32>,
    /// For each end of each crossed edge, the piece of its label and the vertex there.
    ends: Vec<[u32; 2]>,
}

type IsWanted<'a> = &'a dyn Fn(i64) -> bool;

impl LabelSlab {
    pub fn pieces(&mut self) -> &mut [Piece] {
        &mut self.pieces.all[..self.pieces.used]
    }

    pub fn march(&mut self, kernel: &Kernel, header: &Header, bytes: &[u8], is_wanted: IsWanted) -> Result<()> {
        let Self { planes: [lower, upper], between, pieces, layers } = self;
        let first = kernel.planes_of(layers).start;
        let row = 64 * kernel.lattice.row_words;
        let load = |plane: usize, labels: &mut Vec<i64>| {
            let samples = plane.checked_sub(first).and_then(|index| bytes.chunks(header.plane_bytes()).nth(index));
            with_sample_type!(header.sample_type, T => dispatch!(kernel.simd_level, _ => widen::<T>(kernel, samples.map(bytemuck::cast_slice), labels)))
        };
        let differences = |from: &[i64], to: &[i64], bits: &mut Vec<u64>| dispatch!(kernel.simd_level, _ => find_differences(from, to, bits));
        let place_in = |plane: &mut LabelPlane, z: isize, pieces: &mut Pieces| {
            for (axis, step) in [1, row].into_iter().enumerate() {
                differences(&plane.labels, &plane.labels[step..], &mut plane.crossed[axis]);
                plane.first_edges[axis] = pieces.edges();
                pieces.place(
                    kernel,
                    (axis, z),
                    &plane.crossed[axis],
                    [&plane.labels, &plane.labels[step..]],
                    is_wanted,
                );
            }
        };
        pieces.ends.clear();
        pieces.of_label.clear();
        pieces.used = 0;
        load(layers.start.wrapping_sub(1), &mut upper.labels)?;
        place_in(upper, layers.start as isize - 1, pieces);
        // The slab before has counted this plane.
        pieces.all[..pieces.used]
            .iter_mut()
            .for_each(|piece| (piece.patch.repeated, piece.voxels) = (piece.patch.vertices.len(), 0));
        for layer in layers.clone() {
            std::mem::swap(lower, upper);
            load(layer, &mut upper.labels)?;
            differences(&lower.labels, &upper.labels, between);
            let z = pieces.edges();
            pieces.place(kernel, (2, layer as isize - 1), between, [&lower.labels, &upper.labels], is_wanted);
            place_in(upper, layer as isize, pieces);
            dispatch!(kernel.simd_level, _ => pieces.connect(kernel, [lower, upper], between, z));
        }
        for Piece { patch, on_padding, .. } in &mut pieces.all[..pieces.used] {
            patch.layer_ends.push(patch.triangles.len());
            patch.cut_away(if kernel.interpolation.border == Border::Open { on_padding } else { &[] });
        }
        Ok(())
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

impl Pieces {
    fn edges(&self) -> u32 {
        (self.ends.len() / 2) as u32
    }

    fn find(&mut self, label: i64, is_wanted: IsWanted) -> u32 {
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

    /// Adds the vertices on the edges along an axis that start in plane `z`. `labels` are those at their two ends.
    fn place(
        &mut self,
        kernel: &Kernel,
        (axis, z): (usize, isize),
        crossed: &[u64],
        labels: [&[i64]; 2],
        is_wanted: IsWanted,
    ) {
        let lattice = kernel.lattice;
        let steps = kernel.placement.affine.matrix3;
        let origin = kernel.placement.plane_origin(z);
        let edge = [steps.x_axis, steps.y_axis, kernel.placement.plane_origin(z + 1) - origin][axis];
        let last = [lattice.width, lattice.height, kernel.depth][axis] as isize - 1;
        let [mut near, mut far] = [(0, NONE); 2];
        for (y, words) in (-1..).zip(crossed.chunks(lattice.row_words)) {
            let row_origin = origin + steps.y_axis * y as f64;
            let row_start = 64 * lattice.row_words * (y + 1) as usize;
            for (word, &bits) in words.iter().enumerate() {
                for column in SetBits(bits).map(|bit| 64 * word + bit) {
                    let along = [column as isize - 1, y, z][axis];
                    let is_on_padding = along < 0 || along == last;
                    let fraction = if is_on_padding { kernel.interpolation.to_padding(along < 0) } else { 0.5 };
                    let position = row_origin + steps.x_axis * (column as isize - 1) as f64 + edge * fraction;
                    for (labels, sign, recent) in [(labels[0], 1, &mut near), (labels[1], -1, &mut far)] {
                        let label = labels[row_start + column];
                        if recent.0 != label {
                            *recent = (label, self.find(label, is_wanted));
                        }
                        let index = recent.1;
                        let mut vertex = NONE;
                        if let Some(piece) = self.all.get_mut(index as usize) {
                            vertex = piece.patch.vertices.len() as u32;
                            piece.patch.vertices.push(position.as_vec3().into());
                            if kernel.records_sites {
                                let start = [column as i32 - 1, y as i32, z as i32];
                                piece.patch.sites.push(VertexSite::Edge { start, axis: axis as u8 });
                            }
                            // The length of a run along x is the column of its end minus that of its start.
                            piece.voxels += if axis == 0 { sign * column as i64 } else { 0 };
                            if is_on_padding {
                                piece.on_padding.push(vertex);
                            }
                        }
                        self.ends.push([index, vertex]);
                    }
                }
            }
        }
    }

    /// As in the plain kernel, a counter for each edge of a cell names its vertices.
    #[inline(always)]
    fn connect(&mut self, kernel: &Kernel, [lower, upper]: [&LabelPlane; 2], between: &[u64], z: u32) {
        let (row_words, row) = (kernel.lattice.row_words, 64 * kernel.lattice.row_words);
        let ([x0, y0], [x1, y1]) = (lower.first_edges, upper.first_edges);
        let mut counters = [x0, x0, x1, x1, y0, y0, y1, y1, z, z, z, z, 0, 0, 0, 0];
        for (word, &crossed_along_z) in between[..row_words * (kernel.lattice.height + 1)].iter().enumerate() {
            // These seven edges join all eight corners.
            let in_plane = |plane: &LabelPlane| {
                plane.crossed[0][word] | plane.crossed[0][word + row_words] | plane.crossed[1][word]
            };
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
                    let end = |edge: u8| {
                        let is_far = case >> EDGES[usize::from(edge)][1] & 1;
                        self.ends[2 * counters[usize::from(edge) % 16] as usize + usize::from(is_far)]
                    };
                    let triangles = kernel.cases.triangles(case);
                    if let Some(piece) = self.all.get_mut(end(triangles[0][0])[0] as usize) {
                        for &[a, b, c] in triangles {
                            piece.patch.triangles.push([end(a)[1], end(b)[1], end(c)[1]]);
                        }
                    }
                }
                counters.iter_mut().zip(steps).for_each(|(counter, step)| *counter += step);
            }
        }
    }
}
