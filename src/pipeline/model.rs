//! The result of a job, in memory.

use std::borrow::Cow;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};

use super::edit::{remove_empty, warn_of_labels};
use super::outputs::{self, MeshOutputs};
use super::rounding::{move_surface, round};
use super::scene::Variety;
use super::{Context, MeshFormat, Metrics, MetricsOptions, PlaceOptions, Summary, Transform, WriteOptions};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Space, Unit, local_origin};
use isomarch_core::hint::{MIN_VOLUME, SCALE, TRANSLATE};
use isomarch_core::mesh::{Staircase, Surface, timeline};
use isomarch_core::parallel;
use isomarch_formats::{Target, picture};
use isomarch_ops::refine::crossing_triangles;
use isomarch_ops::render::RenderOptions;

/// Named surfaces in one coordinate system: one for each input, frame, level, label and body.
///
/// It keeps the observer of the [`Pipeline`](crate::Pipeline) that made it, for the notices of writing.
#[derive(Debug, Clone)]
pub struct Model {
    pub(super) surfaces: Vec<Surface>,
    pub(super) system: CoordinateSystem,
    /// How its first surfaces were placed, if any were.
    pub(super) transform: Option<Transform>,
    /// The files that it was made from, which no output may replace.
    pub(super) inputs: Vec<PathBuf>,
    /// What `{input}` stands for where there is just one.
    pub(super) input_name: String,
    pub(super) context: Context,
}

impl Model {
    pub(super) fn new(surfaces: Vec<Surface>, system: CoordinateSystem, context: &Context) -> Self {
        Self {
            surfaces,
            system,
            transform: None,
            inputs: vec![],
            input_name: String::new(),
            context: Context { member: None, ..context.clone() },
        }
    }

    /// Adds a later member of the same scene, whose coordinate system says no less than those before it.
    pub(super) fn append(&mut self, mut other: Self) -> Result<()> {
        self.check_same_map(&other)?;
        other.system.epsg = other.system.epsg.or(self.system.epsg);
        self.surfaces.append(&mut other.surfaces);
        self.inputs.append(&mut other.inputs);
        (self.system, self.transform) = (other.system, self.transform.or(other.transform));
        Ok(())
    }

    /// Refuses a model whose coordinates are those of another map projection.
    pub(super) fn check_same_map(&self, other: &Self) -> Result<()> {
        let map = |model: &Self| match model.transform {
            Some(transform) if model.system.epsg.is_none() => transform.input_system,
            _ => model.system,
        };
        map(self).check_same_map(map(other))
    }

    /// They come by input, then by frame, then by level or label, and last by body. Labels come by layer, and within a layer by rising value. Unions that overlap others follow them.
    pub fn surfaces(&self) -> &[crate::Surface] {
        crate::Surface::of_all(&self.surfaces)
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
        parallel::map(&self.surfaces, |surface| Summary::new(&surface.measures(), surface, self.units()))
    }

    /// The full metrics of each surface, with whether it is a solid.
    pub fn metrics(&self, options: &MetricsOptions) -> Vec<Metrics> {
        Surface::expect_work(&self.surfaces, if options.needs_whole_mesh() { 250 } else { 80 });
        parallel::map(&self.surfaces, |surface| options.measure(surface, self.units()))
    }

    /// Writes a file, which appears whole or not at all. Its extension picks the format, or with `.png` a picture, and missing folders are made.
    /// A field in the path, as in [`Pipeline::write`](crate::Pipeline::write), gives several files.
    ///
    /// # Errors
    ///
    /// If the format is not known or cannot hold the model, the path is one of the inputs, or writing fails.
    pub fn write(&self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<()> {
        let target = Target::Path(path.as_ref().into());
        if target.has_extension("png") && options.format.is_none() {
            return self.write_pictures(&[target], &RenderOptions::default());
        }
        let outputs = MeshOutputs::new(vec![target], options)?;
        let any = |has: fn(&Surface) -> bool| self.surfaces.iter().any(has);
        let variety = Variety {
            labels: any(|surface| surface.label.is_some()),
            frames: any(|surface| surface.identity.frame.is_some()),
            bodies: any(|surface| surface.identity.body.is_some()),
            inputs: false,
            levels: false,
        };
        outputs.check(&self.inputs, variety, self.surfaces.len() > 1 && !variety.labels)?;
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

    /// The picture that the command's `--preview` draws, as the bytes of a PNG.
    ///
    /// # Errors
    ///
    /// If the observer cancels.
    pub fn preview(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let preview = outputs::preview_of(self)?;
        picture::write(preview.size, &preview.pixels, &mut bytes).map(|()| bytes)
    }

    /// The surfaces that a picture shows: of several frames, the first that is not empty.
    pub(super) fn pictured(&self) -> Cow<'_, [Surface]> {
        let frames =
            self.surfaces.iter().filter(|each| !each.triangles.is_empty()).filter_map(|each| each.identity.frame);
        let Some(first) = frames.min().filter(|_| timeline(&self.surfaces).is_some()) else {
            return self.surfaces[..].into();
        };
        self.context
            .note(format!("the picture shows frame {first}; `isomarch render` draws each with {{frame}} in its name"));
        self.surfaces
            .iter()
            .filter(|surface| surface.identity.frame.is_none_or(|frame| frame == first))
            .cloned()
            .collect()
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
    pub(super) fn finish_placing(&mut self, place: &PlaceOptions, is_refined: bool) -> Result<()> {
        let Some(shift) = self.transform.and_then(|transform| transform.postponed) else { return Ok(()) };
        let bounds = Surface::bounds_of(&self.surfaces);
        if bounds.is_empty() || bounds.diagonal() == 0.0 {
            return Ok(());
        }
        Surface::expect_work(&self.surfaces, 100);
        let affine = place.remainder(bounds, shift);
        let placed = Bounds::of(bounds.corners().map(|corner| affine.transform_point3(corner)));
        let step = || Surface::median_edge(&self.surfaces) * affine.matrix3.x_axis.x;
        let origin = local_origin(placed, step, self.context.rounds_in_place);
        let mut affine = DAffine3::from_translation(-origin) * affine;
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
                (0..64).map(|attempt| DAffine3::from_scale(DVec3::splat(1.0 - 1.7e-7 * f64::from(attempt))) * affine);
            match attempts.find(is_harmless) {
                Some(harmless) => affine = harmless,
                None => bail!(
                    OptionMismatch,
                    "rounding the fitted mesh would make triangles cross; place it with {SCALE} and {TRANSLATE}"
                ),
            }
        }
        let scale = affine.matrix3.x_axis.x;
        for surface in &mut self.surfaces {
            surface.deviation = surface.deviation.map(|deviation| deviation * scale);
            if let Staircase::Measured(area) = &mut surface.staircase {
                *area *= scale * scale;
            }
        }
        self.surfaces
            .iter_mut()
            .try_for_each(|surface| move_surface(surface, affine, &self.context).map(|()| surface.move_to(origin)))
    }

    /// Rounds the positions to what files hold.
    pub(super) fn rounded(mut self) -> Result<Self> {
        parallel::map(&mut self.surfaces, round).into_iter().collect::<Result<()>>()?;
        Ok(self)
    }
}
