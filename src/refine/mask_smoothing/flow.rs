//! The passes that move the vertices.

use std::slice::ChunksExact;

use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use super::Constraint;
use super::neighbours::{BLOCK, Block, Neighbours, Run};
use crate::error::Result;
use crate::observer::Progress;

/// The share of a vertex's excess curvature that one pass takes out, and of its last move that it repeats.
const RATE: f32 = 0.5;
const MOMENTUM: f32 = 0.7;
/// Passes at the end that only steer the volume.
const SETTLING: usize = 2;
/// Normals and volumes change slowly once the steps are gone, and cost most of a pass.
fn measures_in(pass: usize) -> bool {
    pass < 2 || pass % 6 == 3
}

#[derive(Clone, Copy, Default)]
struct Slider {
    /// How far to slide for a unit of curvature, and for a unit of distance along the normal.
    per_curvature: f32,
    per_distance: f32,
    /// The share of its edge from the middle, and its last move.
    offset: f32,
    last: f32,
}

/// All that is kept for each vertex is in the order of their places.
pub struct Flow<'a> {
    rings: &'a Neighbours,
    points: Vec<Vec3A>,
    /// Zero for a vertex that does not slide.
    edges: Vec<Vec3A>,
    /// The normal over the sum of the squared spokes: it takes the sum of the spokes to a curvature.
    curvature_weights: Vec<Vec3A>,
    curvatures: Vec<f32>,
    sliders: Vec<Slider>,
    /// Empty for a single label.
    twins: Vec<u32>,
    proposed_moves: Vec<f32>,
    reach: f32,
    /// The vertices within cells, with their neighbours.
    followers: Vec<(usize, &'a [u32])>,
    /// For each shell, a point on it and the volume that it should have.
    anchors: Vec<Vec3A>,
    targets: Vec<f64>,
}

/// A block with its gauges, curvatures and sliders.
type BlockState<'a> = (&'a Block, &'a mut [Vec3A], &'a mut [f32], &'a mut [Slider]);

/// What is gauged of the vertices of one run.
struct RunState<'a> {
    curvature_weights: &'a mut [Vec3A],
    curvatures: &'a mut [f32],
    sliders: &'a mut [Slider],
}

impl RunState<'_> {
    /// Leaves the sums over each ring for `scale`. Returns the terms of the run's volume about the anchor.
    #[inline(always)]
    fn sum_rings(
        &mut self,
        rings: ChunksExact<u32>,
        size: usize,
        points: &[Vec3A],
        own: &[Vec3A],
        anchor: Vec3A,
    ) -> Vec3A {
        let mut volume = Vec3A::ZERO;
        for (((ring, &point), curvature_weight), (curvature, slider)) in
            rings.zip(own).zip(&mut *self.curvature_weights).zip(self.curvatures.iter_mut().zip(&mut *self.sliders))
        {
            let mut gradient = Vec3A::ZERO;
            let mut pull = Vec3A::ZERO;
            let mut squares = Vec3A::ZERO;
            let mut last = points[ring[size - 1] as usize] - point;
            for &next in ring {
                let spoke = points[next as usize] - point;
                (gradient, pull, squares, last) =
                    (gradient + last.cross(spoke), pull + spoke, squares + spoke * spoke, spoke);
            }
            (*curvature_weight, *curvature, slider.per_curvature) =
                (gradient, gradient.dot(pull), squares.element_sum() + 1e-12);
            volume += gradient * (point - anchor);
        }
        volume
    }

    /// Turns the sums into rates of sliding along the edges. Returns the run's gain.
    #[inline(always)]
    fn scale(&mut self, edges: &[Vec3A], size: usize) -> f32 {
        let mut gain = 0.0;
        for ((curvature_weight, edge), (curvature, slider)) in
            self.curvature_weights.iter_mut().zip(edges).zip(self.curvatures.iter_mut().zip(&mut *self.sliders))
        {
            let squared = curvature_weight.length_squared() + 1e-20;
            let lean = curvature_weight.dot(*edge);
            let spread = slider.per_curvature;
            // An edge that grazes the surface would need an endless slide.
            let length = squared.sqrt();
            let least = 0.1 * squared * edge.length_squared() + 1e-30;
            slider.per_distance = length * (lean / if lean * lean > least { lean * lean } else { least });
            slider.per_curvature = slider.per_distance * spread * (size as f32).recip();
            let scale = (length * spread).recip();
            (*curvature_weight, *curvature, gain) =
                (*curvature_weight * scale, *curvature * scale, gain + lean * slider.per_distance);
        }
        gain
    }
}

/// Each place with its shell and its ring.
fn for_each_slot<'a>(rings: &'a Neighbours, mut visit: impl FnMut(usize, usize, &'a [u32])) {
    for (first, block) in (0..).step_by(BLOCK).zip(&rings.blocks) {
        for run in block.runs() {
            run.with_rings(|rings, _| {
                run.slots.clone().zip(rings).for_each(|(own, ring)| visit(first + own, run.shell, ring))
            });
        }
    }
}

impl<'a> Flow<'a> {
    pub fn new(
        rings: &'a Neighbours,
        constraints: &[Constraint],
        points: Vec<Vec3A>,
        edges: Vec<Vec3A>,
        twins: Vec<u32>,
        reach: f32,
    ) -> Self {
        let count = points.len();
        let mut anchors = vec![Vec3A::ZERO; rings.shells];
        let mut followers = Vec::new();
        for_each_slot(rings, |slot, shell, ring| {
            anchors[shell] = points[slot];
            followers.extend((constraints[slot] == Constraint::Cell).then_some((slot, ring)));
        });
        let (curvature_weights, sliders) = rayon::join(|| vec![Vec3A::ZERO; count], || vec![Slider::default(); count]);
        let curvatures = vec![0.0; count];
        let proposed_moves = vec![0.0; count];
        let targets = vec![0.0; rings.shells];
        Self {
            rings,
            points,
            edges,
            curvature_weights,
            curvatures,
            sliders,
            twins,
            proposed_moves,
            reach,
            followers,
            anchors,
            targets,
        }
    }

    pub fn offset(&self, slot: usize) -> f32 {
        self.sliders[slot].offset
    }

    pub fn point(&self, slot: usize) -> Vec3A {
        self.points[slot]
    }

    /// The voxels in a shell make columns, each from one vertex on an edge along z to another.
    /// `footprint` is a column's cross-section. A shell that the border cuts keeps the volume that it has.
    pub fn aim_at_voxels(&mut self, constraints: &[Constraint], footprint: DVec3) {
        let sums = self.measure();
        let mut is_cut = vec![false; sums.len()];
        for_each_slot(self.rings, |slot, shell, _| match constraints[slot] {
            Constraint::Edge(_, 2) => {
                let height = (self.points[slot] - self.anchors[shell]).as_dvec3().dot(footprint);
                let outwards = self.edges[slot] * self.sliders[slot].per_distance.signum();
                self.targets[shell] += height * outwards.as_dvec3().dot(footprint).signum();
            }
            constraint => is_cut[shell] |= constraint == Constraint::Fixed,
        });
        (0..sums.len()).filter(|&shell| is_cut[shell]).for_each(|shell| self.targets[shell] = sums[shell][0]);
    }

    pub fn run(&mut self, passes: usize, progress: Progress) -> Result<()> {
        for pass in 0..passes + SETTLING {
            let mut offsets = vec![0.0; self.targets.len()];
            if pass >= passes || measures_in(pass) {
                for ((offset, [volume, gain]), target) in offsets.iter_mut().zip(self.measure()).zip(&self.targets) {
                    *offset = (((target - volume) / gain.max(1e-9)) as f32).clamp(-0.2, 0.2);
                }
            } else {
                self.update_curvatures();
            }
            self.slide(&offsets, pass < passes);
            for &(slot, ring) in &self.followers {
                self.points[slot] = sum_over(ring, &self.points) / ring.len() as f32;
            }
            progress((pass + 1) as f64 / (passes + SETTLING) as f64)?;
        }
        Ok(())
    }

    /// Updates normals and curvatures, and returns each shell's volume and how much a unit's offset would add to it.
    fn measure(&mut self) -> Vec<[f64; 2]> {
        let Self { rings, points, edges, anchors, curvature_weights, curvatures, sliders, .. } = self;
        let points = &points[..];
        let edges = &edges[..];
        let blocks = (
            &rings.blocks,
            curvature_weights.par_chunks_mut(BLOCK),
            curvatures.par_chunks_mut(BLOCK),
            sliders.par_chunks_mut(BLOCK),
        );
        let of_block = |(index, (block, curvature_weights, curvatures, sliders)): (usize, BlockState)| {
            let of_run = |run: Run| {
                let shell = run.shell;
                let slots = run.slots.clone();
                let (own_points, own_edges) =
                    (&points[index * BLOCK..][slots.clone()], &edges[index * BLOCK..][slots.clone()]);
                let mut own = RunState {
                    curvature_weights: &mut curvature_weights[slots.clone()],
                    curvatures: &mut curvatures[slots.clone()],
                    sliders: &mut sliders[slots],
                };
                // Two short loops overlap their steps better than a long one does.
                let (volume, gain) = run.with_rings(
                    #[inline(always)]
                    |rings, size| {
                        (own.sum_rings(rings, size, points, own_points, anchors[shell]), own.scale(own_edges, size))
                    },
                );
                (shell, [volume.as_dvec3().element_sum() / 18.0, f64::from(gain) / 6.0])
            };
            Vec::from_iter(block.runs().map(of_run))
        };
        let mut sums = vec![[0.0; 2]; anchors.len()];
        for (shell, [volume, gain]) in
            blocks.into_par_iter().enumerate().map(of_block).collect::<Vec<_>>().into_iter().flatten()
        {
            sums[shell] = [sums[shell][0] + volume, sums[shell][1] + gain];
        }
        sums
    }

    fn update_curvatures(&mut self) {
        let Self { rings, points, curvature_weights, curvatures, .. } = self;
        let points = &points[..];
        let blocks = (
            &rings.blocks,
            points.par_chunks(BLOCK),
            curvature_weights.par_chunks(BLOCK),
            curvatures.par_chunks_mut(BLOCK),
        );
        blocks.into_par_iter().for_each(|(block, own_points, curvature_weights, curvatures)| {
            for run in block.runs() {
                let slots = || run.slots.clone();
                run.with_rings(
                    #[inline(always)]
                    |rings, _| {
                        let own = own_points[slots()].iter().zip(&curvature_weights[slots()]);
                        for ((curvature, ring), (&point, curvature_weight)) in
                            curvatures[slots()].iter_mut().zip(rings).zip(own)
                        {
                            *curvature =
                                curvature_weight.dot(ring.iter().map(|&next| points[next as usize] - point).sum());
                        }
                    },
                );
            }
        });
    }

    /// `offsets` are each shell's way along its normals.
    fn slide(&mut self, offsets: &[f32], smooths: bool) {
        let Self { rings, points, edges, curvatures, sliders, twins, proposed_moves, reach, .. } = self;
        let (rate, momentum, reach) = if smooths { (RATE, MOMENTUM, *reach) } else { (0.0, 0.0, *reach) };
        let curvatures = &curvatures[..];
        let wish = |(index, block): (usize, &Block), sliders: &[Slider], proposed_moves: &mut [f32]| {
            for run in block.runs() {
                let offset = offsets[run.shell];
                let slots = || run.slots.clone();
                run.with_rings(
                    #[inline(always)]
                    |rings, size| {
                        let own = sliders[slots()].iter().zip(&curvatures[index * BLOCK..][slots()]);
                        for ((wish, ring), (slider, curvature)) in
                            proposed_moves[slots()].iter_mut().zip(rings).zip(own)
                        {
                            let excess = curvature - (size as f32).recip() * sum_over(ring, curvatures);
                            *wish = slider.per_distance * offset + rate * slider.per_curvature * excess;
                        }
                    },
                );
            }
        };
        let advance = |slider: &mut Slider, point: &mut Vec3A, edge: Vec3A, wish: f32| {
            let moved = slider.offset + momentum * slider.last + wish;
            let moved = if moved.abs() < reach { moved } else { reach.copysign(moved) };
            (slider.offset, slider.last) = (moved, moved - slider.offset);
            *point += edge * slider.last;
        };
        let blocks =
            (rings.blocks.par_iter().enumerate(), sliders.par_chunks_mut(BLOCK), proposed_moves.par_chunks_mut(BLOCK));
        if twins.is_empty() {
            return (blocks, points.par_chunks_mut(BLOCK), edges.par_chunks(BLOCK)).into_par_iter().for_each(
                |((block, sliders, proposed_moves), points, edges)| {
                    wish(block, sliders, proposed_moves);
                    for ((slider, point), (&edge, &wish)) in
                        sliders.iter_mut().zip(points).zip(edges.iter().zip(&*proposed_moves))
                    {
                        advance(slider, point, edge, wish);
                    }
                },
            );
        }
        blocks.into_par_iter().for_each(|(block, sliders, proposed_moves)| wish(block, sliders, proposed_moves));
        (sliders, points, &*edges, &*proposed_moves, &*twins).into_par_iter().with_min_len(BLOCK).for_each(
            |(slider, point, &edge, wish, &twin)| {
                advance(slider, point, edge, (wish + proposed_moves[twin as usize]) / 2.0)
            },
        );
    }
}

#[inline(always)]
fn sum_over<T: Copy + std::iter::Sum>(ring: &[u32], values: &[T]) -> T {
    ring.iter().map(|&next| values[next as usize]).sum()
}
