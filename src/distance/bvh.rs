//! A surface's triangles in parry's hierarchy of boxes.

use glam::DVec3;
use parry::bounding_volume::Aabb;
use parry::partitioning::{self, BvhBuildStrategy, BvhNode, BvhNodeIndex, TraversalAction};

use crate::geometry::Bounds;
use crate::geometry::triangle::{Ray, Triangle, squared_distance};
use crate::mesh::Surface;

pub struct Bvh<'a> {
    pub surface: &'a Surface,
    boxes: partitioning::Bvh,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Nearest {
    pub triangle: u32,
    pub distance: f64,
}

/// A triangle, or a group of them.
#[derive(Clone, Copy)]
pub struct Branch {
    index: BvhNodeIndex,
    pub bounds: Bounds,
    pub triangle: Option<u32>,
}

// parry has a glam of its own, so vectors cross over as arrays.
fn bounds_of(node: &BvhNode) -> Bounds {
    Bounds { min: node.mins().to_array().into(), max: node.maxs().to_array().into() }
}

fn box_of([a, b, c]: Triangle) -> Aabb {
    Aabb::new(a.min(b).min(c).to_array().into(), a.max(b).max(c).to_array().into())
}

impl<'a> Bvh<'a> {
    pub fn new(surface: &'a Surface) -> Self {
        let leaves = surface.triangles.iter().map(|&triangle| box_of(surface.corners(triangle)));
        Self { surface, boxes: partitioning::Bvh::from_iter(BvhBuildStrategy::Binned, leaves.enumerate()) }
    }

    pub fn corners(&self, triangle: u32) -> Triangle {
        self.surface.corners(self.surface.triangles[triangle as usize])
    }

    /// A triangle near the answer, such as that for a point close by, shortens the search.
    pub fn nearest(&self, point: DVec3, guess: u32) -> Nearest {
        let to_triangle = |triangle| squared_distance(self.corners(triangle), point);
        let to_box = |node: &BvhNode, _| {
            let Bounds { min, max } = bounds_of(node);
            (min - point).max(point - max).max(DVec3::ZERO).length_squared()
        };
        let first = to_triangle(guess);
        let (triangle, squared) =
            self.boxes.find_best(first, to_box, |triangle, _| Some(to_triangle(triangle))).unwrap_or((guess, first));
        Nearest { triangle, distance: squared.sqrt() }
    }

    /// Whether a ray meets any triangle within a reach.
    pub fn blocks(&self, ray: Ray, reach: f64) -> bool {
        let inverse = ray.direction.recip();
        let mut is_blocked = false;
        self.boxes.traverse(|node| {
            let Bounds { min, max } = bounds_of(node);
            let (low, high) = ((min - ray.origin) * inverse, (max - ray.origin) * inverse);
            if low.min(high).max_element().max(0.0) > low.max(high).min_element().min(reach) {
                return TraversalAction::Prune;
            }
            let hit = node.leaf_data().map(|triangle| ray.meet(self.corners(triangle)));
            is_blocked = hit.is_some_and(|(way, weights)| way > 0.0 && way < reach && weights.min_element() >= 0.0);
            if is_blocked { TraversalAction::EarlyExit } else { TraversalAction::Continue }
        });
        is_blocked
    }

    /// The triangles whose boxes touch that of this one.
    pub fn around(&self, triangle: Triangle) -> impl Iterator<Item = u32> {
        let wanted = BvhNode::leaf(box_of(triangle), 0);
        self.boxes.leaves(move |node| node.intersects(&wanted))
    }

    /// The branches just below one, or those at the top.
    pub fn branches(&self, of: Option<Branch>) -> Vec<Branch> {
        let parent = of.map(|branch| branch.index);
        let mut found = Vec::new();
        self.boxes.traverse_indexed(parent, |node, index| {
            if Some(index) == parent {
                return TraversalAction::Continue;
            }
            found.push(Branch { index, bounds: bounds_of(node), triangle: node.leaf_data() });
            TraversalAction::Prune
        });
        found
    }
}
