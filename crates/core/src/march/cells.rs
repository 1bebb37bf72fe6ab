//! From the sign bits of two planes to the triangles between them, without reading the samples.
//!
//! Vertices are numbered in the order of their edges' bits, and cells are visited in that order too.
//! So each of a cell's twelve edges needs only a counter: it names the edge's vertex, and goes up
//! by one after every cell in which that edge is crossed.

use fearless_simd::{mask8x64, prelude::*, u8x64, u32x16};

use super::cube::{Orientation, is_crossed};
use super::signs::{BitPlane, shifted};
use super::tables::CUBES;

/// Up to 64 cells of a row, of which some are cut by the surface.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    /// The index of the word that has the bits of the cells' first corners.
    pub word: u32,
    /// The lattice column of that word's first bit.
    pub x: u32,
    /// The lattice row of that word.
    pub y: u32,
}

/// For each corner of a cube, its bits in 64 cells.
#[inline(always)]
pub fn corner_bits(planes: [&[u64]; 2], row_words: usize, word: usize) -> [u64; 8] {
    let [a, b] = planes;
    let above = word + row_words;
    [
        a[word],
        shifted(a[word], a[word + 1]),
        a[above],
        shifted(a[above], a[above + 1]),
        b[word],
        shifted(b[word], b[word + 1]),
        b[above],
        shifted(b[above], b[above + 1]),
    ]
}

/// The cells whose corners are not all on one side.
#[inline(always)]
fn cut_cells([a, b, c, d, e, f, g, h]: [u64; 8]) -> u64 {
    (a | b | c | d | e | f | g | h) & !(a & b & c & d & e & f & g & h)
}

/// The cut cells of a layer.
#[derive(Default)]
pub struct Cells {
    /// The words that have a cut cell. Every crossed edge of the layer starts in one of them.
    pub runs: Vec<Run>,
    /// The case of each cut cell, in the order of their bits.
    pub cases: Vec<u8>,
    /// For each word, a bit for each of its cut cells.
    pub cut: Vec<u64>,
}

impl Cells {
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, lattice: BitPlane, planes: [&[u64]; 2]) {
        let row_words = lattice.row_words;
        let words = row_words * (lattice.height + 1);
        self.cut.resize(words, 0);
        // Slices of one length let the compiler drop the bounds checks and vectorise the loop.
        let [[a, a_next, b, b_next], [c, c_next, d, d_next]] =
            planes.map(|plane| [0, 1, row_words, row_words + 1].map(|start| &plane[start..][..words]));
        for (i, cut) in self.cut[..words].iter_mut().enumerate() {
            let [e, f] = [shifted(a[i], a_next[i]), shifted(b[i], b_next[i])];
            let [g, h] = [shifted(c[i], c_next[i]), shifted(d[i], d_next[i])];
            *cut = cut_cells([a[i], b[i], c[i], d[i], e, f, g, h]);
        }

        self.runs.clear();
        let mut cells = 0;
        let mut y = 0;
        let mut row_start = 0;
        for (block, cuts) in self.cut.chunks(64).enumerate() {
            let mut non_empty = 0;
            for (bit, &cut) in cuts.iter().enumerate() {
                non_empty |= u64::from(cut != 0) << bit;
                cells += cut.count_ones() as usize;
            }
            for word in SetBits(non_empty).map(|bit| 64 * block + bit) {
                while word >= row_start + row_words {
                    (y, row_start) = (y + 1, row_start + row_words);
                }
                self.runs.push(Run { word: word as u32, x: 64 * (word - row_start) as u32, y });
            }
        }

        // Each run stores a whole vector, of which only the cut cells count.
        self.cases.resize(cells + 64, 0);
        let mut filled = 0;
        for run in &self.runs {
            let mut cases = u8x64::splat(simd, 0);
            for (corner, bits) in corner_bits(planes, row_words, run.word as usize).into_iter().enumerate() {
                cases = mask8x64::from_bitmask(simd, bits).select(cases | (1u8 << corner), cases);
            }
            let cut = self.cut[run.word as usize];
            cases.compress(mask8x64::from_bitmask(simd, cut)).store_slice(&mut self.cases[filled..][..64]);
            filled += cut.count_ones() as usize;
        }
        self.cases.truncate(cells);
    }
}

/// The lanes that a shuffle of whole lanes picks.
#[inline(always)]
fn permuted<S: Simd>(lanes: u32x16<S>, shuffle: &[u8; 64]) -> u32x16<S> {
    // Without AVX-512, a shuffle of bytes takes three times as many instructions as one of lanes.
    #[cfg(target_arch = "x86_64")]
    if let (Some(avx2), None) = (lanes.simd.level().as_avx2(), lanes.simd.level().as_avx512()) {
        return permuted_with_avx2(avx2, lanes.into(), *shuffle).simd_into(lanes.simd);
    }
    lanes.swizzle_dyn(*shuffle)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn permuted_with_avx2(_avx2: Avx2, lanes: [u32; 16], shuffle: [u8; 64]) -> [u32; 16] {
        use std::arch::x86_64::*;
        let ([low, high], [first, second]): ([__m256; 2], [__m256i; 2]) =
            (bytemuck::cast(lanes), bytemuck::cast(shuffle));
        // A lane's first byte is four times its index, whose highest bit chooses the half.
        let pick = |bytes| {
            let (index, is_high) = (_mm256_srli_epi32::<2>(bytes), _mm256_castsi256_ps(_mm256_slli_epi32::<26>(bytes)));
            _mm256_blendv_ps(_mm256_permutevar8x32_ps(low, index), _mm256_permutevar8x32_ps(high, index), is_high)
        };
        bytemuck::cast([pick(first), pick(second)])
    }
);

/// The positions of a word's set bits, rising.
pub struct SetBits(pub u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bit = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        bit
    }
}

/// The case table, laid out for vector instructions and permuted to a grid's storage axes.
#[derive(Clone)]
pub struct Cases {
    pub orientation: Orientation,
    entries: Box<[Entry; 256]>,
    triangle_counts: [u8; 256],
    triangles: Box<[[[u8; 3]; 5]; 256]>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Entry {
    /// The byte shuffle that turns the twelve edge counters into the triangles' vertex indices.
    shuffle: [u8; 64],
    /// 1 for each crossed edge.
    increments: [u32; 16],
}

impl Cases {
    pub fn new(orientation: Orientation) -> Self {
        let entries =
            vec![Entry { shuffle: [0; 64], increments: [0; 16] }; 256].try_into().ok().expect("there are 256");
        let mut table =
            Self { orientation, entries, triangle_counts: [0; 256], triangles: Box::new([[[0; 3]; 5]; 256]) };
        for (case, triangles) in (0..=255).map(|case| orientation.case(case)).zip(CUBES) {
            let (entry, slots) = (&mut table.entries[usize::from(case)], &mut table.triangles[usize::from(case)]);
            slots.iter_mut().zip(orientation.triangles(triangles)).for_each(|(slot, triangle)| *slot = triangle);
            for (shuffle, edge) in entry.shuffle.as_chunks_mut().0.iter_mut().zip(slots.as_flattened()) {
                *shuffle = [0, 1, 2, 3].map(|byte| 4 * edge + byte);
            }
            (0..12).for_each(|edge| entry.increments[edge] = u32::from(is_crossed(case, edge)));
            table.triangle_counts[usize::from(case)] = triangles.len() as u8;
        }
        table
    }

    /// 1 for each crossed edge.
    pub fn increments(&self, case: u8) -> &[u32; 16] {
        &self.entries[usize::from(case)].increments
    }

    pub fn triangles(&self, case: u8) -> &[[u8; 3]] {
        &self.triangles[usize::from(case)][..self.triangle_counts[usize::from(case)].into()]
    }

    /// Appends the triangles of a layer. `first` is the first vertex on each of a cell's edges.
    #[inline(always)]
    pub fn triangulate<S: Simd>(&self, simd: S, cases: &[u8], first: [u32; 16], triangles: &mut Vec<[u32; 3]>) {
        let count = |case: u8| usize::from(self.triangle_counts[usize::from(case)]);
        let mut end = triangles.len();
        // Each cell stores a whole vector, and the next cell overwrites the lanes past its triangles.
        triangles.resize(end + cases.iter().map(|&case| count(case)).sum::<usize>() + 6, [0; 3]);
        let indices = triangles.as_flattened_mut();
        let mut counters: u32x16<S> = first.simd_into(simd);
        for &case in cases {
            let entry = &self.entries[usize::from(case)];
            permuted(counters, &entry.shuffle).store_slice(&mut indices[3 * end..][..16]);
            counters += u32x16::from_slice(simd, &entry.increments);
            end += count(case);
        }
        triangles.truncate(end);
    }
}
