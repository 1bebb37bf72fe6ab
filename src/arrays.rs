//! The plain functions from an array to a mesh or a contour, which need no feature.

use glam::DAffine3;
use ndarray::{ArrayView2, ArrayView3, Axis};

use isomarch_core::contour::Contour;
use isomarch_core::error::{Error, bail};
use isomarch_core::geometry::{Plane, from_rows};
use isomarch_core::grid::{Element, Grid, Inside, Level, Slicer, around_edge};
use isomarch_core::march::{Border, ContourSettings, Extraction, Region, Settings, Topology, flat_clearance};
use isomarch_core::mesh::Mesh;
use isomarch_core::parallel;

/// How many vertices make one piece of work.
const RUN: usize = 1 << 12;

/// Which surface to extract, and where it lies.
///
/// ```
/// let mut options = isomarch::Options::above(300.0).with_spacing([0.5, 0.5, 2.0]);
/// options.border = isomarch::Border::Sample;
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The value at which the surface passes. Default: 0.
    pub level: f64,
    /// The side of the level that is the object. NaN samples are always outside.
    pub inside: Inside,
    /// What the surface does at the edge of the grid.
    pub border: Border,
    /// How ambiguous cells are cut.
    pub topology: Topology,
    /// The top three rows of the matrix that takes `[i, j, k, 1]` to the position of
    /// `samples[[i, j, k]]`. Default: the identity.
    pub affine: [[f64; 4]; 3],
}

impl Default for Options {
    fn default() -> Self {
        let affine = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
        Self { level: 0.0, inside: Inside::Above, border: Border::Voxel, topology: Topology::Classic, affine }
    }
}

impl Options {
    /// The object is where samples are at or above the level, as in a scan or a mask.
    pub fn above(level: f64) -> Self {
        Self { level, ..Self::default() }
    }

    /// The object is where samples are below the level, as in a signed distance field.
    pub fn below(level: f64) -> Self {
        Self { level, inside: Inside::Below, ..Self::default() }
    }

    /// Lays the array's axes along x, y and z with these steps.
    #[must_use]
    pub fn with_spacing(mut self, spacing: [f64; 3]) -> Self {
        for (axis, row) in self.affine.iter_mut().enumerate() {
            row[..3].fill(0.0);
            row[axis] = spacing[axis];
        }
        self
    }

    /// Puts the first sample at this position.
    #[must_use]
    pub fn with_origin(mut self, origin: [f64; 3]) -> Self {
        self.affine.iter_mut().zip(origin).for_each(|(row, coordinate)| row[3] = coordinate);
        self
    }

    fn plain_border(&self) -> Result<Border, Error> {
        if self.border == Border::Periodic {
            bail!(InvalidOptions, "a periodic border needs a `Pipeline`, which makes meshes of an array too");
        }
        Ok(self.border)
    }
}

/// Runs marching cubes over an array of any layout. A level that meets no sample gives an empty mesh.
///
/// # Errors
///
/// If the array is empty, the level is not finite, the affine is singular, or `f32` cannot tell the
/// vertices apart where the affine puts them.
pub fn mesh<T: Element>(samples: ArrayView3<T>, options: &Options) -> Result<Mesh, Error> {
    mesh_grid(&Grid::from_view(samples.view(), from_rows(options.affine))?, options)
}

/// Not generic, so that the kernel is compiled with this crate and not with its caller.
fn mesh_grid(grid: &Grid, options: &Options) -> Result<Mesh, Error> {
    let level = Level { value: options.level, inside: options.inside };
    let settings =
        Settings { level, border: options.plain_border()?, topology: options.topology, transform: DAffine3::IDENTITY };
    Mesh::collect(&Extraction::new(grid, settings)?)
}

/// What the samples do around each vertex of a mesh that was made of them with the identity affine: the direction in which
/// they fall fastest, as a unit vector, and the greatest difference between the corners of a cell at the vertex.
///
/// The directions come from central differences, so they shade more smoothly than the triangles' normals do.
pub fn gradients(samples: ArrayView3<f32>, vertices: &[[f32; 3]]) -> (Vec<[f32; 3]>, Vec<f32>) {
    let (mut directions, mut ranges) = (vec![[0.0; 3]; vertices.len()], vec![0.0; vertices.len()]);
    let (shape, samples) = (samples.dim().into(), samples.as_standard_layout());
    let samples = samples.as_slice().unwrap_or_default();
    let runs = vertices.chunks(RUN).zip(directions.chunks_mut(RUN)).zip(ranges.chunks_mut(RUN));
    parallel::for_each(runs.filter(|_| !samples.is_empty()), |((vertices, directions), ranges)| {
        for ((&vertex, direction), range) in vertices.iter().zip(directions).zip(ranges) {
            (*direction, *range) = around_edge(samples, shape, vertex);
        }
    });
    (directions, ranges)
}

/// Runs marching squares over a flat array of any layout, and nests the rings into polygons.
/// Of the affine, only what takes `[i, j]` to x and y counts.
///
/// ```
/// let mut mask = ndarray::Array2::<u8>::ones((5, 5));
/// mask[[2, 2]] = 0;
/// let contour = isomarch::contour(mask.view(), &isomarch::Options::above(0.5))?;
/// assert_eq!(contour.area(), Some(24.0));
/// assert_eq!(contour.polygons().map(|polygon| polygon.holes().count()).sum::<usize>(), 1);
/// # Ok::<(), isomarch::Error>(())
/// ```
///
/// # Errors
///
/// If the array is empty, the level is not finite, or the affine is singular.
pub fn contour<T: Element>(samples: ArrayView2<T>, options: &Options) -> Result<Contour, Error> {
    let DAffine3 { matrix3, translation } = from_rows(options.affine);
    let [x, y, origin] = [matrix3.x_axis, matrix3.y_axis, translation].map(|column| column.with_z(0.0));
    let affine = DAffine3::from_cols(x, y, glam::DVec3::Z * x.length(), origin);
    contour_grid(&Grid::from_view(samples.view().insert_axis(Axis(2)), affine)?, options)
}

fn contour_grid(grid: &Grid, options: &Options) -> Result<Contour, Error> {
    let header = &grid.header;
    let plane = Plane::across(2, 0.0);
    let region = Region::Inside(Level { value: options.level, inside: options.inside }.checked()?);
    header.placement.check()?;
    let clearance = flat_clearance(&header.placement, header.dims)?;
    let settings = ContourSettings { border: options.plain_border()?, topology: options.topology, clearance };
    let slicer = Slicer::new(grid, &[plane], 0.0)?;
    let section = slicer.section(plane)?;
    let (mut contour, _) = settings.trace(&section, region);
    contour.transform(section.affine);
    Ok(contour)
}
