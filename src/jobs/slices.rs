//! The picture of planes through a volume, with the outlines of its surfaces.

use glam::DVec3;

use super::Job;
use crate::options::{ATOMS, BY_LABEL, COLOUR_BY, FRAME, FRAME_RANGE, JobOptions, LABELS, PlaceOptions, RELIEF};
use crate::output::pattern::Pattern;
use crate::plan::Goal;
use crate::run::value_file::{LaidGrid, ValueFile};
use crate::run::{Model, Reader};
use crate::scene::{Member, Scene};
use crate::source::Source;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::Header;
use isomarch_core::hint;
use isomarch_formats::{Target, Targets, Transaction, picture};
use isomarch_ops::measure::LoadedGrid;
use isomarch_ops::render::{Greys, Picture, RenderOptions, Slices};

impl JobOptions {
    /// Its coordinates are those in which a clip is given, so nothing is placed.
    pub(crate) fn render_slices(self, source: &Source, options: &RenderOptions, targets: &Targets) -> Result<()> {
        let (slices, is_by_label) = (hint::of("slices"), self.first_given(BY_LABEL).is_some());
        targets.with_types(&[picture::PNG])?;
        targets.all.iter().try_for_each(Transaction::check)?;
        if FRAME_RANGE.is_given(&self) || targets.all.iter().any(|target| Pattern(target).has_fields()) {
            bail!(InvalidOptions, "{slices} draws one picture; give {FRAME} one number, and a name without a pattern");
        }
        if self.pipeline.scene.colour_by.is_some() && (self.pipeline.scene.colour_file().is_none() || !is_by_label) {
            bail!(InvalidOptions, "with {slices}, {COLOUR_BY} only names the scan behind {LABELS}; leave it out");
        }
        if ATOMS.is_given(&self) {
            bail!(InvalidOptions, "{slices} draws no atoms; leave out {ATOMS}");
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
            let scan =
                self.pipeline.scene.colour_file().map(|path| ValueFile::open(path, &scene.context)).transpose()?;
            let (picture, model) = Painter { scene, options, scan: scan.as_ref() }.draw()?;
            Target::check_distinct(&targets.all, &Vec::from_iter(scan.iter().flat_map(ValueFile::files)))?;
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

struct Painter<'p> {
    scene: &'p Scene<'p>,
    options: &'p RenderOptions,
    /// It gives the greys in place of the input.
    scan: Option<&'p ValueFile>,
}

impl Painter<'_> {
    fn draw(&self) -> Result<(Picture, Model)> {
        // A plain job reads its samples once, for both the surface and the greys.
        let of_member = |member: &Member| {
            let (reader, context) = (member.task.reader, member.task.context);
            let is_plain = member.task.plan.mesher.labels().is_none() && reader.mesh_file()?.is_none();
            let reader = &if is_plain { reader.decoded(context)? } else { reader.clone() };
            let model = member.reading(reader).model()?;
            Ok((self.on_samples(&model, reader)?, model))
        };
        if !self.scene.has_members() {
            return self.scene.map(of_member).map(|mut only| only.remove(0));
        }
        let (model, mut picture) = (self.scene.model()?, None::<(Picture, bool)>);
        // The first grid among the inputs gives the greys.
        self.scene.map(|Member { task, .. }| {
            if picture.as_ref().is_none_or(|(_, has_greys)| !has_greys) {
                picture = Some((self.on_samples(&model, task.reader)?, task.reader.mesh_file()?.is_none()));
            }
            Ok(())
        })?;
        Ok((picture.expect("a scene has a member").0, model))
    }

    fn on_samples(&self, model: &Model, reader: &Reader) -> Result<Picture> {
        let plan = &self.scene.plan;
        let slices = Slices { greys: None, surfaces: &model.pictured(), clips: &plan.clips, system: model.system };
        let draw = |header: &Header, values_at: &(dyn Fn(&[DVec3]) -> Vec<f64> + Sync)| {
            let Bounds { min, max } = header.placement.bounds(header.dims, 0.5);
            if self.options.camera.target.map(DVec3::from).is_some_and(|target| target.clamp(min, max) != target) {
                model.context.warn(format!("{} lies outside the grid; the rulers show where that is", hint::TARGET));
            }
            let are_labels = self.scan.is_none() && plan.mesher.labels().is_some();
            Slices { greys: Some(Greys { header, values_at, are_labels }), ..slices }.draw(self.options)
        };
        let draw_loaded = |header: &Header, samples: &LoadedGrid| {
            draw(header, &|indices| indices.iter().map(|&at| samples.interpolated(at).0).collect())
        };
        if let Some(scan) = self.scan {
            let LaidGrid { grid, placement, .. } = scan.grid_on(&model.surfaces, &model.layout, &model.context)?;
            return Ok(draw_loaded(&Header { placement, ..grid.header.clone() }, &grid));
        }
        if reader.mesh_file()?.is_some() {
            return Ok(slices.draw(self.options));
        }
        let grid = reader.open(&model.context.unobserved())?;
        let placement = grid.header.placement.transformed(grid.header.placement.system.conversion_to(model.system));
        let header = &Header { placement, ..grid.header.clone() };
        Ok(match grid.source.function() {
            Some(function) => draw(header, &|indices| function.values_at(indices)),
            None => draw_loaded(header, &LoadedGrid::borrowing(&grid)?),
        })
    }
}
