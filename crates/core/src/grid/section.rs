//! The samples on a plane through a grid.

use glam::{DAffine2, DAffine3, DVec2, DVec3};

use super::interpolation::interpolate;
use super::{Grid, GridFunction, Header, Level, PlaneBuffer, Rescale, Sample, SampleType, with_sample_type};
use crate::error::{Result, bail};
use crate::geometry::{Bounds, Plane};
use crate::parallel;

const MAX_OBLIQUE_SAMPLES: f64 = (1 << 28) as f64;
/// Distances below this fraction of a step are treated as rounding error.
const TOLERANCE: f64 = 1e-9;

/// A 2D grid in a plane's own coordinates.
pub struct Section<'a> {
    pub samples: PlaneBuffer<'a>,
    pub sample_type: SampleType,
    pub rescale: Rescale,
    pub dims: [usize; 2],
    pub affine: DAffine2,
    /// What the samples are computed from, if the slicer has been asked for it.
    pub function: Option<SectionFunction<'a>>,
}

/// A grid's function within a plane. Its indices are a section's, and their z means nothing.
pub struct SectionFunction<'a> {
    function: &'a dyn GridFunction,
    to_grid: DAffine3,
}

impl GridFunction for SectionFunction<'_> {
    fn values_at(&self, indices: &[DVec3]) -> Vec<f64> {
        self.function.values_at(&Vec::from_iter(indices.iter().map(|&at| self.to_grid.transform_point3(at))))
    }
}

impl Section<'_> {
    /// Whether all samples in the first and last rows and columns are inside.
    pub fn is_border_inside(&self, level: Level) -> bool {
        let [width, height] = self.dims;
        let rows = (0..width).flat_map(|x| [x, (height - 1) * width + x]);
        let mut border = rows.chain((0..height).flat_map(|y| [y * width, (y + 1) * width - 1]));
        with_sample_type!(self.sample_type, T => {
            let samples: &[T] = bytemuck::cast_slice(self.samples.bytes());
            border.all(|index| level.is_inside(self.rescale.apply(samples[index].to_f64())))
        })
    }

    /// The corners of the area within half a step of the samples.
    pub fn corners(&self) -> [DVec2; 4] {
        let [right, top] = self.dims.map(|size| size as f64 - 0.5);
        [[-0.5, -0.5], [right, -0.5], [right, top], [-0.5, top]]
            .map(|corner| self.affine.transform_point2(corner.into()))
    }
}

/// Cuts sections from a grid, and holds the samples that they need.
pub struct Slicer<'a> {
    header: &'a Header,
    samples: PlaneBuffer<'a>,
    first_plane: usize,
    /// How many steps the grid reaches past its last samples.
    margin: f64,
    function: Option<&'a dyn GridFunction>,
    /// A point then has the label of the voxel that it lies in.
    is_of_labels: bool,
}

impl Header {
    /// The plane of a grid that is only one sample thick.
    pub fn own_plane(&self) -> Option<Plane> {
        let flat_axis = self.placement.named_axes.into_iter().rev().find(|&axis| self.dims[axis] == 1)?;
        let [a, b] = other_axes(flat_axis).map(|axis| self.placement.affine.matrix3.col(axis));
        let normal = a.cross(b).normalize();
        let largest = normal.abs().max_position();
        let normal =
            if normal[largest].abs() > 1.0 - 1e-15 { DVec3::AXES[largest] } else { normal * normal[largest].signum() };
        Some(Plane::through(self.placement.affine.translation, normal))
    }

    /// The least and the greatest offset at which a plane with this normal meets the grid.
    pub fn extent_along(&self, normal: DVec3, margin: f64) -> [f64; 2] {
        let offsets = self.placement.corners(self.dims, margin).map(|corner| corner.dot(normal));
        [offsets.into_iter().fold(f64::INFINITY, f64::min), offsets.into_iter().fold(f64::NEG_INFINITY, f64::max)]
    }

    /// The axis whose index is constant on a plane, if there is one, and that index.
    fn index_on(&self, plane: Plane) -> Option<(usize, f64)> {
        let affine = self.placement.affine;
        let slopes = affine.matrix3.transpose() * plane.normal;
        let axis = slopes.abs().max_position();
        // Directions that were stored as `f32` are a little off.
        let is_parallel = |other: usize| slopes[other].abs() * self.dims[other] as f64 <= 1e-4 * slopes[axis].abs();
        let index = (plane.offset - affine.translation.dot(plane.normal)) / slopes[axis];
        let index = match self.placement.plane_origins {
            Some(_) if axis != 2 => return None,
            Some(_) => self.placement.indices()(affine.transform_point3(DVec3::Z * index)).z,
            None => index,
        };
        other_axes(axis).into_iter().all(is_parallel).then_some((axis, index.clamp(0.0, (self.dims[axis] - 1) as f64)))
    }
}

fn other_axes(axis: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][axis]
}

impl<'a> Slicer<'a> {
    pub fn new(grid: &'a Grid, planes: &[Plane], margin: f64) -> Result<Self> {
        let header = &grid.header;
        let needed = planes.iter().map(|&plane| match header.index_on(plane) {
            Some((2, index)) => index.floor() as usize..index.ceil() as usize + 1,
            _ => 0..header.dims[2],
        });
        let needed = needed.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..1);
        let mut samples = PlaneBuffer::default();
        grid.source.read(needed.clone(), &mut samples)?;
        Ok(Self { header, samples, first_plane: needed.start, margin, function: None, is_of_labels: false })
    }

    /// Sections then have the grid's function, and take their samples from it in place of interpolating.
    pub fn with_function(self, function: Option<&'a dyn GridFunction>) -> Self {
        Self { function, ..self }
    }

    /// Sections then take the nearest sample in place of interpolating.
    pub fn of_labels(self) -> Self {
        Self { is_of_labels: true, ..self }
    }

    /// A plane aligned with the grid keeps the grid's lattice. An oblique one is resampled on a square lattice.
    pub fn section(&self, plane: Plane) -> Result<Section<'_>> {
        let header = self.header;
        let affine = self.header.placement.affine;
        let Some((axis, index)) = header.index_on(plane) else { return self.oblique(plane) };
        let others = other_axes(axis);
        let start = DVec3::AXES[axis] * index;
        let [x, y] = others.map(|other| plane.project(affine.matrix3.col(other)));
        let dims = others.map(|other| header.dims[other]);
        let affine = DAffine2::from_cols(x, y, plane.project(header.placement.position(start)));
        if axis != 2 || index.fract() != 0.0 || self.function.is_some() {
            return Ok(
                self.resample(dims, affine, |at| start + DVec3::AXES[others[0]] * at.x + DVec3::AXES[others[1]] * at.y)
            );
        }
        let mut samples = PlaneBuffer::default();
        samples.lend(
            &self.samples.bytes()[(index as usize - self.first_plane) * header.plane_bytes()..][..header.plane_bytes()],
        );
        Ok(Section { samples, sample_type: header.sample_type, rescale: header.rescale, dims, affine, function: None })
    }

    fn oblique(&self, plane: Plane) -> Result<Section<'_>> {
        let placement = &self.header.placement;
        let step = placement.spacing().min_element();
        let projected = Bounds::of(
            placement.corners(self.header.dims, self.margin).map(|corner| plane.project(corner).extend(0.0)),
        );
        // Anchor the lattice at the first sample, so that its points fall on samples where the plane is aligned
        // with the grid.
        let anchor = plane.project(placement.affine.translation);
        let first = anchor + ((projected.min.truncate() - anchor) / step - TOLERANCE).ceil() * step;
        let sizes = ((projected.max.truncate() - first) / step + TOLERANCE).floor().max(DVec2::ZERO) + 1.0;
        if sizes.element_product() > MAX_OBLIQUE_SAMPLES {
            bail!(
                TooLarge,
                "an oblique plane would need {} × {} samples, past the limit of 2^28; cut along the grid",
                sizes.x,
                sizes.y
            );
        }
        let affine = DAffine2::from_scale_angle_translation(DVec2::splat(step), 0.0, first);
        let to_indices = placement.indices();
        let dims = sizes.to_array().map(|size| size as usize);
        Ok(self.resample(dims, affine, |at| to_indices(plane.to_world(affine.transform_point2(at)))))
    }

    fn resample(&self, dims: [usize; 2], affine: DAffine2, indices: impl Fn(DVec2) -> DVec3 + Sync) -> Section<'_> {
        if self.is_of_labels {
            let Header { sample_type, rescale, .. } = *self.header;
            let samples = with_sample_type!(sample_type, T => {
                let mut labels = vec![<T as Sample>::from_f64(0.0); dims[0] * dims[1]];
                let point = |index: usize| DVec2::new((index % dims[0]) as f64, (index / dims[0]) as f64);
                parallel::update(&mut labels, |index, label| {
                    let nearest = self.within(indices(point(index))).map(|at| at.round().to_array().map(|index| index as usize));
                    *label = nearest.map_or(*label, |at| self.sample(at));
                });
                PlaneBuffer::of(labels)
            });
            return Section { samples, sample_type, rescale, dims, affine, function: None };
        }
        let interpolate: fn(&Self, DVec3) -> f64 =
            with_sample_type!(self.header.sample_type, T => Self::interpolate::<T>);
        let mut values = vec![0.0; dims[0] * dims[1]];
        let origin = indices(DVec2::ZERO);
        let to_grid = DAffine3::from_cols(indices(DVec2::X) - origin, indices(DVec2::Y) - origin, DVec3::ZERO, origin);
        let function = self.function.map(|function| SectionFunction { function, to_grid });
        parallel::for_each(values.chunks_mut(dims[0]).enumerate(), |(y, row)| {
            let points = (0..row.len()).map(|x| DVec2::new(x as f64, y as f64));
            row.iter_mut().zip(points.clone()).for_each(|(value, at)| *value = interpolate(self, indices(at)));
            if let Some(function) = &function {
                let exact = function.values_at(&Vec::from_iter(points.map(|at| at.extend(0.0))));
                // Beyond the grid, samples stay missing.
                row.iter_mut()
                    .zip(exact)
                    .filter(|(value, _)| !value.is_nan())
                    .for_each(|(value, exact)| *value = exact);
            }
        });
        Section {
            samples: PlaneBuffer::of(values),
            sample_type: SampleType::F64,
            rescale: self.header.rescale,
            dims,
            affine,
            function,
        }
    }

    /// The nearest point among the samples, or `None` beyond the margin.
    fn within(&self, indices: DVec3) -> Option<DVec3> {
        let within = indices.clamp(DVec3::ZERO, self.header.dims.map(|size| (size - 1) as f64).into());
        ((indices - within).abs().max_element() <= self.margin + TOLERANCE).then_some(within)
    }

    fn sample<T: Sample>(&self, [x, y, z]: [usize; 3]) -> T {
        let [nx, ny, _] = self.header.dims;
        bytemuck::cast_slice(self.samples.bytes())[x + nx * (y + ny * (z - self.first_plane))]
    }

    /// Trilinear within the grid, constant across its margin, and missing beyond.
    fn interpolate<T: Sample>(&self, indices: DVec3) -> f64 {
        let Some(at) = self.within(indices) else { return f64::NAN };
        interpolate(at, TOLERANCE, |at| self.sample::<T>(at).to_f64())
    }
}
