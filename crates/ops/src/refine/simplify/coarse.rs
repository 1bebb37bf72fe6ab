//! The simplified triangles of a block, arranged for finding those near a box or a point.

use glam::Vec3A;

use super::group::Labelled;
use isomarch_core::geometry::triangle::squared_distance;
use isomarch_core::spatial::box_tree::{Aabb, BoxTree, Nearest};

/// Triangles that are large beside those of a `Nearby`, with a tree of them one by one.
pub struct Coarse {
    pub triangles: Vec<Labelled>,
    pub tree: BoxTree,
}

impl Coarse {
    pub fn new(points: &[Vec3A], triangles: &[[u32; 3]], sides: &[[u32; 2]]) -> Self {
        let corners = triangles.iter().map(|triangle| triangle.map(|vertex| points[vertex as usize]));
        let triangles = Vec::from_iter(corners.zip(sides.iter().copied()));
        Self {
            tree: BoxTree::new(&Vec::from_iter(triangles.iter().map(|&(triangle, _)| Aabb::of(triangle)))),
            triangles,
        }
    }

    /// The nearest of the triangles that `counts` takes, within a squared distance `best`. It stops at `enough` or less.
    pub fn nearest(&self, point: Vec3A, [enough, best]: [f32; 2], counts: impl Fn(usize) -> bool) -> Nearest {
        let measure = |item: u32| match counts(item as usize) {
            true => squared_distance(self.triangles[item as usize].0.map(Vec3A::as_dvec3), point.as_dvec3()) as f32,
            false => f32::INFINITY,
        };
        self.tree.nearest(point, Nearest { item: 0, squared: best }, enough, &measure)
    }

    /// Whether one may come within this distance of a box.
    #[inline]
    pub fn may_be_near(&self, index: u32, aabb: Aabb, distance: f32) -> bool {
        let Some(&(triangle @ [a, b, c], _)) = self.triangles.get(index as usize) else { return false };
        let (own, middle, half) =
            (Aabb::of(triangle).grown(distance), aabb.min.midpoint(aabb.max), 0.5 * (aabb.max - aabb.min));
        let is_beyond = |normal: Vec3A, height: f32| {
            let gap = (height - normal.abs().dot(half)).max(0.0);
            gap * gap > 1.01 * distance * distance * normal.length_squared()
        };
        let normal = (b - a).cross(c - a);
        let is_outside = |[from, to]: [Vec3A; 2]| {
            let outwards = (to - from).cross(normal);
            is_beyond(outwards, outwards.dot(middle - from))
        };
        (own.min.cmple(aabb.max) & own.max.cmpge(aabb.min)).all()
            && !(is_beyond(normal, normal.dot(middle - a).abs())
                | is_outside([a, b])
                | is_outside([b, c])
                | is_outside([c, a]))
    }

    /// Those that may come within this distance of a box. `near` is scratch.
    #[inline]
    pub fn near(&self, aabb: Aabb, distance: f32, near: &mut Vec<u32>) -> impl Iterator<Item = u32> {
        near.clear();
        self.tree.for_touching(aabb.grown(distance), |index| near.push(index));
        near.iter().copied().filter(move |&index| self.may_be_near(index, aabb, distance))
    }
}
