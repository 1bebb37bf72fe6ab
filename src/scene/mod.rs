//! Several objects from one job. The steps run once for each member of a scene: an input, at a frame and a level.

mod atoms;
mod colour_by;
mod colours;
mod inputs;
mod levels;
mod member;
mod streaming;

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

pub use self::colour_by::PICTURED_WALLS;
use self::colours::Colouring;
use self::inputs::SceneInput;
pub use self::inputs::{SeparateInput, inputs_of};
use self::levels::levels_of;
pub use self::member::Member;
use crate::output::pattern::Variety;
use crate::plan::{InputKind, Measuring, Plan, Planner, Rounding};
use crate::run::{Context, Model, Task, files_read};
use crate::source::Source;
use isomarch_core::error::{Error, ErrorKind, InFile, Result};
use isomarch_core::mesh::Identity;
use isomarch_formats::{Epoch, Input};

/// An input of a batch that has given no result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Failure {
    /// Its name, as in a [`Summary`](crate::Summary).
    pub input: String,
    /// The kind is [`Empty`](ErrorKind::Empty) for one that is sound but has no surface.
    pub error: Error,
}

pub struct Scene<'a> {
    planner: &'a Planner,
    /// The plan for a grid. What concerns the scene as a whole is the same for any kind of input.
    pub plan: Plan,
    pub context: Context,
    inputs: Vec<SceneInput<'a>>,
    colouring: Colouring,
}

impl<'a> Scene<'a> {
    pub fn of(planner: &'a Planner, source: &Source<'a>, context: &Context) -> Result<Self> {
        let plan = planner.plan(InputKind::Grid);
        let inputs = inputs_of(source, &plan.reading.options, context)?;
        let context = Context { shares_options: context.shares_options || inputs.len() > 1, ..context.clone() };
        Ok(Self { planner, colouring: Colouring::new(&plan.scene, &context)?, plan, context, inputs })
    }

    pub fn variety(&self) -> Variety {
        Variety {
            inputs: self.inputs.len() > 1,
            levels: self.plan.levels.thresholds.len() > 1,
            frames: self.plan.reading.options.frames.is_some(),
            labels: self.plan.mesher.labels().is_some(),
            bodies: self.plan.scene.split,
        }
    }

    /// The files that are known to be read before any is opened.
    pub fn files(&self) -> Vec<PathBuf> {
        self.inputs.iter().flat_map(|input| files_read(&self.plan, &input.source)).collect()
    }

    /// Whether a member can be finished before the next is made.
    pub fn is_separable(&self) -> bool {
        let shares_range = self.plan.scene.colour_by.is_some() && self.plan.scene.colour_range.is_none();
        !self.has_members() || !(shares_range || self.plan.is_placed_last)
    }

    pub fn has_members(&self) -> bool {
        let Variety { inputs, levels, frames, .. } = self.variety();
        inputs || levels || frames
    }

    /// All the members together.
    pub fn model(&self) -> Result<Model> {
        self.joined(self.map(|member| member.unfinished_model())?)
    }

    /// The same without the inputs that fail, which follow. There is no model if all do.
    pub fn model_of_sound_inputs(&self) -> Result<(Option<Model>, Vec<Failure>)> {
        let (models, failures): (Vec<_>, _) =
            self.map_batch(|member| member.unfinished_model(), |_| ())?.into_iter().partition_result();
        Ok(((!models.is_empty()).then(|| self.joined(models)).transpose()?, failures))
    }

    fn joined(&self, models: Vec<Model>) -> Result<Model> {
        let mut models = models.into_iter();
        let mut whole = models.next().expect("a scene has a member");
        models.try_for_each(|model| whole.append(model))?;
        whole.context.start = Epoch::now();
        self.finish(whole)
    }

    /// What depends on all the surfaces.
    fn finish(&self, mut model: Model) -> Result<Model> {
        model.finish_placing(&self.plan)?;
        self.colouring.map_values(&mut model, &self.plan)?;
        if self.plan.rounding != Rounding::None { model.rounded() } else { Ok(model) }
    }

    /// Does some work on each member in turn. Of several, one that is empty is left out with a warning, but a frame is
    /// then offered again as an empty one, so that no time goes missing.
    pub fn map<T>(&self, mut work: impl FnMut(&Member) -> Result<T>) -> Result<Vec<T>> {
        let (mut results, mut has_any, mut first_error, context) = (Vec::new(), false, None, self.shared_context());
        for input in &self.inputs {
            match self.map_input(input, &context, &mut work, &mut results)? {
                Some(error) => first_error = first_error.or(Some(error)),
                None => has_any = true,
            }
        }
        if let Some(error) = first_error.filter(|_| !has_any) {
            return Err(error);
        }
        self.colouring.note_unused(&self.context);
        Ok(results)
    }

    /// As `map`, but an input that fails or is empty gives a failure in place of its results. After each input,
    /// `conclude` is told whether those count.
    pub fn map_batch<T>(
        &self,
        mut work: impl FnMut(&Member) -> Result<T>,
        mut conclude: impl FnMut(bool),
    ) -> Result<Vec<Result<T, Failure>>> {
        let (mut outcomes, context) = (Vec::new(), self.shared_context());
        for input in &self.inputs {
            let mut results = Vec::new();
            let error = self.map_input(input, &context, &mut work, &mut results).unwrap_or_else(Some);
            conclude(error.is_none());
            match error {
                Some(error) if matches!(error.kind(), ErrorKind::InvalidOptions | ErrorKind::Cancelled) => {
                    return Err(error);
                }
                Some(error) => {
                    outcomes.push(Err(Failure { input: input.name.clone(), error: error.about(input.source.name()) }))
                }
                None => outcomes.extend(results.into_iter().map(Ok)),
            }
        }
        self.colouring.note_unused(&self.context);
        Ok(outcomes)
    }

    fn shared_context(&self) -> Context {
        Context { scene: self.has_members().then(Arc::default), ..self.context.clone() }
    }

    /// Returns why the input is empty, if all its members are.
    fn map_input<T>(
        &self,
        input: &SceneInput,
        context: &Context,
        work: &mut dyn FnMut(&Member) -> Result<T>,
        results: &mut Vec<T>,
    ) -> Result<Option<Error>> {
        // Metrics are in each input's own unit and frame.
        let is_apart = self.plan.measuring == Measuring::Only && self.is_separable();
        let context =
            Context { start: Epoch::now(), ..if is_apart { context.with_new_anchor() } else { context.clone() } };
        let (mut has_any, mut first_error) = (false, None);
        self.for_each_member(input, &context, &mut |member, kind| {
            let (mut outcome, source) = (work(&member), &member.task.reader.source);
            if outcome.as_ref().is_err_and(Error::is_of_patch) && !source.input().is_some_and(Input::is_pipe) {
                let plan = &self.planner.plan_clipping_whole_mesh(kind);
                outcome = work(&Member { task: Task { plan, ..member.task.clone() }, ..member.clone() });
            }
            match outcome.in_file(source.name()) {
                Err(error) if error.kind() == ErrorKind::Empty && self.has_members() => {
                    member.task.context.warn(error.cause().into());
                    first_error.get_or_insert(error);
                    if member.identity.frame.is_some() {
                        results.push(work(&Member { is_empty: true, ..member })?);
                    }
                }
                result => (has_any, _) = (true, results.push(result?)),
            }
            Ok(())
        })?;
        Ok(first_error.filter(|_| !has_any))
    }

    fn for_each_member(
        &self,
        input: &SceneInput,
        context: &Context,
        visit: &mut dyn FnMut(Member, InputKind) -> Result<()>,
    ) -> Result<()> {
        let variety = self.variety();
        let mut frames = input.frames(&self.plan, variety.inputs, context)?;
        let kind = frames[0].reader.opened(context)?.input_kind()?;
        let levels = levels_of(&self.planner.plan(kind), &mut frames, context)?;
        for (index, frame) in frames.into_iter().enumerate() {
            let reader = frame.reader.opened(context)?.for_levels(levels.iter().filter_map(|level| level.request.0));
            let kind = if index == 0 { kind } else { reader.input_kind()? };
            let plan = &self.planner.plan(kind);
            let reader = &if levels.len() > 1 { reader.decoded(context)? } else { reader };
            for level in &levels {
                let identity = Identity {
                    input: variety.inputs.then(|| input.name.clone()),
                    level_name: level.name.clone(),
                    frame: frame.number,
                    ..Identity::default()
                };
                let member = self.has_members().then(|| member::title(reader.source.name(), &identity));
                let context = &Context { member, ..context.clone() };
                let member = Member {
                    scene: self,
                    task: Task { plan, reader, level: level.request, survey: level.survey.clone(), context },
                    name: &input.name,
                    identity,
                    is_translucent: level.encloses_another,
                    is_mirrored: level.is_mirrored,
                    is_empty: false,
                };
                visit(member, kind)?;
            }
        }
        Ok(())
    }
}
