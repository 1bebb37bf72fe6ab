//! Exact crossings and gradients of a function. It is evaluated for many edges at once.

use glam::DVec3;

use super::{Edge, EdgeTangent, Samples};
use isomarch_core::grid::GridFunction;
use isomarch_core::mesh::VertexSite;
use isomarch_core::spatial::box_tree::morton_keys;

/// The edges that are worked on together, so that their points stay in the cache.
const BATCH: usize = 512;
/// A root is found to this fraction of an edge.
const PRECISION: f64 = 1e-7;
/// Where the function jumps, this is near enough.
const JUMP_PRECISION: f64 = 2e-3;
const MAX_ITERATIONS: usize = 60;
/// A gradient is taken so many steps from the ends of an edge, and a little off it in this direction. Samples often lie
/// exactly on a crease, and edges exactly in one, where there is no gradient.
const INSET: f64 = 1e-3;
const ASIDE: DVec3 = DVec3::new(0.83, 0.47, 0.29);

/// How a gradient is taken: over what distance, and with what relative error.
type Difference = (f64, f64);
const FINE: Difference = (1e-6, 2e-4);
/// For a function that computes in 32 bits.
const COARSE: Difference = (4e-3, 0.02);

pub struct Function<'a> {
    pub function: &'a dyn GridFunction,
    pub level: f64,
    /// The factor that makes the inside negative.
    pub sign: f64,
}

/// A root that is being closed in on, by regula falsi with the Illinois rule.
struct Bracket {
    vertex: usize,
    edge: Edge,
    /// The latest estimate comes second.
    fractions: [f64; 2],
    values: [f64; 2],
    /// How much the value changes along the edge.
    scale: f64,
}

impl Bracket {
    fn estimate(&self) -> f64 {
        let ([from, to], [first, second]) = (self.fractions, self.values);
        from + (to - from) * (first / (first - second)).clamp(0.0, 1.0)
    }

    /// Whether the latest value is still far from 0, though the ends have all but met.
    fn is_at_jump(&self) -> bool {
        (self.fractions[0] - self.fractions[1]).abs() < JUMP_PRECISION && self.values[1].abs() > 0.25 * self.scale
    }

    /// Takes in the value at the estimate, and returns whether that is the root.
    fn narrow(&mut self, value: f64) -> bool {
        let fraction = self.estimate();
        if (value < 0.0) == (self.values[1] < 0.0) {
            self.values[0] /= 2.0;
        } else {
            (self.fractions[0], self.values[0]) = (self.fractions[1], self.values[1]);
        }
        (self.fractions[1], self.values[1]) = (fraction, value);
        value.abs() <= PRECISION * self.scale || (self.fractions[0] - fraction).abs() <= PRECISION || self.is_at_jump()
    }
}

impl Function<'_> {
    fn values(&self, indices: &[DVec3]) -> Vec<f64> {
        let mut values = self.function.values_at(indices);
        values.iter_mut().for_each(|value| *value = self.sign * (*value - self.level));
        values
    }

    /// `has_room` tells whether the surface can cross an edge to the padding before the cap does.
    pub fn find_crossings(
        &self,
        samples: &Samples,
        sites: &[VertexSite],
        has_room: bool,
        found: &mut dyn FnMut(usize, Edge, EdgeTangent),
    ) {
        let edges = Vec::from_iter((0..).zip(sites).filter_map(|(vertex, &site)| Some((vertex, Edge::of(site)?))));
        // A formula is quicker on points that lie together.
        for keys in morton_keys(edges.iter().map(|(_, edge)| edge.start.as_vec3a())).chunks(BATCH) {
            let edges = keys.iter().map(|&key| edges[key as u32 as usize]);
            let (jumps, roots): (Vec<_>, Vec<_>) =
                self.roots(self.brackets(samples, edges, has_room)).into_iter().partition(Bracket::is_at_jump);
            for Bracket { vertex, edge, fractions, .. } in jumps {
                found(vertex, edge, EdgeTangent { fraction: fractions[1], gradient: DVec3::ZERO, curvature: 0.0 });
            }
            let inset = |root: &Bracket| root.edge.at(root.fractions[1].clamp(INSET, 1.0 - INSET));
            for (root, slope) in roots.iter().zip(self.slopes(&Vec::from_iter(roots.iter().map(inset)))) {
                // Where the function jumps, its gradient says nothing of the surface.
                let slope = slope.filter(|(value, gradient)| value.abs() < 0.05 * gradient.length());
                let gradient = slope.map_or(DVec3::ZERO, |(_, gradient)| gradient);
                let crossing = EdgeTangent { fraction: root.fractions[1], gradient, curvature: 0.0 };
                found(root.vertex, root.edge, crossing);
            }
        }
    }

    fn brackets(&self, samples: &Samples, edges: impl Iterator<Item = (usize, Edge)>, has_room: bool) -> Vec<Bracket> {
        let (mut brackets, mut to_caps) = (Vec::with_capacity(BATCH), vec![]);
        for (vertex, edge) in edges {
            let values = edge.ends().map(|end| samples.value(end));
            let bracket = Bracket { vertex, edge, fractions: [0.0, 1.0], values, scale: 0.0 };
            match edge.padded_end(samples.dims) {
                None => brackets.push(bracket),
                Some(end) => to_caps.extend(has_room.then_some((bracket, end))),
            }
        }
        let at_caps = self.values(&Vec::from_iter(to_caps.iter().map(|(bracket, _)| bracket.edge.at(0.5))));
        for ((mut bracket, end), value) in to_caps.into_iter().zip(at_caps).filter(|&(_, value)| value > 0.0) {
            (bracket.fractions[end], bracket.values[end]) = (0.5, value);
            brackets.push(bracket);
        }
        brackets.retain_mut(|bracket| {
            bracket.scale = (bracket.values[1] - bracket.values[0]).abs();
            bracket.scale.is_normal()
        });
        brackets
    }

    /// Leaves out the edges on which the function is not finite.
    fn roots(&self, mut open: Vec<Bracket>) -> Vec<Bracket> {
        let mut roots = Vec::with_capacity(open.len());
        for _ in 0..MAX_ITERATIONS {
            if open.is_empty() {
                break;
            }
            let values = self.values(&Vec::from_iter(open.iter().map(|each| each.edge.at(each.estimate()))));
            for (mut bracket, value) in std::mem::take(&mut open).into_iter().zip(values) {
                if value.is_finite() {
                    if bracket.narrow(value) { &mut roots } else { &mut open }.push(bracket);
                }
            }
        }
        roots
    }

    /// The value and the gradient at each point, where there is one.
    pub fn slopes(&self, points: &[DVec3]) -> Vec<Option<(f64, DVec3)>> {
        let octants =
            (0..8).map(|signs| ASIDE * DVec3::from([1, 2, 4].map(|bit| if signs & bit == 0 { 1.0 } else { -1.0 })));
        let further =
            octants.map(|aside| (4.0 * INSET * aside, FINE)).chain([0.02, -0.02].map(|far| (far * ASIDE, COARSE)));
        let mut slopes = self.slopes_beside(points, (0.1 * INSET * ASIDE, FINE));
        for attempt in [(-0.1 * INSET * ASIDE, FINE)].into_iter().chain(further) {
            let failed = Vec::from_iter((0..points.len()).filter(|&index| slopes[index].is_none()));
            if failed.is_empty() {
                break;
            }
            let again = self.slopes_beside(&Vec::from_iter(failed.iter().map(|&index| points[index])), attempt);
            failed.into_iter().zip(again).for_each(|(index, slope)| slopes[index] = slope);
        }
        slopes
    }

    fn slopes_beside(
        &self,
        points: &[DVec3],
        (nudge, (distance, limit)): (DVec3, Difference),
    ) -> Vec<Option<(f64, DVec3)>> {
        let offsets = [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Z, DVec3::NEG_ONE].map(|step| nudge + step * distance);
        let around = Vec::from_iter(points.iter().map(|&point| offsets.map(|offset| point + offset)));
        let slope = |&[value, x, y, z, check]: &[f64; 5]| {
            let gradient = (DVec3::new(x, y, z) - value) / distance;
            // The fifth value shows whether a crease runs between the others.
            let error = (value - check) / distance - gradient.element_sum();
            (error.abs() < limit * gradient.abs().max_element()).then(|| (value - gradient.dot(nudge), gradient))
        };
        self.values(around.as_flattened()).as_chunks().0.iter().map(slope).collect()
    }
}
