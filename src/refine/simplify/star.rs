//! The triangles around an edge, and what its collapse would make of them.

use glam::{DMat3, DVec3, Vec3A};

use super::half_edges::{HalfEdges, next};
use super::quadric::Quadric;

/// The cosine of the largest angle by which a collapse may rotate a triangle's normal.
const MIN_ROTATION_COSINE: f32 = 0.3;
/// Adjacent triangles count as folded if the cosine between their normals is below this.
const FOLD_COSINE: f32 = -0.7;
/// A triangle of lower quality is a sliver. Quality is twice the area over the sum of the squared edge lengths,
/// which is 0.29 for an equilateral triangle.
const SLIVER_QUALITY: f32 = 0.01;
const MAX_VALENCE: usize = 24;

/// The triangles that survive the collapse, in order around the edge. Points count from its midpoint.
#[derive(Default)]
pub struct Star {
    /// The half-edge of each triangle that starts at an end of the edge.
    pub outgoing: Vec<u32>,
    /// The vertex at which each of those ends. They form the link.
    link: Vec<u32>,
    /// The points of the link, with the first repeated at the end.
    pub rim: Vec<Vec3A>,
    /// How many of the triangles are at the start of the edge. They come first.
    at_start: usize,
    pub midpoint: Vec3A,
    /// From the start of the edge to its end.
    pub edge: Vec3A,
    /// The sum of the triangles' normals, wherever the merged vertex lies.
    pub normal: Vec3A,
    /// The volume is preserved if `normal · point` equals this.
    volume: f32,
}

impl Star {
    /// Collects an edge's star, and returns whether its link is a simple loop. Only then does the collapse
    /// keep the topology (the link condition).
    #[inline]
    pub fn gather(&mut self, half_edges: &HalfEdges, points: &[Vec3A], half_edge: u32) -> bool {
        self.outgoing.clear();
        let mut add_fan = |first: u32| {
            // The first and the last triangle around an end are the two on the edge, which the collapse removes.
            half_edges.outgoing_from(first).skip(1).take(MAX_VALENCE + 2).for_each(|each| self.outgoing.push(each));
            self.outgoing.pop();
            self.outgoing.len()
        };
        self.at_start = add_fan(half_edge);
        if !(3..=MAX_VALENCE).contains(&add_fan(half_edges.twin(half_edge))) {
            return false;
        }
        self.link.clear();
        self.link.extend(self.outgoing.iter().map(|&each| half_edges.end(each)));
        let (first, second) = self.link.split_at(self.at_start);
        if first.iter().fold(false, |any, a| second.iter().fold(any, |any, b| any | (a == b))) {
            return false;
        }

        let [start, end] = [half_edge, next(half_edge)].map(|each| points[half_edges.start(each) as usize]);
        (self.midpoint, self.edge) = (start.midpoint(end), end - start);
        self.rim.clear();
        self.rim.extend(self.link.iter().map(|&vertex| points[vertex as usize] - self.midpoint));
        self.rim.push(self.rim[0]);
        let normal_of = |rim: &[Vec3A]| rim.windows(2).map(|side| side[0].cross(side[1])).sum::<Vec3A>();
        let (first, second) = (normal_of(&self.rim[..=self.at_start]), normal_of(&self.rim[self.at_start..]));
        // The triangles on the edge pass through the midpoint, so they enclose nothing with it.
        (self.normal, self.volume) = (first + second, 0.5 * self.edge.dot(second - first));
        true
    }

    /// The point of least error among those that preserve the volume (Lindstrom and Turk, 1998).
    #[inline]
    pub fn best_point(&self, quadric: &Quadric) -> Vec3A {
        let (optimum, inverse) = quadric.minimiser();
        let direction = inverse * self.normal;
        optimum + direction * ((self.volume - self.normal.dot(optimum)) / self.normal.dot(direction))
    }

    /// The same on some planes, which come before the volume.
    pub fn best_point_on(&self, quadric: &Quadric, planes: impl Iterator<Item = (DVec3, f64)>) -> Vec3A {
        constrained_minimiser(quadric, planes.chain([(self.normal.as_dvec3(), self.volume.into())]))
    }

    /// Whether the merged vertex stays near, and no triangle flips, folds onto its neighbour or becomes a sliver,
    /// unless the star already had that fault.
    #[inline]
    pub fn accepts(&self, point: Vec3A) -> bool {
        let normal_and_quality = |apex: Vec3A, index: usize| {
            let (b, c) = (self.rim[index] - apex, self.rim[index + 1] - apex);
            let normal = b.cross(c);
            let size = normal.length();
            (normal / (size + 1e-30), size / (2.0 * (b * b + c * c - b * c).element_sum()))
        };
        let old = |index: usize| normal_and_quality(self.edge * if index < self.at_start { -0.5 } else { 0.5 }, index);
        let new = |index: usize| normal_and_quality(point, index);
        let count = self.outgoing.len();
        let (mut previous_old, mut previous_new) = (old(count - 1).0, new(count - 1).0);
        let (mut worst_old, mut worst_new) = (SLIVER_QUALITY, SLIVER_QUALITY);
        let mut is_near = false;
        for index in 0..count {
            let ((old, old_quality), (new, new_quality)) = (old(index), new(index));
            // A sliver's own normal is unreliable, so the star's normal is used instead.
            let keeps_orientation = (old_quality < SLIVER_QUALITY || new.dot(old) > MIN_ROTATION_COSINE)
                && (new.dot(self.normal) > 0.0 || (old.dot(self.normal) < 0.0 && old_quality >= SLIVER_QUALITY));
            let fold = new.dot(previous_new);
            if !keeps_orientation || (fold < FOLD_COSINE && fold < old.dot(previous_old)) {
                return false;
            }
            (previous_old, previous_new) = (old, new);
            worst_old = if old_quality < worst_old { old_quality } else { worst_old };
            worst_new = if new_quality < worst_new { new_quality } else { worst_new };
            is_near |= point.length_squared() <= self.rim[index].length_squared();
        }
        is_near && worst_new >= worst_old && worst_new > 0.0
    }
}

/// The point of least error on some planes `normal · point = offset`. One that is nearly parallel to the freedom
/// that the earlier ones leave is passed over.
pub fn constrained_minimiser(quadric: &Quadric, planes: impl Iterator<Item = (DVec3, f64)>) -> Vec3A {
    let (optimum, inverse) = quadric.minimiser();
    let (mut point, mut inverse) = (optimum.as_dvec3(), inverse.as_dmat3());
    // Projects onto the directions that are still free.
    let mut freedom = DMat3::IDENTITY;
    let outer = |a: DVec3| DMat3::from_cols(a * a.x, a * a.y, a * a.z);
    for (normal, offset) in planes {
        let free_part = freedom * normal;
        if free_part.length_squared() > 1e-3 * normal.length_squared() {
            let direction = inverse * normal;
            point += direction * ((offset - normal.dot(point)) / normal.dot(direction));
            inverse -= outer(direction) / normal.dot(direction);
            freedom -= outer(free_part.normalize());
        }
    }
    point.as_vec3a()
}
