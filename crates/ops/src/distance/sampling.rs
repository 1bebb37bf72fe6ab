//! Grids whose samples are computed as they are read.

use std::ops::Range;

use glam::{DAffine3, DMat3, DVec3, USizeVec3};

use isomarch_core::error::{Result, error};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{
    Band, ComputedPlanes, Content, Cuboid, Grid, GridFunction, Header, Placement, PlaneBuffer, PlaneSource, SampleSink,
    SampleType,
};
use isomarch_core::hint::{RESOLUTION, SPACING};

const MAX_SAMPLES: f64 = (1u64 << 33) as f64;
/// The margin between a mesh and the outermost samples, in steps. The half step puts the faces of a box between
/// samples.
const MARGIN: f64 = 2.5;

/// A scalar field that is defined everywhere.
pub trait Field: Send + Sync {
    /// The values at any points, in full precision.
    fn values_at(&self, points: &[DVec3]) -> Vec<f64>;

    /// Whether it can tell that its surface is not in a box.
    fn has_band(&self) -> bool;

    /// Hands over the samples of a cuboid. Those beyond the band may be left out.
    fn sample(&self, lattice: &Lattice, cuboid: Cuboid, band: Option<Band>, sink: &mut dyn SampleSink) -> Result<()>;
}

/// Where the samples of a field lie. Its axes are x, y and z in some order.
#[derive(Clone, Copy)]
pub struct Lattice {
    first: DVec3,
    pub(super) steps: DVec3,
    /// The storage axes of x, y and z.
    pub(super) named_axes: [usize; 3],
    /// The samples that a crop has left out before the first. Adding them to the indices keeps each position to the bit.
    skipped: DVec3,
}

impl Lattice {
    #[inline(always)]
    pub(super) fn position(&self, indices: DVec3) -> DVec3 {
        let indices = indices + self.skipped;
        self.first + self.steps * DVec3::from(self.named_axes.map(|axis| indices[axis]))
    }

    pub(super) fn bounds(&self, cuboid: Cuboid) -> Bounds {
        Bounds::of([cuboid.start, cuboid.end - 1].map(|corner| self.position(corner.as_dvec3())))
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

    pub fn bounds(self) -> Bounds {
        Bounds::of([self.first, self.first + self.steps * (self.counts - 1.0)])
    }

    pub fn coarsest_step(self) -> f64 {
        self.steps.abs().max_element()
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
        let lattice = Lattice { first: self.first, steps: self.steps, named_axes, skipped: DVec3::ZERO };
        let source = SampledField { field, dims, lattice };
        Ok(Grid::new(
            Header { format: "formula", placement, content: Content::Distances, ..Header::new(dims, SampleType::F32)? },
            source,
        ))
    }
}

struct SampledField<'a> {
    field: &'a dyn Field,
    dims: [usize; 3],
    lattice: Lattice,
}

impl PlaneSource for SampledField<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        self.read_band(planes, None, into)
    }

    fn function(&self) -> Option<&dyn GridFunction> {
        Some(self)
    }

    fn computed(&self) -> Option<&dyn ComputedPlanes> {
        Some(self)
    }

    fn narrow(&mut self, ranges: &[Range<usize>; 3]) -> bool {
        self.lattice.skipped += USizeVec3::from(ranges.each_ref().map(|range| range.start)).as_dvec3();
        self.dims = ranges.each_ref().map(Range::len);
        true
    }
}

impl ComputedPlanes for SampledField<'_> {
    fn dims(&self) -> [usize; 3] {
        self.dims
    }

    fn has_band(&self) -> bool {
        self.field.has_band()
    }

    fn compute(&self, planes: Range<usize>, band: Option<Band>, sink: &mut dyn SampleSink) -> Result<()> {
        let cuboid = Cuboid::of_planes(self.dims, planes.clone());
        if planes.is_empty() { Ok(()) } else { self.field.sample(&self.lattice, cuboid, band, sink) }
    }
}

impl GridFunction for SampledField<'_> {
    fn values_at(&self, indices: &[DVec3]) -> Vec<f64> {
        self.field.values_at(&Vec::from_iter(indices.iter().map(|&indices| self.lattice.position(indices))))
    }
}
