//! Smooths a net, with each node held in its cell, and steers each label to the volume of its voxels.
//!
//! A node on a line where three regions meet follows its neighbours on that line alone, and one at the border stays in it.

use glam::{DVec3, Vec3A};

use super::cells::PADDING;
use super::net::{Corner, Net, Node};
use crate::refine::chebyshev;
use isomarch_core::error::Result;
use isomarch_core::memory::{filled, reserve};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

/// The passes in one stage, after which nodes are put back into their cells.
const STAGE: usize = 30;
const TERMS: usize = 15;
/// A pass damps a wave whose eigenvalue in the Laplacian is k by the exponential of this times k².
const DAMPING: f64 = 1.7;
/// How far a vertex may go from the centre of its cell, along each axis.
const REACH: f32 = 0.45;
/// A label is steered while its volume is off by more than this fraction.
const VOLUME_TOLERANCE: f64 = 0.003;
const STEERING_ROUNDS: usize = 16;
/// Faces are measured in so many groups, each of which has sums for all regions.
const GROUPS: usize = 8;

impl Net {
    /// `voxels` has the count for each region.
    pub fn smooth(&mut self, passes: usize, voxels: &[u64], progress: Progress) -> Result<()> {
        let count = self.nodes.len();
        let mut buffers: [Vec<Vec3A>; 4] = Default::default();
        let (links, ()) = parallel::join(
            || self.links(),
            || parallel::for_each(&mut buffers, |buffer| *buffer = filled(count, Vec3A::ZERO)),
        );
        let [mut moves, mut scratch @ ..] = buffers;
        self.shift_junctions(&mut moves);
        for done in (0..passes).step_by(STAGE) {
            let damping = DAMPING * STAGE.min(passes - done) as f64;
            let series = chebyshev::series(TERMS, |laplacian| (-damping * laplacian * laplacian).exp());
            let stage_progress = |part: f64| progress(((done as f64 + part * STAGE as f64) / passes as f64).min(1.0));
            self.filter(&links, &series, &mut moves, &mut scratch, &stage_progress)?;
        }
        self.moves = moves;
        self.steer(voxels, &mut scratch[0]);
        progress(1.0)
    }

    /// Bits for the sides of its cell through which a node follows its neighbours.
    #[inline]
    fn followed(&self, node: &Node) -> u8 {
        let border = self.on_border(node).bitmask();
        let across = (0..3).fold(0, |sides, axis| sides | (3 * (border >> axis & 1) as u8) << (2 * axis));
        match node.case.junctions & !across {
            junctions if junctions.count_ones() >= 2 => junctions,
            _ if border != 0 => 0,
            _ => node.case.surfaces,
        }
    }

    /// For each node, the one that it follows through each side, or else itself. So every sum has six terms.
    fn links(&self) -> Vec<[u32; 6]> {
        let mut links = Vec::new();
        reserve(&mut links, self.nodes.len());
        let mut followed = Vec::<u8>::with_capacity(self.nodes.len());
        for (own, node) in (0..).zip(&self.nodes) {
            links.push([own; 6]);
            followed.push(self.followed(node));
            for axis in (0..3).filter(|axis| node.case.surfaces >> (2 * axis) & 1 == 1) {
                let (before, side) = (node.before[axis], 2 * axis);
                links[own as usize][side] = if followed[own as usize] >> side & 1 == 1 { before } else { own };
                links[before as usize][side + 1] =
                    if followed[before as usize] >> (side + 1) & 1 == 1 { own } else { before };
            }
        }
        links
    }

    #[inline]
    fn held_in_cell(&self, node: &Node, moved: Vec3A) -> Vec3A {
        let reach = Vec3A::splat(if node.case.is_split { REACH - self.spread } else { REACH });
        Vec3A::select(self.on_border(node), Vec3A::ZERO, moved.clamp(-reach, reach))
    }

    /// Adds one stage to the moves.
    fn filter(
        &self,
        links: &[[u32; 6]],
        series: &[f32],
        moves: &mut [Vec3A],
        scratch: &mut [Vec<Vec3A>; 3],
        progress: Progress,
    ) -> Result<()> {
        let mean = |values: &[Vec3A], node: usize| {
            links[node].iter().map(|&next| values[next as usize]).sum::<Vec3A>() * (1.0 / 6.0)
        };
        parallel::update(&mut scratch[0], |node, own| {
            let step = |axis: usize| {
                f32::from(links[node][2 * axis + 1] != node as u32) - f32::from(links[node][2 * axis] != node as u32)
            };
            *own = Vec3A::new(step(0), step(1), step(2)) / 6.0 + mean(moves, node) - moves[node];
        });
        let sweep = |newer: &[Vec3A], older: &mut [Vec3A], term: chebyshev::Term| {
            parallel::update(older, |node, own| *own = term.next(node, *own, mean(newer, node)))
        };
        chebyshev::sum(series, scratch, sweep, progress)?;
        parallel::update(moves, |node, own| *own = self.held_in_cell(&self.nodes[node], *own + scratch[1][node]));
        Ok(())
    }

    /// Visits the wanted faces of one group with their corners, their sides, their vector area and a point on them.
    #[inline]
    fn for_each_face(
        &self,
        group: usize,
        is_wanted: impl Fn([u32; 2]) -> bool,
        mut visit: impl FnMut(&[Corner], [u32; 2], Vec3A, DVec3),
    ) {
        let share = |count: usize| count * group / GROUPS..count * (group + 1) / GROUPS;
        let placed = |(node, _): Corner, point: Vec3A| self.nodes[node as usize].cell.as_dvec3() + point.as_dvec3();
        for quad in self.quads[share(self.quads.len())].iter().filter(|quad| is_wanted(quad.sides)) {
            let corners = quad.nodes.map(|node| (node, 0));
            let [a, b, c, d] = self.local(corners);
            // Both its triangles will have this point.
            let on_diagonal = if b.distance_squared(d) < a.distance_squared(c) { b } else { a };
            visit(&corners, quad.sides, 0.5 * (c - a).cross(d - b), placed(corners[0], on_diagonal));
        }
        for triangle in self.triangles[share(self.triangles.len())].iter().filter(|triangle| is_wanted(triangle.sides))
        {
            let [a, b, c] = self.local(triangle.corners);
            visit(&triangle.corners, triangle.sides, 0.5 * (b - a).cross(c - a), placed(triangle.corners[0], a));
        }
    }

    /// For each wanted region its volume, and how that grows with the pressure in it.
    fn measure(&self, is_wanted: &[bool]) -> Vec<[f64; 2]> {
        let is_wanted_side = |side: u32| is_wanted.get(side as usize) == Some(&true);
        let groups = parallel::map(0..GROUPS, |group| {
            let mut sums = vec![[0.0; 2]; is_wanted.len()];
            self.for_each_face(
                group,
                |[a, b]| is_wanted_side(a) | is_wanted_side(b),
                |_, [behind, ahead], area, point| {
                    let volume = point.dot(area.as_dvec3()) / 3.0;
                    let yielding = if ahead == PADDING { 0.0 } else { f64::from(area.length_squared()) };
                    for (side, volume) in [(behind, volume), (ahead, -volume)] {
                        if let Some(sum) = sums.get_mut(side as usize) {
                            *sum = [sum[0] + volume, sum[1] + yielding];
                        }
                    }
                },
            );
            sums
        });
        (0..is_wanted.len())
            .map(|region| [0, 1].map(|part| groups.iter().map(|sums| sums[region][part]).sum()))
            .collect()
    }

    /// Gives each label that is off a pressure, which pushes its faces along their normals.
    fn steer(&mut self, voxels: &[u64], pushes: &mut [Vec3A]) {
        pushes.fill(Vec3A::ZERO);
        let mut is_stale = vec![true; voxels.len()];
        for _ in 0..STEERING_ROUNDS {
            is_stale[0] = false;
            let pressure = |(([volume, yielding], &voxels), &is_stale): (([f64; 2], &u64), &bool)| {
                let lack = voxels as f64 - volume;
                // Less than the whole, since a neighbour may pull on the same faces.
                if is_stale && lack.abs() > VOLUME_TOLERANCE * voxels as f64 {
                    (0.8 * lack / (yielding + 1e-3)) as f32
                } else {
                    0.0
                }
            };
            let pressures =
                Vec::from_iter(self.measure(&is_stale).into_iter().zip(voxels).zip(&is_stale).map(pressure));
            if pressures.iter().all(|&pressure| pressure == 0.0) {
                return;
            }
            let difference = |[behind, ahead]: [u32; 2]| {
                pressures.get(ahead as usize).map_or(0.0, |ahead| pressures[behind as usize] - ahead)
            };
            let mut pushed = Vec::new();
            is_stale.fill(false);
            for group in 0..GROUPS {
                self.for_each_face(
                    group,
                    |sides| difference(sides) != 0.0,
                    |corners, sides, area, _| {
                        sides.into_iter().for_each(|side| is_stale[side as usize] = true);
                        for &(node, _) in corners {
                            pushed.extend((pushes[node as usize] == Vec3A::ZERO).then_some(node as usize));
                            pushes[node as usize] += area * (difference(sides) / corners.len() as f32);
                        }
                    },
                );
            }
            for node in pushed {
                let push = std::mem::take(&mut pushes[node]).clamp_length_max(0.2);
                self.moves[node] = self.held_in_cell(&self.nodes[node], self.moves[node] + push);
            }
        }
    }
}
