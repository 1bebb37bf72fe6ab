//! A hierarchy of oriented boxes (Gottschalk, Lin and Manocha, 1996), which fit long thin triangles at any slant.

use std::ops::Range;

use glam::{DMat3, DVec3};

use crate::geometry::Bounds;
use crate::mesh::TriangleMesh;

const LEAF_TRIANGLES: usize = 4;
/// A vertex with more triangles than this is the hub of a fan.
const HUB_VALENCE: u32 = 32;

pub struct ObbTree {
    /// The root is the last.
    pub nodes: Vec<Node>,
    /// Triangle indices, ordered so that those of each subtree are a run.
    pub triangles: Vec<u32>,
}

pub struct Node {
    /// From world coordinates to those of `bounds`.
    rotation: DMat3,
    bounds: Bounds,
    /// A vertex that all triangles of the subtree have.
    pub hub: Option<u32>,
    /// The subtree's part of `ObbTree::triangles`.
    pub run: Range<usize>,
    pub children: Option<[usize; 2]>,
}

struct Item {
    triangle: u32,
    hub: Option<u32>,
    centroid: DVec3,
}

impl Node {
    /// Never false for a segment that touches a triangle of the subtree.
    pub fn may_touch(&self, [from, to]: [DVec3; 2]) -> bool {
        let (start, step) = (self.rotation * from, self.rotation * (to - from));
        let (low, high) = (self.bounds.min - start, self.bounds.max - start);
        let (mut enter, mut leave) = (0.0f64, 1.0f64);
        for axis in 0..3 {
            let (a, b) = (low[axis] / step[axis], high[axis] / step[axis]);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        enter <= leave
    }
}

impl ObbTree {
    /// The tree over some of a surface's triangles, of which there must be at least one.
    pub fn new(surface: &TriangleMesh, triangles: &[u32]) -> Self {
        let mut valences = vec![0u32; surface.vertices.len()];
        surface.triangles.as_flattened().iter().for_each(|&vertex| valences[vertex as usize] += 1);
        let item = |&triangle: &u32| {
            let corners = surface.triangles[triangle as usize];
            let hub = corners.into_iter().max_by_key(|&vertex| (valences[vertex as usize], vertex));
            let centroid = surface.corners(corners).iter().sum::<DVec3>() / 3.0;
            Item { triangle, hub: hub.filter(|&hub| valences[hub as usize] > HUB_VALENCE), centroid }
        };
        let mut items = Vec::from_iter(triangles.iter().map(item));
        let mut nodes = Vec::new();
        // Far more than the rounding errors of `may_touch`.
        let margin = 1e-13 * surface.bounds().max_abs_coordinate();
        build(surface, margin, &mut items, 0, &mut nodes);
        Self { nodes, triangles: items.into_iter().map(|item| item.triangle).collect() }
    }
}

/// Adds the subtree over some items, which it reorders, and returns its root. `start` is the place of the first.
fn build(surface: &TriangleMesh, margin: f64, items: &mut [Item], start: usize, nodes: &mut Vec<Node>) -> usize {
    let hub = items[0].hub.filter(|&hub| items.iter().all(|item| item.hub == Some(hub)));
    let corners = |item: &Item| surface.corners(surface.triangles[item.triangle as usize]);
    let split = (items.len() > LEAF_TRIANGLES).then(|| partition(surface, items, hub.is_some()));

    // Thin triangles that lie close together are nearly parallel, so the middle one gives the axes.
    let [a, b, c] = corners(&items[items.len() / 2]);
    let longest = [b - a, c - b, a - c].into_iter().max_by(|p, q| p.length_squared().total_cmp(&q.length_squared()));
    let along = longest.and_then(DVec3::try_normalize).unwrap_or(DVec3::X);
    let normal = (b - a).cross(c - a).try_normalize().unwrap_or(DVec3::Z);
    let rotation = DMat3::from_cols(along, normal.cross(along), normal).transpose();
    let Bounds { min, max } = Bounds::of(items.iter().flat_map(corners).map(|corner| rotation * corner));
    let bounds = Bounds { min: min - margin, max: max + margin };

    let children = split.map(|split| {
        let (left, right) = items.split_at_mut(split);
        [build(surface, margin, left, start, nodes), build(surface, margin, right, start + split, nodes)]
    });
    nodes.push(Node { rotation, bounds, hub, run: start..start + items.len(), children });
    nodes.len() - 1
}

/// Sorts the items along their longest axis, and returns how many go to the left child. A fan stays together
/// until it has a subtree to itself, so that a search from its hub can pass over it in one step.
fn partition(surface: &TriangleMesh, items: &mut [Item], is_one_fan: bool) -> usize {
    let fan = |item: &Item| item.hub.filter(|_| !is_one_fan);
    let position = |item: &Item| fan(item).map_or(item.centroid, |hub| surface.vertex(hub));
    let Bounds { min, max } = Bounds::of(items.iter().map(position));
    let axis = (max - min).max_position();
    items.sort_unstable_by(|a, b| position(a)[axis].total_cmp(&position(b)[axis]).then(a.hub.cmp(&b.hub)));
    let middle = items.len() / 2;
    let parts_no_fan = |&split: &usize| fan(&items[split]).is_none() || items[split].hub != items[split - 1].hub;
    (1..items.len()).filter(parts_no_fan).min_by_key(|split| split.abs_diff(middle)).unwrap_or(middle)
}
