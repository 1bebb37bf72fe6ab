//! The jobs that give a model in memory, its metrics or its picture.

use crate::jobs::Job;
use crate::options::{JobOptions, MetricsOptions, Pipeline};
use crate::output::pattern::Pattern;
use crate::plan::Goal;
use crate::run::Model;
use crate::run::measuring::Measurer;
use crate::run::metrics::{Contact, Metrics};
use crate::scene::{Member, PICTURED_WALLS};
use crate::source::Source;
use isomarch_core::error::Result;
use isomarch_formats::{Target, Targets, Transaction, picture};
use isomarch_ops::render::{RenderOptions, View};

impl Pipeline {
    /// The meshes of a source, in memory. A mesh file is read, refined and placed.
    ///
    /// # Errors
    ///
    /// If the source cannot be read, the options do not suit it, the result would be empty, or the observer cancels.
    pub fn mesh(&self, source: &Source) -> Result<Model> {
        Job::new(JobOptions::of(self), Goal::Model, source)?.on_scene(|scene| scene.model())
    }

    /// The metrics of each surface of a source. This streams where it can, and measures a mesh file unrounded.
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh).
    pub fn metrics(&self, source: &Source, options: &MetricsOptions) -> Result<Vec<Metrics>> {
        Job::new(JobOptions { metrics: options.clone(), ..JobOptions::of(self) }, Goal::Metrics, source)?.on_scene(
            |scene| {
                let measurer = Measurer::new(options, &scene.context)?;
                if !scene.is_separable() {
                    return measurer.measure(&scene.model()?);
                }
                let measure = |member: &Member| match member.streams() {
                    true => Ok(vec![member.streamed_metrics()?]),
                    false => measurer.measure(&member.model()?),
                };
                Ok(scene.map(measure)?.concat())
            },
        )
    }

    /// The area between each pair of labels that touch, and between each label and the background. The labels are made to
    /// [conform](crate::SurfaceOptions::conforming).
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh).
    pub fn contacts(&self, source: &Source) -> Result<Vec<Contact>> {
        let mut options = JobOptions::of(self);
        options.pipeline.surface.conforming = true;
        Job::new(options, Goal::Contacts, source)?.on_scene(|scene| {
            let contacts = |member: &Member| member.model().map(|model| Contact::all(&model.surfaces, model.units()));
            Ok(scene.map(contacts)?.concat())
        })
    }
}

impl JobOptions {
    /// The picture that goes with its metrics. If those are of thickness, so are its colours, and a wall that is too thin is red.
    pub(crate) fn render_measured(mut self, source: &Source, target: Target, metrics: &[Metrics]) -> Result<()> {
        let enclose_volumes = metrics.iter().all(|metrics| metrics.summary.centroid.is_some());
        let (MetricsOptions { thickness, min_wall, .. }, scene) =
            (std::mem::take(&mut self.metrics), &mut self.pipeline.scene);
        if (thickness || min_wall.is_some()) && enclose_volumes && scene.colour_by.is_none() && scene.colour.is_empty()
        {
            self.metrics.min_wall = min_wall;
            scene.colour_by = Some("thickness".into());
            scene.colour_range = min_wall.map(|least| [least, PICTURED_WALLS * least]);
            scene.colormap = min_wall.map(|_| "RdYlBu".into());
        }
        // The metrics have given its notices.
        self.pipeline.observer = None;
        let picture = RenderOptions { view: View::Sheet, ..RenderOptions::default() };
        self.render(source, &picture, &Targets { all: vec![target], format: None, ascii: false })
    }

    pub(crate) fn render(self, source: &Source, picture: &RenderOptions, targets: &Targets) -> Result<()> {
        picture.camera.check()?;
        targets.with_types(&[picture::PNG])?;
        targets.all.iter().try_for_each(Transaction::check)?;
        let is_mesh_file = self.is_mesh_file(source)?;
        Job::new(self, Goal::Picture, source)?.on_scene(|scene| {
            targets.all.iter().try_for_each(|target| Pattern(target).check(scene.variety(), is_mesh_file))?;
            scene.model()?.write_pictures(&targets.all, picture)
        })
    }
}
