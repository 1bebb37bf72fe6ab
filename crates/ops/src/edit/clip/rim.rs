//! The outline of a cut within one layer, and the cap that fills it.

use std::collections::BTreeMap;

use glam::DVec3;
use itertools::Itertools;

use super::rounded;
use isomarch_core::geometry::{Bounds, Plane, triangulate};

/// Directed edges, with the cap on their left as seen from the removed side. They form loops, and chains whose ends lie
/// in the grid's planes.
#[derive(Default)]
pub struct Rim {
    edges: Vec<[u32; 2]>,
}

impl Rim {
    pub fn add(&mut self, edge: [u32; 2]) {
        self.edges.push(edge);
    }

    /// Merges the ends of edges that rounding, or the move onto the plane, could reverse, in the rim and in the
    /// triangles at it. A vertex in one of the grid's planes stays, since the next layer has it too.
    pub fn collapse_short_edges(
        &mut self,
        vertices: &[[f64; 3]],
        tiers: &[i32],
        limit: f64,
        triangles: &mut Vec<[u32; 3]>,
    ) {
        let is_short = |a: u32, b: u32| DVec3::from(vertices[a as usize]).distance(vertices[b as usize].into()) < limit;
        if !self.edges.iter().any(|&[a, b]| is_short(a, b)) {
            return;
        }
        let mut next = BTreeMap::from_iter(self.edges.iter().map(|&[from, to]| (from, to)));
        let mut previous = BTreeMap::from_iter(self.edges.iter().map(|&[from, to]| (to, from)));
        let mut merged = BTreeMap::new();
        for &[vertex, _] in self.edges.iter().filter(|edge| tiers[edge[0] as usize] % 2 != 0) {
            let (Some(&before), Some(&after)) = (previous.get(&vertex), next.get(&vertex)) else { continue };
            let is_triangle = before == after || next.get(&after) == Some(&before);
            if let Some(near) = [before, after].into_iter().find(|&near| !is_triangle && is_short(vertex, near)) {
                merged.insert(vertex, near);
                next.insert(before, after);
                previous.insert(after, before);
                next.remove(&vertex);
            }
        }
        self.edges = self.edges.iter().filter_map(|&[from, _]| Some([from, *next.get(&from)?])).collect();
        for vertex in triangles.as_flattened_mut() {
            while let Some(&near) = merged.get(vertex) {
                *vertex = near;
            }
        }
        triangles.retain(|[a, b, c]| a != b && b != c && c != a);
    }

    /// `None` if the outline is not simple.
    pub fn cap(mut self, vertices: &[[f64; 3]], tiers: &[i32], plane: Plane) -> Option<Vec<[u32; 3]>> {
        self.join_chains(vertices, tiers)?;
        let corners = Vec::from_iter(self.edges.as_flattened().iter().copied().unique());
        let index_of = foldhash::HashMap::from_iter(corners.iter().copied().zip(0..));
        let edges = Vec::from_iter(self.edges.iter().map(|edge| edge.map(|vertex| index_of[&vertex])));
        // Seen along the nearest axis, the points need no arithmetic, so they are judged just as they will be written.
        let axis = plane.normal.abs().max_position();
        let [x, y] = if plane.normal[axis] > 0.0 { [1, 2] } else { [2, 1] }.map(|other| (axis + other) % 3);
        let attempt = |position: fn([f64; 3]) -> DVec3| {
            let points =
                corners.iter().map(|&vertex| position(vertices[vertex as usize])).map(|point| [point[x], point[y]]);
            triangulate(&Vec::from_iter(points), &edges)
        };
        let triangles = attempt(rounded).or_else(|| attempt(DVec3::from))?;
        Some(triangles.into_iter().map(|triangle| triangle.map(|corner| corners[corner])).collect())
    }

    /// Closes the chains along the lines in which the cutting plane meets the grid's planes. Going along such a line,
    /// the ends of chains enter and leave the solid in turn.
    fn join_chains(&mut self, vertices: &[[f64; 3]], tiers: &[i32]) -> Option<()> {
        let position = |vertex: u32| DVec3::from(vertices[vertex as usize]);
        let ends = self.edges.iter().flat_map(|&[from, to]| [(from, true), (to, false)]);
        let ends = ends
            .filter(|&(vertex, _)| tiers[vertex as usize] % 2 == 0)
            .sorted_by_key(|&(vertex, _)| tiers[vertex as usize]);
        for line in ends.collect_vec().chunk_by_mut(|a, b| tiers[a.0 as usize] == tiers[b.0 as usize]) {
            let Bounds { min, max } = Bounds::of(line.iter().map(|&(vertex, _)| position(vertex)));
            let axis = (max - min).max_position();
            line.sort_by(|a, b| position(a.0)[axis].total_cmp(&position(b.0)[axis]));
            for pair in line.chunks(2) {
                let ([(start, true), (end, false)] | [(end, false), (start, true)]) = *pair else { return None };
                // A chain of one edge along the line encloses nothing.
                match self.edges.iter().position(|&edge| edge == [start, end]) {
                    Some(index) => drop(self.edges.remove(index)),
                    None => self.edges.push([end, start]),
                }
            }
        }
        Some(())
    }
}
