//! A vertex on each crossed edge, by linear interpolation.

use glam::DVec3;

use super::Border;
use super::band::index_in_bricks;
use super::cells::{Run, SetBits};
use super::signs::{BitPlane, shifted};
use crate::grid::Sample;
use crate::mesh::VertexSite;

/// Where on its edge a vertex lies.
#[derive(Debug, Clone, Copy)]
pub struct Interpolation {
    /// The level, as a stored value, before any rescale.
    pub level: f64,
    /// The fraction of an edge that stays clear at each end.
    pub clearance: f64,
    /// The same on an edge to the padding, where a cap that is to lie on the samples should come nearer.
    pub cap_clearance: f64,
    pub border: Border,
}

impl Interpolation {
    /// The fraction of the way from a sample to the next, and whether it is outside the clearance of both.
    #[inline(always)]
    pub fn between(self, from: f64, to: f64) -> (f64, bool) {
        let fraction = (self.level - from) / (to - from);
        if fraction > self.clearance && fraction < 1.0 - self.clearance {
            (fraction, true)
        } else {
            (self.near_an_end(from, to), false)
        }
    }

    fn near_an_end(self, from: f64, to: f64) -> f64 {
        crossing_fraction(self.level, from, to).clamp(self.clearance, 1.0 - self.clearance)
    }

    /// The fraction of the way along an edge between a sample and the padding.
    #[inline(always)]
    pub fn to_padding(self, starts_on_padding: bool) -> f64 {
        match (self.border, starts_on_padding) {
            (Border::Sample, true) => 1.0 - self.cap_clearance,
            (Border::Sample, false) => self.cap_clearance,
            _ => 0.5,
        }
    }
}

/// How far from one sample to the next the level lies. It is halfway to a sample that is missing or infinite.
#[inline(always)]
pub fn crossing_fraction(level: f64, from: f64, to: f64) -> f64 {
    // All terms are halved, since the difference of two finite values may overflow.
    let fraction = (0.5 * level - 0.5 * from) / (0.5 * to - 0.5 * from);
    if fraction.is_nan() || to.is_infinite() { 0.5 } else { fraction.clamp(0.0, 1.0) }
}

/// A plane of the lattice.
#[derive(Clone, Copy)]
pub struct SamplePlane<'a, T> {
    /// Empty for a plane of the padding.
    pub samples: &'a [T],
    /// If the samples are in bricks, where each starts.
    pub bricks: &'a [usize],
    pub bits: &'a [u64],
    /// The position of the first sample.
    pub origin: DVec3,
}

impl<T: Copy> SamplePlane<'_, T> {
    #[inline(always)]
    fn at<const IN_BRICKS: bool>(&self, width: usize, x: usize, y: usize) -> T {
        self.samples[if IN_BRICKS { index_in_bricks(self.bricks, width, x, y) } else { y * width + x }]
    }
}

/// A bit for each crossed edge along `AXIS` that starts in a run.
#[inline(always)]
pub fn crossed<const AXIS: usize>(lattice: BitPlane, from: &[u64], to: &[u64], run: &Run) -> u64 {
    let word = run.word as usize;
    from[word]
        ^ match AXIS {
            0 => shifted(to[word], to[word + 1]),
            1 => to[word + lattice.row_words],
            _ => to[word],
        }
}

/// Appends the sites of the vertices that `VertexPlacer::place` makes for the same edges, in the same order.
/// `from` has the bits of plane `z`.
pub fn push_sites<const AXIS: usize>(
    lattice: BitPlane,
    runs: &[Run],
    [from, to]: [&[u64]; 2],
    z: isize,
    sites: &mut Vec<VertexSite>,
) {
    for run in runs {
        let start = |bit: usize| [run.x as i32 + bit as i32 - 1, run.y as i32 - 1, z as i32];
        let bits = SetBits(crossed::<AXIS>(lattice, from, to, run));
        sites.extend(bits.map(|bit| VertexSite::Edge { start: start(bit), axis: AXIS as u8 }));
    }
}

/// Places the vertices of one slab.
pub struct VertexPlacer<'a> {
    pub lattice: BitPlane,
    pub interpolation: Interpolation,
    /// The steps along x and y.
    pub steps: [DVec3; 2],
    pub vertices: &'a mut Vec<[f32; 3]>,
    /// The vertices that lie on edges to the padding.
    pub on_padding: &'a mut Vec<u32>,
    pub crosses_between_samples: bool,
}

impl VertexPlacer<'_> {
    /// Appends the vertices on the edges along `AXIS` from `from` to `to`, which differ only for z.
    #[inline(always)]
    pub fn place<const AXIS: usize, const IN_BRICKS: bool, T: Sample>(
        &mut self,
        runs: &[Run],
        from: SamplePlane<T>,
        to: SamplePlane<T>,
    ) {
        let Self { lattice, interpolation, steps: [x_step, y_step], .. } = *self;
        let edge = [x_step, y_step, to.origin - from.origin][AXIS];
        let (dx, dy) = (usize::from(AXIS == 0), usize::from(AXIS == 1));
        // The padding's −1 wraps around, so one comparison rules out both sides of the grid.
        let is_on_grid = |x: usize, y: usize, plane: &SamplePlane<T>| {
            x < lattice.width && y < lattice.height && !plane.samples.is_empty()
        };
        let mut is_clear = false;
        for run in runs {
            let y = (run.y as usize).wrapping_sub(1);
            let row_origin = from.origin + y_step * y as isize as f64;
            for x in SetBits(crossed::<AXIS>(lattice, from.bits, to.bits, run))
                .map(|bit| (run.x as usize + bit).wrapping_sub(1))
            {
                let starts_on_grid = is_on_grid(x, y, &from);
                let fraction = if starts_on_grid && is_on_grid(x + dx, y + dy, &to) {
                    let (start, end) =
                        (from.at::<IN_BRICKS>(lattice.width, x, y), to.at::<IN_BRICKS>(lattice.width, x + dx, y + dy));
                    let (fraction, clear) = interpolation.between(start.to_f64(), end.to_f64());
                    is_clear |= clear;
                    fraction
                } else {
                    self.on_padding.push(self.vertices.len() as u32);
                    interpolation.to_padding(!starts_on_grid)
                };
                let position = row_origin + x_step * x as isize as f64 + edge * fraction;
                self.vertices.push(position.as_vec3().to_array());
            }
        }
        self.crosses_between_samples |= is_clear;
    }
}
