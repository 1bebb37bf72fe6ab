//! How deep each sample lies within its label, in a form that has no terraces when it is interpolated.

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, IVec3, Vec3};
use itertools::iproduct;

use super::edges::changed_edges;
use super::frame::Frame;
use super::labels::Labels;
use super::region::Region;
use super::volume::{Filter, NewPlane, Slab, Volume};
use crate::error::Result;
use crate::grid::Crossing;
use crate::parallel;

/// The most by which the distance across thick slices is overstated.
const MAX_STRETCH: f64 = 3.0;
/// Smoothing leaves a sample at least this part of its depth, so that no sample changes its label.
const LEAST_KEPT: f32 = 0.2;

impl<'a> Labels<'a> {
    /// Between two thick slices, the surface is found by comparing how far each slice's own outline is (Raya and Udupa,
    /// 1990). The true distance would stop at the flat terrace half a slice away, so distances across thick slices count
    /// for more. They still count, or a part that lies in one slice alone would be flattened.
    pub fn depths(&self) -> Volume<'a> {
        let frame = Frame::of(self.0.header());
        let steps = DVec3::from([0, 1, 2].map(|axis| frame.steps.col(axis).length() / frame.finest_step()));
        let frame = frame.scaled(steps.clamp(DVec3::ONE, DVec3::splat(MAX_STRETCH)));
        let reach = 2.0 * frame.coarsest_step();
        let distances = Region::new(self.0.header(), &[&self.0], Boundaries).distances(&frame, [0.0, reach]);
        // Finer axes have the steps that the eye sees, and smoothing across thick slices would shrink the label.
        let weights = (0.25 / (steps * steps).max(DVec3::ONE)).as_vec3();
        let smoothing = Smoothing { weights, least_rise: 0.3 * frame.finest_step() as f32 };
        Volume::new(distances.header().clone(), &[&distances, &self.0], smoothing)
    }
}

/// A region with no inside, which has a crossing halfway along each edge between two labels.
struct Boundaries;

impl Filter for Boundaries {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start..planes.end + 1
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let input = &inputs[0];
        parallel::for_each((first..).zip(output), |(z, plane)| {
            plane.samples_mut::<u8>().fill(0);
            let edges =
                changed_edges::<i64>(input.plane(z).samples(), input.plane(z + 1).samples(), input.header.dims[0]);
            let crossing = |start, axis: usize| Crossing { start, fraction: 0.5, gradient: Vec3::AXES[axis].into() };
            plane.crossings =
                Arc::new([0, 1, 2].map(|axis| edges[axis].iter().map(|&start| crossing(start, axis)).collect()));
        });
        Ok(())
    }
}

/// Takes the staircase of the voxels out of each label's signed distance, with a kernel of 3 × 3 × 3. Its inputs are the
/// depths and the labels.
struct Smoothing {
    /// Of a neighbour along each axis.
    weights: Vec3,
    /// A sample is in a thin part, which smoothing would wear away, unless a neighbour is deeper by this much.
    least_rise: f32,
}

impl Filter for Smoothing {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - 1..planes.end + 1
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let width = inputs[0].header.dims[0];
        let weight = |offset: IVec3| Vec3::select(offset.cmpeq(IVec3::ZERO), 1.0 - 2.0 * self.weights, self.weights);
        parallel::for_each((first..).zip(output), |(z, plane)| {
            let [mut sums, mut deepest] = [(); 2].map(|()| vec![0.0f32; width]);
            for (y, row) in (0..).zip(plane.samples_mut::<f32>().chunks_mut(width)) {
                let (own_depths, own_labels) = (inputs[0].row::<f32>(y, z), inputs[1].row::<i64>(y, z));
                sums.fill(0.0);
                deepest.fill(0.0);
                for (dz, dy, dx) in iproduct!(-1..=1, -1..=1, -1..=1) {
                    let (y, z) = (y + dy as isize, z + dz as isize);
                    let (depths, labels) = (inputs[0].row::<f32>(y, z), inputs[1].row::<i64>(y, z));
                    let weight = weight(IVec3::new(dx, dy, dz)).element_product();
                    for x in 0..width {
                        let near = x.saturating_add_signed(dx as isize).min(width - 1);
                        let depth = if labels[near] == own_labels[x] { depths[near] } else { -depths[near] };
                        sums[x] += weight * depth;
                        deepest[x] = if depth > deepest[x] { depth } else { deepest[x] };
                    }
                }
                for (smooth, &own, sum, deepest) in itertools::izip!(row, own_depths, &sums, &deepest) {
                    *smooth = if deepest - own < self.least_rise { own } else { sum.max(LEAST_KEPT * own) };
                }
            }
        });
        Ok(())
    }
}
