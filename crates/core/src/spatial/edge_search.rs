//! Finds intersecting triangles where their axis-aligned boxes tell little, as in a fan, where all overlap.
//!
//! Two triangles without a common edge intersect if an edge of one touches the other and ends at none of its
//! vertices. So the search is by edges, and one from the hub of a fan need not look at that fan.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::DVec3;
use rayon::prelude::*;

use super::obb_tree::ObbTree;
use crate::geometry::triangle::touches_segment;
use crate::mesh::TriangleMesh;

/// The ends of an edge in ascending order, and one triangle that has it.
type Side = ([u32; 2], u32);

/// Whether each triangle intersects another. `overlap` decides it for two that have a common edge.
pub fn intersecting(surface: &TriangleMesh, overlap: impl Fn([u32; 3], [u32; 3]) -> bool + Sync) -> Vec<bool> {
    let corners = |triangle: u32| surface.triangles[triangle as usize];
    let count = surface.triangles.len();
    let proper = Vec::from_iter((0..count as u32).filter(|&triangle| surface.normal(corners(triangle)) != DVec3::ZERO));
    if proper.is_empty() {
        return vec![false; count];
    }
    let sides_of = |&triangle: &u32| {
        let [a, b, c] = corners(triangle);
        [[a, b], [b, c], [c, a]].map(|[from, to]| ([from.min(to), from.max(to)], triangle))
    };
    let mut sides: Vec<Side> = proper.iter().flat_map(sides_of).collect();
    sides.par_sort_unstable();

    let tree = ObbTree::new(surface, &proper);
    let flags = |count| Vec::from_iter((0..count).map(|_| AtomicBool::new(false)));
    let search = Search { surface, is_marked: flags(count), is_all_marked: flags(tree.nodes.len()), tree };
    sides.par_chunk_by(|a, b| a.0 == b.0).for_each(|edge| {
        for &(_, own) in edge {
            if edge.iter().any(|&(_, other)| other != own && overlap(corners(own), corners(other))) {
                search.mark(own);
            }
        }
        search.visit(search.tree.nodes.len() - 1, edge, &mut false);
    });
    search.is_marked.into_iter().map(AtomicBool::into_inner).collect()
}

struct Search<'a> {
    surface: &'a TriangleMesh,
    tree: ObbTree,
    is_marked: Vec<AtomicBool>,
    /// For each node. It spares listing every pair where each triangle intersects many.
    is_all_marked: Vec<AtomicBool>,
}

impl Search<'_> {
    fn mark(&self, triangle: u32) {
        self.is_marked[triangle as usize].store(true, Relaxed);
    }

    /// Marks the triangles of a subtree that an edge touches, and with the first of them those of the edge.
    fn visit(&self, index: usize, edge: &[Side], has_touched: &mut bool) {
        let node = &self.tree.nodes[index];
        let ends = edge[0].0;
        let segment = ends.map(|end| self.surface.vertex(end));
        if node.hub.is_some_and(|hub| ends.contains(&hub))
            || (*has_touched && self.is_all_marked[index].load(Relaxed))
            || !node.may_touch(segment)
        {
            return;
        }
        let is_all_marked = if let Some(children) = node.children {
            children.into_iter().for_each(|child| self.visit(child, edge, has_touched));
            children.into_iter().all(|child| self.is_all_marked[child].load(Relaxed))
        } else {
            let triangles = &self.tree.triangles[node.run.clone()];
            for &triangle in triangles {
                let corners = self.surface.triangles[triangle as usize];
                if !ends.iter().any(|end| corners.contains(end))
                    && touches_segment(self.surface.corners(corners), segment)
                {
                    self.mark(triangle);
                    if !std::mem::replace(has_touched, true) {
                        edge.iter().for_each(|&(_, own)| self.mark(own));
                    }
                }
            }
            triangles.iter().all(|&triangle| self.is_marked[triangle as usize].load(Relaxed))
        };
        if is_all_marked {
            self.is_all_marked[index].store(true, Relaxed);
        }
    }
}
