//! A bounding volume hierarchy over a surface's triangles, built on parry's.

use glam::DVec3;
use parry::bounding_volume::Aabb;
use parry::partitioning::{self, BvhBuildStrategy, BvhNode, BvhNodeIndex, TraversalAction};

use crate::geometry::Bounds;
use crate::geometry::triangle::{Ray, Triangle, squared_distance};
use crate::mesh::Surface;

pub struct Bvh<'a> {
    pub surface: &'a Surface,
    tree: partitioning::Bvh,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Nearest {
    pub triangle: u32,
    pub distance: f64,
}

/// A node of the hierarchy.
#[derive(Clone, Copy)]
pub struct Node {
    index: BvhNodeIndex,
    pub bounds: Bounds,
    /// The triangle of a leaf; `None` for an inner node.
    pub triangle: Option<u32>,
}

// parry uses its own version of glam, so vectors are converted through arrays.
fn bounds_of(node: &BvhNode) -> Bounds {
    Bounds { min: node.mins().to_array().into(), max: node.maxs().to_array().into() }
}

fn box_of([a, b, c]: Triangle) -> Aabb {
    Aabb::new(a.min(b).min(c).to_array().into(), a.max(b).max(c).to_array().into())
}

impl<'a> Bvh<'a> {
    pub fn new(surface: &'a Surface) -> Self {
        let leaves = surface.triangles.iter().map(|&triangle| box_of(surface.corners(triangle)));
        Self { surface, tree: partitioning::Bvh::from_iter(BvhBuildStrategy::Binned, leaves.enumerate()) }
    }

    pub fn corners(&self, triangle: u32) -> Triangle {
        self.surface.corners(self.surface.triangles[triangle as usize])
    }

    /// The triangle nearest to a point. A good `guess`, such as the result for a nearby point, shortens the search.
    pub fn nearest(&self, point: DVec3, guess: u32) -> Nearest {
        let to_triangle = |triangle| squared_distance(self.corners(triangle), point);
        let to_box = |node: &BvhNode, _| {
            let Bounds { min, max } = bounds_of(node);
            (min - point).max(point - max).max(DVec3::ZERO).length_squared()
        };
        let to_guess = to_triangle(guess);
        let (triangle, squared) = self
            .tree
            .find_best(to_guess, to_box, |triangle, _| Some(to_triangle(triangle)))
            .unwrap_or((guess, to_guess));
        Nearest { triangle, distance: squared.sqrt() }
    }

    /// Whether a ray hits any triangle at a t between 0 and `max_t`.
    pub fn is_occluded(&self, ray: Ray, max_t: f64) -> bool {
        let inverse = ray.direction.recip();
        let mut is_hit = false;
        self.tree.traverse(|node| {
            let Bounds { min, max } = bounds_of(node);
            let (low, high) = ((min - ray.origin) * inverse, (max - ray.origin) * inverse);
            if low.min(high).max_element().max(0.0) > low.max(high).min_element().min(max_t) {
                return TraversalAction::Prune;
            }
            let hit = node.leaf_data().map(|triangle| ray.intersect_plane(self.corners(triangle)));
            is_hit = hit.is_some_and(|(t, barycentric)| t > 0.0 && t < max_t && barycentric.min_element() >= 0.0);
            if is_hit { TraversalAction::EarlyExit } else { TraversalAction::Continue }
        });
        is_hit
    }

    /// The triangles whose bounding boxes overlap or touch that of this triangle.
    pub fn overlapping(&self, triangle: Triangle) -> impl Iterator<Item = u32> {
        let query = BvhNode::leaf(box_of(triangle), 0);
        self.tree.leaves(move |node| node.intersects(&query))
    }

    /// The children of a node, or the top-level nodes for `None`.
    pub fn children(&self, parent: Option<Node>) -> Vec<Node> {
        let parent = parent.map(|node| node.index);
        let mut found = Vec::new();
        self.tree.traverse_indexed(parent, |node, index| {
            if Some(index) == parent {
                return TraversalAction::Continue;
            }
            found.push(Node { index, bounds: bounds_of(node), triangle: node.leaf_data() });
            TraversalAction::Prune
        });
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mesh::fixtures::{assert_near, cube, random_point, sphere};

    #[test]
    fn the_nearest_triangle_matches_brute_force_for_any_guess() {
        let mut random = fastrand::Rng::with_seed(1);
        let surface = sphere(2);
        let bvh = Bvh::new(&surface);
        for guess in 0..surface.triangles.len() as u32 {
            let point = random_point(&mut random, 2.0);
            let distances =
                surface.triangles.iter().map(|&triangle| squared_distance(surface.corners(triangle), point));
            assert_near(bvh.nearest(point, guess).distance, distances.fold(f64::INFINITY, f64::min).sqrt(), 1e-12);
        }
    }

    #[test]
    fn only_triangles_ahead_and_in_range_occlude_a_ray() {
        let surface = cube(0.0, 1.0);
        let bvh = Bvh::new(&surface);
        let ray = Ray { origin: DVec3::new(-2.0, 0.3, 0.6), direction: DVec3::X };
        assert!(bvh.is_occluded(ray, 2.1));
        assert!(!bvh.is_occluded(ray, 1.9));
        assert!(!bvh.is_occluded(Ray { direction: DVec3::NEG_X, ..ray }, f64::INFINITY));
    }
}
