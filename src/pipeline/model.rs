//! The result of a job, in memory.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};

use super::edit::{remove_empty, warn_of_labels};
use super::mesh_file::move_surface;
use super::outputs::{self, MeshOutputs};
use super::{Context, MeshFormat, Metrics, MetricsOptions, PlaceOptions, Summary, WriteOptions};
use crate::error::{Result, bail};
use crate::formats::Target;
use crate::geometry::{Bounds, CoordinateSystem, Space, Unit, f32_spacing};
use crate::grid::Level;
use crate::hint::{CENTER, MIN_VOLUME, SCALE, TRANSLATE};
use crate::mesh::Surface;
use crate::number::rounded;
use crate::parallel;
use crate::refine::{coincident_vertices, crossing_triangles};

/// Named surfaces in one coordinate system: one for a level or a mesh file, or one for each label.
///
/// It keeps the observer of the [`Pipeline`](crate::Pipeline) that made it, for the notices of writing.
#[derive(Debug, Clone)]
pub struct Model {
    pub(super) surfaces: Vec<Surface>,
    pub(super) system: CoordinateSystem,
    /// `None` for a mesh file.
    pub(super) level: Option<Level>,
    /// The files that it was made from, which no output may replace.
    pub(super) inputs: Vec<PathBuf>,
    pub(super) context: Context,
}

impl Model {
    /// Labels come by layer, and within a layer by rising value.
    pub fn surfaces(&self) -> &[Surface] {
        &self.surfaces
    }

    /// The unit of the coordinates, if it is known.
    pub fn units(&self) -> Option<Unit> {
        self.system.units
    }

    /// The anatomical frame of the coordinates, if they have one.
    pub fn space(&self) -> Option<Space> {
        self.system.space
    }

    /// The area, the volume and the like of each surface.
    pub fn summaries(&self) -> Vec<Summary> {
        let summary =
            |surface: &Surface| Summary::new(&surface.measures(), surface.label.clone(), self.units(), self.level);
        parallel::map(&self.surfaces, summary)
    }

    /// The full metrics of each surface, with whether it is a solid.
    pub fn metrics(&self, options: &MetricsOptions) -> Vec<Metrics> {
        parallel::map(&self.surfaces, |surface| options.measure(surface, self.units(), self.level))
    }

    /// Writes a file, which appears whole or not at all. Its extension picks the format, and missing folders are made.
    /// `{label}`, `{name}` or `{layer}` in the path gives a file for each label.
    ///
    /// # Errors
    ///
    /// If the format is not known or cannot hold the model, the path is one of the inputs, or writing fails.
    pub fn write(&self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<()> {
        let outputs = MeshOutputs::new(vec![Target::Path(path.as_ref().into())], options)?;
        outputs.check(&self.inputs, self.surfaces.iter().all(|surface| surface.label.is_some()))?;
        outputs.write(self)
    }

    /// Writes the bytes of a file to `out`, in the options' format or else as PLY.
    ///
    /// # Errors
    ///
    /// If the format cannot hold the model, or writing fails.
    pub fn write_to(&self, mut out: impl Write + Seek + Send, options: &WriteOptions) -> Result<()> {
        outputs::write_to_sink(self, options.format.unwrap_or(MeshFormat::Ply), options, &mut out)
    }

    /// Drops the surfaces of which clean-up or clipping has left nothing.
    pub(super) fn drop_empty_surfaces(&mut self) -> Result<()> {
        let lost = remove_empty(&mut self.surfaces);
        if self.surfaces.is_empty() {
            bail!(Empty, "nothing is left of the mesh; choose a smaller {MIN_VOLUME}");
        }
        warn_of_labels("nothing is left", &lost, &self.context);
        Ok(())
    }

    /// Fits the whole model, or puts it on the bed. Refining has kept triangles apart only as they were rounded then,
    /// so after it the move is checked.
    pub(super) fn finish_placing(&mut self, place: &PlaceOptions, shift: DVec3, is_refined: bool) -> Result<()> {
        let bounds = self.surfaces.iter().map(Surface::bounds).fold(Bounds::default(), Bounds::union);
        if bounds.is_empty() || bounds.diagonal() == 0.0 {
            return Ok(());
        }
        let mut affine = place.remainder(bounds, shift);
        if is_refined && self.context.rounds_result {
            let crossing = |surface: &Surface, affine: DAffine3| {
                let mut moved = Surface::new(surface.vertices.clone(), surface.triangles.clone());
                moved.transform(affine);
                crossing_triangles(&moved)
            };
            let is_harmless = |affine: &DAffine3| {
                self.surfaces.iter().all(|surface| match crossing(surface, *affine) {
                    0 => true,
                    count => count <= crossing_triangles(surface),
                })
            };
            // A scale that is smaller by a few `f32` steps rounds every vertex anew.
            let mut attempts =
                (0..8).map(|attempt| DAffine3::from_scale(DVec3::splat(1.0 - 1.7e-7 * f64::from(attempt))) * affine);
            match attempts.find(is_harmless) {
                Some(harmless) => affine = harmless,
                None => self.context.warn(format!(
                    "rounding the fitted mesh makes a few triangles cross; {SCALE} and {TRANSLATE} avoid that"
                )),
            }
        }
        self.surfaces
            .iter_mut()
            .flat_map(|surface| &mut surface.deviation)
            .for_each(|deviation| *deviation *= affine.matrix3.x_axis.x);
        self.surfaces.iter_mut().try_for_each(|surface| move_surface(surface, affine, &self.context))
    }

    /// Rounds the positions to what files hold, and warns if that harms the mesh.
    pub(super) fn rounded(mut self) -> Self {
        let harms = parallel::map(&mut self.surfaces, round);
        harms
            .iter()
            .flatten()
            .for_each(|harm| self.context.warn(format!("{harm} in 32-bit floats; {CENTER} may avoid that")));
        self
    }
}

/// Rounds one surface, and describes the harm if there is any.
fn round(surface: &mut Surface) -> Option<String> {
    /// As a fraction of the mesh's size.
    const NOTABLE_SHIFT: f64 = 1e-4;
    let merged = surface.round().then(|| coincident_vertices(&surface.rounded_vertices()).count())?;
    let bounds = surface.bounds();
    let shift = f32_spacing(bounds.max_abs_coordinate()) / 2.0;
    if merged > 0 {
        return Some(format!("{}: {merged} vertices fall on others", surface.name));
    }
    (shift > NOTABLE_SHIFT * bounds.diagonal())
        .then(|| format!("{}: vertices move by up to {}", surface.name, rounded(shift)))
}
