//! A k-d tree over points, stored in a slice with each subtree's root at its middle.

use glam::DVec3;

use crate::geometry::Bounds;

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub point: DVec3,
    pub id: usize,
    /// Of the subtree.
    bounds: Bounds,
}

impl Node {
    pub fn new(point: DVec3, id: usize) -> Self {
        Self { point, id, bounds: Bounds::default() }
    }
}

/// Reorders nodes into a tree.
pub fn arrange(nodes: &mut [Node]) {
    if nodes.is_empty() {
        return;
    }
    let bounds = Bounds::of(nodes.iter().map(|node| node.point));
    let axis = (bounds.max - bounds.min).max_position();
    let (left, root, right) =
        nodes.select_nth_unstable_by(nodes.len() / 2, |a, b| a.point[axis].total_cmp(&b.point[axis]));
    root.bounds = bounds;
    arrange(left);
    arrange(right);
}

/// Visits the points in a box, its faces included.
pub fn for_each_within(tree: &[Node], within: &Bounds, visit: &mut impl FnMut(&Node)) {
    let touches = |min: DVec3, max: DVec3| min.cmple(within.max).all() && within.min.cmple(max).all();
    let middle = tree.len() / 2;
    let Some(root) = tree.get(middle).filter(|root| touches(root.bounds.min, root.bounds.max)) else { return };
    if touches(root.point, root.point) {
        visit(root);
    }
    for_each_within(&tree[..middle], within, visit);
    for_each_within(&tree[middle + 1..], within, visit);
}
