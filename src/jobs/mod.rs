//! What a front end can ask for. Each job makes a plan for its goal, runs it, and returns plain data.

mod blender;
mod clip_shares;
mod cluster;
mod compare;
mod contour;
mod description;
mod files;
mod grids;
mod merge;
mod models;
mod objects;
mod parts;
mod shapes;
mod slices;

pub use self::blender::SceneFile;
pub use self::contour::{ContourSummary, Outline};
pub use self::description::Description;
pub use self::grids::{Converted, GridInfo};
pub use self::objects::Object;
use self::shapes::open_shapes;
use crate::options::JobOptions;
use crate::plan::{Goal, InputKind, LevelRequest, Planner};
use crate::run::isosurface::requests;
use crate::run::{Context, Reader, Task};
use crate::scene::Scene;
use crate::source::Source;
use isomarch_core::error::{InFile, Result};

/// Checked options, with a source that is ready to be read. Its errors name that source.
struct Job<'a> {
    planner: Planner,
    source: Source<'a>,
    context: Context,
}

impl<'a> Job<'a> {
    fn new(mut options: JobOptions, goal: Goal, source: &Source<'a>) -> Result<Self> {
        let context = Context::new(&options.pipeline);
        let mut planner = Planner::new(options.clone(), goal, source.kind())?;
        let mut source = source.with_temp_dir(context.temp_dir.as_deref());
        open_shapes(&source, &context)?;
        if !options.pipeline.edit.clip_at_share.is_empty() {
            source = source.reopenable()?;
            options.pipeline.settle_clips(&source, &context)?;
            planner = Planner::new(options, goal, source.kind())?;
        }
        Ok(Self { planner, source, context })
    }

    /// Works on all its inputs, frames and levels.
    fn on_scene<T>(&self, work: impl FnOnce(&Scene) -> Result<T>) -> Result<T> {
        Scene::of(&self.planner, &self.source, &self.context).and_then(|scene| work(&scene)).in_file(self.source.name())
    }

    /// Works on one grid. `work` also gets each level that is given, as a number. The task has the first.
    fn on_grid<T>(&self, work: impl FnOnce(&Task, &[LevelRequest]) -> Result<T>) -> Result<T> {
        let (plan, context) = (&self.planner.plan(InputKind::Grid), &self.context);
        let outcome =
            requests(plan, Reader::new(self.source.clone(), &plan.reading), context).and_then(|(levels, reader)| {
                let task = Task::new(plan, &reader, context);
                work(&Task { level: levels.first().copied().unwrap_or(task.level), ..task }, &levels)
            });
        outcome.in_file(self.source.name())
    }
}

impl JobOptions {
    pub(crate) fn is_mesh_file(&self, source: &Source) -> Result<bool> {
        Ok(Reader::with_options(source, self.pipeline.read.clone()).mesh_file()?.is_some())
    }
}
