//! Cuts ambiguous cells as the trilinear interpolant does.
//!
//! Each ambiguous face is decided by its own four samples, so the two cells on it agree. The case and
//! those decisions choose an entry of the table. Then a test of the interior may join two of its loops by a tube.

mod decide;
mod table;
mod tube;

use std::sync::OnceLock;

use fearless_simd::{prelude::*, u32x16};
use glam::DVec3;

use self::table::{CENTRE, Table};
use super::cells::{Cells, SetBits, corner_bits};
use super::crossings::SamplePlane;
use super::cube::{FACES, Orientation};
use super::signs::BitPlane;
use crate::grid::Sample;

pub struct Trilinear {
    /// Made when the first cell needs it, which takes longer than marching a small grid.
    table: OnceLock<Table>,
    orientation: Orientation,
    /// The level, as a stored value, before any rescale.
    level: f64,
    /// A saddle on the level is inside, as a sample on it is.
    joins_ties: bool,
}

/// The decisions of one layer.
#[derive(Default)]
pub struct Decisions {
    /// For each cut cell, its entry of the table. Empty if the classic table will do for all.
    entries: Vec<u16>,
    /// The index in `entries` of each cell with a tunnel, and two corners that the tunnel joins.
    tunnels: Vec<(usize, [u8; 2])>,
    /// How many vertices lie within the cells.
    pub inner_vertices: usize,
    /// The cells that have such vertices, each with the edge counters as they were at that cell.
    pending: Vec<(usize, [u32; 16])>,
}

/// The cells that have an ambiguous face, or two opposite corners that each differ from all three neighbours.
#[inline(always)]
fn ambiguous(bits: [u64; 8]) -> u64 {
    let differ = |a: usize, b: usize| bits[a] ^ bits[b];
    let is_alone = |corner: usize| differ(corner, corner ^ 1) & differ(corner, corner ^ 2) & differ(corner, corner ^ 4);
    let mut found = 0;
    for [a, b, c, d] in FACES {
        found |= differ(a.into(), b.into()) & differ(b.into(), c.into()) & differ(c.into(), d.into());
    }
    for corner in 0..4 {
        found |= is_alone(corner) & is_alone(7 - corner);
    }
    found
}

impl Trilinear {
    pub fn new(orientation: Orientation, level: f64, joins_ties: bool) -> Self {
        Self { table: OnceLock::new(), orientation, level, joins_ties }
    }

    #[inline(always)]
    fn table(&self) -> &Table {
        self.table.get_or_init(|| Table::new(self.orientation))
    }

    #[inline(always)]
    pub fn decide<T: Sample>(
        &self,
        lattice: BitPlane,
        cells: &Cells,
        planes: [SamplePlane<T>; 2],
        decisions: &mut Decisions,
    ) {
        decisions.entries.clear();
        decisions.tunnels.clear();
        decisions.inner_vertices = 0;
        let mut before = 0;
        for run in &cells.runs {
            let cut = cells.cut[run.word as usize];
            let y = (run.y as usize).wrapping_sub(1);
            for bit in
                SetBits(ambiguous(corner_bits([planes[0].bits, planes[1].bits], lattice.row_words, run.word as usize)))
            {
                let cell = before + (cut & ((1 << bit) - 1)).count_ones() as usize;
                let x = (run.x as usize + bit).wrapping_sub(1);
                let case = cells.cases[cell];
                let distances = self.distances(lattice, &planes, x, y);
                let index = self.table().index(case, decide::joined_faces(case, distances, self.joins_ties));
                if decisions.entries.is_empty() {
                    decisions.entries.extend(cells.cases.iter().map(|&case| u16::from(case)));
                }
                decisions.entries[cell] = index;
                let entry = self.table().entry(index);
                decisions.inner_vertices += usize::from(entry.has_centre);
                if let Some(tunnel) =
                    entry.may_tunnel.then(|| decide::tunnel(case, distances, self.joins_ties)).flatten()
                    && let Some([a, b]) = self.table().loops_around(index, tunnel)
                {
                    decisions.inner_vertices += a.edges.len() + b.edges.len();
                    decisions.tunnels.push((cell, tunnel));
                    // The tube takes the place of the two loops' fillings, and so of a centre in either.
                    decisions.inner_vertices -= usize::from(a.has_centre() || b.has_centre());
                }
            }
            before += cut.count_ones() as usize;
        }
    }

    /// How far each corner is from the level; NaN in the padding.
    #[inline(always)]
    fn distances<T: Sample>(&self, lattice: BitPlane, planes: &[SamplePlane<T>; 2], x: usize, y: usize) -> [f64; 8] {
        let mut distances = [f64::NAN; 8];
        for (corner, distance) in distances.iter_mut().enumerate() {
            let (x, y) = (x.wrapping_add(corner & 1), y.wrapping_add(corner >> 1 & 1));
            if let Some(sample) = (x < lattice.width && y < lattice.height)
                .then(|| planes[corner >> 2].samples.get(y * lattice.width + x))
                .flatten()
            {
                *distance = (sample.to_f64() - self.level).abs();
            }
        }
        distances
    }

    /// Appends a layer's triangles, all but those of cells with a tunnel. `first` is the first vertex on
    /// each of a cell's edges, and then the first within cells.
    #[inline(always)]
    pub fn triangulate<S: Simd>(
        &self,
        simd: S,
        decisions: &mut Decisions,
        first: [u32; 16],
        triangles: &mut Vec<[u32; 3]>,
    ) {
        let Decisions { entries, tunnels, pending, .. } = decisions;
        let mut end = triangles.len();
        triangles.resize(
            end + entries.iter().map(|&index| usize::from(self.table().entry(index).triangles)).sum::<usize>() + 16,
            [0; 3],
        );
        let indices = triangles.as_flattened_mut();
        let mut tunnels = tunnels.iter().map(|tunnel| tunnel.0).peekable();
        let mut counters: u32x16<S> = first.simd_into(simd);
        pending.clear();
        for (cell, &index) in entries.iter().enumerate() {
            let entry = self.table().entry(index);
            let has_tunnel = tunnels.next_if_eq(&cell).is_some();
            for (shuffle, slots) in entry.shuffle.iter().zip(indices[3 * end..][..48].chunks_exact_mut(16)) {
                counters.swizzle_dyn(*shuffle).store_slice(slots);
            }
            if entry.has_centre | has_tunnel {
                pending.push((cell, counters.into()));
            }
            counters += u32x16::from_slice(simd, &entry.increments);
            if has_tunnel {
                counters[usize::from(CENTRE)] -= u32::from(entry.has_centre);
            } else {
                end += usize::from(entry.triangles);
            }
        }
        triangles.truncate(end);
    }

    /// Places the vertices within cells, which start at `first`, and adds the cells with a tunnel.
    pub fn complete(
        &self,
        decisions: &Decisions,
        first: usize,
        vertices: &mut [[f32; 3]],
        triangles: &mut Vec<[u32; 3]>,
    ) {
        // Centres have counted up from the first vertex, so cells with a tunnel take theirs from the last.
        let mut tunnels = decisions.tunnels.iter().peekable();
        let mut free = first + decisions.inner_vertices;
        for &(cell, mut counters) in &decisions.pending {
            let index = decisions.entries[cell];
            let tunnel = tunnels.next_if(|tunnel| tunnel.0 == cell);
            let joined = tunnel.and_then(|&(_, corners)| self.table().loops_around(index, corners));
            for each in self.table().loops(index).iter().filter(|each| joined.is_none_or(|pair| !pair.contains(each))) {
                if each.has_centre() {
                    if tunnel.is_some() {
                        free -= 1;
                        counters[usize::from(CENTRE)] = free as u32;
                    }
                    let sum: DVec3 = each
                        .edges
                        .iter()
                        .map(|&edge| DVec3::from(vertices[counters[usize::from(edge)] as usize].map(f64::from)))
                        .sum();
                    vertices[counters[usize::from(CENTRE)] as usize] = (sum / each.edges.len() as f64).as_vec3().into();
                }
                if tunnel.is_some() {
                    triangles
                        .extend(each.triangles.iter().map(|triangle| triangle.map(|edge| counters[usize::from(edge)])));
                }
            }
            if let Some(pair) = joined {
                let ends = pair.map(|each| Vec::from_iter(each.edges.iter().map(|&edge| counters[usize::from(edge)])));
                free -= ends[0].len() + ends[1].len();
                tube::build(ends, free, vertices, triangles);
            }
        }
    }
}

impl Decisions {
    pub fn are_classic(&self) -> bool {
        self.entries.is_empty()
    }
}
