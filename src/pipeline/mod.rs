//! The way from a source to a model, and on to files and metrics. Every front end goes through here.
//!
//! ```text
//! Source ─ read ─ level ─ edit ─ march ─ patches ─┬─ STL, PLY, parts, metrics   (streams, also with max_error)
//!                                                 └─ Model ─ refine ─ files, metrics, pictures
//! ```
//!
//! Each step has a file, with its options. `scene/` runs them for each input, frame and level. `jobs/` has contours, and what only the command line offers.

mod batch;
mod clip;
mod context;
mod edit;
mod isosurface;
pub mod jobs;
mod labels;
mod level;
mod mesh_file;
mod metrics;
mod model;
mod objects;
mod outputs;
mod partition;
mod patches;
mod pattern;
mod place;
mod read;
mod refine;
mod relief;
mod rounding;
mod scene;
mod selection;
mod shapes;
mod sharp;
mod source;
mod streaming;
mod surface;
mod writing;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use self::batch::Outcomes;
use self::context::Context;
pub use self::edit::{Base, EditOptions};
use self::isosurface::Isosurface;
pub use self::metrics::{Contact, Metrics, MetricsOptions, Summary};
pub use self::model::Model;
pub use self::objects::{Description, Object};
use self::outputs::MeshOutputs;
pub use self::outputs::{MeshFormat, WriteOptions};
pub use self::place::PlaceOptions;
use self::place::Transform;
pub use self::read::{RawLayout, ReadOptions};
use self::refine::Provenance;
pub use self::refine::{RefineOptions, Simplify};
pub use self::scene::{Failure, SceneOptions, SeparateInput, Threshold};
use self::scene::{Member, Scene};
pub use self::source::Source;
pub use self::surface::SurfaceOptions;
use self::writing::Writing;
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::{LEVEL, SPLIT};
use isomarch_core::mesh::Surface;
use isomarch_core::observer::Observer;
use isomarch_formats::mesh::ply_is_partition;
use isomarch_formats::{Epoch, HiddenFiles};
use isomarch_ops::distance::keeping_vertex_colours;

/// How a [`Source`] becomes meshes. The steps run in the order of the fields, except that
/// [`to_units`](PlaceOptions::to_units) and [`space`](PlaceOptions::space) apply before editing.
///
/// An option means what the `isomarch` command's flag of that name means, and gives the same bytes.
/// Work runs on the current [rayon](https://docs.rs/rayon) pool.
///
/// ```
/// use isomarch::{Pipeline, Source};
///
/// let mut pipeline = Pipeline::default();
/// pipeline.read.bounds = vec![[-1.0, 1.0]];
/// pipeline.place.scale = [10.0; 3];
/// let ball = Source::from_fn(|[x, y, z]| (x * x + y * y + z * z).sqrt() - 0.8);
/// let model = pipeline.mesh(&ball)?;
/// assert!((model.surfaces()[0].volume().unwrap() / 2144.66 - 1.0).abs() < 0.001);
/// # Ok::<(), isomarch::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Pipeline {
    /// Which grid is read, and where it lies.
    pub read: ReadOptions,
    /// Which surface of the grid is meshed.
    pub surface: SurfaceOptions,
    /// What is done to the volume.
    pub edit: EditOptions,
    /// Clean-up, smoothing and simplification.
    pub refine: RefineOptions,
    /// Splitting into bodies, and colours.
    pub scene: SceneOptions,
    /// Where the result is put.
    pub place: PlaceOptions,
    /// Gets the notices and the progress, and can cancel. Without one, notices are dropped.
    pub observer: Option<Arc<dyn Observer>>,
    /// The folder for data that waits to be written or read again. Default: beside the output, else the system's.
    pub temp_dir: Option<PathBuf>,
    /// Set by a command that runs the same options on several inputs.
    pub(crate) shares_options: bool,
    /// Set for a second attempt.
    pub(crate) never_clips_patches: bool,
    /// For a caller that may end the process while a job runs.
    pub(crate) hidden_files: Option<Arc<HiddenFiles>>,
}

impl Pipeline {
    /// The meshes of a source, in memory. A mesh file is read, refined and placed.
    ///
    /// # Errors
    ///
    /// If the source cannot be read, the options do not suit it, the result would be empty, or the observer cancels.
    pub fn mesh(&self, source: &Source) -> Result<Model> {
        self.run(source, |source, context| {
            Scene::of(self, source, &Context { rounds_result: true, ..context.clone() })?.model()
        })
    }

    /// The metrics of each surface of a source. This streams where it can, and measures a mesh file unrounded.
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh).
    pub fn metrics(&self, source: &Source, options: &MetricsOptions) -> Result<Vec<Metrics>> {
        self.run(source, |source, context| {
            let context = &Context { only_measures: true, wants_one_surface: true, ..context.clone() };
            let scene = Scene::of(self, source, context)?;
            if !scene.is_separable() {
                return Ok(scene.model()?.metrics(options));
            }
            let measure = |member: &Member| match !options.needs_whole_mesh() && member.can_stream()? {
                true => Ok(vec![member.streamed_metrics()?]),
                false => Ok(member.model()?.metrics(options)),
            };
            Ok(scene.map(measure)?.concat())
        })
    }

    /// The area between each pair of labels that touch, and between each label and the background. The labels are made to
    /// [conform](SurfaceOptions::conforming).
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh).
    pub fn contacts(&self, source: &Source) -> Result<Vec<Contact>> {
        let pipeline = Self { surface: SurfaceOptions { conforming: true, ..self.surface.clone() }, ..self.clone() };
        if self.scene.split {
            bail!(InvalidOptions, "contacts are those of whole labels, so they cannot be measured with {SPLIT}");
        }
        pipeline.run(source, |source, context| {
            let scene = Scene::of(&pipeline, source, &Context { only_measures: true, ..context.clone() })?;
            let contacts = |member: &Member| member.model().map(|model| Contact::all(&model.surfaces, model.units()));
            Ok(scene.map(contacts)?.concat())
        })
    }

    /// What every job starts and ends with: checks the options, and names the source in an error.
    fn run<T>(&self, source: &Source, job: impl FnOnce(&Source, &Context) -> Result<T>) -> Result<T> {
        self.read.check(source)?;
        self.surface.check()?;
        self.check_edits()?;
        self.refine.check()?;
        self.scene.check()?;
        self.place.check()?;
        let source = source.with_temp_dir(self.temp_dir.as_deref());
        let context = self.context();
        source.open_shapes(&context)?;
        job(&source, &context).map_err(|error| error.about(source.name()))
    }

    /// As `run`, for a job that makes no scene. It gets options in which the level is a number.
    fn run_at_one_level<T>(
        &self,
        source: &Source,
        job: impl FnOnce(&Self, &Source, &Context) -> Result<T>,
    ) -> Result<T> {
        self.run(source, |source, context| {
            let (pipelines, source) = self.numeric_levels(source, context)?;
            let [pipeline] = &pipelines[..] else {
                bail!(InvalidOptions, "this takes one {LEVEL}; leave out the others")
            };
            job(pipeline, &source, &Context { highest_level: pipeline.context().highest_level, ..context.clone() })
        })
    }

    fn context(&self) -> Context {
        Context {
            observer: self.observer.clone(),
            temp_dir: self.temp_dir.clone(),
            hidden_files: self.hidden_files.clone(),
            only_measures: false,
            skips_metrics: false,
            rounds_result: false,
            rounds_in_place: false,
            is_literal: self.surface.inside.is_some() && !self.surface.thresholds().is_empty(),
            wants_one_surface: false,
            shares_options: self.shares_options,
            highest_level: self.surface.only_number().or(self.edit.range.map(|[_, high]| high)).unwrap_or(0.0).max(0.0),
            scene: None,
            survey: None,
            mask: Arc::default(),
            start: Epoch::now(),
            member: None,
        }
    }

    /// The files that have been read so far, which no output may replace.
    fn inputs(&self, source: &Source) -> Vec<PathBuf> {
        let others = [&self.surface.names, &self.edit.mask, &self.scene.colour_by];
        source.opened_files().into_iter().chain(others.into_iter().flatten().cloned()).collect()
    }

    /// Whether every step can work on one patch at a time.
    fn can_stream(&self, source: &Source) -> Result<bool> {
        let is_one_piece =
            self.edit.relief.is_some() || self.surface.blocky || self.place.option_needing_bounds().is_some();
        let is_whole =
            self.surface.is_by_label() || self.refine.needs_whole_mesh() || self.clips_whole_mesh() || is_one_piece;
        Ok(!is_whole && !self.scene.split && !self.scene.has_colours() && self.read.mesh_file(source)?.is_none())
    }

    /// The refined and placed surfaces of one input, frame and level, in full precision.
    fn model(&self, source: &Source, context: &Context) -> Result<Model> {
        let Unrefined { surfaces, transform, provenance } = match (self.read.mesh_file(source)?, self.edit.relief) {
            (Some((_, input)), _) if ply_is_partition(&input.head()?) => self.read_conforming(input, context)?,
            (Some((format, input)), _) => self.read_mesh(format, input, context)?,
            (None, Some(base)) => self.relief(source, base, context)?,
            _ if self.surface.is_by_label() => self.march_labels(source, context)?,
            _ if self.is_voxel_art(source, context)? => self.march_labels(source, context)?,
            _ => self.march_level(source, context)?,
        };
        let mut model = Model {
            transform: Some(transform.in_world()),
            inputs: self.inputs(source),
            ..Model::new(surfaces, transform.system, context)
        };
        let refine = if self.surface.partition_option().is_some() {
            // The voxels have been refined, but a clip can part a body.
            let RefineOptions { largest, min_volume, .. } = self.refine;
            let bodies = RefineOptions { largest, min_volume, ..RefineOptions::default() };
            if self.edit.clip.is_empty() { RefineOptions::default() } else { bodies }
        } else if provenance.as_ref().is_some_and(|from| from.is_grid) {
            self.refine_after_edits()
        } else {
            self.refine.clone()
        };
        if let Some(provenance) = provenance.filter(|provenance| refine.has_steps() || !provenance.clips.is_empty()) {
            keeping_vertex_colours(&mut model.surfaces, |surfaces| {
                refine.apply(surfaces, &transform, &provenance, self.surface.allow_empty, context)
            })?;
            if !self.surface.allow_empty {
                model.drop_empty_surfaces()?;
            }
        }
        for surface in &mut model.surfaces {
            surface.is_clipped = !self.edit.clip.is_empty();
            surface.move_to(transform.origin);
        }
        Ok(model)
    }
}

/// Surfaces in their final place, but for the transform's origin, with what refining needs to know of where they came from.
struct Unrefined {
    surfaces: Vec<Surface>,
    transform: Transform,
    /// `None` if they have been refined as they streamed.
    provenance: Option<Provenance>,
}

/// Refuses an option's value unless it meets the requirement.
fn require(is_met: bool, option: &str, requirement: &str) -> Result<()> {
    if !is_met {
        bail!(InvalidOptions, "{option} must be {requirement}");
    }
    Ok(())
}

/// The name of the first of these options that is given.
fn first_given(options: &[(&'static str, bool)]) -> Option<&'static str> {
    options.iter().find(|(_, is_given)| *is_given).map(|(name, _)| *name)
}

fn are_finite<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> bool {
    numbers.into_iter().all(|number| number.is_finite())
}
