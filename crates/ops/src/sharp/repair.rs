//! Mends the new triangles that are turned over or have no area, by flipping and collapsing edges.
//!
//! An edge of the true surface can pass outside the cell whose loop it belongs to. Its point may then lie behind a side
//! of that loop, or behind the point of the next one. And several loops may find the same corner.

use glam::DVec3;
use isomarch_core::abort::checkpoint;

use super::fans::{Facet, Fans, Origin};
use isomarch_core::geometry::triangle;

/// In steps, how far a repair may move the surface. Each limit is tried only for what the one before has left.
const LIMITS: [f64; 3] = [0.0, 0.03, 0.15];
/// A facet is flawed if the cosine of its angle with the way that it ought to face is below this.
const LEAST_COSINE: f64 = 0.5;
/// What a flaw counts for besides its area, in square steps.
const FLAW: f64 = 0.05;
/// So much may stay turned over, if it crosses nothing.
const FOLD: f64 = 0.005;

/// Facets that go, and those that take their place.
struct Repair {
    removed: Vec<usize>,
    added: Vec<Facet>,
}

impl Fans<'_> {
    /// Zero for a sound facet. It grows with the area that is turned over.
    fn flaw(&self, facet: &Facet) -> f64 {
        if !matches!(facet.origin, Origin::Feature(_)) {
            return 0.0;
        }
        let marched = self.zone.marched;
        let corners @ [a, b, c] = self.corners(facet.vertices);
        let (normal, lengths) = (triangle::normal(corners), [a - b, b - c, c - a].map(DVec3::length_squared));
        // A mesh that is moved and rounded again has a wider clearance.
        let least_width = marched.block.clearance * marched.step / 16.0;
        if normal.length_squared() <= least_width * least_width * lengths[0].max(lengths[1]).max(lengths[2]) {
            return FLAW + FOLD;
        }
        let (facing, least_cosine) = match facet.crease {
            Some([from, to]) => (normal.dot(from).max(normal.dot(to)), 0.0),
            None => (normal.dot(facet.normal), LEAST_COSINE),
        };
        // The vertices around a sample on the surface are kept apart along their edges, so a needle between two faces
        // any way.
        let is_needle = |side: usize| {
            lengths[side] < marched.tolerance * marched.tolerance
                && [side, (side + 1) % 3].into_iter().all(|end| self.point(facet.vertices[end]).is_none())
        };
        let is_sound =
            facing * facing.abs() > least_cosine * least_cosine * normal.length_squared() || (0..3).any(is_needle);
        if is_sound { 0.0 } else { FLAW + (-0.5 * facing).max(0.0) / (marched.step * marched.step) }
    }

    /// The indices of the facets that are left with no area, or with a fold that shows.
    pub fn repair(&mut self) -> Vec<usize> {
        let mut flawed = self.flawed_among(0..self.facets.len());
        if !flawed.is_empty() {
            self.list_all_edges();
        }
        let marched = self.zone.marched;
        for limit in LIMITS.map(|limit| (limit * marched.step).max(marched.tolerance)) {
            // Every repair lessens the sum of the flaws, so this ends.
            loop {
                let count = self.facets.len();
                for &index in &flawed {
                    checkpoint();
                    self.make(self.best_repair(index, limit));
                }
                flawed = self.flawed_among(flawed.into_iter().chain(count..self.facets.len()));
                if self.facets.len() == count {
                    break;
                }
            }
        }
        flawed.retain(|&index| self.facets[index].is_some_and(|facet| self.flaw(&facet) >= FLAW + FOLD));
        flawed
    }

    /// Merges each point into the other end of its edge, where the mesh then stays a manifold.
    pub fn merge_points(&mut self, edges: &[([u32; 2], Origin)]) {
        for &(edge, origin) in edges {
            self.list_all_edges();
            self.make(self.collapse(edge, origin, f64::INFINITY));
        }
    }

    fn make(&mut self, repair: Option<Repair>) {
        let Some(Repair { removed, added }) = repair else { return };
        removed.into_iter().for_each(|index| self.remove(index));
        added.into_iter().for_each(|facet| self.add(facet));
    }

    fn flawed_among(&self, indices: impl Iterator<Item = usize>) -> Vec<usize> {
        indices.filter(|&index| self.facets[index].as_ref().is_some_and(|facet| self.flaw(facet) > 0.0)).collect()
    }

    fn best_repair(&self, index: usize, limit: f64) -> Option<Repair> {
        let facet = self.facets[index]?;
        let [a, b, c] = facet.vertices;
        let edges = [[a, b], [b, c], [c, a]];
        let flips = edges.into_iter().filter_map(|edge| self.flip(edge, limit));
        let collapses = edges
            .into_iter()
            .flat_map(|[a, b]| [[a, b], [b, a]])
            .filter_map(|edge| self.collapse(edge, facet.origin, limit));
        let gain = |repair: &Repair| {
            let before: f64 =
                repair.removed.iter().flat_map(|&index| &self.facets[index]).map(|facet| self.flaw(facet)).sum();
            before - repair.added.iter().map(|facet| self.flaw(facet)).sum::<f64>()
        };
        let repairs =
            flips.chain(collapses).map(|repair| (gain(&repair), repair)).filter(|(gain, _)| *gain > FLAW / 100.0);
        // Of equal ones the first wins, so that a flip is preferred.
        repairs.reduce(|best, next| if next.0 > best.0 + FLAW / 100.0 { next } else { best }).map(|(_, repair)| repair)
    }

    /// Flips an edge of a flawed facet, which has to lie in the plane of the facet beyond.
    fn flip(&self, [a, b]: [u32; 2], limit: f64) -> Option<Repair> {
        let ((own, flawed, c), (other, beyond, d)) = (self.facet_at([a, b])?, self.facet_at([b, a])?);
        let normal = self.normal(&beyond);
        let heights = [a, b].map(|end| normal.dot(self.position(c) - self.position(end)));
        let is_flat = heights[0] * heights[1] < 0.0 || heights[0].abs().min(heights[1].abs()) <= limit;
        let facet = |vertices| Facet { vertices, normal, origin: flawed.origin, crease: None };
        (is_flat && c != d && !self.are_joined(c, d) && [a, b, c, d].into_iter().all(|vertex| self.is_free(vertex)))
            .then(|| Repair { removed: vec![own, other], added: vec![facet([c, a, d]), facet([d, b, c])] })
    }

    /// Merges a point into a neighbour, which has to lie on the same edge or at the same corner.
    fn collapse(&self, [from, to]: [u32; 2], origin: Origin, limit: f64) -> Option<Repair> {
        let point = self.point(from)?;
        let offset: DVec3 = self.position(to) - point.position;
        if (offset - point.direction * point.direction.dot(offset)).length() > limit {
            return None;
        }
        // The facets around the point, each with its vertex that comes later on the way round.
        let mut ring = vec![self.facet_at([from, to])?];
        while let Some(&(_, _, next)) = ring.last().filter(|&&(_, _, next)| next != to) {
            ring.push(self.facet_at([from, next])?);
        }
        let count = ring.len();
        let stays_manifold = count > 3 && ring[1..count - 2].iter().all(|&(_, _, next)| !self.are_joined(to, next));
        let moved = |&(_, facet, _): &(usize, Facet, u32)| Facet {
            vertices: facet.vertices.map(|vertex| if vertex == from { to } else { vertex }),
            origin,
            ..facet
        };
        (stays_manifold && self.is_free(from) && ring.iter().all(|&(_, _, next)| self.is_free(next))).then(|| Repair {
            removed: ring.iter().map(|&(index, ..)| index).collect(),
            added: ring[1..count - 1].iter().map(moved).collect(),
        })
    }
}
