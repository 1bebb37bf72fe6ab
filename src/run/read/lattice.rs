//! Gives a grid the lattice that the steps of a job need: wide enough, and even.

use glam::DVec3;

use crate::options::RESAMPLE;
use crate::plan::{FilterStep, Reading};
use crate::run::Context;
use isomarch_core::error::Result;
use isomarch_core::grid::{Content, Grid, Header};
use isomarch_core::number::rounded;
use isomarch_ops::edit::{BLUR_REACH, Kernel, Labels, Resampling, Volume};

const MAX_MARGIN: f64 = 256.0;
/// Evening out makes at most so many samples of one along an axis, and fewer where the grid would pass `AMPLE_SAMPLES`.
const MAX_REFINEMENT: f64 = 16.0;
const AMPLE_SAMPLES: f64 = (1 << 25) as f64;

impl Reading {
    /// With the rest of a field that goes on beyond its grid. A crop counts from the grid, and is its own limit.
    pub(super) fn widened<'g>(&self, grid: Grid<'g>) -> Result<Grid<'g>> {
        if self.is_as_stored || !self.options.crop.is_empty() {
            return Ok(grid);
        }
        let step = grid.header.placement.finest_step();
        let reach = |filter: &FilterStep| match filter {
            FilterStep::Resample(steps) => 2.0 * steps.iter().fold(step, |most, &own| most.max(own)) / step,
            FilterStep::Median(reach) => *reach as f64,
            FilterStep::Blur(sigma) => 2.0 * BLUR_REACH * sigma / step,
        };
        let margin = self.filters.iter().map(reach).sum::<f64>().min(MAX_MARGIN).ceil() as usize;
        grid.widened(margin + self.options.step.unwrap_or(1))
    }

    pub(super) fn evened<'g>(&self, grid: Grid<'g>, context: &Context) -> Result<Grid<'g>> {
        if self.follows_stops || !grid.header.placement.is_stretched() {
            return Ok(grid);
        }
        let resampling = even_lattice(&grid.header, self.margin)?;
        if !matches!(self.filters.first(), Some(FilterStep::Resample(_))) {
            let steps = resampling.header.placement.spacing().to_array().map(rounded).join(", ");
            context.note(format!(
                "this needs an even grid, so the samples are interpolated at steps of {steps}; {RESAMPLE} gives others"
            ));
        }
        let (is_of_labels, values) =
            (self.wants_labels || grid.header.content == Content::Labels, Volume::of(grid.rescaled()));
        let even = match is_of_labels {
            true => resampling.of_labels(&Labels::of(&values)).to_values(values.header().sample_type),
            false => resampling.of_values(&values),
        };
        Ok(even.into_grid())
    }
}

/// Along each axis the step is the least gap, as far as the limits allow, and the first and last samples keep their places.
/// It goes on to where the surface would be closed, `margin` gaps beyond those.
fn even_lattice(header: &Header, margin: f64) -> Result<Resampling> {
    let Header { placement, dims, .. } = header;
    let least_gaps = [0, 1, 2].map(|axis| {
        let at = |index: usize| placement.position(DVec3::AXES[axis] * index as f64);
        let mean = placement.affine.matrix3.col(axis).length();
        (1..dims[axis]).map(|index| at(index).distance(at(index - 1)) / mean).fold(1.0, f64::min)
    });
    let uneven = least_gaps.iter().filter(|&&gap| gap < 0.999).count().max(1) as f64;
    let most = (AMPLE_SAMPLES / header.samples() as f64).powf(uneven.recip()).clamp(2.0, MAX_REFINEMENT);
    let (mut firsts, mut steps, mut counts) = (DVec3::ZERO, DVec3::ONE, *dims);
    for axis in (0..3).filter(|&axis| dims[axis] > 1) {
        let distance = |from: f64, to: f64| {
            placement.position(DVec3::AXES[axis] * from).distance(placement.position(DVec3::AXES[axis] * to))
        };
        let last = (dims[axis] - 1) as f64;
        let cells = (last * most.min(least_gaps[axis].recip())).round();
        steps[axis] = distance(0.0, last) / cells;
        let [before, after] = [distance(-margin, 0.0), distance(last, last + margin)]
            .map(|beyond| (beyond / steps[axis] - margin).round().max(0.0));
        (firsts[axis], counts[axis]) = (-before * steps[axis], (before + cells + after) as usize + 1);
    }
    Resampling::starting_at(header, firsts, steps, counts, Kernel::Tent)
}
