//! A model in Blender: saved as a scene, or shown in a window.

use std::path::Path;

use super::Job;
use crate::blender::{Blender, add_on};
use crate::options::{JobOptions, Pipeline, UNITS};
use crate::output::pattern::Pattern;
use crate::plan::Goal;
use crate::run::metrics::Summary;
use crate::run::{Context, Model};
use crate::source::Source;
use isomarch_core::error::Result;
use isomarch_formats::{Target, Transaction};

/// A target that a scene can be saved to.
pub struct SceneFile(Target);

impl SceneFile {
    pub fn new(target: Target) -> Result<Self> {
        if !target.has_extension("blend") {
            return Err(target.refusal("a scene's name ends in .blend; `isomarch mesh` and `convert` write mesh files"));
        }
        if Pattern(&target).has_fields() {
            return Err(target.refusal("one scene holds all the objects; name it without a pattern"));
        }
        Transaction::check(&target)?;
        Ok(Self(target))
    }
}

impl Pipeline {
    /// `program` is the Blender that the user chose.
    pub(crate) fn save_scene(
        &self,
        source: &Source,
        program: Option<&Path>,
        SceneFile(target): &SceneFile,
    ) -> Result<Vec<Summary>> {
        let (blender, model) = self.for_blender(source, program, Some(target))?;
        Target::check_distinct([target], &model.inputs)?;
        model.context.write_files(&[target], |_, out| {
            blender.save(&model.with_atoms(model.surfaces[..].into()), model.system, out)
        })?;
        Ok(model.summaries())
    }

    /// Returns when the window is closed. `report` gets the summaries before it opens.
    pub(crate) fn show_scene(
        &self,
        source: &Source,
        program: Option<&Path>,
        report: impl FnOnce(&[Summary]) -> Result<()>,
    ) -> Result<()> {
        let (blender, model) = self.for_blender(source, program, None)?;
        report(&model.summaries()).and(blender.show(&model.with_atoms(model.surfaces[..].into()), model.system))
    }

    /// Writes the add-on to a target, or else installs it. `command` is the executable that it is to run.
    pub(crate) fn add_on(&self, command: &Path, program: Option<&Path>, target: Option<Target>) -> Result<()> {
        let (zipped, context) = (add_on::zipped(command)?, Context::new(self));
        match target {
            Some(target) if !target.has_extension("zip") && target != Target::Stdout => {
                Err(target.refusal("an add-on's name ends in .zip"))
            }
            Some(target) => context.write_files(&[&target], |_, out| Ok(out.write_all(&zipped)?)),
            None => {
                Blender::find(program, self.temp_dir.as_deref())?.install(&zipped)?;
                context.note("the add-on is installed; start Blender anew, and look under File > Import");
                Ok(())
            }
        }
    }

    fn for_blender(
        &self,
        source: &Source,
        program: Option<&Path>,
        target: Option<&Target>,
    ) -> Result<(Blender, Model)> {
        let job = Job::new(JobOptions::of(self), Goal::Model, source)?;
        job.on_scene(|scene| Target::check_distinct(target, &scene.files()))?;
        let blender = Blender::find(program, self.temp_dir.as_deref())?;
        let model = job.on_scene(|scene| scene.model())?;
        if model.units().is_none() {
            model.context.note(format!(
                "the unit is not known, so numbers go unscaled into Blender, where they count as metres; state it with {UNITS}"
            ));
        }
        Ok((blender, model))
    }
}
