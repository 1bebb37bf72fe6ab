//! The picture of planes through a volume, with the outlines of its surfaces.

use glam::DVec3;

use super::Job;
use crate::options::{FRAME, FRAME_RANGE, JobOptions, PlaceOptions, RELIEF};
use crate::output::pattern::Pattern;
use crate::plan::Goal;
use crate::run::{Model, Reader};
use crate::scene::{Member, Scene};
use crate::source::Source;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Header;
use isomarch_core::hint;
use isomarch_formats::{Target, Targets, Transaction, picture};
use isomarch_ops::measure::LoadedGrid;
use isomarch_ops::render::{Greys, Picture, RenderOptions, Slices};

impl JobOptions {
    /// Its coordinates are those in which a clip is given, so nothing is placed.
    pub(crate) fn render_slices(self, source: &Source, options: &RenderOptions, targets: &Targets) -> Result<()> {
        let slices = hint::of("slices");
        targets.with_types(&[picture::PNG])?;
        targets.all.iter().try_for_each(Transaction::check)?;
        if FRAME_RANGE.is_given(&self) || targets.all.iter().any(|target| Pattern(target).has_fields()) {
            bail!(InvalidOptions, "{slices} draws one picture; give {FRAME} one number, and a name without a pattern");
        }
        if RELIEF.is_given(&self) {
            bail!(InvalidOptions, "{slices} shows the samples, and {RELIEF} takes them as heights; leave one out");
        }
        let (mut pipeline, PlaceOptions { to_units, space, .. }) =
            (self.pipeline.unplaced(), self.pipeline.place.clone());
        // A level that gives nothing is when the histogram is needed most.
        pipeline.surface.allow_empty = true;
        let source = &source.with_temp_dir(pipeline.temp_dir.as_deref()).reopenable()?;
        Job::new(JobOptions::of(&pipeline), Goal::Picture, source)?.on_scene(|scene| {
            if self.pipeline.place != (PlaceOptions { to_units, space, ..PlaceOptions::default() }) {
                scene.context.note("the slices are drawn before placing, in the coordinates that a clip takes");
            }
            let (picture, model) = draw(scene, options)?;
            Target::check_distinct(&targets.all, &model.inputs)?;
            if model.surfaces.iter().all(|surface| surface.triangles.is_empty()) {
                scene.context.warn("there is no surface to outline; the histogram shows which levels give one".into());
            }
            scene
                .context
                .write_files(&Vec::from_iter(&targets.all), |_, out| picture::write(picture.size, &picture.pixels, out))
        })
    }
}

fn draw(scene: &Scene, options: &RenderOptions) -> Result<(Picture, Model)> {
    // A plain job reads its samples once, for both the surface and the greys.
    let of_member = |member: &Member| {
        let (reader, context) = (member.task.reader, member.task.context);
        let is_plain = member.task.plan.mesher.labels().is_none() && reader.mesh_file()?.is_none();
        let reader = &if is_plain { reader.decoded(context)? } else { reader.clone() };
        let model = member.reading(reader).model()?;
        Ok((on_samples(&model, reader, scene, options)?, model))
    };
    if !scene.has_members() {
        return scene.map(of_member).map(|mut only| only.remove(0));
    }
    let (model, mut picture) = (scene.model()?, None::<(Picture, bool)>);
    // The first grid among the inputs gives the greys.
    scene.map(|Member { task, .. }| {
        if picture.as_ref().is_none_or(|(_, has_greys)| !has_greys) {
            picture = Some((on_samples(&model, task.reader, scene, options)?, task.reader.mesh_file()?.is_none()));
        }
        Ok(())
    })?;
    Ok((picture.expect("a scene has a member").0, model))
}

fn on_samples(model: &Model, reader: &Reader, scene: &Scene, options: &RenderOptions) -> Result<Picture> {
    let slices = Slices { greys: None, surfaces: &model.pictured(), clips: &scene.plan.clips, system: model.system };
    if reader.mesh_file()?.is_some() {
        return Ok(slices.draw(options));
    }
    let grid = reader.open(&model.context.unobserved())?;
    let placement = grid.header.placement.transformed(grid.header.placement.system.conversion_to(model.system));
    let header = &Header { placement, ..grid.header.clone() };
    let draw = |values_at: &(dyn Fn(&[DVec3]) -> Vec<f64> + Sync)| {
        Slices { greys: Some(Greys { header, values_at }), ..slices }.draw(options)
    };
    if let Some(function) = grid.source.function() {
        return Ok(draw(&|indices| function.values_at(indices)));
    }
    let samples = LoadedGrid::borrowing(&grid)?;
    Ok(draw(&|indices| indices.iter().map(|&at| samples.interpolated(at).0).collect()))
}
