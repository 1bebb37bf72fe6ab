//! Grids whose samples are computed as they are read.

use std::ops::Range;

use glam::{DAffine3, DMat3, DVec3};

use isomarch_core::error::{Result, error};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Content, Grid, GridFunction, Header, Placement, PlaneBuffer, PlaneSource, SampleType};
use isomarch_core::hint::{RESOLUTION, SPACING};

const MAX_SAMPLES: f64 = (1u64 << 33) as f64;
/// So many are asked of a field at once.
const BATCH_SAMPLES: usize = 1 << 16;
/// The margin between a mesh and the outermost samples, in steps. The half step puts the faces of a box between
/// samples.
const MARGIN: f64 = 2.5;

/// A scalar field that can be evaluated a row of samples at a time.
pub trait Field: Send + Sync {
    fn fill(&self, row: Row, values: &mut [f32]);

    /// Rows of one length, one after another.
    fn fill_rows(&self, rows: &[Row], values: &mut [f32]) {
        let width = values.len() / rows.len();
        rows.iter().zip(values.chunks_mut(width)).for_each(|(&row, values)| self.fill(row, values));
    }

    /// The values at any points, in full precision.
    fn values_at(&self, points: &[DVec3]) -> Vec<f64>;
}

/// A caller's function of x, y and z.
pub struct Function<F>(pub F);

impl<F: Fn([f64; 3]) -> f64 + Send + Sync> Field for Function<F> {
    fn fill(&self, row: Row, values: &mut [f32]) {
        values.iter_mut().enumerate().for_each(|(index, value)| *value = self.0(row.at(index).into()) as f32);
    }

    fn values_at(&self, points: &[DVec3]) -> Vec<f64> {
        points.iter().map(|&point| self.0(point.into())).collect()
    }
}

/// A caller's function of many points at once.
pub struct BatchFunction<F>(pub F);

impl<F: Fn(&[[f64; 3]], &mut [f64]) + Send + Sync> Field for BatchFunction<F> {
    fn fill(&self, row: Row, values: &mut [f32]) {
        self.fill_rows(&[row], values);
    }

    fn fill_rows(&self, rows: &[Row], values: &mut [f32]) {
        let width = values.len() / rows.len();
        let points = Vec::from_iter(rows.iter().flat_map(|row| (0..width).map(|index| row.at(index))));
        values.iter_mut().zip(self.values_at(&points)).for_each(|(value, found)| *value = found as f32);
    }

    fn values_at(&self, points: &[DVec3]) -> Vec<f64> {
        let mut values = vec![f64::NAN; points.len()];
        self.0(&Vec::from_iter(points.iter().map(DVec3::to_array)), &mut values);
        values
    }
}

/// Evenly spaced points on a line.
#[derive(Clone, Copy)]
pub struct Row {
    start: DVec3,
    pub step: DVec3,
}

impl Row {
    pub fn new(start: DVec3, step: DVec3) -> Self {
        Self { start, step }
    }

    pub fn at(self, index: usize) -> DVec3 {
        self.start + self.step * index as f64
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Density {
    /// The number of samples along the longest side.
    Resolution(u32),
    Spacing(DVec3),
}

/// Where a field is sampled.
#[derive(Debug, Clone, Copy)]
pub struct Sampling {
    first: DVec3,
    steps: DVec3,
    counts: DVec3,
}

impl Sampling {
    /// Samples from `first` to `last`. With a resolution the final sample is on `last`; with a spacing it may
    /// be up to a step beyond.
    pub fn between(first: DVec3, last: DVec3, density: Density) -> Self {
        let lengths = last - first;
        let (intervals, steps) = match density {
            Density::Resolution(count) => {
                let intervals =
                    (lengths.abs() / lengths.abs().max_element() * f64::from(count - 1)).round().max(DVec3::ONE);
                let step = lengths.abs().max_element() / f64::from(count - 1);
                let has_no_extent = lengths.cmpeq(DVec3::ZERO);
                (
                    DVec3::select(has_no_extent, DVec3::ZERO, intervals),
                    DVec3::select(has_no_extent, DVec3::splat(step), lengths / intervals),
                )
            }
            Density::Spacing(steps) => (((lengths / steps).abs() - 1e-9).ceil(), steps.copysign(lengths)),
        };
        Self { first, steps, counts: intervals + 1.0 }
    }

    /// Uniform samples that are centred on a box and cover it with a margin.
    pub fn around(bounds: Bounds, density: Density) -> Self {
        let lengths = bounds.max - bounds.min;
        let (steps, margin) = match density {
            Density::Resolution(count) => {
                let margin = MARGIN.min(f64::from(count - 1) / 4.0);
                (DVec3::splat(lengths.max_element() / (f64::from(count - 1) - 2.0 * margin)), margin)
            }
            Density::Spacing(steps) => (steps.abs(), MARGIN),
        };
        let intervals = (lengths / steps + 2.0 * margin - 1e-9).ceil();
        Self { first: bounds.middle() - steps * intervals / 2.0, steps, counts: intervals + 1.0 }
    }

    /// Whether the final sample lies beyond this point along any axis.
    pub fn extends_beyond(self, point: DVec3) -> bool {
        (self.counts - 1.0 - (point - self.first) / self.steps).max_element() > 1e-6
    }

    /// `named_axes` are the storage axes of x, y and z.
    pub fn grid<'a>(self, field: &'a dyn Field, named_axes: [usize; 3]) -> Result<Grid<'a>> {
        if !(1.0..=MAX_SAMPLES).contains(&self.counts.element_product()) {
            let [x, y, z] = self.counts.to_array();
            return Err(error!(
                InvalidOptions,
                "a grid of {x} × {y} × {z} is past the limit of 2^33 samples; choose a lower {RESOLUTION} or a wider {SPACING}"
            ));
        }
        let mut dims = [0; 3];
        (0..3).for_each(|axis| dims[named_axes[axis]] = self.counts[axis] as usize);
        let placement =
            Placement::new(DAffine3::from_mat3_translation(DMat3::from_diagonal(self.steps), self.first), named_axes);
        let source = SampledField { field, dims, affine: placement.affine };
        Ok(Grid::new(
            Header { format: "formula", placement, content: Content::Distances, ..Header::new(dims, SampleType::F32)? },
            source,
        ))
    }
}

struct SampledField<'a> {
    field: &'a dyn Field,
    dims: [usize; 3],
    affine: DAffine3,
}

impl PlaneSource for SampledField<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let [width, height, _] = self.dims;
        let values: &mut [f32] = bytemuck::cast_slice_mut(into.fill(4 * width * height * planes.len()));
        let row = |row: usize| {
            let start = self.affine.transform_point3(DVec3::new(0.0, (row % height) as f64, (row / height) as f64));
            Row { start, step: self.affine.matrix3.x_axis }
        };
        let (rows, batch) =
            (Vec::from_iter((planes.start * height..planes.end * height).map(row)), BATCH_SAMPLES.div_ceil(width));
        rows.chunks(batch)
            .zip(values.chunks_mut(batch * width))
            .for_each(|(rows, values)| self.field.fill_rows(rows, values));
        Ok(())
    }

    fn function(&self) -> Option<&dyn GridFunction> {
        Some(self)
    }
}

impl GridFunction for SampledField<'_> {
    fn values_at(&self, indices: &[DVec3]) -> Vec<f64> {
        self.field.values_at(&Vec::from_iter(indices.iter().map(|&indices| self.affine.transform_point3(indices))))
    }
}
