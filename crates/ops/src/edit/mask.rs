//! The region within a mask, a mesh or some planes, on the lattice of the grid that is being edited.

use glam::{DAffine3, DVec3};

use super::basis::GridBasis;
use super::region::{Interval, Region};
use super::volume::{Filter, NewPlane, Slab, Volume};
use crate::distance::{Row, SignedDistance};
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header, Inside, Level, Rescale, Sample, SampleType, trilinear, with_sample_type};
use isomarch_core::{geometry, parallel};

/// Fills a row with values that are negative inside.
type Fill<'a> = Box<dyn Fn(Row, &mut [f32]) + Send + Sync + 'a>;

impl<'a> Region<'a> {
    /// The inside of a mesh, which is in the lattice's coordinates.
    pub fn within_mesh(lattice: &Header, mesh: SignedDistance) -> Self {
        let reach = 3.0 * GridBasis::of(lattice).coarsest_step();
        Self::sampled(lattice, Box::new(move |row, values| mesh.fill_within(reach, row, values)))
    }

    /// What lies behind all these planes.
    pub fn behind(lattice: &Header, planes: Vec<geometry::Plane>) -> Self {
        let height =
            move |point| planes.iter().map(|plane| plane.normal.dot(point) - plane.offset).fold(f64::MIN, f64::max);
        Self::sampled(lattice, pointwise(height))
    }

    /// The inside of another grid, which is read into memory and interpolated linearly. `to_mask` converts the
    /// lattice's coordinates to its own. Its solid ends half a step beyond its last samples.
    pub fn within_grid(lattice: &Header, mask: &Grid, level: Level, to_mask: DAffine3) -> Result<Self> {
        let header = &mask.header;
        let sign = if level.inside == Inside::Above { -1.0 } else { 1.0 };
        let values = mask.collect_values(|value| (sign * (value - level.value)) as f32)?;
        let (dims, to_indices) = (header.dims, header.placement.indices());
        let value = move |point| interpolate(&values, dims, to_indices(to_mask.transform_point3(point)));
        Ok(Self::sampled(lattice, pointwise(value)))
    }

    fn sampled(lattice: &Header, fill: Fill<'a>) -> Self {
        let header = Header { sample_type: SampleType::F32, rescale: Rescale::default(), ..lattice.clone() };
        let values = Volume::new(header.clone(), &[], Sampled { header, fill });
        Self::of(&values, Interval::Beyond(Level { value: 0.0, inside: Inside::Below }))
    }
}

fn pointwise<'a>(function: impl Fn(DVec3) -> f64 + Send + Sync + 'a) -> Fill<'a> {
    Box::new(move |row, values| {
        values.iter_mut().enumerate().for_each(|(x, value)| *value = function(row.at(x)) as f32)
    })
}

/// Beyond the grid, the last samples repeat with the sign of the outside, and further out they are missing.
#[inline]
fn interpolate(values: &[f32], dims: [usize; 3], at: DVec3) -> f64 {
    let (value, beyond) = trilinear(values, dims, at);
    if beyond < 1.0 { value + 2.0 * beyond * (-value).max(0.0) } else { f64::NAN }
}

struct Sampled<'a> {
    header: Header,
    fill: Fill<'a>,
}

impl Filter for Sampled<'_> {
    fn apply(&self, _: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let Header { dims: [width, height, _], placement, .. } = &self.header;
        let rows = output.iter_mut().flat_map(|plane| plane.samples_mut().chunks_mut(*width));
        parallel::for_each(rows.enumerate(), |(index, values)| {
            let start =
                placement.position(DVec3::new(0.0, (index % height) as f64, first as f64 + (index / height) as f64));
            (self.fill)(Row::new(start, placement.affine.matrix3.x_axis), values);
        });
        Ok(())
    }
}

impl<'a> Volume<'a> {
    /// The same samples, of which those outside a region are missing.
    pub fn missing_outside(&self, region: &Region<'a>) -> Self {
        Self::new(Header { sample_type: SampleType::F64, ..self.header().clone() }, &[self, &region.0], MissingOutside)
    }
}

struct MissingOutside;

impl Filter for MissingOutside {
    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        parallel::for_each((first..).zip(output), |(z, plane)| {
            let (values, flags) = (inputs[0].plane(z), inputs[1].plane(z).samples::<u8>());
            with_sample_type!(inputs[0].header.sample_type, T => {
                for (kept, value, &flag) in itertools::izip!(plane.samples_mut::<f64>(), values.samples::<T>(), flags) {
                    *kept = if flag == 0 { f64::NAN } else { value.to_f64() };
                }
            });
        });
        Ok(())
    }
}
