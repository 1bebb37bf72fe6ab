//! The same volume on a lattice with other steps.
//!
//! The new grid has the same middle, and covers the same box to within half a step. A new sample is missing if most of
//! what it is made of is missing. In a mask or a label map, each sample gets its depth within its label, lightly
//! smoothed, and the label with the greatest interpolated depth wins.

use std::ops::Range;

use glam::{DAffine3, DVec3};
use itertools::iproduct;

use super::blur::interpolated;
use super::depths::thick_axis;
use super::labels::{Labels, fill_with_winners};
use super::volume::{Filter, NewPlane, Slab, Volume};
use isomarch_core::error::Result;
use isomarch_core::grid::{Content, Header, Sample, check_size, with_sample_type};
use isomarch_core::march::Border;
use isomarch_core::parallel;

#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    /// Linear, and for a wider step the mean of all that it spans. It makes no value that the samples do not enclose.
    Tent,
    /// For distances, whose curvature a straight line would cut off.
    Cubic,
}

/// An even lattice along the axes of a grid.
pub struct Resampling {
    pub header: Header,
    /// For each axis and each new index, the old samples that are interpolated, with their weights.
    weights: [Vec<Vec<(usize, f32)>>; 3],
}

impl Resampling {
    /// How many samples with these steps fill the grid best. An axis of one sample keeps it.
    pub fn counts(header: &Header, steps: DVec3, border: Border) -> [f64; 3] {
        [0, 1, 2].map(|axis| {
            let old = positions(header, axis);
            let margins =
                if border == Border::Voxel { header.placement.affine.matrix3.col(axis).length() } else { steps[axis] };
            if old.len() == 1 { 1.0 } else { ((old[old.len() - 1] + margins) / steps[axis]).round() }
        })
    }

    /// About the same middle. `steps` are in storage order.
    pub fn new(old: &Header, steps: DVec3, border: Border, kernel: Kernel) -> Result<Self> {
        let dims = Self::counts(old, steps, border).map(|count| count as usize);
        let length = |axis: usize| positions(old, axis)[old.dims[axis] - 1];
        let firsts = [0, 1, 2].map(|axis| (length(axis) - steps[axis] * (dims[axis] as f64 - 1.0)) / 2.0);
        Self::starting_at(old, firsts.into(), steps, dims, kernel)
    }

    /// Along each axis, the first new sample lies so far from the first old one.
    pub fn starting_at(old: &Header, firsts: DVec3, steps: DVec3, dims: [usize; 3], kernel: Kernel) -> Result<Self> {
        check_size(dims)?;
        let mut header = Header { dims, ..old.clone() };
        (header.placement.plane_origins, header.placement.stops) = Default::default();
        let weights = [0, 1, 2].map(|axis| {
            let positions = positions(old, axis);
            let step = old.placement.affine.matrix3.col(axis);
            if positions.len() == 1 {
                return vec![vec![(0, 1.0)]];
            }
            let first = firsts[axis];
            let DAffine3 { matrix3, translation } = &mut header.placement.affine;
            *matrix3.col_mut(axis) = step.normalize() * steps[axis];
            *translation += step.normalize() * first;
            let reach = if steps[axis] > 1.001 * step.length() { steps[axis] } else { 0.0 };
            let weights_at = |index: usize| {
                let at = (first + steps[axis] * index as f64).clamp(0.0, positions[positions.len() - 1]);
                let weights = match kernel {
                    Kernel::Tent => tent(&positions, at, reach),
                    // Depths jump from slice to slice, and a cubic would overshoot.
                    Kernel::Cubic if thick_axis(old) == Some(axis) => tent(&positions, at, 0.0),
                    Kernel::Cubic => cubic(&positions, at),
                };
                let weights = Vec::from_iter(weights.into_iter().filter(|&(_, weight)| weight.abs() > 1e-6));
                let total = weights.iter().map(|(_, weight)| weight).sum::<f64>();
                weights.into_iter().map(|(index, weight)| (index, (weight / total) as f32)).collect()
            };
            (0..dims[axis]).map(weights_at).collect()
        });
        Ok(Self { header, weights })
    }

    pub fn of_values<'a>(self, values: &Volume<'a>) -> Volume<'a> {
        let Header { dims, placement, .. } = self.header.clone();
        Volume::new(Header { dims, placement, ..interpolated(values.header()) }, &[values], self)
    }

    /// Each sample gets the label whose signed distance is least there.
    pub fn of_labels<'a>(self, labels: &Labels<'a>) -> Labels<'a> {
        let Header { dims, placement, .. } = self.header.clone();
        let header = Header { dims, placement, ..labels.0.header().clone() };
        Labels(Volume::new(header, &[&labels.depths(), &labels.0], ResampleLabels(self)))
    }

    /// Interpolates the signed distance of a mask, whose labels are 0 and 1.
    pub fn of_mask<'a>(self, mask: &Labels<'a>) -> Volume<'a> {
        let depths = mask.depths();
        let header = Header { content: Content::Distances, ..depths.header().clone() };
        self.of_values(&Volume::new(header, &[&depths, &mask.0], Signed))
    }
}

/// How far each sample along an axis is from the first.
fn positions(header: &Header, axis: usize) -> Vec<f64> {
    let placement = &header.placement;
    let direction = placement.affine.matrix3.col(axis).normalize();
    let position =
        |index: usize| placement.position(DVec3::AXES[axis] * index as f64) - placement.position(DVec3::ZERO);
    (0..header.dims[axis]).map(|index| position(index).dot(direction)).collect()
}

/// The index of the later of the two samples around a position.
fn next_after(positions: &[f64], at: f64) -> usize {
    positions.partition_point(|&position| position <= at).clamp(1, positions.len() - 1)
}

/// The weights of a tent that reaches so far each way, and at least to the two nearest samples.
fn tent(positions: &[f64], at: f64, reach: f64) -> Vec<(usize, f64)> {
    let after = next_after(positions, at);
    let gap = positions[after] - positions[after - 1];
    let below = |limit: f64| positions.partition_point(|&position| position < limit);
    let near = if reach > gap { below(at - reach)..below(at + reach) } else { after - 1..after + 1 };
    near.map(|index| (index, 1.0 - (positions[index] - at).abs() / reach.max(gap))).collect()
}

/// The weights of the Hermite cubic whose slopes are central differences.
fn cubic(positions: &[f64], at: f64) -> Vec<(usize, f64)> {
    let c = next_after(positions, at);
    let (a, b, d) = (c.saturating_sub(2), c - 1, (c + 1).min(positions.len() - 1));
    let gap = positions[c] - positions[b];
    let t = (at - positions[b]) / gap;
    let rise = t * t * (3.0 - 2.0 * t);
    let of_first_slope = t * (1.0 - t) * (1.0 - t) * gap / (positions[c] - positions[a]);
    let of_second_slope = t * t * (t - 1.0) * gap / (positions[d] - positions[b]);
    vec![(a, -of_first_slope), (b, 1.0 - rise - of_second_slope), (c, rise + of_first_slope), (d, of_second_slope)]
}

#[derive(Clone, Copy)]
enum Convert {
    Value,
    ValueOrZero,
    Presence,
}

impl Convert {
    #[inline(always)]
    fn apply(self, value: f32) -> f32 {
        match self {
            Self::ValueOrZero if value.is_nan() => 0.0,
            Self::Presence => f32::from(!value.is_nan()),
            _ => value,
        }
    }
}

impl Filter for Resampling {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        let weights = &self.weights[2][planes.start as usize..self.weights[2].len().min(planes.end as usize)];
        let indices = || weights.iter().flatten().map(|&(index, _)| index as isize);
        indices().min().unwrap_or(0)..indices().max().unwrap_or(0) + 1
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let (input, [columns, rows, planes]) = (&inputs[0], &self.weights);
        parallel::for_each(output.iter_mut().zip(&planes[first as usize..]), |(plane, planes)| {
            let mut sums = Vec::new();
            let mut interpolate = |row: &mut [f32], rows: &[(usize, f32)], convert: Convert| {
                sums.clear();
                sums.resize(input.header.dims[0], 0.0);
                for (&(z, of_plane), &(y, of_row)) in iproduct!(planes, rows) {
                    with_sample_type!(input.header.sample_type, T => {
                        let samples = sums.iter_mut().zip(input.row::<T>(y as isize, z as isize));
                        samples.for_each(|(sum, &sample)| *sum += of_plane * of_row * convert.apply(Sample::to_f64(sample) as f32));
                    });
                }
                for (sample, columns) in row.iter_mut().zip(columns) {
                    *sample = columns.iter().map(|&(x, weight)| weight * sums[x]).sum();
                }
            };
            for (row, rows) in plane.samples_mut::<f32>().chunks_mut(columns.len()).zip(rows) {
                interpolate(row, rows, Convert::Value);
                // Where most of the weight is on samples that exist, their mean is taken.
                if row.iter().any(|sample| sample.is_nan()) {
                    let mut weights = vec![0.0; row.len()];
                    interpolate(&mut weights, rows, Convert::Presence);
                    interpolate(row, rows, Convert::ValueOrZero);
                    row.iter_mut()
                        .zip(weights)
                        .for_each(|(sum, weight)| *sum = if weight >= 0.5 { *sum / weight } else { f32::NAN });
                }
            }
        });
        Ok(())
    }
}

/// Its inputs are the depths and the labels.
struct ResampleLabels(Resampling);

impl Filter for ResampleLabels {
    fn needs(&self, planes: Range<isize>) -> Range<isize> {
        self.0.needs(planes.start..planes.end + 1)
    }

    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let weights = &self.0.weights;
        fill_with_winners(self.0.header.dims, first, output, 16, |rows, planes, winners| {
            let (mut sources, mut scores) = (Vec::new(), Vec::<(i64, f32)>::new());
            let strip = winners.iter_mut().flat_map(|plane| plane.chunks_mut(weights[0].len()));
            for ((z, y), winners) in iproduct!(planes, rows).zip(strip) {
                sources.clear();
                sources.extend(iproduct!(&weights[2][z], &weights[1][y]).map(|(&(z, of_plane), &(y, of_row))| {
                    let (y, z) = (y as isize, z as isize);
                    (of_plane * of_row, inputs[0].row::<f32>(y, z), inputs[1].row::<i64>(y, z))
                }));
                // Where two labels meet, the depth in one is the distance to the other. So the label with the greatest
                // share of the depths has the least signed distance.
                for (winner, columns) in winners.iter_mut().zip(&weights[0]) {
                    scores.clear();
                    for &(weight, depths, labels) in &sources {
                        for &(x, of_column) in columns {
                            let score = weight * of_column * depths[x];
                            match scores.iter_mut().find(|(label, _)| *label == labels[x]) {
                                Some((_, sum)) => *sum += score,
                                None => scores.push((labels[x], score)),
                            }
                        }
                    }
                    scores.iter().for_each(|&(label, score)| winner.offer(label, score));
                }
            }
        });
        Ok(())
    }

    fn gives_crossings(&self) -> bool {
        true
    }
}

/// Negates the depths within a mask.
struct Signed;

impl Filter for Signed {
    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        parallel::for_each((first..).zip(output), |(z, plane)| {
            let samples = inputs[0].plane(z).samples::<f32>().iter().zip(inputs[1].plane(z).samples::<i64>());
            for (distance, (&depth, &label)) in plane.samples_mut::<f32>().iter_mut().zip(samples) {
                *distance = if label == 0 { depth } else { -depth };
            }
        });
        Ok(())
    }
}
