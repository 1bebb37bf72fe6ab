//! Meshes a source into files. Where each input has files of its own, one that is bad need cost only those.

use std::cell::RefCell;
use std::path::Path;

use super::Job;
use crate::options::{JobOptions, Pipeline, WriteOptions};
use crate::output::meshes::MeshOutputs;
use crate::output::writing::Writing;
use crate::plan::Goal;
use crate::run::metrics::Summary;
use crate::scene::{Failure, Member, Scene};
use crate::source::Source;
use isomarch_core::error::Result;
use isomarch_formats::{Target, Targets};

/// The summary of each surface, and a failure in place of those of an input.
pub type Outcomes = Vec<Result<Summary, Failure>>;

pub(super) fn outputs(paths: &[impl AsRef<Path>], options: &WriteOptions) -> Result<MeshOutputs> {
    MeshOutputs::new(targets_of(paths), options)
}

fn targets_of(paths: &[impl AsRef<Path>]) -> Vec<Target> {
    paths.iter().map(|path| Target::Path(path.as_ref().into())).collect()
}

impl Pipeline {
    /// Meshes a source into files, whose extensions pick the formats. Returns a summary of each surface.
    ///
    /// Where the steps and the formats allow it, this streams, in memory that does not grow with the mesh.
    /// `{label}`, `{name}` or `{layer}` in a path gives a file for each label, and `{input}`, `{level}`, `{frame}` and
    /// `{body}` one for each of those. Inputs, levels and frames that go to files of their own are made one at a time.
    ///
    /// # Errors
    ///
    /// As [`mesh`](Self::mesh) and [`Model::write`](crate::Model::write). No file is replaced until all are written.
    pub fn write(&self, source: &Source, paths: &[impl AsRef<Path>], options: &WriteOptions) -> Result<Vec<Summary>> {
        Ok(self.write_files(source, paths, options, false)?.into_iter().flatten().collect())
    }

    /// As [`write`](Self::write), but where each of several inputs has files of its own, one that fails or is empty gives
    /// a [`Failure`], and the others are written.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), for what concerns all the inputs.
    pub fn write_batch(
        &self,
        source: &Source,
        paths: &[impl AsRef<Path>],
        options: &WriteOptions,
    ) -> Result<Vec<Result<Summary, Failure>>> {
        self.write_files(source, paths, options, true)
    }

    fn write_files(
        &self,
        source: &Source,
        paths: &[impl AsRef<Path>],
        options: &WriteOptions,
        may_go_on: bool,
    ) -> Result<Outcomes> {
        let Some(like) = &options.like else {
            return JobOptions::of(self).write_meshes(source, &outputs(paths, options)?, may_go_on);
        };
        let format = options.format.map(|format| format.extension().into());
        let targets = Targets { all: targets_of(paths), format, ascii: false };
        let (_, summaries) =
            JobOptions { write: options.clone(), ..JobOptions::of(self) }.write_masks(source, like, &targets)?;
        Ok(summaries.into_iter().map(Ok).collect())
    }
}

impl JobOptions {
    pub(crate) fn write_meshes(self, source: &Source, outputs: &MeshOutputs, may_go_on: bool) -> Result<Outcomes> {
        let is_mesh_file = self.is_mesh_file(source)?;
        Job::new(self, Goal::Files(outputs.abilities(is_mesh_file)), source)?.on_scene(|scene| {
            outputs.check(&scene.files(), scene.variety(), is_mesh_file)?;
            let is_batch = may_go_on && outputs.separate_inputs(scene.variety());
            if scene.is_separable() && outputs.keep_apart(scene.variety()) {
                return write_members(scene, outputs, is_batch);
            }
            let (model, failures) =
                if is_batch { scene.model_of_sound_inputs()? } else { (Some(scene.model()?), vec![]) };
            model.iter().try_for_each(|model| outputs.write(model))?;
            Ok(model.iter().flat_map(|model| model.summaries()).map(Ok).chain(failures.into_iter().map(Err)).collect())
        })
    }
}

/// Makes and writes one member at a time.
fn write_members(scene: &Scene, outputs: &MeshOutputs, is_batch: bool) -> Result<Outcomes> {
    let writing = RefCell::new(Writing::new(&scene.context));
    let write = |member: &Member| {
        let writing = &mut *writing.borrow_mut();
        match member.streams() {
            true => Ok(vec![member.stream(outputs, writing)?]),
            false => member.model().and_then(|model| outputs.add(&model, writing).map(|()| model.summaries())),
        }
    };
    let outcomes = match is_batch {
        true => scene.map_batch(write, |counts| writing.borrow_mut().transaction.conclude(counts))?,
        false => scene.map(write)?.into_iter().map(Ok).collect(),
    };
    writing.into_inner().commit()?;
    let rows = |outcome: Result<Vec<Summary>, _>| {
        outcome.map_or_else(|failure| vec![Err(failure)], |all| all.into_iter().map(Ok).collect())
    };
    Ok(outcomes.into_iter().flat_map(rows).collect())
}
