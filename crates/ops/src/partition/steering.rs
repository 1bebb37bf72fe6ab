//! Steers each body of a smoothed net to the volume of its voxels. One that is off gets a pressure, which pushes its faces.

use std::ops::Range;

use glam::{BVec3A, Vec3A};
use itertools::Itertools;

use super::net::{Net, Quad};
use isomarch_core::parallel;

/// A body is steered while its volume is off by more than this fraction.
const TOLERANCE: f64 = 1e-3;
const ROUNDS: usize = 12;
/// The part of its lack that a round makes up. Less than the whole, since a neighbour may pull on the same faces.
const RATE: f64 = 0.85;
/// In steps, the most that a round pushes.
const MAX_PRESSURE: f64 = 0.3;

impl Quad {
    /// From its first corner to its second and to its last, before smoothing.
    #[inline(always)]
    pub(super) fn sides(&self) -> [Vec3A; 2] {
        const BACK: [Vec3A; 5] = [Vec3A::NEG_X, Vec3A::NEG_Y, Vec3A::NEG_Z, Vec3A::NEG_X, Vec3A::NEG_Y];
        let (axis, turn) = (usize::from(self.axis) % 3, usize::from(self.is_reversed));
        [BACK[axis + 1 + turn], BACK[axis + 2 - turn]]
    }

    /// The volume that its two triangles have swept, if it is cut along its shorter diagonal.
    #[inline(always)]
    fn swept(&self, moves: &[Vec3A]) -> f32 {
        let ([along, across], [a, b, c, d]) = (self.sides(), self.nodes.map(|node| moves[node as usize]));
        let (first, second) = (along + across, across - along);
        let is_turned = (second + d - b).length_squared() < (first + c - a).length_squared();
        // A branch would be mispredicted every other time.
        let pick = |turned: Vec3A, plain: Vec3A| Vec3A::select(BVec3A::splat(is_turned), turned, plain);
        let ([a, b, c, d], along, across) =
            ([pick(b, a), pick(c, b), pick(d, c), pick(a, d)], pick(across, along), pick(-along, across));
        // Twice the mean vector area on the way, times three times the mean move.
        let triangle = |[to_b, to_c]: [Vec3A; 2], [b, c]: [Vec3A; 2]| {
            let area = (to_b + 0.5 * (b - a)).cross(to_c + 0.5 * (c - a)) + (b - a).cross(c - a) * (1.0 / 12.0);
            area * (a + b + c)
        };
        (triangle([along, along + across], [b, c]) + triangle([along + across, across], [c, d])).element_sum() / 6.0
    }
}

/// The sum over each run of quads that lie between the same two bodies.
struct Sums(Vec<([u32; 2], f64)>);

impl FromIterator<([u32; 2], f64)> for Sums {
    fn from_iter<I: IntoIterator<Item = ([u32; 2], f64)>>(values: I) -> Self {
        Self(values.into_iter().coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) }).collect())
    }
}

impl Net {
    /// Each layer counts by its `weight`, since slabs that overlap share the work.
    pub(super) fn steer(&mut self, weight: impl Fn(usize) -> f32, spread: f32) {
        let (quads, padding) = (&self.lists.quads, self.bodies.len() as u32 - 1);
        let layers = Vec::from_iter(self.layers.clone().map(|z| (self.quads_of(z..z + 1), f64::from(weight(z)))));
        // Adds sums over quads to the bodies behind them, and with a sign to those ahead.
        let add = |totals: &mut [f64], layers: Vec<Sums>, sign: f64| {
            for ([behind, ahead], sum) in layers.into_iter().flat_map(|sums| sums.0) {
                totals[behind as usize] += sum;
                totals[ahead as usize] += sign * sum;
            }
        };
        // How each volume grows with its pressure, and how it has grown.
        let (mut yields, mut gains) = (vec![0.0; self.bodies.len()], vec![0.0; self.bodies.len()]);
        let yields_of = |(range, weight): &(Range<usize>, f64)| {
            let inner = quads[range.clone()].iter().filter(|quad| quad.bodies[1] != padding);
            Sums::from_iter(inner.map(|quad| (quad.bodies, weight * f64::from(quad.parallels) / 16.0)))
        };
        add(&mut yields, parallel::map(&layers, yields_of), 1.0);
        let mut moves = std::mem::take(&mut self.moves);
        let mut swept = Vec::from_iter(layers.iter().map(|(range, _)| vec![0.0; range.len()]));
        let mut is_pushed = vec![true; moves.len()];
        for round in 0..ROUNDS {
            let growth = parallel::map(layers.iter().zip(&mut swept), |((range, weight), swept)| {
                let is_pushed =
                    |quad: &Quad| quad.nodes.iter().fold(false, |any, &node| any | is_pushed[node as usize]);
                let pushed =
                    quads[range.clone()].iter().zip(swept).filter(|(quad, _)| *weight > 0.0 && is_pushed(quad));
                Sums::from_iter(pushed.map(|(quad, swept)| {
                    let before = std::mem::replace(swept, quad.swept(&moves));
                    (quad.bodies, weight * f64::from(*swept - before))
                }))
            });
            add(&mut gains, growth, -1.0);
            let pressure = |(body, gain): (usize, f64)| {
                let own = &self.bodies[body];
                let is_off = round == 0 || gain.abs() > TOLERANCE * own.voxels as f64;
                match is_off && !(own.label == 0 && own.touches_border) {
                    true => (-RATE * gain / (yields[body] + 1e-3)).clamp(-MAX_PRESSURE, MAX_PRESSURE) as f32,
                    false => 0.0,
                }
            };
            let pressures = Vec::from_iter(gains.iter().copied().enumerate().map(pressure));
            if pressures.iter().all(|&pressure| pressure == 0.0) {
                break;
            }
            is_pushed.fill(false);
            self.push(&pressures, &mut moves, &mut is_pushed);
            parallel::update(&mut moves, |node, own| {
                if is_pushed[node] {
                    *own = self.held_in_cell(&self.lists.nodes[node], *own, spread);
                }
            });
        }
        self.moves = moves;
    }

    /// Moves the nodes of each quad by the difference of the pressures on it, and marks them.
    fn push(&self, pressures: &[f32], moves: &mut [Vec3A], is_pushed: &mut [bool]) {
        let padding = pressures.len() as u32 - 1;
        // A layer's quads have their nodes in it and in the layer below, so every other layer can be pushed at once.
        for parity in 0..2 {
            let layers = self.layers.clone().filter(|z| z % 2 == parity);
            let nodes = |z: usize| self.nodes_of(z.saturating_sub(1)..z + 1);
            let (start, lengths) =
                (layers.clone().next().map_or(0, |z| nodes(z).start), layers.clone().map(|z| nodes(z).len()));
            let shares = parallel::pieces(&mut moves[start..], lengths.clone())
                .zip(parallel::pieces(&mut is_pushed[start..], lengths));
            parallel::for_each(layers.zip(shares), |(z, (moves, is_pushed))| {
                let (first, quads) = (nodes(z).start, &self.lists.quads[self.quads_of(z..z + 1)]);
                for &Quad { nodes, bodies: [behind, ahead], axis, is_reversed, .. } in quads {
                    let difference = pressures[behind as usize] - pressures[ahead as usize];
                    if difference != 0.0 && ahead != padding {
                        let push =
                            Vec3A::AXES[usize::from(axis) % 3] * (0.25 - 0.5 * f32::from(is_reversed)) * difference;
                        for node in nodes.map(|node| node as usize - first) {
                            (moves[node], is_pushed[node]) = (moves[node] + push, true);
                        }
                    }
                }
            });
        }
    }
}
