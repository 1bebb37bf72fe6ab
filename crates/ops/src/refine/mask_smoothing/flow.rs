//! The curvature flow that moves the vertices, sweep by sweep.

use std::slice::ChunksExact;

use glam::{DVec3, Vec3A};
use itertools::izip;

use super::Constraint;
use crate::refine::neighbours::{BLOCK, Block, Neighbours, Run};
use isomarch_core::error::Result;
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

/// The fraction of a vertex's excess curvature that one sweep removes. That does the work of about two passes.
const RATE: f32 = 0.85;
/// The fraction of its previous move that a vertex repeats.
const MOMENTUM: f32 = 0.64;
/// After so many sweeps the rate falls off, so that the flow converges.
const FULL_SWEEPS: f32 = 100.0;
/// Momentum repeats a correction of the volume. That helps thin parts at first, but would build up to an oscillation.
const EAGER_SWEEPS: usize = 16;
/// Sweeps at the end, which only correct the volume. They go on while it is off by more than the tolerance.
const SETTLING_SWEEPS: std::ops::Range<usize> = 2..8;
const VOLUME_TOLERANCE: f64 = 1e-3;

/// Whether a sweep recomputes normals and volumes. They cost most of a sweep, and change slowly once the voxel
/// staircase is gone.
fn is_measuring_sweep(sweep: usize) -> bool {
    sweep < 2 || sweep % 6 == 3
}

/// The state of a vertex on its grid edge. Moves are fractions of the edge.
#[derive(Clone, Copy, Default)]
struct Slider {
    /// The move that removes a unit of curvature.
    per_curvature: f32,
    /// The move that advances the surface by a unit along its normal.
    per_distance: f32,
    /// Offset from the edge's midpoint, as a fraction of the edge.
    offset: f32,
    /// The change of `offset` in the previous sweep.
    last_move: f32,
}

/// The state of the flow. Per-vertex arrays are indexed by slot, the order into which `Neighbours` sorts the
/// vertices.
pub struct Flow<'a> {
    neighbours: &'a Neighbours,
    points: Vec<Vec3A>,
    /// The vector along each vertex's grid edge; zero for a vertex that does not slide.
    edges: Vec<Vec3A>,
    /// The unit normal divided by the summed squared lengths of the edges to the one-ring. Its dot product with
    /// the sum of those edges estimates the curvature.
    curvature_weights: Vec<Vec3A>,
    curvatures: Vec<f32>,
    sliders: Vec<Slider>,
    /// The move that each vertex is about to make.
    proposed_moves: Vec<f32>,
    /// The limit on the magnitude of `Slider::offset`.
    max_offset: f32,
    /// The slot and one-ring of each vertex that lies inside a cell.
    cell_vertices: Vec<(usize, &'a [u32])>,
    /// A point on each shell, about which its volume is summed.
    anchors: Vec<Vec3A>,
    target_volumes: Vec<f64>,
    /// What `measure` has found, if no vertex has moved since.
    fresh_sums: Option<Vec<ShellSums>>,
}

#[derive(Clone, Copy, Default)]
struct ShellSums {
    volume: f64,
    /// The volume gained if the shell is offset by a unit along its normals.
    gain: f64,
}

/// A block with its curvature weights, curvatures and sliders.
type BlockState<'a> = (&'a Block, &'a mut [Vec3A], &'a mut [f32], &'a mut [Slider]);

/// One run's part of the arrays that `Flow::measure` updates.
struct RunState<'a> {
    curvature_weights: &'a mut [Vec3A],
    curvatures: &'a mut [f32],
    sliders: &'a mut [Slider],
}

impl RunState<'_> {
    /// Sums over each one-ring, and leaves the raw sums in the arrays for `finish_rates`: the volume gradient
    /// in `curvature_weights`, its dot product with the Laplacian in `curvatures`, and the squared edge lengths
    /// in `per_curvature`.
    ///
    /// Returns a vector whose elements add up to 18 times the run's contribution to the volume about the anchor.
    #[inline(always)]
    fn sum_one_rings(
        &mut self,
        one_rings: ChunksExact<u32>,
        valence: usize,
        points: &[Vec3A],
        own: &[Vec3A],
        anchor: Vec3A,
    ) -> Vec3A {
        let mut volume = Vec3A::ZERO;
        for (((one_ring, &point), curvature_weight), (curvature, slider)) in
            one_rings.zip(own).zip(&mut *self.curvature_weights).zip(self.curvatures.iter_mut().zip(&mut *self.sliders))
        {
            let mut gradient = Vec3A::ZERO;
            let mut laplacian = Vec3A::ZERO;
            let mut squared_lengths = Vec3A::ZERO;
            let mut previous = points[one_ring[valence - 1] as usize] - point;
            for &next in one_ring {
                let to_neighbour = points[next as usize] - point;
                gradient += previous.cross(to_neighbour);
                laplacian += to_neighbour;
                squared_lengths += to_neighbour * to_neighbour;
                previous = to_neighbour;
            }
            *curvature_weight = gradient;
            *curvature = gradient.dot(laplacian);
            slider.per_curvature = squared_lengths.element_sum() + 1e-12;
            volume += gradient * (point - anchor);
        }
        volume
    }

    /// Turns the raw sums into curvatures and sliding rates. Returns 6 times the run's part of `ShellSums::gain`.
    #[inline(always)]
    fn finish_rates(&mut self, edges: &[Vec3A], valence: usize) -> f32 {
        let mut gain = 0.0;
        for ((curvature_weight, edge), (curvature, slider)) in
            self.curvature_weights.iter_mut().zip(edges).zip(self.curvatures.iter_mut().zip(&mut *self.sliders))
        {
            let squared = curvature_weight.length_squared() + 1e-20;
            let alignment = curvature_weight.dot(*edge);
            let squared_length_sum = slider.per_curvature;
            let length = squared.sqrt();
            // A grid edge nearly tangent to the surface would need an unbounded move, so the divisor has a floor.
            let min_divisor = 0.1 * squared * edge.length_squared() + 1e-30;
            slider.per_distance = length
                * (alignment / if alignment * alignment > min_divisor { alignment * alignment } else { min_divisor });
            slider.per_curvature = slider.per_distance * squared_length_sum * (valence as f32).recip();
            let scale = (length * squared_length_sum).recip();
            *curvature_weight *= scale;
            *curvature *= scale;
            gain += alignment * slider.per_distance;
        }
        gain
    }
}

impl<'a> Flow<'a> {
    pub fn new(
        neighbours: &'a Neighbours,
        constraints: &[Constraint],
        points: Vec<Vec3A>,
        edges: Vec<Vec3A>,
        max_offset: f32,
    ) -> Self {
        let count = points.len();
        let mut anchors = vec![Vec3A::ZERO; neighbours.shell_count];
        for (first, block) in (0..).step_by(BLOCK).zip(&neighbours.blocks) {
            block.runs().for_each(|run| anchors[run.shell] = points[first + run.slots.start]);
        }
        let mut cell_vertices = Vec::new();
        if constraints.contains(&Constraint::Cell) {
            neighbours.for_each_slot(|slot, _, one_ring| {
                cell_vertices.extend((constraints[slot] == Constraint::Cell).then_some((slot, one_ring)));
            });
        }
        let (curvature_weights, sliders) =
            parallel::join(|| vec![Vec3A::ZERO; count], || vec![Slider::default(); count]);
        let curvatures = vec![0.0; count];
        let proposed_moves = vec![0.0; count];
        let target_volumes = vec![0.0; neighbours.shell_count];
        Self {
            neighbours,
            points,
            edges,
            curvature_weights,
            curvatures,
            sliders,
            proposed_moves,
            max_offset,
            cell_vertices,
            anchors,
            target_volumes,
            fresh_sums: None,
        }
    }

    pub fn offset(&self, slot: usize) -> f32 {
        self.sliders[slot].offset
    }

    pub fn point(&self, slot: usize) -> Vec3A {
        self.points[slot]
    }

    /// Sets each shell's target volume to that of its voxels. They form columns along z, each between two
    /// vertices on z edges, and `footprint` is the area vector of a column's cross-section. A shell that the
    /// grid's border cuts keeps its current volume instead.
    pub fn target_voxel_volumes(&mut self, constraints: &[Constraint], footprint: DVec3) {
        let sums = self.measure();
        let mut is_cut = vec![false; sums.len()];
        self.neighbours.for_each_slot(|slot, shell, _| match constraints[slot] {
            Constraint::Edge(_, 2) => {
                let height = (self.points[slot] - self.anchors[shell]).as_dvec3().dot(footprint);
                let outwards = self.edges[slot] * self.sliders[slot].per_distance.signum();
                self.target_volumes[shell] += height * outwards.as_dvec3().dot(footprint).signum();
            }
            constraint => is_cut[shell] |= constraint == Constraint::Fixed,
        });
        (0..sums.len())
            .filter(|&shell| is_cut[shell])
            .for_each(|shell| self.target_volumes[shell] = sums[shell].volume);
        self.fresh_sums = Some(sums);
    }

    /// Keeps a vertex where it is.
    pub fn hold(&mut self, slot: usize) {
        (self.edges[slot], self.sliders[slot]) = Default::default();
    }

    pub fn run(&mut self, passes: usize, progress: Progress) -> Result<()> {
        let sweeps = passes / 2 + 1;
        for sweep in 0..sweeps + SETTLING_SWEEPS.end {
            let mut normal_offsets = vec![0.0; self.target_volumes.len()];
            let damping = if (EAGER_SWEEPS..sweeps).contains(&sweep) { 1.0 - MOMENTUM } else { 1.0 };
            let (mut lacking, mut total) = (0.0, 0.0);
            if sweep >= sweeps || is_measuring_sweep(sweep) {
                let sums = self.fresh_sums.take().unwrap_or_else(|| self.measure());
                for (offset, ShellSums { volume, gain }, target) in
                    izip!(&mut normal_offsets, sums, &self.target_volumes)
                {
                    *offset = (((target - volume) / gain.max(1e-9)) as f32).clamp(-0.2, 0.2) * damping;
                    (lacking, total) = (lacking + (target - volume).abs(), total + target.abs());
                }
            } else {
                self.update_curvatures();
            }
            let ease = (FULL_SWEEPS / (sweep + 1) as f32).min(1.0).powi(2);
            self.slide(&normal_offsets, if sweep < sweeps { [RATE * ease, MOMENTUM] } else { [0.0; 2] });
            for &(slot, one_ring) in &self.cell_vertices {
                self.points[slot] = sum_over(one_ring, &self.points) / one_ring.len() as f32;
            }
            progress((sweep + 1) as f64 / (sweeps + SETTLING_SWEEPS.end) as f64)?;
            if sweep + 1 >= sweeps + SETTLING_SWEEPS.start && lacking <= VOLUME_TOLERANCE * total {
                break;
            }
        }
        progress(1.0)
    }

    /// Updates the normals, curvatures and sliding rates, and returns the sums for each shell.
    fn measure(&mut self) -> Vec<ShellSums> {
        let Self { neighbours, points, edges, anchors, curvature_weights, curvatures, sliders, .. } = self;
        let points = &points[..];
        let edges = &edges[..];
        let blocks = izip!(
            &neighbours.blocks,
            curvature_weights.chunks_mut(BLOCK),
            curvatures.chunks_mut(BLOCK),
            sliders.chunks_mut(BLOCK),
        );
        let of_block = |(index, (block, curvature_weights, curvatures, sliders)): (usize, BlockState)| {
            let of_run = |run: Run| {
                let shell = run.shell;
                let slots = run.slots.clone();
                let (own_points, own_edges) =
                    (&points[index * BLOCK..][slots.clone()], &edges[index * BLOCK..][slots.clone()]);
                let mut state = RunState {
                    curvature_weights: &mut curvature_weights[slots.clone()],
                    curvatures: &mut curvatures[slots.clone()],
                    sliders: &mut sliders[slots],
                };
                // Two short loops pipeline better than one long loop.
                let (volume, gain) = run.with_one_rings(
                    #[inline(always)]
                    |one_rings, valence| {
                        (
                            state.sum_one_rings(one_rings, valence, points, own_points, anchors[shell]),
                            state.finish_rates(own_edges, valence),
                        )
                    },
                );
                (shell, ShellSums { volume: volume.as_dvec3().element_sum() / 18.0, gain: f64::from(gain) / 6.0 })
            };
            Vec::from_iter(block.runs().map(of_run))
        };
        let sums_by_block = parallel::map(blocks.enumerate(), of_block);
        let mut sums = vec![ShellSums::default(); anchors.len()];
        for (shell, ShellSums { volume, gain }) in sums_by_block.into_iter().flatten() {
            sums[shell].volume += volume;
            sums[shell].gain += gain;
        }
        sums
    }

    /// Updates only the curvatures, using the weights from the last `measure`.
    fn update_curvatures(&mut self) {
        let Self { neighbours, points, curvature_weights, curvatures, .. } = self;
        let points = &points[..];
        let blocks = izip!(
            &neighbours.blocks,
            points.chunks(BLOCK),
            curvature_weights.chunks(BLOCK),
            curvatures.chunks_mut(BLOCK),
        );
        parallel::for_each(blocks, |(block, own_points, curvature_weights, curvatures)| {
            for run in block.runs() {
                let slots = || run.slots.clone();
                run.with_one_rings(
                    #[inline(always)]
                    |one_rings, _| {
                        let own = own_points[slots()].iter().zip(&curvature_weights[slots()]);
                        for ((curvature, one_ring), (&point, curvature_weight)) in
                            curvatures[slots()].iter_mut().zip(one_rings).zip(own)
                        {
                            *curvature =
                                curvature_weight.dot(one_ring.iter().map(|&next| points[next as usize] - point).sum());
                        }
                    },
                );
            }
        });
    }

    /// Moves the vertices along their grid edges. `normal_offsets` is the distance that each shell should move
    /// along its normals to correct its volume.
    fn slide(&mut self, normal_offsets: &[f32], [rate, momentum]: [f32; 2]) {
        let Self { neighbours, points, edges, curvatures, sliders, proposed_moves, max_offset, .. } = self;
        let max_offset = *max_offset;
        let curvatures = &curvatures[..];
        let propose = |(index, block): (usize, &Block), sliders: &[Slider], proposed_moves: &mut [f32]| {
            for run in block.runs() {
                let normal_offset = normal_offsets[run.shell];
                let slots = || run.slots.clone();
                run.with_one_rings(
                    #[inline(always)]
                    |one_rings, valence| {
                        let own = sliders[slots()].iter().zip(&curvatures[index * BLOCK..][slots()]);
                        for ((proposed_move, one_ring), (slider, curvature)) in
                            proposed_moves[slots()].iter_mut().zip(one_rings).zip(own)
                        {
                            let excess = curvature - (valence as f32).recip() * sum_over(one_ring, curvatures);
                            *proposed_move = slider.per_distance * normal_offset + rate * slider.per_curvature * excess;
                        }
                    },
                );
            }
        };
        let advance = |slider: &mut Slider, point: &mut Vec3A, edge: Vec3A, proposed_move: f32| {
            let moved = slider.offset + momentum * slider.last_move + proposed_move;
            let moved = if moved.abs() < max_offset { moved } else { max_offset.copysign(moved) };
            (slider.offset, slider.last_move) = (moved, moved - slider.offset);
            *point += edge * slider.last_move;
        };
        let blocks =
            izip!(neighbours.blocks.iter().enumerate(), sliders.chunks_mut(BLOCK), proposed_moves.chunks_mut(BLOCK),);
        parallel::for_each(
            izip!(blocks, points.chunks_mut(BLOCK), edges.chunks(BLOCK)),
            |((block, sliders, proposed_moves), points, edges)| {
                propose(block, sliders, proposed_moves);
                for ((slider, point), (&edge, &proposed_move)) in
                    sliders.iter_mut().zip(points).zip(edges.iter().zip(&*proposed_moves))
                {
                    advance(slider, point, edge, proposed_move);
                }
            },
        );
    }
}

#[inline(always)]
fn sum_over<T: Copy + std::iter::Sum>(one_ring: &[u32], values: &[T]) -> T {
    one_ring.iter().map(|&next| values[next as usize]).sum()
}
