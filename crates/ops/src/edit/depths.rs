//! How deep each sample lies within its label, in a form that has no terraces when it is interpolated.

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, IVec3, Vec3};
use itertools::iproduct;

use super::basis::GridBasis;
use super::edges::changed_edges;
use super::labels::Labels;
use super::region::Region;
use super::volume::{Filter, NewPlane, Slab, Volume};
use isomarch_core::error::Result;
use isomarch_core::grid::{Crossing, Header};
use isomarch_core::parallel;

/// A terrace that is wider than so many gaps between slices is taken as a flat face. The change is gradual from the
/// first.
const WIDEST_TERRACE: [f64; 2] = [3.0, 4.0];
/// Smoothing leaves a sample at least this part of its depth, so that no sample changes its label.
const LEAST_KEPT: f32 = 0.2;

impl<'a> Labels<'a> {
    /// Between two thick slices, the surface is found by comparing how far each slice's own outline is (Raya and Udupa,
    /// 1990). The true distance would stop at the terrace half a slice away, so there depths are measured within
    /// slices.
    pub fn depths(&self) -> Volume<'a> {
        let header = self.0.header();
        let (mut basis, thick_axis) = (GridBasis::of(header), thick_axis(header));
        let mut reach = 3.0 * basis.coarsest_step();
        let mut weights = Vec3::from(
            [0, 1, 2].map(|axis| 0.25 * (basis.finest_step() / basis.steps.col(axis).length()).min(1.0).powi(2) as f32),
        );
        let least_rise = 0.3 * basis.finest_step() as f32;
        let gap = thick_axis.map(|axis| basis.steps.col(axis).length());
        if let Some((axis, gap)) = thick_axis.zip(gap) {
            (reach, weights[axis]) = (WIDEST_TERRACE[1] * gap, 0.0);
            // This puts the other slices out of reach.
            basis = basis.scaled(DVec3::ONE + DVec3::AXES[axis] * 4.0 * WIDEST_TERRACE[1]);
        }
        let distances = Region::new(header, &[&self.0], Boundaries { thick_axis }).distances(&basis, [0.0, reach]);
        let depths = Volume::new(distances.header().clone(), &[&distances, &self.0], Smoothing { weights, least_rise });
        match thick_axis.zip(gap) {
            Some((axis, gap)) => {
                Volume::new(depths.header().clone(), &[&depths, &self.0], FlatFaces { axis, gap: gap as f32 })
            }
            None => depths,
        }
    }
}

/// The axis across a grid's slices, if those are clearly thicker than its other steps.
pub fn thick_axis(header: &Header) -> Option<usize> {
    let step =
        |axis: usize| if header.dims[axis] > 1 { header.placement.affine.matrix3.col(axis).length() } else { 0.0 };
    let mut axes = [0, 1, 2];
    axes.sort_by(|&a, &b| step(a).total_cmp(&step(b)));
    (step(axes[1]) > 0.0 && step(axes[2]) >= 1.4 * step(axes[1])).then_some(axes[2])
}

/// Where the next slice has no outline nearby, a label ends in a face of its own. Comparing depths would put that face
/// right on the label's last slice, so the depth beyond it is lowered until the face lies halfway. Towards its edge,
/// the face goes on sloping as the label did before. The inputs are the depths and the labels.
struct FlatFaces {
    axis: usize,
    gap: f32,
}

impl Filter for FlatFaces {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start - 2..planes.end + 2
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let width = inputs[0].header.dims[0];
        let [sloped, flat] = WIDEST_TERRACE.map(|gaps| gaps as f32 * self.gap);
        parallel::for_each((first..).zip(output), |(z, plane)| {
            for (y, row) in (0..).zip(plane.samples_mut::<f32>().chunks_mut(width)) {
                let lines = [-2, -1, 0, 1, 2].map(|slices| {
                    let [dx, dy, dz] = (IVec3::AXES[self.axis] * slices).to_array().map(|offset| offset as isize);
                    (dx, inputs[0].row::<f32>(y + dy, z + dz), inputs[1].row::<i64>(y + dy, z + dz))
                });
                for (x, depth) in row.iter_mut().enumerate() {
                    let sample = |slice: usize| {
                        let (dx, depths, labels) = lines[slice];
                        let x = x.saturating_add_signed(dx).min(width - 1);
                        (depths[x], labels[x])
                    };
                    let (own, label) = sample(2);
                    *depth = own;
                    for [(next, other), (further, last)] in [[1, 0], [3, 4]].map(|slices| slices.map(sample)) {
                        if other != label {
                            let narrowing = if last == other && further < flat { further - next } else { 0.0 };
                            let flatness = ((own + next - sloped) / (flat - sloped)).clamp(0.0, 1.0);
                            *depth = depth.min(own + flatness * (next.max(narrowing - next) - own));
                        }
                    }
                }
            }
        });
        Ok(())
    }
}

/// A region with no inside, which has a crossing halfway along each edge between two labels.
struct Boundaries {
    /// The edges along it are left out.
    thick_axis: Option<usize>,
}

impl Filter for Boundaries {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        planes.start..planes.end + 1
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let input = &inputs[0];
        parallel::for_each((first..).zip(output), |(z, plane)| {
            plane.samples_mut::<u8>().fill(0);
            let mut edges =
                changed_edges::<i64>(input.plane(z).samples(), input.plane(z + 1).samples(), input.header.dims[0]);
            self.thick_axis.inspect(|&axis| edges[axis].clear());
            let crossing = |start, axis: usize| Crossing { start, fraction: 0.5, gradient: Vec3::AXES[axis].into() };
            plane.crossings =
                Arc::new([0, 1, 2].map(|axis| edges[axis].iter().map(|&start| crossing(start, axis)).collect()));
        });
        Ok(())
    }
}

/// Takes the staircase of the voxels out of each label's signed distance, with a kernel of 3 × 3 × 3. Its inputs are
/// the depths and the labels.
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
