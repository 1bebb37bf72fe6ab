//! Points of the original surface, by which a collapse is quickly judged against the tolerance.
//!
//! They are the vertices at which it bends and the midpoints of long edges where it is rough, added when a collapse first
//! moves them. They catch most collapses that go too far, but prove nothing: `tolerance.rs` does that.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use glam::Vec3A;

use super::fans::{Corner, Face, Fans};
use super::group::{GROUP, Group, Prepared, Vectors, least};
use super::nearby::has_labels;
use super::quadric::Quadric;
use super::star::Star;
use super::working::VertexState;

/// The part of the tolerance that a sample may use. The rest is for the surface between the samples.
pub const SHARE: f32 = 0.87;
/// A sample is well within the tolerance up to this part of its share.
const CLOSE: f32 = 0.6;
/// An edge has a sample in its middle if it is over so many times as long as the tolerance.
const LONG: f32 = 1.0;
/// Nor has it one unless the surface bends more than this at its start. On gentler ground the ends speak for it.
const ROUGH: f32 = 0.06;

pub struct Samples {
    /// Each belongs to a triangle near it. A collapse appends those of its triangles anew.
    all: Vec<[f32; 3]>,
    of_triangle: Vec<Range<u32>>,
    /// How many of them belong to a triangle.
    count: usize,
    tolerance: f32,
    level: Level,
    /// The star's samples, each with its place among the corners that stay.
    assigned: Vec<([f32; 3], u32)>,
    /// Zeros, for counting those.
    ends: Vec<u32>,
    /// Some sample of the star is not well within the tolerance.
    pub is_strained: bool,
}

/// The mesh before a collapse.
pub struct Before<'a> {
    pub fans: &'a Fans,
    pub points: &'a [Vec3A],
    pub quadrics: &'a [Quadric],
    pub states: &'a [VertexState],
}

impl Samples {
    /// `of_triangle` may be shorter than the number of triangles.
    pub fn new(lists: Vec<Box<[[f32; 3]]>>, triangles: usize, tolerance: f32) -> Self {
        let (mut all, mut of_triangle) = (Vec::with_capacity(2 * triangles), vec![0..0; triangles]);
        for (range, samples) in of_triangle.iter_mut().zip(lists) {
            *range = all.len() as u32..(all.len() + samples.len()) as u32;
            all.extend_from_slice(&samples);
        }
        Self {
            count: all.len(),
            all,
            of_triangle,
            tolerance,
            level: Level::new(),
            assigned: vec![],
            ends: vec![0; 128],
            is_strained: false,
        }
    }

    #[inline(always)]
    pub fn of_triangle(&self, triangle: usize) -> &[[f32; 3]] {
        let Range { start, end } = self.of_triangle[triangle];
        &self.all[start as usize..end as usize]
    }

    /// Finds a new triangle for each of the star's samples, with its merged vertex at `apex`, if all are near enough.
    pub fn assign(&mut self, star: &Star, ends: [u32; 2], apex: Vec3A, before: &Before) -> bool {
        self.assigned.clear();
        self.is_strained = false;
        dispatch!(self.level, simd => self.assign_in_lanes(simd, star, ends, apex, before))
    }

    #[inline(always)]
    fn assign_in_lanes<S: Simd>(&mut self, simd: S, star: &Star, ends: [u32; 2], apex: Vec3A, before: &Before) -> bool {
        let Before { fans, points, quadrics, states } = before;
        let (low, high) = star.kept().split_at(star.kept().len().min(16));
        let low = fan(simd, low, apex, points);
        let fans_of = (&low, if high.is_empty() { None } else { Some(fan(simd, high, apex, points)) });
        for corners in [&star.removed, star.kept()] {
            for corner in corners {
                let Range { start, end } = self.of_triangle[corner.triangle()];
                if start == end {
                    continue;
                }
                let sides = fans.faces[corner.triangle()].sides;
                let wanted = [star.corners_of(sides[0]), star.corners_of(sides[1])];
                for index in start..end {
                    if !self.place(simd, self.all[index as usize], apex, wanted, &fans_of) {
                        return false;
                    }
                }
            }
        }
        for end in ends {
            if states[end as usize].is_sampled {
                continue;
            }
            let (own, mut known) = (points[end as usize], [[0; 2]; 3]);
            let is_rough = quadrics[end as usize].bend() > ROUGH;
            for Corner { across: [next, _], sides, .. } in fans.around(end) {
                // Each surface that meets at the vertex has to stay near it.
                let is_new = !known.contains(&sides);
                let is_long = own.distance_squared(points[next as usize]) > (LONG * self.tolerance).powi(2);
                let has_midpoint = is_rough && is_long && !states[next as usize].is_sampled && next != ends[0];
                known = if is_new { [sides, known[0], known[1]] } else { known };
                for (is_due, point) in [(is_new, own), (has_midpoint, own.midpoint(points[next as usize]))] {
                    if is_due {
                        let wanted = [star.corners_of(sides[0]), star.corners_of(sides[1])];
                        if !self.place(simd, point.into(), apex, wanted, &fans_of) {
                            return false;
                        }
                    }
                }
            }
        }
        true
    }

    /// Assigns a sample. It has to be near a triangle of each of two sets, and goes to one that is in both if it can.
    #[inline(always)]
    fn place<S: Simd>(
        &mut self,
        simd: S,
        sample: [f32; 3],
        apex: Vec3A,
        wanted: [u32; 2],
        fan: &(&Prepared<S>, Option<Prepared<S>>),
    ) -> bool {
        let (point, limit) = (Vectors::splat(simd, Vec3A::from(sample) - apex), SHARE * self.tolerance);
        let (both, (low, high)) = (wanted[0] & wanted[1], fan);
        let (is_over, squared) = low.project(point);
        let mut under = (is_over & squared.simd_le(CLOSE * CLOSE * limit * limit)).to_bitmask() as u32;
        if let Some(high) = high {
            let (is_over, squared) = high.project(point);
            under |= ((is_over & squared.simd_le(CLOSE * CLOSE * limit * limit)).to_bitmask() as u32) << 16;
        }
        if under & both != 0 {
            self.assigned.push((sample, (under & both).trailing_zeros()));
            return true;
        }
        let (mut squared, squared_limit) = ([0.0; 32], limit * limit);
        let distances = low.squared_distances(point);
        let mut near = distances.simd_le(squared_limit).to_bitmask() as u32;
        distances.store_slice(&mut squared[..16]);
        if let Some(high) = high {
            let distances = high.squared_distances(point);
            near |= (distances.simd_le(squared_limit).to_bitmask() as u32) << 16;
            distances.store_slice(&mut squared[16..]);
        }
        if near & wanted[0] == 0 || near & wanted[1] == 0 {
            return false;
        }
        let (best, place) = least(&squared, near & if near & both != 0 { both } else { wanted[0] });
        self.is_strained |= best > CLOSE * CLOSE * squared_limit;
        self.assigned.push((sample, place as u32));
        true
    }

    /// Gives the triangles the samples that `assign` has found for them.
    pub fn commit(&mut self, star: &Star) {
        let triangles = star.kept().iter().chain(&star.removed).map(Corner::triangle);
        self.hand_out(triangles);
    }

    /// Replaces the samples of some triangles with those that have been assigned to their places among them.
    #[inline]
    fn hand_out(&mut self, triangles: impl Iterator<Item = usize>) {
        let Self { all, of_triangle, count, assigned, ends, .. } = self;
        if all.len() > 4 * *count + of_triangle.len() {
            let earlier = std::mem::replace(all, Vec::with_capacity(all.capacity()));
            for range in of_triangle.iter_mut() {
                let start = all.len() as u32;
                all.extend_from_slice(&earlier[range.start as usize..range.end as usize]);
                *range = start..all.len() as u32;
            }
        }
        assigned.iter().for_each(|&(_, place)| ends[place as usize] += 1);
        let (mut end, mut places) = (all.len() as u32, 0);
        for (triangle, own) in triangles.zip(&mut *ends) {
            *count -= std::mem::replace(&mut of_triangle[triangle], end..end + *own).len();
            (*own, end, places) = (end, end + *own, places + 1);
        }
        *count += assigned.len();
        all.resize(end as usize, [0.0; 3]);
        for &(sample, place) in &*assigned {
            all[ends[place as usize] as usize] = sample;
            ends[place as usize] += 1;
        }
        ends[..places].fill(0);
    }

    /// Gives each sample of these triangles to the nearest of them, which has the same labels if any does.
    pub fn share_among(&mut self, triangles: &[usize], faces: &[Face], points: &[Vec3A]) {
        let mut assigned = std::mem::take(&mut self.assigned);
        assigned.clear();
        for &own in triangles {
            for samples in self.of_triangle(own).chunks(GROUP) {
                let mut group = Group::default();
                (0..).zip(samples).for_each(|(lane, &sample)| group.set(lane, 0, sample.into()));
                // The bits of the least distance so far, after a bit for other labels, and the place of that triangle.
                let mut nearest = [u64::MAX; GROUP];
                for (place, Face { vertices, sides }) in (0..).zip(triangles.iter().map(|&triangle| faces[triangle])) {
                    let corners = vertices.map(|vertex| points[vertex as usize]);
                    let squared: [f32; GROUP] = dispatch!(self.level, simd => {
                        Prepared::splat(simd, corners).squared_distances(group.corners(simd)[0]).into()
                    });
                    let rest = u64::from(!has_labels(sides, faces[own].sides)) << 63 | place;
                    for (best, squared) in nearest.iter_mut().zip(squared) {
                        *best = (*best).min(u64::from(squared.to_bits()) << 31 | rest);
                    }
                }
                assigned.extend(samples.iter().zip(nearest).map(|(&sample, best)| (sample, best as u32 & !(1 << 31))));
            }
        }
        self.assigned = assigned;
        self.ends.resize(self.ends.len().max(triangles.len()), 0);
        self.hand_out(triangles.iter().copied());
    }
}

/// The triangles that join a point to the far sides of up to sixteen corners.
#[inline(always)]
fn fan<S: Simd>(simd: S, corners: &[Corner], apex: Vec3A, points: &[Vec3A]) -> Prepared<S> {
    let mut group = Group::default();
    for (lane, corner) in (0..GROUP).zip(corners) {
        group.set(lane, 1, points[corner.across[0] as usize] - apex);
        group.set(lane, 2, points[corner.across[1] as usize] - apex);
    }
    Prepared::new(simd, group.corners(simd))
}
