//! A Gaussian that is round in the world, as three passes along perpendicular directions.
//!
//! In a sheared grid those directions pass between the samples, and a tap is shared among its neighbours.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use glam::{DVec3, IVec3};
use itertools::iproduct;

use super::basis::GridBasis;
use super::volume::Slab;
use isomarch_core::grid::{Header, Sample};

/// The kernel ends at so many standard deviations.
pub const REACH: f64 = 3.5;

/// A weight, and the offset of the sample that it is for.
type Tap = (f32, IVec3);

pub struct Gaussian {
    basis: GridBasis,
    sigma: f64,
    /// Along rows, and across them.
    in_plane: [Vec<Tap>; 2],
    /// How far the passes reach together.
    pub halo: IVec3,
}

/// A box of samples. The tiles of one blur have rows of one length, so a pass runs over a plane as over one long row.
#[derive(Default)]
pub struct Tile {
    first: IVec3,
    dims: IVec3,
    /// With room for a run and its taps at the end.
    values: Vec<f32>,
    /// The index of the first sample, which starts a cache line. Loads within one are twice as fast.
    start: usize,
}

/// What the passes write.
#[derive(Default)]
pub struct Scratch([Tile; 3]);

/// The samples that `Tile::convolve` makes at once.
const RUN: usize = 128;

impl Tile {
    fn reset(&mut self, first: IVec3, dims: IVec3) {
        (self.first, self.dims) = (first, dims);
        self.values.resize(self.stride() * (dims.y * dims.z) as usize + dims.x as usize + 2 * RUN, 0.0);
        self.start = self.values.as_ptr().align_offset(64);
    }

    /// Prepares the tile for a box of samples, with a halo around it.
    pub fn cover(&mut self, block: [Range<usize>; 3], halo: IVec3) {
        let first = IVec3::from(block.clone().map(|range| range.start as i32));
        self.reset(first - halo, IVec3::from(block.map(|range| range.len() as i32)) + 2 * halo);
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    fn stride(&self) -> usize {
        (self.dims.x as usize).next_multiple_of(16)
    }

    fn index(&self, at: IVec3) -> usize {
        let at = at - self.first;
        self.start + (at.z * self.dims.y + at.y) as usize * self.stride() + at.x as usize
    }

    pub fn row(&self, columns: &Range<usize>, y: usize, z: i32) -> &[f32] {
        &self.values[self.index(IVec3::new(columns.start as i32, y as i32, z))..][..columns.len()]
    }

    /// Sets each sample to a function of the input's nearest sample.
    #[inline(always)]
    pub fn load<T: Sample>(&mut self, input: &Slab, convert: impl Fn(T) -> f32) {
        let Self { first, dims, .. } = *self;
        let width = input.header.dims[0] as i32;
        let columns = first.x.max(0) as usize..(first.x + dims.x).min(width) as usize;
        for (z, y) in iproduct!(first.z..first.z + dims.z, first.y..first.y + dims.y) {
            let samples = &input.row::<T>(y as isize, z as isize)[columns.clone()];
            let start = self.index(IVec3::new(first.x, y, z));
            let (before, rest) = self.values[start..][..dims.x as usize].split_at_mut((-first.x).max(0) as usize);
            let (values, after) = rest.split_at_mut(samples.len());
            for (value, &sample) in values.iter_mut().zip(samples) {
                *value = convert(sample);
            }
            before.fill(values[0]);
            after.fill(values[values.len() - 1]);
        }
    }

    /// Fills plane `z` with weighted sums of another tile's samples, but for `margin` columns on each side.
    #[inline(always)]
    fn convolve<S: Simd>(&mut self, simd: S, from: &Self, z: i32, taps: &[Tap], margin: i32) {
        let first = self.first.with_z(z) + IVec3::X * margin;
        let length = (self.dims.y as usize * self.stride()).next_multiple_of(RUN);
        let taps = Vec::from_iter(taps.iter().map(|&(weight, offset)| {
            (weight, from.values[from.index(first + offset)..][..length].as_chunks::<RUN>().0)
        }));
        let start = self.index(first);
        for (run, slots) in self.values[start..][..length].as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
            let mut sums = [f32x16::splat(simd, 0.0); RUN / 16];
            for &(weight, runs) in &taps {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = f32x16::from_slice(simd, &runs[run][16 * vector..][..16]).mul_add_precise(weight, *sum);
                }
            }
            for (vector, sum) in sums.iter().enumerate() {
                sum.store_slice(&mut slots[16 * vector..][..16]);
            }
        }
    }
}

impl Gaussian {
    pub fn new(header: &Header, sigma: f64) -> Self {
        let basis = GridBasis::of(header);
        let to_indices = basis.steps.inverse();
        let in_plane = [0, 1].map(|axis| {
            let step = basis.steps.col(axis)[axis];
            let radius = if basis.dims[axis] > 1 { (REACH * sigma / step).round() as i32 } else { 0 };
            let along = (-radius..=radius).map(|index| f64::from(index) * step);
            taps(along.map(|distance| (bell(distance / sigma), to_indices.col(axis) * distance)))
        });
        let mut gaussian = Self { basis, sigma, in_plane, halo: IVec3::ZERO };
        let planes = if header.placement.plane_origins.is_some() { header.dims[2] } else { 1 };
        let across = (0..planes).map(|z| extent(&gaussian.across_planes(z as i32))).fold(IVec3::ZERO, IVec3::max);
        gaussian.halo = across + extent(&gaussian.in_plane[0]) + extent(&gaussian.in_plane[1]);
        gaussian
    }

    /// The taps along the normal of a plane. Each plane weighs as much as it is thick.
    fn across_planes(&self, z: i32) -> Vec<Tap> {
        let (basis, last) = (&self.basis, self.basis.dims[2] as i32 - 1);
        let gap = |plane: i32| basis.gap_at(plane.clamp(0, last) as isize);
        let origin = |plane: i32| {
            basis.origin(plane.clamp(0, last) as isize) + gap(plane) * f64::from(plane - plane.clamp(0, last))
        };
        let to_indices = basis.steps.inverse();
        let tap = |plane: i32| {
            let offset = origin(plane) - origin(z);
            let is_near = plane == z || (last > 0 && offset.z.abs() <= REACH * self.sigma + gap(plane).z / 2.0);
            let indices = (to_indices * -offset.with_z(0.0)).with_z(f64::from(plane - z));
            is_near.then(|| (bell(offset.z / self.sigma) * gap(plane).z, indices))
        };
        taps((1..).map_while(|count| tap(z - count)).chain((z..).map_while(tap)))
    }

    /// Blurs each plane of a box, whose samples and halo `input` has, and hands it to `take`.
    #[inline(always)]
    pub fn blur<S: Simd>(
        &self,
        simd: S,
        input: &Tile,
        Scratch([a, b, c]): &mut Scratch,
        mut take: impl FnMut(i32, &Tile),
    ) {
        let (first, dims) = (input.first + self.halo, input.dims - 2 * self.halo);
        let [along, across] = &self.in_plane;
        let margins = [extent(along) + extent(across), extent(along), IVec3::ZERO];
        for z in first.z..first.z + dims.z {
            for (tile, margin) in [&mut *a, &mut *b, &mut *c].into_iter().zip(margins) {
                tile.reset(
                    IVec3::new(input.first.x, first.y - margin.y, z),
                    IVec3::new(input.dims.x, dims.y + 2 * margin.y, 1),
                );
            }
            a.convolve(simd, input, z, &self.across_planes(z), self.halo.x - margins[0].x);
            b.convolve(simd, a, z, across, self.halo.x - margins[1].x);
            c.convolve(simd, b, z, along, self.halo.x);
            take(z, c);
        }
    }
}

fn bell(deviations: f64) -> f64 {
    (-0.5 * deviations * deviations).exp()
}

/// Taps whose weights sum to one, from weights at fractional offsets within their planes.
fn taps(weights: impl Iterator<Item = (f64, DVec3)>) -> Vec<Tap> {
    let mut shares = Vec::new();
    for (weight, offset) in weights {
        // Directions that were stored as `f32` are a little off.
        let offset = DVec3::select((offset - offset.round()).abs().cmplt(DVec3::splat(1e-3)), offset.round(), offset);
        for corner in [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::X + DVec3::Y].map(|corner| offset.floor() + corner) {
            shares.push((weight * (1.0 - (corner - offset).abs()).element_product(), corner.as_ivec3()));
        }
    }
    shares.retain(|share| share.0 > 0.0);
    let total = shares.iter().map(|share| share.0).sum::<f64>();
    shares.into_iter().map(|(weight, offset)| ((weight / total) as f32, offset)).collect()
}

fn extent(taps: &[Tap]) -> IVec3 {
    taps.iter().fold(IVec3::ZERO, |extent, tap| extent.max(tap.1.abs()))
}
