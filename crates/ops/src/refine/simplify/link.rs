//! The loop of one label's surface around an edge, and what the edge's collapse would make of the triangles within it.

use glam::{BVec4A, Vec3A, Vec4};

use super::fans::Corner;
use super::lanes::Lanes;
use isomarch_core::spatial::box_tree::lanes;

/// The cosine of the largest angle by which a collapse may rotate a triangle's normal.
const MIN_ROTATION_COSINE: f32 = 0.3;
/// Adjacent triangles count as folded if the cosine between their normals is below this.
const FOLD_COSINE: f32 = -0.7;
/// A triangle of lower quality is a sliver. Quality is twice the area over the sum of the squared edge lengths,
/// which is 0.29 for an equilateral triangle.
const SLIVER_QUALITY: f32 = 0.01;
/// The least quality of a sliver that is tolerated.
const NEEDLE_QUALITY: f32 = 1e-4;
const MAX_VALENCE: usize = 24;
const CAPACITY: usize = 32;

/// Whether a collapse may make new slivers.
#[derive(Clone, Copy, PartialEq)]
pub enum Slivers {
    Refused,
    Tolerated,
}

/// Points count from the edge's midpoint.
#[derive(Default)]
pub struct Link {
    pub label: u32,
    /// A bit for each of the star's corners that has the label.
    pub corners: u32,
    count: usize,
    /// Its points in order, and which end the triangle after each has, as −0.5 or 0.5. Both start over after `count`.
    rim: [Vec3A; CAPACITY],
    along_edge: [f32; CAPACITY],
    /// From the start of the edge to its end.
    edge: Vec3A,
    /// The sum of the triangles' normals, wherever the merged vertex lies.
    pub normal: Vec3A,
    /// The label's volume is preserved if `normal · point` equals this.
    pub volume: f32,
}

/// The corners that stay when an edge collapses.
pub struct Kept<'a> {
    pub corners: &'a [Corner; 32],
    /// Those from this one on are at the edge's end.
    pub at_end: usize,
    pub midpoint: Vec3A,
    pub edge: Vec3A,
}

impl Link {
    /// Puts the label's corners in order, and returns whether they make one simple loop. Only then does the collapse keep
    /// the label's topology (the link condition). `places` is scratch, with an entry for each vertex.
    #[inline]
    pub fn trace(&mut self, kept: &Kept, points: &[Vec3A], places: &mut [u8]) -> bool {
        let ends = |place: usize| {
            let Corner { across: [next, last], sides, .. } = kept.corners[place % 32];
            if sides[0] == self.label { [next, last] } else { [last, next] }
        };
        let count = self.corners.count_ones() as usize;
        if !(3..=MAX_VALENCE).contains(&count) {
            return false;
        }
        lanes(self.corners).for_each(|place| places[ends(place)[0] as usize] = place as u8);
        let first = ends(self.corners.trailing_zeros() as usize)[0];
        let (mut vertex, mut left, mut normals) = (first, self.corners, [Vec3A::ZERO; 2]);
        let mut point = points[vertex as usize] - kept.midpoint;
        for index in 0..count {
            let place = usize::from(places[vertex as usize]) % 32;
            let ([from, to], end) = (ends(place), usize::from(place >= kept.at_end));
            if from != vertex || left >> place & 1 == 0 {
                return false;
            }
            (self.rim[index], self.along_edge[index]) = (point, end as f32 - 0.5);
            (vertex, left) = (to, left ^ 1 << place);
            let following = points[vertex as usize] - kept.midpoint;
            normals[end] += std::mem::replace(&mut point, following).cross(following);
        }
        for index in 0..5 {
            (self.rim[count + index], self.along_edge[count + index]) = (self.rim[index], self.along_edge[index]);
        }
        // The triangles on the edge pass through the midpoint, so they enclose nothing with it.
        (self.count, self.edge, self.normal, self.volume) =
            (count, kept.edge, normals[0] + normals[1], 0.5 * kept.edge.dot(normals[1] - normals[0]));
        vertex == first
    }

    /// Whether the merged vertex stays near, and no triangle flips, folds onto its neighbour or becomes a sliver,
    /// unless the link already had that fault.
    #[inline]
    pub fn accepts(&self, point: Vec3A, slivers: Slivers) -> bool {
        let [sliver, zero] = [SLIVER_QUALITY, 0.0].map(Vec4::splat);
        let least_quality = if slivers == Slivers::Refused { SLIVER_QUALITY } else { NEEDLE_QUALITY };
        let [apex, edge, star_normal] = [point, self.edge, self.normal].map(Lanes::splat);
        let mut previous = None;
        let (mut worst_old, mut worst_new, mut radius, mut is_sound) = (sliver, sliver, zero, BVec4A::TRUE);
        // The first triangle comes again at the end, to be compared with the last.
        for first in (0..=self.count).step_by(4) {
            let rim = |first: usize| Lanes::new([0, 1, 2, 3].map(|lane| self.rim[first + lane]));
            let (b, c) = (rim(first), rim(first + 1));
            let base = (c - b).squared();
            let normal_and_quality = |apex: Lanes| {
                let (b, c) = (b - apex, c - apex);
                let normal = b.cross(c);
                let size = normal.squared().sqrt();
                (normal * (size + 1e-30).recip(), size / (b.squared() + c.squared() + base))
            };
            let (old, old_quality) = normal_and_quality(edge * Vec4::from_slice(&self.along_edge[first..]));
            let (new, new_quality) = normal_and_quality(apex);
            let [previous_old, previous_new] =
                previous.replace([old, new]).unwrap_or([old, new].map(Lanes::splat_first));

            // A sliver's own normal is unreliable, so the star's normal is used instead.
            let was_sliver = old_quality.cmplt(sliver);
            is_sound &= was_sliver | new.dot(old).cmpgt(Vec4::splat(MIN_ROTATION_COSINE));
            is_sound &= new.dot(star_normal).cmpgt(zero) | (old.dot(star_normal).cmplt(zero) & !was_sliver);
            let least_cosine = old.dot(old.shifted_from(previous_old)).min(Vec4::splat(FOLD_COSINE));
            is_sound &= new.dot(new.shifted_from(previous_new)).cmpge(least_cosine) & new_quality.cmpgt(zero);
            (worst_old, worst_new, radius) =
                (worst_old.min(old_quality), worst_new.min(new_quality), radius.max(b.squared()));
        }
        is_sound.all()
            && worst_new.min_element() >= worst_old.min_element().min(least_quality)
            && point.length_squared() <= radius.max_element()
    }
}
