//! Simplifies a mesh by collapsing edges, the cheapest first.
//!
//! A collapse must keep the mesh a manifold of the same topology and flip no triangle. The merged vertex
//! minimises the quadric error among the positions that preserve the volume (Lindstrom and Turk, 1998). Each
//! round computes the costs of all edges in parallel, then collapses the cheapest fraction of them in index
//! order, so that the result does not depend on the thread count.

mod bound;
mod half_edges;
mod quadric;

use glam::DVec3;
use rayon::prelude::*;

use self::half_edges::{HalfEdges, NONE, next};
use self::quadric::Quadric;
use crate::error::Result;
use crate::mesh::Surface;
use crate::parallel;

/// The fraction of the candidate edges that one round tries to collapse.
const ROUND_FRACTION: f64 = 0.2;
/// The cosine of the largest angle by which a collapse may rotate a triangle's normal.
const MIN_ROTATION_COSINE: f64 = 0.3;
/// Adjacent triangles count as folded if the cosine between their normals is below this.
const FOLD_COSINE: f64 = -0.7;
/// A triangle of lower quality is a sliver. Quality is twice the area over the sum of the squared edge lengths,
/// which is 0.29 for an equilateral triangle.
const SLIVER_QUALITY: f64 = 0.01;
const MAX_VALENCE: usize = 24;

/// Simplification stops at whichever limit it reaches first.
#[derive(Debug, Clone, Copy)]
pub struct Goal {
    pub triangles: usize,
    pub max_error: Option<f64>,
}

/// `on_round` is told how many triangles each round has removed, and may cancel.
pub fn simplify(surface: &mut Surface, goal: Goal, on_round: &dyn Fn(usize) -> Result<()>) -> Result<()> {
    let mut remaining = surface.triangles.len();
    if remaining <= goal.triangles {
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
    let limit = goal.max_error.map(|error| ErrorLimit { max_error: error / size, bounds: vec![0.0; remaining] });
    let mut collapser = Collapser {
        moved_in_round: vec![0; points.len()],
        rejected_in_round: vec![0; 3 * remaining],
        round: 0,
        half_edges,
        points,
        quadrics,
        limit,
        star: Star::default(),
    };

    let mut candidates: Vec<u32> = (0..3 * remaining as u32).collect();
    while remaining > goal.triangles {
        collapser.round += 1;
        let before = remaining;
        candidates.retain(|&half_edge| collapser.half_edges.start(half_edge) != NONE);
        let mut costs = parallel::filter_map(candidates.len(), |index| {
            Some((collapser.cost(candidates[index])?, candidates[index]))
        });
        if costs.is_empty() {
            break;
        }
        let tried = ((ROUND_FRACTION * costs.len() as f64) as usize)
            .min(remaining - goal.triangles)
            .clamp(costs.len().div_ceil(50), costs.len());
        costs.select_nth_unstable(tried - 1);
        costs[..tried].par_sort_unstable_by_key(|&(_, half_edge)| half_edge);
        for &(_, half_edge) in &costs[..tried] {
            if remaining > goal.triangles && collapser.try_collapse(half_edge) {
                remaining -= 2;
            }
        }
        on_round(before - remaining)?;
    }

    for ((old, new), _) in
        surface.vertices.iter_mut().zip(collapser.points).zip(collapser.moved_in_round).filter(|(_, round)| *round > 0)
    {
        *old = (new * size + centre).into();
    }
    surface.triangles =
        collapser.half_edges.starts.as_chunks().0.iter().copied().filter(|triangle| triangle[0] != NONE).collect();
    surface.drop_unused_vertices();
    Ok(())
}

struct Collapser {
    half_edges: HalfEdges,
    /// The vertices, centred and scaled so that their bounding box has a diagonal of 1.
    points: Vec<DVec3>,
    quadrics: Vec<Quadric>,
    limit: Option<ErrorLimit>,
    /// The current round, counted from 1.
    round: u32,
    /// The round in which each vertex last moved, or 0.
    moved_in_round: Vec<u32>,
    /// The round in which the collapse of each half-edge was last rejected, or 0.
    rejected_in_round: Vec<u32>,
    star: Star,
}

struct ErrorLimit {
    max_error: f64,
    /// For each triangle, an upper bound on its distance from the original surface.
    bounds: Vec<f64>,
}

/// The triangles around an edge that survive its collapse, in order around it.
#[derive(Default)]
struct Star {
    /// The half-edge of each triangle that starts at an end of the edge.
    outgoing: Vec<u32>,
    /// The corners of each triangle before the collapse. The first is the one that moves.
    before: Vec<[DVec3; 3]>,
    /// The corners of each triangle after the collapse.
    after: Vec<[DVec3; 3]>,
}

impl Collapser {
    /// The cost of a collapse as the bits of an `f32`, which sort as the non-negative value does. `None` if the
    /// edge is not worth trying, and for one of the two half-edges of every edge.
    fn cost(&self, half_edge: u32) -> Option<u32> {
        let (a, b) = (self.half_edges.start(half_edge) as usize, self.half_edges.end(half_edge) as usize);
        // A rejection stands until one of the ends moves.
        let is_rejected =
            || self.rejected_in_round[half_edge as usize] > self.moved_in_round[a].max(self.moved_in_round[b]);
        if a > b || !self.half_edges.is_free[a] || !self.half_edges.is_free[b] || is_rejected() {
            return None;
        }
        let quadric = self.quadrics[a] + self.quadrics[b];
        let from = self.points[a];
        let to = self.points[b];
        // The length term makes short edges go first in planar regions, which keeps triangles evenly sized.
        let cost =
            quadric.error(quadric.minimiser(from.midpoint(to)).0) + 1e-6 * quadric.weight() * from.distance_squared(to);
        Some((cost as f32).to_bits())
    }

    fn try_collapse(&mut self, half_edge: u32) -> bool {
        if self.half_edges.start(half_edge) == NONE {
            return false;
        }
        let (a, b) = (self.half_edges.start(half_edge) as usize, self.half_edges.end(half_edge) as usize);
        // The cost of an edge whose end has just moved is out of date.
        if self.moved_in_round[a].max(self.moved_in_round[b]) == self.round {
            return false;
        }
        let quadric = self.quadrics[a] + self.quadrics[b];
        let point = if self.gather_star(half_edge) { self.merged_position(half_edge, &quadric) } else { None };
        let Some(point) = point else {
            self.rejected_in_round[half_edge as usize] = self.round;
            return false;
        };
        self.half_edges.collapse(half_edge, &self.star.outgoing);
        (self.points[a], self.quadrics[a], self.moved_in_round[a]) = (point, quadric, self.round);
        true
    }

    /// Collects the edge's star, and returns whether its link is a simple loop. Only then does the collapse
    /// keep the topology (the link condition).
    fn gather_star(&mut self, half_edge: u32) -> bool {
        let half_edges = &self.half_edges;
        let outgoing = &mut self.star.outgoing;
        outgoing.clear();
        for first in [half_edge, half_edges.twins[half_edge as usize]] {
            // The first and the last triangle around an end are the two on the edge, which the collapse removes.
            outgoing.extend(half_edges.outgoing_from(first).skip(1).take(MAX_VALENCE + 2));
            outgoing.pop();
        }
        let is_new = |index: usize| {
            outgoing[..index].iter().all(|&other| half_edges.end(other) != half_edges.end(outgoing[index]))
        };
        (3..=MAX_VALENCE).contains(&outgoing.len()) && (1..outgoing.len()).all(is_new)
    }

    fn corners(&self, half_edge: u32) -> [DVec3; 3] {
        [half_edge, next(half_edge), next(next(half_edge))]
            .map(|each| self.points[self.half_edges.start(each) as usize])
    }

    /// The position of the merged vertex, or `None` if the collapse would spoil the star's triangles or exceed
    /// the error limit. On success, updates the triangles' error bounds.
    fn merged_position(&mut self, half_edge: u32, quadric: &Quadric) -> Option<DVec3> {
        let on_edge = [half_edge, self.half_edges.twins[half_edge as usize]];
        let mut before = std::mem::take(&mut self.star.before);
        let removed = on_edge.map(|half_edge| self.corners(half_edge));
        before.clear();
        before.extend(self.star.outgoing.iter().map(|&half_edge| self.corners(half_edge)));
        self.star.before = before;
        let Star { outgoing, before, after } = &mut self.star;

        let midpoint = removed[0][0].midpoint(removed[0][1]);
        // The volume is preserved on the plane `star_normal · (point − midpoint) = volume`. Both sides are six
        // times the true volume.
        let volume: f64 =
            before.iter().chain(&removed).map(|triangle| (triangle[0] - midpoint).dot(normal(triangle))).sum();
        let star_normal: DVec3 = before.iter().map(|&[_, b, c]| normal(&[midpoint, b, c])).sum();
        let (optimum, inverse) = quadric.minimiser(midpoint);
        let point = optimum
            + inverse
                * star_normal
                * ((volume - star_normal.dot(optimum - midpoint)) / star_normal.dot(inverse * star_normal));
        let squared_radius = before.iter().map(|triangle| triangle[1].distance_squared(midpoint)).fold(0.0, f64::max);
        after.clear();
        after.extend(before.iter().map(|&[_, b, c]| [point, b, c]));
        if !point.is_finite()
            || point.distance_squared(midpoint) > squared_radius
            || !keeps_quality(before, after, star_normal)
        {
            return None;
        }
        if let Some(ErrorLimit { max_error, bounds }) = &mut self.limit {
            let old = before
                .iter()
                .chain(&removed)
                .zip(outgoing.iter().chain(&on_edge))
                .map(|(&triangle, half_edge)| (triangle, bounds[*half_edge as usize / 3]));
            let new = bound::propagate(&Vec::from_iter(old), after, star_normal.normalize())
                .filter(|new| new.iter().all(|bound| bound <= max_error))?;
            outgoing.iter().zip(new).for_each(|(half_edge, bound)| bounds[*half_edge as usize / 3] = bound);
        }
        Some(point)
    }
}

fn normal(&[a, b, c]: &[DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

/// Whether no triangle flips, folds onto its neighbour or becomes a sliver, unless the star already had that fault.
fn keeps_quality(before: &[[DVec3; 3]], after: &[[DVec3; 3]], star_normal: DVec3) -> bool {
    let normal_and_quality = |triangle @ &[a, b, c]: &[DVec3; 3]| {
        let (normal, size) = normal(triangle).normalize_and_length();
        (normal, size / (a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a)))
    };
    let (mut previous_old, mut previous_new) =
        (normal_and_quality(&before[before.len() - 1]).0, normal_and_quality(&after[after.len() - 1]).0);
    let (mut worst_old, mut worst_new) = (SLIVER_QUALITY, SLIVER_QUALITY);
    for ((old, old_quality), (new, new_quality)) in
        before.iter().map(normal_and_quality).zip(after.iter().map(normal_and_quality))
    {
        // A sliver's own normal is unreliable, so the star's normal is used instead.
        let keeps_orientation = (old_quality < SLIVER_QUALITY || new.dot(old) > MIN_ROTATION_COSINE)
            && (new.dot(star_normal) > 0.0 || (old.dot(star_normal) < 0.0 && old_quality >= SLIVER_QUALITY));
        if !keeps_orientation || new.dot(previous_new) < FOLD_COSINE.min(old.dot(previous_old)) {
            return false;
        }
        (previous_old, previous_new) = (old, new);
        worst_old = worst_old.min(old_quality);
        worst_new = worst_new.min(new_quality);
    }
    worst_new >= worst_old && worst_new > 0.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distance::Comparison;
    use crate::mesh::Inspection;
    use crate::mesh::fixtures::{assert_near, sphere};

    fn simplified_sphere(goal: Goal) -> Surface {
        let mut surface = sphere(3);
        simplify(&mut surface, goal, &|_| Ok(())).unwrap();
        surface
    }

    #[test]
    fn a_simplified_sphere_is_a_solid_of_the_same_volume() {
        let surface = simplified_sphere(Goal { triangles: 100, max_error: None });
        let inspection = Inspection::of(&surface);
        assert_eq!((surface.triangles.len(), inspection.genus), (100, Some(0)));
        assert!(inspection.is_solid());
        assert_near(surface.volume().unwrap(), sphere(3).volume().unwrap(), 1e-9);
    }

    #[test]
    fn the_surface_stays_within_the_error_limit() {
        let surface = simplified_sphere(Goal { triangles: 0, max_error: Some(0.05) });
        assert!(surface.triangles.len() < 400);
        assert!(Comparison::of(&surface, &sphere(3), 1).hausdorff <= 0.05);
    }
}
