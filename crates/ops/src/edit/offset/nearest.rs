//! Finds the nearest point of a surface for each sample that lies within a band of distances from it.
//!
//! A box of samples is halved again and again. Each box keeps only the points that could be nearest to one of its
//! samples: those that the point nearest to its centre does not beat everywhere in it (the filtering of Kanungo and
//! others, 2002). So the work follows the number of samples in the band, whatever its distance from the surface, and
//! any lattice will do.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};
use glam::{Vec3, Vec3A};

const LANES: usize = 16;
/// A box of so many samples is searched directly.
const LEAF: usize = 64;
/// Fills the last vector of a list. Its square is still finite.
const FAR: f32 = 1e18;

/// A point of the surface.
#[derive(Clone, Copy)]
pub struct Seed {
    pub point: Vec3,
    /// Of unit length.
    pub normal: Vec3,
}

/// The ranges of a box of samples along the three axes.
pub type Block = [Range<usize>; 3];

/// The samples that are searched, in the seeds' coordinates.
pub struct Lattice<'a> {
    pub steps: [Vec3A; 2],
    /// The first sample of each plane.
    pub origins: &'a [Vec3A],
}

/// What is asked of the search, and takes its results.
pub trait Band {
    /// The greatest distance that matters.
    fn reach(&self) -> f32;

    /// Whether the distances of a box matter, given that they lie in this range. If not, the band has dealt with it.
    fn wants(&mut self, block: &Block, distances: [f32; 2]) -> bool;

    /// The distances of a box's samples, in storage order.
    fn accept(&mut self, block: &Block, distances: &[f32]);
}

/// The candidates of the boxes from the root to the current one, each list after that of its parent.
struct Candidates {
    coordinates: [Vec<f32>; 3],
    seeds: Vec<u32>,
}

impl Candidates {
    fn reserve(&mut self, length: usize) {
        if self.seeds.len() < length {
            self.coordinates.iter_mut().for_each(|list| list.resize(2 * length, FAR));
            self.seeds.resize(2 * length, 0);
        }
    }

    /// The offsets of a vector of candidates from a point.
    #[inline(always)]
    fn offsets<S: Simd>(&self, simd: S, first: usize, from: Vec3A) -> [f32x16<S>; 3] {
        let [x, y, z] = &self.coordinates;
        [load(simd, x, first) - from.x, load(simd, y, first) - from.y, load(simd, z, first) - from.z]
    }

    #[inline(always)]
    fn point(&self, index: usize) -> Vec3A {
        Vec3A::new(self.coordinates[0][index], self.coordinates[1][index], self.coordinates[2][index])
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, simd: S, list: Range<usize>, centre: Vec3A) -> Vec3A {
        let (mut least, mut vector) = (f32x16::splat(simd, f32::INFINITY), u32x16::splat(simd, 0));
        for first in list.step_by(LANES) {
            let [x, y, z] = self.offsets(simd, first, centre);
            let squared = x * x + y * y + z * z;
            vector = squared.simd_lt(least).select(u32x16::splat(simd, first as u32), vector);
            least = least.min(squared);
        }
        let lane = least.simd_eq(least.reduce_min()).to_bitmask().trailing_zeros() as usize % LANES;
        self.point(vector.as_slice()[lane] as usize + lane)
    }

    /// Appends the candidates that are within reach of a box, and somewhere in it no further than `nearest`.
    #[inline(always)]
    fn filter<S: Simd>(
        &mut self,
        simd: S,
        list: Range<usize>,
        [centre, half, nearest]: [Vec3A; 3],
        reach: f32,
    ) -> Range<usize> {
        let start = list.end.next_multiple_of(LANES);
        self.reserve(start + list.len() + 2 * LANES);
        let best = nearest - centre;
        let (bound, zero) = (best.length_squared() * (1.0 + 1e-5) + 1e-5, f32x16::splat(simd, 0.0));
        let mut end = start;
        for first in list.step_by(LANES) {
            let [x, y, z] = self.offsets(simd, first, centre);
            let gain = (x - best.x).abs() * half.x + (y - best.y).abs() * half.y + (z - best.z).abs() * half.z;
            let [a, b, c] = [(x.abs() - half.x).max(zero), (y.abs() - half.y).max(zero), (z.abs() - half.z).max(zero)];
            let is_kept =
                (x * x + y * y + z * z - gain * 2.0).simd_le(bound) & (a * a + b * b + c * c).simd_le(reach * reach);
            let count = is_kept.to_bitmask().count_ones() as usize;
            if count > 0 {
                for list in &mut self.coordinates {
                    load(simd, list, first).compress(is_kept).store_slice(&mut list[end..end + LANES]);
                }
                let seeds = u32x16::from_slice(simd, &self.seeds[first..first + LANES]);
                seeds.compress(is_kept).store_slice(&mut self.seeds[end..end + LANES]);
                end += count;
            }
        }
        self.coordinates[0][end..end + LANES].fill(FAR);
        start..end
    }

    /// For each of a box's points, which count from its centre, the nearest candidate.
    #[inline(always)]
    fn nearest_to_each<S: Simd>(
        &self,
        simd: S,
        list: Range<usize>,
        centre: Vec3A,
        points: &[[f32; LEAF]; 3],
    ) -> [u32; LEAF] {
        const VECTORS: usize = LEAF / LANES;
        let mut least = [f32x16::splat(simd, f32::INFINITY); VECTORS];
        let mut nearest = [u32x16::splat(simd, 0); VECTORS];
        for index in list {
            // The squared distance, halved and less a term that all candidates share.
            let offset = self.point(index) - centre;
            let (own, seed) =
                (f32x16::splat(simd, 0.5 * offset.length_squared()), u32x16::splat(simd, self.seeds[index]));
            for vector in 0..VECTORS {
                let [x, y, z] = [&points[0], &points[1], &points[2]];
                let first = vector * LANES;
                let score = own
                    - load(simd, x, first) * offset.x
                    - load(simd, y, first) * offset.y
                    - load(simd, z, first) * offset.z;
                nearest[vector] = score.simd_lt(least[vector]).select(seed, nearest[vector]);
                least[vector] = least[vector].min(score);
            }
        }
        let mut seeds = [0; LEAF];
        for (slots, vector) in seeds.chunks_mut(LANES).zip(nearest) {
            vector.store_slice(slots);
        }
        seeds
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], first: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[first..first + LANES])
}

impl Lattice<'_> {
    /// Gives `band` the distances that it wants within `root`. Each seed stands for a disc of this radius.
    pub fn search(&self, root: Block, seeds: &[Seed], radius: f32, band: &mut impl Band) {
        let mut candidates = Candidates {
            coordinates: [0, 1, 2].map(|axis| seeds.iter().map(|seed| seed.point[axis]).collect()),
            seeds: (0..seeds.len() as u32).collect(),
        };
        candidates.reserve(seeds.len() + LANES);
        // The distance to a disc is less than that to its centre.
        let reach = band.reach().hypot(radius);
        let mut stack = vec![(root, 0..seeds.len())];
        dispatch!(Level::new(), simd => {
            while let Some((block, list)) = stack.pop() {
                if list.is_empty() {
                    continue;
                }
                let [centre, half] = self.centre_and_half(&block);
                let nearest = candidates.nearest(simd, list.clone(), centre);
                let (distance, spread) = (nearest.distance(centre), half.length());
                let least = ((distance - spread).max(radius).powi(2) - radius * radius).sqrt();
                if !band.wants(&block, [least, distance + spread]) {
                    continue;
                }
                let list = candidates.filter(simd, list, [centre, half, nearest], reach);
                if block.iter().map(Range::len).product::<usize>() > LEAF {
                    stack.extend(self.halves(block).map(|half| (half, list.clone())));
                } else if !list.is_empty() {
                    let points = self.points(&block, centre);
                    let nearest = candidates.nearest_to_each(simd, list, centre, &points);
                    band.accept(&block, &disc_distances(&points, centre, nearest, seeds, radius));
                }
            }
        });
    }

    /// Of the axis-aligned box around some samples.
    #[inline(always)]
    fn centre_and_half(&self, [columns, rows, planes]: &Block) -> [Vec3A; 2] {
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for &origin in &self.origins[planes.clone()] {
            (min, max) = (min.min(origin), max.max(origin));
        }
        for (range, step) in [(columns, self.steps[0]), (rows, self.steps[1])] {
            let (first, last) = (step * range.start as f32, step * (range.end - 1) as f32);
            (min, max) = (min + first.min(last), max + first.max(last));
        }
        [(min + max) / 2.0, (max - min) / 2.0]
    }

    /// Splits the longest side, so that leaves are as near to cubes as they can be.
    #[inline(always)]
    fn halves(&self, block: Block) -> [Block; 2] {
        let depth = self.origins[block[2].end - 1].z - self.origins[block[2].start].z;
        let across = |axis: usize| (block[axis].len() - 1) as f32 * self.steps[axis][axis];
        let axis = Vec3::new(across(0), across(1), depth).max_position();
        let middle = block[axis].start + block[axis].len().next_power_of_two() / 2;
        let [mut first, mut second] = [block.clone(), block];
        (first[axis].end, second[axis].start) = (middle, middle);
        [second, first]
    }

    /// The coordinates of a box's samples, from its centre.
    #[inline(always)]
    fn points(&self, [columns, rows, planes]: &Block, centre: Vec3A) -> [[f32; LEAF]; 3] {
        let mut points = [[0.0; LEAF]; 3];
        let mut lane = 0;
        for &origin in &self.origins[planes.clone()] {
            for y in rows.clone() {
                let start = origin + self.steps[1] * y as f32 - centre;
                for x in columns.clone() {
                    points[0][lane % LEAF] = start.x + self.steps[0].x * x as f32;
                    (points[1][lane % LEAF], points[2][lane % LEAF]) = (start.y, start.z);
                    lane += 1;
                }
            }
        }
        points
    }
}

/// Over its disc, the distance to a seed's tangent plane. Further out, it tends to the distance to the seed itself, so
/// a poor normal does little harm.
#[inline(always)]
fn disc_distances(
    points: &[[f32; LEAF]; 3],
    centre: Vec3A,
    nearest: [u32; LEAF],
    seeds: &[Seed],
    radius: f32,
) -> [f32; LEAF] {
    let mut distances = [0.0; LEAF];
    for lane in 0..LEAF {
        let Seed { point, normal } = seeds[nearest[lane] as usize];
        let offset = Vec3::new(points[0][lane], points[1][lane], points[2][lane]) + (Vec3::from(centre) - point);
        let (height, beyond) = (offset.dot(normal).powi(2), offset.length_squared() - radius * radius);
        distances[lane] = if height > beyond { height } else { beyond };
    }
    distances.iter_mut().for_each(|squared| *squared = squared.sqrt());
    distances
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Everything(Vec<([usize; 3], f32)>);

    impl Band for Everything {
        fn reach(&self) -> f32 {
            1e3
        }

        fn wants(&mut self, _: &Block, _: [f32; 2]) -> bool {
            true
        }

        fn accept(&mut self, block: &Block, distances: &[f32]) {
            let samples = itertools::iproduct!(block[2].clone(), block[1].clone(), block[0].clone());
            self.0.extend(samples.map(|(z, y, x)| [x, y, z]).zip(distances.iter().copied()));
        }
    }

    #[test]
    fn the_search_agrees_with_trying_every_seed_on_a_sheared_uneven_lattice() {
        let mut random = fastrand::Rng::with_seed(1);
        let origins = Vec::from_iter((0..9).map(|z| Vec3A::new(0.3, -0.4, 1.0) * (z * z) as f32 / 3.0));
        let lattice = Lattice { steps: [Vec3A::new(0.7, 0.0, 0.0), Vec3A::new(0.2, 1.1, 0.0)], origins: &origins };
        let seed = |_| Seed { point: Vec3::new(random.f32(), random.f32(), random.f32()) * 25.0, normal: Vec3::Z };
        let seeds = Vec::from_iter((0..500).map(seed));
        let mut found = Everything(vec![]);
        lattice.search([0..37, 0..21, 0..9], &seeds, 0.0, &mut found);
        assert_eq!(found.0.len(), 37 * 21 * 9);
        for ([x, y, z], distance) in found.0 {
            let point = origins[z] + lattice.steps[0] * x as f32 + lattice.steps[1] * y as f32;
            let expected = seeds.iter().map(|seed| seed.point.distance(point.into())).fold(f32::INFINITY, f32::min);
            assert!((distance - expected).abs() < 1e-3, "{distance} and {expected}");
        }
    }
}
