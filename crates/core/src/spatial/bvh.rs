//! A bounding volume hierarchy over a surface's triangles, split by the surface area heuristic (Wald, 2007).

use std::borrow::Cow;

use glam::DVec3;

use crate::geometry::Bounds;
use crate::geometry::triangle::{Ray, Triangle, squared_distance};
use crate::mesh::TriangleMesh;
use crate::parallel;

/// The candidate splits along an axis.
const BINS: usize = 8;
/// Smaller subtrees are not worth handing to another thread.
const PARALLEL_TRIANGLES: usize = 1 << 12;

pub struct Bvh<'a> {
    surface: Cow<'a, TriangleMesh>,
    /// In depth-first order, so a subtree of n triangles is a run of 2n − 1 nodes.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub bounds: Bounds,
    /// How many triangles the subtree has.
    triangles: u32,
    /// The triangle of a leaf.
    first: u32,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Nearest {
    pub triangle: u32,
    pub distance: f64,
}

impl Node {
    /// The triangle, if this is a leaf.
    #[inline]
    pub fn triangle(&self) -> Option<u32> {
        (self.triangles == 1).then_some(self.first)
    }

    /// The number of nodes in the subtree. Skipping so many passes over it.
    #[inline]
    pub fn size(&self) -> usize {
        2 * self.triangles as usize - 1
    }

    #[inline]
    pub fn squared_distance(&self, point: DVec3) -> f64 {
        (self.bounds.min - point).max(point - self.bounds.max).max(DVec3::ZERO).length_squared()
    }
}

impl<'a> Bvh<'a> {
    pub fn new(surface: &'a TriangleMesh) -> Self {
        Self::of(Cow::Borrowed(surface))
    }

    pub fn of(surface: Cow<'a, TriangleMesh>) -> Self {
        let leaf = |(first, &triangle)| Node { bounds: Bounds::of(surface.corners(triangle)), triangles: 1, first };
        let mut leaves = Vec::from_iter((0..).zip(&surface.triangles).map(leaf));
        let mut nodes = vec![Node::default(); (2 * leaves.len()).saturating_sub(1)];
        if !leaves.is_empty() {
            build(&mut leaves, &mut nodes);
        }
        Self { surface, nodes }
    }

    #[inline]
    pub fn corners(&self, triangle: u32) -> Triangle {
        self.surface.corners(self.surface.triangles[triangle as usize])
    }

    /// The indices of the two nodes below one that is no leaf.
    #[inline]
    pub fn children(&self, index: usize) -> [usize; 2] {
        [index + 1, index + 1 + self.nodes[index + 1].size()]
    }

    /// `guess` is any triangle. One near the answer, such as that for a point close by, shortens the search.
    pub fn nearest(&self, point: DVec3, guess: u32) -> Nearest {
        let mut best = (guess, squared_distance(self.corners(guess), point));
        self.search(0, point, &mut best);
        Nearest { triangle: best.0, distance: best.1.sqrt() }
    }

    /// Lowers `best`, a triangle and its squared distance, by what a subtree has. The nearer child goes first.
    fn search(&self, index: usize, point: DVec3, best: &mut (u32, f64)) {
        if let Some(triangle) = self.nodes[index].triangle() {
            let squared = squared_distance(self.corners(triangle), point);
            if squared < best.1 {
                *best = (triangle, squared);
            }
            return;
        }
        let [left, right] = self.children(index);
        let (left, right) =
            ((left, self.nodes[left].squared_distance(point)), (right, self.nodes[right].squared_distance(point)));
        for (child, squared) in if left.1 <= right.1 { [left, right] } else { [right, left] } {
            if squared < best.1 {
                self.search(child, point, best);
            }
        }
    }

    /// Whether a ray hits any triangle before its parameter reaches `max_t`.
    pub fn is_occluded(&self, ray: Ray, max_t: f64) -> bool {
        let inverse = ray.direction.recip();
        let enters = |Bounds { min, max }| {
            let (low, high) = ((min - ray.origin) * inverse, (max - ray.origin) * inverse);
            low.min(high).max_element().max(0.0) <= low.max(high).min_element().min(max_t)
        };
        self.leaves(enters).any(|triangle| {
            let (t, weights) = ray.intersect_plane(self.corners(triangle));
            t > 0.0 && t < max_t && weights.min_element() >= 0.0
        })
    }

    /// The triangles for which `is_wanted` holds of their own box and of every box above it.
    fn leaves(&self, is_wanted: impl Fn(Bounds) -> bool) -> impl Iterator<Item = u32> {
        let mut index = 0;
        std::iter::from_fn(move || {
            loop {
                let node = self.nodes.get(index)?;
                let is_entered = is_wanted(node.bounds);
                index += if is_entered { 1 } else { node.size() };
                if is_entered && node.triangles == 1 {
                    return Some(node.first);
                }
            }
        })
    }
}

/// Fills `nodes` with the subtree over some leaves, which it reorders.
fn build(leaves: &mut [Node], nodes: &mut [Node]) {
    if let [leaf] = leaves {
        nodes[0] = *leaf;
        return;
    }
    let triangles = leaves.len();
    let split = partition(leaves);
    let (left, right) = leaves.split_at_mut(split);
    let (left_nodes, right_nodes) = nodes[1..].split_at_mut(2 * split - 1);
    if triangles > PARALLEL_TRIANGLES {
        parallel::join(|| build(left, left_nodes), || build(right, right_nodes));
    } else {
        build(left, left_nodes);
        build(right, right_nodes);
    }
    nodes[0] =
        Node { bounds: left_nodes[0].bounds.union(right_nodes[0].bounds), triangles: triangles as u32, first: 0 };
}

/// Moves the leaves of the left child to the front, and returns how many they are.
fn partition(leaves: &mut [Node]) -> usize {
    let centre = |leaf: &Node| leaf.bounds.min + leaf.bounds.max;
    let centres = Bounds::of(leaves.iter().map(centre));
    let axis = (centres.max - centres.min).max_position();
    let scale = BINS as f64 / (centres.max - centres.min)[axis];
    if leaves.len() == 2 || !scale.is_finite() {
        return leaves.len() / 2;
    }
    let bin_of = |leaf: &Node| (((centre(leaf)[axis] - centres.min[axis]) * scale) as usize).min(BINS - 1);
    let mut bins = [(Bounds::default(), 0); BINS];
    for leaf in &*leaves {
        let (bounds, count) = &mut bins[bin_of(leaf)];
        (*bounds, *count) = (bounds.union(leaf.bounds), *count + 1);
    }

    // The first and the last bin are never empty, so neither is a child.
    let cost = |bins: &[(Bounds, u32)]| {
        let (bounds, count) = bins.iter().fold((Bounds::default(), 0), |all, bin| (all.0.union(bin.0), all.1 + bin.1));
        let sides = bounds.max - bounds.min;
        (sides.x * sides.y + sides.y * sides.z + sides.z * sides.x) * f64::from(count)
    };
    let costs = (1..BINS).map(|split| (cost(&bins[..split]) + cost(&bins[split..]), split));
    let best = costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |(_, split)| split);
    let mut count = 0;
    for index in 0..leaves.len() {
        if bin_of(&leaves[index]) < best {
            leaves.swap(index, count);
            count += 1;
        }
    }
    count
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
