//! Cuts space into blocks, so that the work on each fits the cache and can run beside the others.
//!
//! Work on a block changes only triangles in its core, the block less a margin, and keeps them there. It sees every
//! triangle that comes within that margin of the block. So no block sees a triangle that another one changes.

use std::collections::BTreeMap;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use glam::{DAffine3, DVec3, IVec3};

use crate::geometry::widen;
use crate::parallel;

/// Positions are compared in fixed point, with this many bits within a block.
const FRACTION_BITS: u32 = 10;
const SIDE: f64 = (1 << FRACTION_BITS) as f64;

/// The side of a block, in units of a mesh's `typical_edge`.
pub const BLOCK_SIDE: f64 = 48.0;

pub type BlockIndex = [i32; 3];

/// All blocks, whatever their z.
pub const EVERY_ROW: Range<i32> = i32::MIN..i32::MAX;

#[derive(Clone, Copy)]
pub struct Blocking {
    /// From positions to coordinates in which a block has sides of `SIDE`.
    to_fixed: DAffine3,
    margin: IVec3,
}

impl Blocking {
    /// `to_blocks` leads to coordinates in which the blocks are the unit cubes, and `margin` is in those.
    pub fn new(to_blocks: DAffine3, margin: DVec3) -> Self {
        let margin = (margin * SIDE).as_ivec3() + 2;
        Self { to_fixed: DAffine3::from_scale(DVec3::splat(SIDE)) * to_blocks, margin }
    }

    /// Cubes of this side, one of which has a corner at `corner`.
    pub fn cubic(corner: DVec3, side: f64, margin: f64) -> Self {
        let to_blocks = DAffine3::from_scale(DVec3::splat(side.recip())) * DAffine3::from_translation(-corner);
        Self::new(to_blocks, DVec3::splat(margin / side))
    }

    #[inline]
    fn fixed(&self, position: [f32; 3]) -> IVec3 {
        const LIMIT: f64 = (1 << 29) as f64;
        /// Adding this leaves the nearest whole number in the low bits, which is quicker than a cast.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let fixed = self.to_fixed.transform_point3(widen(position)).clamp(DVec3::splat(-LIMIT), DVec3::splat(LIMIT));
        let DVec3 { x, y, z } = fixed + ROUNDER;
        IVec3::new(x.to_bits() as i32, y.to_bits() as i32, z.to_bits() as i32)
    }

    /// The first and the last block that come within the margin of a point.
    #[inline]
    fn reach(&self, position: [f32; 3]) -> [BlockIndex; 2] {
        let fixed = self.fixed(position);
        [((fixed - self.margin) >> FRACTION_BITS).into(), ((fixed + self.margin) >> FRACTION_BITS).into()]
    }

    #[inline]
    pub fn is_in_core(&self, position: [f32; 3], block: BlockIndex) -> bool {
        self.reach(position) == [block; 2]
    }

    /// The walls of a block, each as a normal and an offset: within, `normal · position ≤ offset`.
    pub fn walls(&self, block: BlockIndex) -> [(DVec3, f64); 6] {
        std::array::from_fn(|wall| {
            let (axis, sign) = (wall / 2, [-1.0, 1.0][wall % 2]);
            let at = SIDE * (f64::from(block[axis]) + (wall % 2) as f64);
            (sign * self.to_fixed.matrix3.row(axis), sign * (at - self.to_fixed.translation[axis]))
        })
    }

    /// The triangles that each block sees, in their order, for the blocks whose z is in `rows`.
    pub fn bin(
        &self,
        positions: &[[f32; 3]],
        triangles: &[[u32; 3]],
        rows: Range<i32>,
    ) -> BTreeMap<BlockIndex, Vec<u32>> {
        const CHUNK: usize = 1 << 16;
        // The first and the last block that each vertex reaches, as one number each.
        let reaches = parallel::from_fn(positions.len(), |vertex| {
            let [first, last] = self.reach(positions[vertex]);
            [pack(first), pack(last)]
        });
        let of_chunk = |(chunk, triangles): (usize, &[[u32; 3]])| {
            let mut lists = foldhash::HashMap::<u64, Vec<u32>>::default();
            for (index, &[a, b, c]) in ((chunk * CHUNK) as u32..).zip(triangles) {
                let (a, b, c) = (reaches[a as usize], reaches[b as usize], reaches[c as usize]);
                // Most triangles lie in just one block.
                if (a[0] ^ a[1]) | (a[0] ^ b[0]) | (a[0] ^ b[1]) | (a[0] ^ c[0]) | (a[0] ^ c[1]) == 0 {
                    lists.entry(a[0]).or_insert_with(|| Vec::with_capacity(256)).push(index);
                    continue;
                }
                let first = unpack(a[0]).min(unpack(b[0])).min(unpack(c[0]));
                let last = unpack(a[1]).max(unpack(b[1])).max(unpack(c[1]));
                for z in first.z.max(rows.start)..(last.z + 1).min(rows.end) {
                    for y in first.y..last.y + 1 {
                        (first.x..last.x + 1).for_each(|x| lists.entry(pack([x, y, z])).or_default().push(index));
                    }
                }
            }
            lists
        };
        let mut parts = BTreeMap::<BlockIndex, Vec<Vec<u32>>>::new();
        for (block, list) in parallel::map(triangles.chunks(CHUNK).enumerate(), of_chunk).into_iter().flatten() {
            if rows.contains(&unpack(block).z) {
                parts.entry(unpack(block).into()).or_default().push(list);
            }
        }
        parallel::map(parts, |(block, lists)| (block, lists.concat())).into_iter().collect()
    }
}

const PACKED_BITS: u32 = 21;

#[inline(always)]
fn pack([x, y, z]: BlockIndex) -> u64 {
    let field = |index: i32| (index + (1 << (PACKED_BITS - 1))) as u64;
    field(x) | field(y) << PACKED_BITS | field(z) << (2 * PACKED_BITS)
}

#[inline(always)]
fn unpack(packed: u64) -> IVec3 {
    let field =
        |axis: u32| (packed >> (axis * PACKED_BITS) & ((1 << PACKED_BITS) - 1)) as i32 - (1 << (PACKED_BITS - 1));
    IVec3::new(field(0), field(1), field(2))
}

/// The root mean square of the length of an edge, which sets the size of a mesh's blocks. It is never 0.
pub fn typical_edge(positions: &[[f32; 3]], triangles: &[[u32; 3]]) -> f64 {
    let squared = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| widen(positions[vertex as usize]));
        a.distance_squared(b) + a.distance_squared(c)
    };
    let sums = parallel::map(triangles.chunks(1 << 14), |chunk| chunk.iter().map(squared).sum::<f64>());
    let length = (sums.iter().sum::<f64>() / (2 * triangles.len()) as f64).sqrt();
    if length > 0.0 { length } else { 1.0 }
}

/// Some triangles of a mesh, with their vertices numbered anew in the same order.
pub struct Submesh {
    /// The index of each vertex in the whole mesh.
    pub vertices: Vec<u32>,
    pub triangles: Vec<[u32; 3]>,
}

impl Submesh {
    pub fn new(all: &[[u32; 3]], chosen: &[u32]) -> Self {
        // For the instruction that counts bits.
        dispatch!(Level::new(), _ => Self::renumbered(all, chosen))
    }

    #[inline(always)]
    fn renumbered(all: &[[u32; 3]], chosen: &[u32]) -> Self {
        let mut triangles = Vec::from_iter(chosen.iter().map(|&triangle| all[triangle as usize]));
        let indices = triangles.as_flattened_mut();
        let (least, most) =
            indices.iter().fold((u32::MAX, 0), |(least, most), &index| (least.min(index), most.max(index)));
        // For every 64 indices, a bit for each that is used, and how many are used before them.
        let mut words = vec![(0u64, 0u32); most.saturating_sub(least) as usize / 64 + 1];
        indices.iter().for_each(|index| words[(index - least) as usize / 64].0 |= 1 << ((index - least) % 64));
        let mut vertices = Vec::with_capacity(chosen.len());
        for (word, (bits, before)) in words.iter_mut().enumerate() {
            *before = vertices.len() as u32;
            let mut rest = *bits;
            while rest != 0 {
                vertices.push(least + 64 * word as u32 + rest.trailing_zeros());
                rest &= rest - 1;
            }
        }
        for index in indices {
            let (bits, before) = words[(*index - least) as usize / 64];
            *index = before + (bits & ((1 << ((*index - least) % 64)) - 1)).count_ones();
        }
        Self { vertices, triangles }
    }

    /// The entries for this submesh's vertices.
    pub fn gather<T: Copy>(&self, all: &[T]) -> Vec<T> {
        self.vertices.iter().map(|&vertex| all[vertex as usize]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::sphere;

    #[test]
    fn a_triangle_in_a_core_is_seen_by_no_other_block() {
        let surface = sphere(4);
        let (positions, triangles) = (surface.rounded_vertices(), &surface.triangles);
        let blocking = Blocking::cubic(DVec3::splat(0.1), 0.7, 0.05);
        let bins = blocking.bin(&positions, triangles, EVERY_ROW);
        let mut seen = vec![0; triangles.len()];
        bins.values().flatten().for_each(|&triangle| seen[triangle as usize] += 1);
        for (&block, chosen) in &bins {
            let submesh = Submesh::new(triangles, chosen);
            for (&triangle, corners) in chosen.iter().zip(&submesh.triangles) {
                let corners = corners.map(|vertex| submesh.vertices[vertex as usize]);
                assert_eq!(corners, triangles[triangle as usize]);
                let is_in_core = corners.iter().all(|&vertex| blocking.is_in_core(positions[vertex as usize], block));
                assert_eq!(is_in_core, seen[triangle as usize] == 1);
            }
        }
        assert!(!seen.contains(&0) && seen.contains(&1) && seen.contains(&4));
    }
}
