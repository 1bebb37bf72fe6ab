//! Simplifies a mesh by collapsing edges, the cheapest first.
//!
//! A collapse must keep the mesh a manifold of the same topology and turn no triangle over. The new
//! vertex goes where the quadric error is least among the places that keep the volume (Lindstrom and
//! Turk, 1998). Costs are found for all edges at once, on all cores, and the cheapest share is then
//! collapsed in the order of the mesh, so that the result does not depend on the threads.

mod bound;
mod half_edges;
mod quadric;

use glam::DVec3;
use rayon::prelude::*;

use self::half_edges::{HalfEdges, NONE, next};
use self::quadric::Quadric;
use crate::error::Result;
use crate::mesh::Surface;

/// The share of the edges that a round tries.
const ROUND: f64 = 0.2;
/// The cosine by which a triangle may turn, and that between neighbours which counts as a fold.
const MAX_TURN: f64 = 0.3;
const FOLD: f64 = -0.7;
/// Twice the area over the sum of the squared sides; 0.29 for an equilateral triangle.
const SLIVER: f64 = 0.01;
const MAX_VALENCE: usize = 24;

/// Collapsing ends when either is reached.
#[derive(Debug, Clone, Copy)]
pub struct Goal {
    pub triangles: usize,
    pub max_error: Option<f64>,
}

/// `on_round` is told how many triangles each round has removed, and may cancel.
pub fn simplify(surface: &mut Surface, goal: Goal, on_round: &dyn Fn(usize) -> Result<()>) -> Result<()> {
    let mut left = surface.triangles.len();
    if left <= goal.triangles {
        return Ok(());
    }
    let bounds = surface.bounds();
    let half_edges = HalfEdges::new(surface.vertices.len(), &surface.triangles);
    let centre = bounds.middle();
    let size = bounds.min.distance(bounds.max);
    let points: Vec<_> = surface.vertices.iter().map(|&point| (DVec3::from(point) - centre) / size).collect();
    let mut quadrics = vec![Quadric::default(); points.len()];
    for triangle in &surface.triangles {
        let quadric = Quadric::of_triangle(triangle.map(|vertex| points[vertex as usize]));
        triangle.iter().for_each(|&vertex| quadrics[vertex as usize] = quadrics[vertex as usize] + quadric);
    }
    let limit = goal.max_error.map(|error| (error / size, vec![0.0; left]));
    let mut mesh = Collapser {
        changed: vec![0; points.len()],
        refused: vec![0; 3 * left],
        round: 0,
        half_edges,
        points,
        quadrics,
        limit,
        star: Star::default(),
    };

    let mut candidates: Vec<u32> = (0..3 * left as u32).collect();
    while left > goal.triangles {
        mesh.round += 1;
        let before = left;
        candidates.retain(|&half_edge| mesh.half_edges.start(half_edge) != NONE);
        let mut costs: Vec<_> =
            candidates.par_iter().filter_map(|&half_edge| Some((mesh.cost(half_edge)?, half_edge))).collect();
        if costs.is_empty() {
            break;
        }
        let tried = ((ROUND * costs.len() as f64) as usize)
            .min(left - goal.triangles)
            .clamp(costs.len().div_ceil(50), costs.len());
        costs.select_nth_unstable(tried - 1);
        costs[..tried].par_sort_unstable_by_key(|&(_, half_edge)| half_edge);
        for &(_, half_edge) in &costs[..tried] {
            if left > goal.triangles && mesh.try_collapse(half_edge) {
                left -= 2;
            }
        }
        on_round(before - left)?;
    }

    for ((old, new), _) in
        surface.vertices.iter_mut().zip(mesh.points).zip(mesh.changed).filter(|(_, round)| *round > 0)
    {
        *old = (new * size + centre).into();
    }
    surface.triangles =
        mesh.half_edges.starts.as_chunks().0.iter().copied().filter(|triangle| triangle[0] != NONE).collect();
    surface.drop_unused_vertices();
    Ok(())
}

struct Collapser {
    half_edges: HalfEdges,
    points: Vec<DVec3>,
    quadrics: Vec<Quadric>,
    /// The greatest error, and a bound on each triangle's so far.
    limit: Option<(f64, Vec<f64>)>,
    round: u32,
    /// The round in which each vertex last moved, and in which each side was last refused.
    changed: Vec<u32>,
    refused: Vec<u32>,
    star: Star,
}

/// The triangles that remain around an edge.
#[derive(Default)]
struct Star {
    /// The side of each that leaves the edge, in turn.
    candidates: Vec<u32>,
    before: Vec<[DVec3; 3]>,
    after: Vec<[DVec3; 3]>,
}

impl Collapser {
    /// For one side of each edge that is worth a try. The bits of a positive float sort as it does.
    fn cost(&self, half_edge: u32) -> Option<u32> {
        let (a, b) = (self.half_edges.start(half_edge) as usize, self.half_edges.end(half_edge) as usize);
        // A refusal stands until one of the ends moves.
        let is_refused = || self.refused[half_edge as usize] > self.changed[a].max(self.changed[b]);
        if a > b || !self.half_edges.is_free[a] || !self.half_edges.is_free[b] || is_refused() {
            return None;
        }
        let quadric = self.quadrics[a] + self.quadrics[b];
        let from = self.points[a];
        let to = self.points[b];
        // Where the surface is flat, short edges go first, so that triangles stay even.
        let cost =
            quadric.error(quadric.least(from.midpoint(to)).0) + 1e-6 * quadric.weight() * from.distance_squared(to);
        Some((cost as f32).to_bits())
    }

    fn try_collapse(&mut self, half_edge: u32) -> bool {
        if self.half_edges.start(half_edge) == NONE {
            return false;
        }
        let (a, b) = (self.half_edges.start(half_edge) as usize, self.half_edges.end(half_edge) as usize);
        // The cost of an edge whose end has just moved is out of date.
        if self.changed[a].max(self.changed[b]) == self.round {
            return false;
        }
        let quadric = self.quadrics[a] + self.quadrics[b];
        let Some(point) = self.gather(half_edge).and_then(|()| self.place(half_edge, &quadric)) else {
            self.refused[half_edge as usize] = self.round;
            return false;
        };
        self.half_edges.collapse(half_edge, &self.star.candidates);
        (self.points[a], self.quadrics[a], self.changed[a]) = (point, quadric, self.round);
        true
    }

    /// Finds the star, if its rim is a simple loop: only then does the collapse keep the topology.
    fn gather(&mut self, half_edge: u32) -> Option<()> {
        let half_edges = &self.half_edges;
        let candidates = &mut self.star.candidates;
        candidates.clear();
        for first in [half_edge, half_edges.twins[half_edge as usize]] {
            // The first and the last triangle around an end are the two on the edge.
            candidates.extend(half_edges.around(first).skip(1).take(MAX_VALENCE + 2));
            candidates.pop();
        }
        let is_new = |place: usize| {
            candidates[..place].iter().all(|&other| half_edges.end(other) != half_edges.end(candidates[place]))
        };
        ((3..=MAX_VALENCE).contains(&candidates.len()) && (1..candidates.len()).all(is_new)).then_some(())
    }

    fn corners(&self, half_edge: u32) -> [DVec3; 3] {
        [half_edge, next(half_edge), next(next(half_edge))]
            .map(|each| self.points[self.half_edges.start(each) as usize])
    }

    /// Where the merged vertex goes, unless that would spoil the star. Records the new bounds.
    fn place(&mut self, half_edge: u32, quadric: &Quadric) -> Option<DVec3> {
        let on_edge = [half_edge, self.half_edges.twins[half_edge as usize]];
        let mut before = std::mem::take(&mut self.star.before);
        let lost = on_edge.map(|half_edge| self.corners(half_edge));
        before.clear();
        before.extend(self.star.candidates.iter().map(|&half_edge| self.corners(half_edge)));
        self.star.before = before;
        let Star { candidates, before, after } = &mut self.star;

        let middle = lost[0][0].midpoint(lost[0][1]);
        let volume: f64 = before.iter().chain(&lost).map(|triangle| (triangle[0] - middle).dot(normal(triangle))).sum();
        let up: DVec3 = before.iter().map(|&[_, b, c]| normal(&[middle, b, c])).sum();
        let (least, ease) = quadric.least(middle);
        let point = least + ease * up * ((volume - up.dot(least - middle)) / up.dot(ease * up));
        let radius = before.iter().map(|triangle| triangle[1].distance_squared(middle)).fold(0.0, f64::max);
        after.clear();
        after.extend(before.iter().map(|&[_, b, c]| [point, b, c]));
        if !point.is_finite() || point.distance_squared(middle) > radius || !is_sound(before, after, up) {
            return None;
        }
        if let Some((most, bounds)) = &mut self.limit {
            let old = before
                .iter()
                .chain(&lost)
                .zip(candidates.iter().chain(&on_edge))
                .map(|(&triangle, half_edge)| (triangle, bounds[*half_edge as usize / 3]));
            let new = bound::carry(&Vec::from_iter(old), after, up.normalize())
                .filter(|new| new.iter().all(|bound| bound <= most))?;
            candidates.iter().zip(new).for_each(|(half_edge, bound)| bounds[*half_edge as usize / 3] = bound);
        }
        Some(point)
    }
}

fn normal(&[a, b, c]: &[DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

/// Whether no triangle turns over, folds onto the next or becomes a sliver, unless the star had that fault already.
fn is_sound(before: &[[DVec3; 3]], after: &[[DVec3; 3]], up: DVec3) -> bool {
    let shape = |triangle @ &[a, b, c]: &[DVec3; 3]| {
        let (normal, size) = normal(triangle).normalize_and_length();
        (normal, size / (a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a)))
    };
    let (mut last_old, mut last_new) = (shape(&before[before.len() - 1]).0, shape(&after[after.len() - 1]).0);
    let (mut worst_old, mut worst_new) = (SLIVER, SLIVER);
    for ((old, old_quality), (new, new_quality)) in before.iter().map(shape).zip(after.iter().map(shape)) {
        // A sliver's own normal says little, so the star's stands in for it.
        let keeps_side = (old_quality < SLIVER || new.dot(old) > MAX_TURN)
            && (new.dot(up) > 0.0 || (old.dot(up) < 0.0 && old_quality >= SLIVER));
        if !keeps_side || new.dot(last_new) < FOLD.min(old.dot(last_old)) {
            return false;
        }
        (last_old, last_new, worst_old, worst_new) = (old, new, worst_old.min(old_quality), worst_new.min(new_quality));
    }
    worst_new >= worst_old && worst_new > 0.0
}
