//! Steers each body of a smoothed net to the volume of its voxels. One that is off gets a pressure, which pushes its faces.

use glam::Vec3A;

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
        let ([a, b, c, d], along, across) =
            if is_turned { ([b, c, d, a], across, -along) } else { ([a, b, c, d], along, across) };
        // Twice the mean vector area on the way, times three times the mean move.
        let triangle = |[to_b, to_c]: [Vec3A; 2], [b, c]: [Vec3A; 2]| {
            let area = (to_b + 0.5 * (b - a)).cross(to_c + 0.5 * (c - a)) + (b - a).cross(c - a) * (1.0 / 12.0);
            area * (a + b + c)
        };
        (triangle([along, along + across], [b, c]) + triangle([along + across, across], [c, d])).element_sum() / 6.0
    }
}

impl Net {
    /// Each layer counts by its `weight`, since slabs that overlap share the work.
    pub(super) fn steer(&mut self, weight: impl Fn(usize) -> f32, spread: f32) {
        let (quads, padding) = (&self.lists.quads, self.bodies.len() as u32 - 1);
        let layers = Vec::from_iter(self.layers.clone().map(|z| (self.quads_of(z..z + 1), f64::from(weight(z)))));
        let sum_by_body = |values: &dyn Fn(usize) -> f32, sign: f64| {
            let mut sums = vec![0.0; self.bodies.len()];
            for (range, weight) in &layers {
                let mut index = range.start;
                for run in quads[range.clone()].chunk_by(|a, b| a.bodies == b.bodies) {
                    let sum = weight * f64::from((index..index + run.len()).map(values).sum::<f32>());
                    sums[run[0].bodies[0] as usize] += sum;
                    sums[run[0].bodies[1] as usize] += sign * sum;
                    index += run.len();
                }
            }
            sums
        };
        // How each volume grows with its pressure.
        let yields = sum_by_body(
            &|quad| f32::from(quads[quad].parallels) / 16.0 * f32::from(quads[quad].bodies[1] != padding),
            1.0,
        );
        let mut moves = std::mem::take(&mut self.moves);
        let (mut swept, mut is_pushed) = (vec![0.0; quads.len()], vec![true; moves.len()]);
        for round in 0..ROUNDS {
            parallel::update(&mut swept, |quad, swept| {
                if quads[quad].nodes.iter().fold(false, |any, &node| any | is_pushed[node as usize]) {
                    *swept = quads[quad].swept(&moves);
                }
            });
            let gains = sum_by_body(&|quad| swept[quad], -1.0);
            let pressure = |(body, gain): (usize, f64)| {
                let own = &self.bodies[body];
                let is_off = round == 0 || gain.abs() > TOLERANCE * own.voxels as f64;
                match is_off && !(own.label == 0 && own.touches_border) {
                    true => (-RATE * gain / (yields[body] + 1e-3)).clamp(-MAX_PRESSURE, MAX_PRESSURE) as f32,
                    false => 0.0,
                }
            };
            let pressures = Vec::from_iter(gains.into_iter().enumerate().map(pressure));
            if pressures.iter().all(|&pressure| pressure == 0.0) {
                break;
            }
            is_pushed.fill(false);
            for &Quad { nodes, bodies: [behind, ahead], axis, is_reversed, .. } in quads {
                let difference = pressures[behind as usize] - pressures[ahead as usize];
                if difference != 0.0 && ahead != padding {
                    let push = Vec3A::AXES[usize::from(axis) % 3] * if is_reversed { -0.25 } else { 0.25 } * difference;
                    for node in nodes {
                        moves[node as usize] += push;
                        is_pushed[node as usize] = true;
                    }
                }
            }
            parallel::update(&mut moves, |node, own| {
                if is_pushed[node] {
                    *own = self.held_in_cell(&self.lists.nodes[node], *own, spread);
                }
            });
        }
        self.moves = moves;
    }
}
