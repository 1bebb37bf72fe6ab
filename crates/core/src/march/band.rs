//! Marches computed samples without ever holding whole planes: a bit for each sample, and bricks of values in the band.

use std::ops::Range;

use fearless_simd::dispatch;
use glam::USizeVec3;

use super::signs::{BitPlane, Classify};
use super::slab::{Kernel, Scratch, SlabTotals};
use crate::error::Result;
use crate::grid::{BRICK_SAMPLES, Band, CUBIC_BRICK, ComputedPlanes, Cuboid, Level, Rescale, SampleSink};
use crate::mesh::Patch;

const SIDE: usize = CUBIC_BRICK.x;
/// The planes of these layers are a whole number of bricks.
pub const SLAB_LAYERS: usize = 4 * SIDE - 1;

/// Buffers that one slab leaves to the next.
#[derive(Default)]
pub struct Bricks {
    /// One plane of bits after another.
    bits: Vec<u64>,
    /// For each plane.
    missing: Vec<u64>,
    /// Where each brick starts in `values`. The entries of those outside the band are stale, and never read.
    starts: Vec<usize>,
    values: Vec<f32>,
}

/// Where a sample is, given its plane's part of `Bricks::starts`.
#[inline(always)]
pub fn index_in_bricks(starts: &[usize], width: usize, x: usize, y: usize) -> usize {
    starts[y / SIDE * width.div_ceil(SIDE) + x / SIDE] + y % SIDE * SIDE + x % SIDE
}

struct Slab<'a> {
    kernel: &'a Kernel,
    first_plane: usize,
    /// The least and the greatest value that is inside.
    range: [f32; 2],
    bricks: &'a mut Bricks,
}

fn bricks_in_plane(lattice: BitPlane) -> usize {
    lattice.width.div_ceil(SIDE) * lattice.height.div_ceil(SIDE)
}

impl Slab<'_> {
    /// Sets some of the 64 bits from that of this sample on.
    #[inline(always)]
    fn set(&mut self, at: USizeVec3, bits: u64) {
        let lattice = self.kernel.lattice;
        let word = (at.z - self.first_plane) * lattice.words() + (at.y + 1) * lattice.row_words + (at.x + 1) / 64;
        let shifted = u128::from(bits) << ((at.x + 1) % 64);
        self.bricks.bits[word] |= shifted as u64;
        self.bricks.bits[word + 1] |= (shifted >> 64) as u64;
    }
}

impl SampleSink for Slab<'_> {
    fn brick_size(&self) -> USizeVec3 {
        CUBIC_BRICK
    }

    fn brick(&mut self, cuboid: Cuboid, values: &[f32; BRICK_SAMPLES]) {
        let (inside, missing) = dispatch!(self.kernel.simd_level, simd => f32::masks(simd, values, self.range));
        let (Cuboid { start, .. }, size, lattice) = (cuboid, cuboid.size(), self.kernel.lattice);
        let plane = start.z - self.first_plane;
        for z in 0..if inside | missing == 0 { 0 } else { size.z } {
            for y in 0..size.y {
                let row = |bits: u64| bits >> ((z * SIDE + y) * SIDE) & ((1 << size.x) - 1);
                self.set(start + USizeVec3::new(0, y, z), row(inside));
                if missing != 0 {
                    self.bricks.missing[plane + z] += u64::from(row(missing).count_ones());
                }
            }
        }
        let in_plane = start.y / SIDE * lattice.width.div_ceil(SIDE) + start.x / SIDE;
        self.bricks.starts[plane / SIDE * bricks_in_plane(lattice) + in_plane] = self.bricks.values.len();
        self.bricks.values.extend_from_slice(values);
    }

    fn uniform(&mut self, Cuboid { start, end }: Cuboid, stand_in: f32) {
        if !(self.range[0]..=self.range[1]).contains(&stand_in) {
            return;
        }
        for x in (start.x..end.x).step_by(64) {
            let bits = u64::MAX >> 64usize.saturating_sub(end.x - x);
            for z in start.z..end.z {
                (start.y..end.y).for_each(|y| self.set(USizeVec3::new(x, y, z), bits));
            }
        }
    }
}

impl Kernel {
    /// The kernel must make no vertex within a cell.
    pub(super) fn march_band(
        &self,
        source: &dyn ComputedPlanes,
        level: Level,
        layers: Range<usize>,
        (scratch, bricks): (&mut Scratch, &mut Bricks),
        patch: &mut Patch,
    ) -> Result<SlabTotals> {
        let (planes, words, in_plane) = (self.planes_of(&layers), self.lattice.words(), bricks_in_plane(self.lattice));
        bricks.bits.clear();
        bricks.bits.resize(planes.len() * words, 0);
        bricks.missing = vec![0; planes.len()];
        bricks.starts.resize(planes.len().div_ceil(SIDE) * in_plane, 0);
        bricks.values.clear();
        let range = level.stored_range(Rescale::default());
        // Only the two ends of a crossed edge are read.
        let band = Band { levels: [level.value; 2], reach: 1.0 };
        source.compute(
            planes.clone(),
            Some(band),
            &mut Slab { kernel: self, first_plane: planes.start, range, bricks },
        )?;

        let within = |plane: isize| Some((plane as usize).wrapping_sub(planes.start)).filter(|&at| at < planes.len());
        // An empty slice is the padding, so that of a slab without bricks must not be.
        bricks.values.extend([0.0; BRICK_SAMPLES]);
        let samples_of = |plane| {
            let own = |at| (&bricks.values[at % SIDE * SIDE * SIDE..], &bricks.starts[at / SIDE * in_plane..]);
            within(plane).map(own).unwrap_or_default()
        };
        let classify = |plane, bits: &mut Vec<u64>| {
            bits.clear();
            bits.extend_from_slice(within(plane).map_or(&[], |at| &bricks.bits[at * words..][..words]));
            bits.resize(words, 0);
            within(plane).map_or(0, |at| bricks.missing[at])
        };
        Ok(self.march_planes::<f32, true>(samples_of, classify, layers, scratch, patch))
    }
}
