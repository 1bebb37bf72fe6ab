//! The greatest distance between two points.
//!
//! Since |a − b|² = 2|a|² + 2|b|² − |a + b|², a far point is one that is near −a. Unlike a box's far corner, that bound
//! stays tight on a ball about the origin, where nearly every point has a partner as good as the best.

use glam::DVec3;

use isomarch_core::geometry::Bounds;
use isomarch_core::mesh::TriangleMesh;

/// The root of a k-d tree lies in the middle of its slice.
#[derive(Default)]
struct Node {
    point: DVec3,
    /// Of the subtree.
    bounds: Bounds,
    /// The greatest squared length in the subtree.
    reach: f64,
}

pub fn of(mesh: &TriangleMesh) -> f64 {
    let mut tree = Vec::from_iter(mesh.vertices.iter().map(|&vertex| Node { point: vertex.into(), ..Node::default() }));
    arrange(&mut tree);
    tree.iter().fold(0.0, |best, node| furthest(&tree, node.point, best)).sqrt()
}

fn arrange(nodes: &mut [Node]) {
    if nodes.is_empty() {
        return;
    }
    let bounds = Bounds::of(nodes.iter().map(|node| node.point));
    let reach = nodes.iter().map(|node| node.point.length_squared()).fold(0.0, f64::max);
    let axis = (bounds.max - bounds.min).max_position();
    let (left, root, right) =
        nodes.select_nth_unstable_by(nodes.len() / 2, |a, b| a.point[axis].total_cmp(&b.point[axis]));
    (root.bounds, root.reach) = (bounds, reach);
    arrange(left);
    arrange(right);
}

/// Raises `best`, a squared distance, by what a subtree has.
fn furthest(tree: &[Node], from: DVec3, best: f64) -> f64 {
    let middle = tree.len() / 2;
    let Some(Node { point, bounds, reach }) = tree.get(middle) else { return best };
    let gap = (bounds.min + from).max(-from - bounds.max).max(DVec3::ZERO);
    if 2.0 * (from.length_squared() + reach) - gap.length_squared() <= best {
        return best;
    }
    furthest(&tree[middle + 1..], from, furthest(&tree[..middle], from, best.max(point.distance_squared(from))))
}
