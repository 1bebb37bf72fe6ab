//! Marching cubes for every label of a label map at once.
//!
//! An edge between two labels has one vertex, with a side for each. A cell is cut once for each label
//! among its corners, by the case of that label's own mask. So the work follows the surfaces, and not
//! the number of labels, and each mesh is just what its mask alone would give.

use std::ops::Range;

use fearless_simd::dispatch;
use foldhash::HashMap;

use super::cells::Ones;
use super::cube::EDGES;
use super::slab::Kernel;
use super::{Border, Extraction};
use crate::error::{Result, bail};
use crate::grid::{Progress, Sample, SampleType, with_sample_type};
use crate::mesh::{Closure, Surface};

const SLAB_LAYERS: usize = 8;

#[derive(Default)]
pub struct LabelMesh {
    pub value: i128,
    pub voxels: u64,
    pub surface: Surface,
    pub closure: Closure,
}

struct Vertex {
    position: [f32; 3],
    /// At the start and at the end of its edge.
    labels: [i64; 2],
    /// For an edge along x, how many samples of the row come before its end; else 0.
    column: u32,
    is_on_ring: bool,
}

/// A plane of the lattice.
#[derive(Default)]
struct Plane {
    labels: Vec<i64>,
    /// The edges along x and along y whose ends differ.
    crossed: [Vec<u64>; 2],
    first_vertices: [u32; 2],
}

#[derive(Default)]
struct Slab {
    layers: Range<usize>,
    planes: [Plane; 2],
    between: Vec<u64>,
    vertices: Vec<Vertex>,
    repeated: usize,
    /// Corners are twice a vertex, plus the side.
    triangles: Vec<[u32; 3]>,
}

impl Extraction<'_> {
    /// The mesh of each wanted label, by rising value. The samples must need no rescale.
    pub fn labels(&self, is_wanted: impl Fn(i128) -> bool + Send, progress: Progress) -> Result<Vec<LabelMesh>> {
        let (header, kernel) = (&self.grid.header, &self.kernel);
        let all_layers = header.dims[2] + 1;
        let mut starts = (0..all_layers).step_by(SLAB_LAYERS);
        let is_open = kernel.interpolation.border == Border::Open;
        let mut sorter = Sorter { is_open, is_unsigned: header.sample_type == SampleType::U64, ..Sorter::default() };
        let sorting = &mut sorter;
        self.grid.for_each_slab(
            |slab: &mut Slab| {
                slab.layers = starts.next().map(|start| start..all_layers.min(start + SLAB_LAYERS))?;
                Some(kernel.planes_of(&slab.layers))
            },
            |bytes, slab| {
                let first = kernel.planes_of(&slab.layers).start;
                slab.march(kernel, &|plane, labels| {
                    let samples = plane.checked_sub(first).and_then(|index| bytes.chunks(header.plane_bytes()).nth(index));
                    with_sample_type!(header.sample_type, T => dispatch!(kernel.vectors, _ => widen::<T>(kernel, samples.map(bytemuck::cast_slice), labels)))
                })
            },
            move |slab| {
                progress(slab.layers.end as f64 / all_layers as f64);
                sorting.add(slab, &is_wanted)
            },
        )?;
        let mut meshes = sorter.meshes;
        meshes.iter_mut().filter(|_| is_open).for_each(|mesh| mesh.surface.drop_unused_points());
        meshes.sort_by_key(|mesh| mesh.value);
        Ok(meshes)
    }
}

/// Fills a plane of the lattice with 64-bit labels. Missing samples and the ring are 0.
#[inline(always)]
fn widen<T: Sample>(kernel: &Kernel, samples: Option<&[T]>, labels: &mut Vec<i64>) -> Result<()> {
    let (width, row) = (kernel.lattice.width, 64 * kernel.lattice.row_words);
    if samples.is_none() {
        labels.clear();
    }
    labels.resize(64 * kernel.lattice.words(), 0);
    let samples = samples.unwrap_or_default();
    for (from, into) in samples.chunks(width).zip(labels[row + 1..].chunks_mut(row)) {
        from.iter().zip(into).for_each(|(sample, label)| *label = sample.to_label());
    }
    let is_odd = |sample: &T| T::IS_FLOAT && (sample.to_label() as f64 - sample.to_f64()).abs() > 0.0;
    if samples.iter().fold(false, |any, sample| any | is_odd(sample)) {
        let odd = samples.iter().find(|sample| is_odd(sample)).map_or(0.0, |sample| sample.to_f64());
        bail!("{odd} is no whole number, so this is no label map; use --level in place of --labels");
    }
    Ok(())
}

#[inline(always)]
fn find_differences(from: &[i64], to: &[i64], bits: &mut Vec<u64>) {
    bits.resize(from.len() / 64, 0);
    for ((from, to), bits) in from.as_chunks::<64>().0.iter().zip(to.as_chunks::<64>().0).zip(bits) {
        *bits = (0..64).fold(0, |word, bit| word | u64::from(from[bit] != to[bit]) << bit);
    }
}

impl Slab {
    /// `load` fills in the labels of a plane; those past the grid's ends are the ring.
    fn march(&mut self, kernel: &Kernel, load: &dyn Fn(usize, &mut Vec<i64>) -> Result<()>) -> Result<()> {
        let Self { planes: [lower, upper], between, vertices, triangles, .. } = self;
        let row = 64 * kernel.lattice.row_words;
        let differences = |from: &[i64], to: &[i64], bits: &mut Vec<u64>| dispatch!(kernel.vectors, _ => find_differences(from, to, bits));
        let place_in = |plane: &mut Plane, z: isize, vertices: &mut Vec<Vertex>| {
            for (axis, step) in [1, row].into_iter().enumerate() {
                differences(&plane.labels, &plane.labels[step..], &mut plane.crossed[axis]);
                plane.first_vertices[axis] = vertices.len() as u32;
                place(kernel, axis, z, &plane.crossed[axis], [&plane.labels, &plane.labels[step..]], vertices);
            }
        };
        vertices.clear();
        triangles.clear();
        load(self.layers.start.wrapping_sub(1), &mut upper.labels)?;
        place_in(upper, self.layers.start as isize - 1, vertices);
        self.repeated = vertices.len();
        for layer in self.layers.clone() {
            std::mem::swap(lower, upper);
            load(layer, &mut upper.labels)?;
            differences(&lower.labels, &upper.labels, between);
            let z = vertices.len() as u32;
            place(kernel, 2, layer as isize - 1, between, [&lower.labels, &upper.labels], vertices);
            place_in(upper, layer as isize, vertices);
            connect(kernel, [lower, upper], between, z, triangles);
        }
        Ok(())
    }
}

fn place(kernel: &Kernel, axis: usize, z: isize, crossed: &[u64], ends: [&[i64]; 2], vertices: &mut Vec<Vertex>) {
    let (lattice, steps, origin) = (kernel.lattice, kernel.placement.affine.matrix3, kernel.placement.plane_origin(z));
    let edge = [steps.x_axis, steps.y_axis, kernel.placement.plane_origin(z + 1) - origin][axis];
    let last = [lattice.width, lattice.height, kernel.depth][axis] as isize - 1;
    for (word, &bits) in crossed.iter().enumerate().filter(|(_, bits)| **bits != 0) {
        let (start, y) = (64 * (word % lattice.row_words) as isize - 1, (word / lattice.row_words) as isize - 1);
        for bit in Ones(bits) {
            let x = start + bit as isize;
            let along = [x, y, z][axis];
            let is_on_ring = along < 0 || along == last;
            let share = if is_on_ring { kernel.interpolation.to_ring(along < 0) } else { 0.5 };
            let position = origin + steps.y_axis * y as f64 + steps.x_axis * x as f64 + edge * share;
            let column = if axis == 0 { (x + 1) as u32 } else { 0 };
            vertices.push(Vertex {
                position: position.as_vec3().into(),
                labels: ends.map(|end| end[64 * word + bit]),
                column,
                is_on_ring,
            });
        }
    }
}

/// As in the plain kernel, a counter for each edge of a cell names its vertex.
fn connect(kernel: &Kernel, [lower, upper]: [&Plane; 2], between: &[u64], z: u32, triangles: &mut Vec<[u32; 3]>) {
    let (row_words, row) = (kernel.lattice.row_words, 64 * kernel.lattice.row_words);
    let ([x0, y0], [x1, y1]) = (lower.first_vertices, upper.first_vertices);
    let mut counters = [x0, x0, x1, x1, y0, y0, y1, y1, z, z, z, z];
    for (word, &rising) in between[..row_words * (kernel.lattice.height + 1)].iter().enumerate() {
        // These seven edges join all eight corners.
        let in_plane =
            |plane: &Plane| plane.crossed[0][word] | plane.crossed[0][word + row_words] | plane.crossed[1][word];
        for at in Ones(in_plane(lower) | in_plane(upper) | rising).map(|bit| 64 * word + bit) {
            let corners: [i64; 8] = std::array::from_fn(|corner| {
                [lower, upper][corner >> 2].labels[at + (corner & 1) + row * (corner >> 1 & 1)]
            });
            let mask_of =
                |label: i64| (0..8).fold(0u8, |case, corner| case | u8::from(corners[corner] == label) << corner);
            let mut left = !mask_of(0);
            while left != 0 {
                let case = mask_of(corners[left.trailing_zeros() as usize % 8]);
                let side =
                    |edge: u8| 2 * counters[usize::from(edge)] + u32::from(case >> EDGES[usize::from(edge)][1] & 1);
                triangles.extend(kernel.cases.triangles(case).iter().map(|&[a, b, c]| [side(a), side(b), side(c)]));
                left &= !case;
            }
            for (counter, [from, to]) in counters.iter_mut().zip(EDGES) {
                *counter += u32::from(corners[usize::from(from)] != corners[usize::from(to)]);
            }
        }
    }
}

/// Deals vertices and triangles out to their labels.
#[derive(Default)]
struct Sorter {
    is_open: bool,
    is_unsigned: bool,
    meshes: Vec<LabelMesh>,
    /// `NONE` for a label that is not wanted.
    mesh_of: HashMap<i64, u32>,
    /// For each side of each vertex of the slab, its mesh and its index there.
    sides: Vec<[u32; 2]>,
}

const NONE: u32 = u32::MAX;

impl Sorter {
    fn add(&mut self, slab: &Slab, is_wanted: impl Fn(i128) -> bool) -> Result<()> {
        self.sides.drain(..self.sides.len() - 2 * slab.repeated);
        for vertex in &slab.vertices[slab.repeated..] {
            for (side, label) in vertex.labels.into_iter().enumerate() {
                let index = *self.mesh_of.entry(label).or_insert_with(|| {
                    let value = if self.is_unsigned { (label as u64).into() } else { label.into() };
                    if value == 0 || !is_wanted(value) {
                        return NONE;
                    }
                    self.meshes.push(LabelMesh { value, ..LabelMesh::default() });
                    self.meshes.len() as u32 - 1
                });
                let mut place = NONE;
                if let Some(LabelMesh { voxels, surface, .. }) = self.meshes.get_mut(index as usize) {
                    // A run of a label along x is as long as its end lies past its start.
                    *voxels = voxels.wrapping_add_signed(i64::from(vertex.column) * [1, -1][side]);
                    if !(self.is_open && vertex.is_on_ring) {
                        place = surface.points.len() as u32;
                        surface.points.push(vertex.position.map(f64::from));
                    }
                }
                self.sides.push([index, place]);
            }
        }
        if self.meshes.iter().any(|mesh| mesh.surface.points.len() >= NONE as usize) {
            bail!("a label has over 2^32 vertices, more than a mesh in memory can index; --crop the grid");
        }
        for triangle in &slab.triangles {
            let [[index, a], [_, b], [_, c]] = triangle.map(|side| self.sides[side as usize]);
            match self.meshes.get_mut(index as usize) {
                Some(mesh) if ![a, b, c].contains(&NONE) => mesh.surface.triangles.push([a, b, c]),
                Some(mesh) if [a, b, c] != [NONE; 3] => mesh.closure = Closure::Open,
                _ => {}
            }
        }
        Ok(())
    }
}
