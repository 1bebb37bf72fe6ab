//! Finds the parts of an offset that are too thin to hold a sample.
//!
//! Closing and opening first find where the centre of a ball can be. In a plate that the ball only just fits, that is a
//! sheet between two planes of samples, and losing it would lose the whole plate.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use glam::Vec3;

use crate::edit::basis::GridBasis;
use crate::edit::volume::{Filter, NewPlane, Slab};
use isomarch_core::error::Result;
use isomarch_core::grid::Crossing;
use isomarch_core::march::SetBits;
use isomarch_core::parallel;

/// Its inputs are the distances' region at `level`, and the distances. It adds two crossings on each edge along which
/// the distance passes the level and comes back, so the result serves only to measure from.
pub struct Ridges {
    pub basis: GridBasis,
    pub level: f32,
}

impl Filter for Ridges {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - 1..planes.end + 2
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        parallel::for_each((first..).zip(output), |(z, plane)| {
            let region = inputs[0].plane(z);
            plane.samples_mut().copy_from_slice(region.samples::<u8>());
            let mut crossings = self.find(&inputs[1], z);
            for (all, own) in crossings.iter_mut().zip(&*region.crossings) {
                all.extend(own);
                all.sort_by_key(|crossing| crossing.start);
            }
            plane.crossings = Arc::new(crossings);
        });
        Ok(())
    }
}

impl Ridges {
    fn find(&self, distances: &Slab, z: isize) -> [Vec<Crossing>; 3] {
        let (dims, sign) = (self.basis.dims, self.level.signum());
        let planes = [-1, 0, 1, 2].map(|offset| distances.plane(z + offset).samples::<f32>());
        [0, 1, 2].map(|axis| {
            let stride = [1, dims[0], 0][axis];
            if axis == 2 && !(1..dims[2] as isize - 2).contains(&z) || planes[1].len() <= 3 * stride {
                return vec![];
            }
            // Four samples in a line, of which the edge joins the middle two.
            let count = planes[1].len() - 3 * stride;
            let lines = [0, 1, 2, 3].map(|index| &planes[if axis == 2 { index } else { 1 }][index * stride..][..count]);
            let gap = |from: isize| self.basis.origin(from + 1).distance(self.basis.origin(from)) as f32;
            let [before, after] = if axis == 2 { [gap(z) / gap(z - 1), gap(z) / gap(z + 1)] } else { [1.0; 2] };
            // How far short of the level each end is, and how fast the distance nears it from either side.
            let shape = |[a, b, c, d]: [f32; 4]| {
                [self.level - b, self.level - c, (b - a) * before, (c - d) * after].map(|value| sign * value)
            };
            let passes = |samples: [f32; 4]| {
                let [first, second, rise, fall] = shape(samples);
                (first >= 0.0)
                    & (second >= 0.0)
                    & (rise > 0.0)
                    & (fall > 0.0)
                    & (first * fall + second * rise < rise * fall)
            };
            let mut crossings = Vec::new();
            for index in indices_where(lines, passes) {
                let start = index + stride;
                if axis == 0 && !(1..dims[0] - 2).contains(&(start % dims[0])) {
                    continue;
                }
                let [first, second, rise, fall] = shape(lines.map(|line| line[index]));
                let crossing = |fraction| Crossing { start: start as u32, fraction, gradient: Vec3::AXES[axis].into() };
                crossings.extend([first / rise, 1.0 - second / fall].map(crossing));
            }
            crossings
        })
    }
}

#[inline(always)]
fn indices_where(lines: [&[f32]; 4], test: impl Fn([f32; 4]) -> bool) -> Vec<usize> {
    let [a, b, c, d] = lines.map(|line| line.as_chunks::<64>().0);
    let mut found = Vec::new();
    dispatch!(Level::new(), _ => {
        for (run, (a, b, c, d)) in itertools::izip!(a, b, c, d).enumerate() {
            let mut bits = 0;
            for lane in 0..64 {
                bits |= u64::from(test([a[lane], b[lane], c[lane], d[lane]])) << lane;
            }
            found.extend(SetBits(bits).map(|lane| 64 * run + lane));
        }
    });
    found.extend((64 * a.len()..lines[0].len()).filter(|&index| test(lines.map(|line| line[index]))));
    found
}
