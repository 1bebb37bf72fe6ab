//! The triangles around an edge, and what its collapse would make of them.

use glam::{BVec4A, DMat3, DVec3, Vec3A, Vec4};

use super::half_edges::{HalfEdges, next};
use super::lanes::Lanes;
use super::quadric::Quadric;

/// The cosine of the largest angle by which a collapse may rotate a triangle's normal.
const MIN_ROTATION_COSINE: f32 = 0.3;
/// Adjacent triangles count as folded if the cosine between their normals is below this.
const FOLD_COSINE: f32 = -0.7;
/// A triangle of lower quality is a sliver. Quality is twice the area over the sum of the squared edge lengths,
/// which is 0.29 for an equilateral triangle.
const SLIVER_QUALITY: f32 = 0.01;
const MAX_VALENCE: usize = 24;
const CAPACITY: usize = 32;

/// The triangles that survive the collapse, in order around the edge. Points count from its midpoint.
#[derive(Default)]
pub struct Star {
    count: usize,
    /// The half-edge of each triangle that starts at an end of the edge, and the vertex of the link at which it ends.
    outgoing: [u32; CAPACITY],
    link: [u32; CAPACITY],
    /// The points of the link, and which end each triangle has, as −0.5 or 0.5. Both start over after `count`.
    rim: [Vec3A; CAPACITY],
    along_edge: [f32; CAPACITY],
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
        let [start, end] = [half_edge, next(half_edge)].map(|each| points[half_edges.start(each) as usize]);
        (self.midpoint, self.edge) = (start.midpoint(end), end - start);
        let mut count = 0;
        let mut normals = [Vec3A::ZERO; 2];
        let mut at_start = 0;
        // A bit for each vertex of the link, by its index modulo 64, so that few stars need a search for repeats.
        let mut seen = [0u64; 2];
        for (side, first) in [half_edge, half_edges.twin(half_edge)].into_iter().enumerate() {
            // The first and the last triangle around an end are the two on the edge, which the collapse removes.
            let last = next(half_edges.twin(first));
            let mut each = half_edges.turn(first);
            let mut vertex = half_edges.end(each);
            let mut point = points[vertex as usize] - self.midpoint;
            at_start = count;
            while each != last {
                if count == MAX_VALENCE {
                    return false;
                }
                (self.outgoing[count], self.link[count]) = (each, vertex);
                (self.rim[count], self.along_edge[count]) = (point, side as f32 - 0.5);
                seen[side] |= 1 << (vertex % 64);
                count += 1;
                each = half_edges.turn(each);
                vertex = half_edges.end(each);
                let following = points[vertex as usize] - self.midpoint;
                normals[side] += std::mem::replace(&mut point, following).cross(following);
            }
        }
        let (first, second) = self.link[..count].split_at(at_start);
        if count < 3 || (seen[0] & seen[1] != 0 && first.iter().any(|vertex| second.contains(vertex))) {
            return false;
        }
        for index in 0..5 {
            (self.rim[count + index], self.along_edge[count + index]) = (self.rim[index], self.along_edge[index]);
        }
        // The triangles on the edge pass through the midpoint, so they enclose nothing with it.
        (self.count, self.normal, self.volume) =
            (count, normals[0] + normals[1], 0.5 * self.edge.dot(normals[1] - normals[0]));
        true
    }

    pub fn outgoing(&self) -> &[u32] {
        &self.outgoing[..self.count]
    }

    pub fn link(&self) -> &[u32] {
        &self.link[..self.count]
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
        let [sliver, zero] = [SLIVER_QUALITY, 0.0].map(Vec4::splat);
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
            && worst_new.min_element() >= worst_old.min_element()
            && point.length_squared() <= radius.max_element()
    }
}

/// The point of least error on some planes `normal · point = offset`. One that is nearly parallel to the freedom
/// that the earlier ones leave is passed over.
fn constrained_minimiser(quadric: &Quadric, planes: impl Iterator<Item = (DVec3, f64)>) -> Vec3A {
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
