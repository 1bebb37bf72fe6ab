//! The triangles of a block, arranged for finding those near a point.

use fearless_simd::{Level, dispatch, mask32x16, prelude::*, u32x16};
use glam::Vec3A;
use itertools::izip;

use super::coarse::Coarse;
use super::group::{GROUP, Group, Labelled, Prepared, Triangle, Vectors, least};
use super::prism::Prism;
use isomarch_core::number::mixed;
use isomarch_core::spatial::box_tree::{Aabb, BoxTree, Nearest, morton_keys, split};

/// Whether a triangle with these sides has both the wanted labels. Any has the background.
#[inline(always)]
pub fn has_labels([behind, ahead]: [u32; 2], wanted: [u32; 2]) -> bool {
    let has = |label: u32| (label == 0) | (label == behind) | (label == ahead);
    has(wanted[0]) & has(wanted[1])
}

/// Neighbours along a Morton curve form groups, and a tree finds those. A triangle is known by its place: its lane, after
/// those of the groups before.
pub struct Nearby {
    groups: Vec<Group>,
    /// For each group, the labels behind its triangles and those ahead. A lane without a triangle has none.
    sides: Vec<[[u32; GROUP]; 2]>,
    /// For each group and each side of a triangle, a bit for each that may lie on the rim of a label's surface.
    rims: Vec<[u16; 3]>,
    /// About how wide a triangle is.
    pub grain: f32,
    pub boxes: Vec<Aabb>,
    pub tree: BoxTree,
    level: Level,
}

/// Splits the keys of a Morton curve where it jumps, until each part makes a group.
pub fn split_into_groups<'k>(keys: &'k [u64], groups: &mut Vec<&'k [u64]>) {
    if keys.len() <= GROUP {
        return groups.extend((!keys.is_empty()).then_some(keys));
    }
    let (before, after) = split(keys);
    [before, after].into_iter().for_each(|keys| split_into_groups(keys, groups));
}

/// Marks each vertex around which the triangles of some label do not close.
fn open_fans(vertices: usize, triangles: &[[u32; 3]], sides: &[[u32; 2]]) -> Vec<bool> {
    // Labels and vertices are hashed apart, or their products could cancel.
    let (hash, label_hash) = (|vertex: u32| mixed(vertex.into()), |label: u32| mixed(u64::from(label) | 1 << 32));
    // In a closed fan, each neighbour comes once after the vertex and once before it.
    let mut sums = vec![0u64; vertices];
    for (&[a, b, c], &[behind, ahead]) in triangles.iter().zip(sides) {
        let weight = label_hash(behind).wrapping_sub(label_hash(ahead));
        let [x, y, z] = [hash(a).wrapping_mul(weight), hash(b).wrapping_mul(weight), hash(c).wrapping_mul(weight)];
        for (own, next, previous) in [(a, y, z), (b, z, x), (c, x, y)] {
            sums[own as usize] = sums[own as usize].wrapping_add(next.wrapping_sub(previous));
        }
    }
    sums.into_iter().map(|sum| sum != 0).collect()
}

impl Nearby {
    pub fn new(points: &[Vec3A], triangles: &[[u32; 3]], sides: &[[u32; 2]]) -> Self {
        let corners = |&[a, b, c]: &[u32; 3]| [points[a as usize], points[b as usize], points[c as usize]];
        let centres = Vec::from_iter(triangles.iter().map(corners).map(|[a, b, c]| a + b + c));
        let (keys, mut members) = (morton_keys(centres.iter().copied()), Vec::new());
        split_into_groups(&keys, &mut members);
        let count = members.len();
        let (mut groups, mut labels, mut boxes) =
            (vec![Group::default(); count], vec![[[0; GROUP]; 2]; count], vec![Aabb::EMPTY; count]);
        let (is_open, mut rims) = (open_fans(points.len(), triangles, sides), vec![[0; 3]; count]);
        for (group, [behind, ahead], all, rims, keys) in izip!(&mut groups, &mut labels, &mut boxes, &mut rims, members)
        {
            for (lane, index) in (0..GROUP).zip(keys.iter().map(|&key| key as u32 as usize)) {
                let (triangle, [a, b, c]) = (corners(&triangles[index]), triangles[index]);
                (0..3).for_each(|corner| group.set(lane, corner, triangle[corner]));
                [behind[lane], ahead[lane]] = sides[index];
                *all = all.union(Aabb::of(triangle));
                let [a, b, c] = [is_open[a as usize], is_open[b as usize], is_open[c as usize]];
                rims.iter_mut().zip([a & b, b & c, c & a]).for_each(|(rim, is_on)| *rim |= u16::from(is_on) << lane);
            }
        }
        let some = triangles.iter().step_by(triangles.len() / 64 + 1).map(corners);
        let grain = some.clone().map(|[a, b, _]| a.distance(b)).sum::<f32>() / some.len() as f32;
        Self { groups, sides: labels, rims, grain, tree: BoxTree::new(&boxes), boxes, level: Level::new() }
    }

    /// Whether the surface of each of these labels is shown to stretch right across a prism. `near` is scratch.
    pub fn spans(&self, prism: &Prism, [first, second]: [u32; 2], near: &mut Vec<u32>) -> bool {
        near.clear();
        self.tree.for_touching(prism.aabb, |group| near.push(group));
        let (labels, mut counts) = ([first, if second == 0 { first } else { second }], [0; 2]);
        dispatch!(self.level, simd => {
            for group in near.iter().map(|&group| group as usize) {
                let of_labels = [self.with_labels(simd, group, [labels[0], 0]), self.with_labels(simd, group, [labels[1], 0])];
                let corners = self.groups[group].corners(simd);
                let Some(hits) = prism.hits(simd, corners, of_labels[0] | of_labels[1], self.rims[group]) else {
                    return false;
                };
                counts = [counts[0] + (hits & of_labels[0]).count_ones(), counts[1] + (hits & of_labels[1]).count_ones()];
            }
            counts[0] & counts[1] & 1 == 1
        })
    }

    /// A bit for each triangle of a group.
    #[inline]
    pub fn members(&self, group: usize) -> u32 {
        (1 << self.sides[group][0].iter().filter(|&&label| label != 0).count()) - 1
    }

    #[inline(always)]
    pub fn triangle(&self, place: usize) -> Triangle {
        self.groups[place / GROUP].triangle(place % GROUP)
    }

    #[inline(always)]
    pub fn sides(&self, place: usize) -> [u32; 2] {
        self.sides[place / GROUP].each_ref().map(|labels| labels[place % GROUP])
    }

    /// A bit for each triangle of a group that has these labels. The first must be one.
    #[inline(always)]
    fn with_labels<S: Simd>(&self, simd: S, group: usize, [first, second]: [u32; 2]) -> u32 {
        let [behind, ahead] = &self.sides[group];
        let (behind, ahead) = (u32x16::from_slice(simd, behind), u32x16::from_slice(simd, ahead));
        let second = if second == 0 { first } else { second };
        ((behind.simd_eq(first) | ahead.simd_eq(first)) & (behind.simd_eq(second) | ahead.simd_eq(second))).to_bitmask()
            as u32
    }

    /// Those of some triangles of a group that are within this squared distance of another, which has their labels.
    #[inline]
    pub fn near_to(&self, group: usize, lanes: u32, (triangle, sides): &Labelled, squared: f32) -> u32 {
        dispatch!(self.level, simd => {
            let [behind, ahead] = self.among(simd, group, *sides);
            let due = lanes & (behind & ahead).to_bitmask() as u32;
            if due == 0 {
                return 0;
            }
            let ([a, b, c], other) = (self.groups[group].corners(simd), Prepared::splat(simd, *triangle));
            let due = due & other.squared_distances(a).simd_le(squared).to_bitmask() as u32;
            if due == 0 {
                return 0;
            }
            due & other.squared_distances(b).max(other.squared_distances(c)).simd_le(squared).to_bitmask() as u32
        })
    }

    /// Of some triangles of a group, those that are not within this distance of any one coarse triangle that has their
    /// labels. `found` is told which are near which.
    #[inline]
    pub fn beyond(
        &self,
        (group, mut left): (usize, u32),
        (coarse, guesses): (&Coarse, &mut Guesses),
        distance: f32,
        mut found: impl FnMut(u32, u32),
    ) -> u32 {
        let (aabb, earlier) = (self.boxes[group], guesses.recent);
        let mut strike = |other: u32, recent: &mut [u32; 4]| {
            let near = self.near_to(group, left, &coarse.triangles[other as usize], distance * distance);
            if near != 0 {
                found(near, other);
                left &= !near;
                if !recent.contains(&other) {
                    *recent = [other, recent[0], recent[1], recent[2]];
                }
            }
            left
        };
        let mut likely = earlier.into_iter().filter(|&other| coarse.may_be_near(other, aabb, distance));
        if likely.any(|other| strike(other, &mut guesses.recent) == 0) {
            return 0;
        }
        let mut others = coarse.near(aabb, distance, &mut guesses.near).filter(|other| !earlier.contains(other));
        others.any(|other| strike(other, &mut guesses.recent) == 0);
        left
    }

    /// For each side of a group's triangles, whether its label is one of these, or the background.
    #[inline(always)]
    fn among<S: Simd>(&self, simd: S, group: usize, [first, second]: [u32; 2]) -> [mask32x16<S>; 2] {
        let [behind, ahead] = &self.sides[group];
        let (behind, ahead) = (u32x16::from_slice(simd, behind), u32x16::from_slice(simd, ahead));
        [
            behind.simd_eq(first) | behind.simd_eq(second),
            ahead.simd_eq(first) | ahead.simd_eq(second) | ahead.simd_eq(0),
        ]
    }

    /// Whether all these points are within this squared distance of one triangle of a group that has these labels.
    #[inline]
    pub fn is_near_all(&self, group: usize, labels: [u32; 2], points: &[Vec3A], squared: f32) -> bool {
        dispatch!(self.level, simd => {
            let mut left = self.with_labels(simd, group, labels);
            if left == 0 {
                return false;
            }
            let triangles = Prepared::new(simd, self.groups[group].corners(simd));
            for &point in points {
                left &= triangles.squared_distances(Vectors::splat(simd, point)).simd_le(squared).to_bitmask() as u32;
            }
            left != 0
        })
    }

    /// Of a group's triangles that have these labels, the nearest to a point within this squared distance. Then the same of
    /// those that lie right under it.
    #[inline]
    pub fn nearest_in(&self, group: usize, labels: [u32; 2], point: Vec3A, squared: f32) -> [Nearest; 2] {
        dispatch!(self.level, simd => {
            let wanted = self.with_labels(simd, group, labels);
            if wanted == 0 {
                return [Nearest { item: 0, squared: f32::INFINITY }; 2];
            }
            let triangles = Prepared::new(simd, self.groups[group].corners(simd));
            let point = Vectors::splat(simd, point);
            let distances = triangles.squared_distances(point);
            let near = wanted & distances.simd_le(squared).to_bitmask() as u32;
            let under = near & triangles.project(point).0.to_bitmask() as u32;
            [near, under].map(|bits| least(distances.as_slice(), bits)).map(|(squared, lane)| Nearest { item: (GROUP * group + lane) as u32, squared })
        })
    }

    /// The squared distance to the nearest triangle of a label, or to any within `enough`. Beyond `most` it is infinite.
    pub fn squared_distance(&self, point: Vec3A, label: u32, [enough, most]: [f32; 2]) -> f32 {
        let measure = |group: u32| self.nearest_in(group as usize, [label, 0], point, most)[0].squared;
        let nearest = self.tree.nearest(point, Nearest { item: 0, squared: most.next_up() }, enough, &measure);
        if nearest.squared <= most { nearest.squared } else { f32::INFINITY }
    }
}

/// The coarse triangles that have been near the latest groups.
pub struct Guesses {
    recent: [u32; 4],
    near: Vec<u32>,
}

impl Default for Guesses {
    fn default() -> Self {
        Self { recent: [u32::MAX; 4], near: vec![] }
    }
}
