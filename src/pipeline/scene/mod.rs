//! Several objects from one job. The steps run once for each member of a scene: an input, at a frame and a level.

mod colour_by;
mod colours;
mod inputs;
mod levels;
mod member;

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use self::colours::Colouring;
pub use self::colours::distinct_colour;
use self::inputs::SceneInput;
pub use self::inputs::SeparateInput;
pub use self::levels::Threshold;
pub(super) use self::member::Member;
use super::{Context, Model, Pipeline, Source, are_finite, require};
use isomarch_core::error::{Error, ErrorKind, Result, bail};
use isomarch_core::hint::{COLORMAP, COLOUR, COLOUR_BY, COLOUR_RANGE, CONFORMING, SPLIT};
use isomarch_core::mesh::Identity;
use isomarch_formats::{Epoch, Input};
use isomarch_ops::edit::Clip;
use isomarch_ops::render::Colormap;

/// How surfaces are split into objects, and coloured.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct SceneOptions {
    /// Makes a surface of each body, the largest first. A body keeps its cavities.
    pub split: bool,
    /// A colour for each object in turn, as in CSS: a name, or `#RRGGBB`. An object keeps its colour in every frame.
    pub colour: Vec<String>,
    /// A grid whose values colour the vertices. It is sampled where they lie before they are placed. If there is no
    /// such file, `FILE:NAME` means a dataset within one.
    pub colour_by: Option<PathBuf>,
    /// The values at the ends of the colour map. Default: the least and the greatest on all the surfaces.
    pub colour_range: Option<[f64; 2]>,
    /// The colour map, such as `magma` or `RdBu_r`. Default: `viridis`.
    pub colormap: Option<String>,
}

impl SceneOptions {
    pub(super) fn check(&self) -> Result<()> {
        self.palette()?;
        let is_range = |ends: [f64; 2]| are_finite(&ends) && ends[0] != ends[1];
        require(self.colour_range.is_none_or(is_range), COLOUR_RANGE, "two different finite numbers")?;
        let is_known = self.colormap.as_deref().is_none_or(|name| Colormap::named(name).is_some());
        require(is_known, COLORMAP, &format!("one of {}, with _r at the end to reverse it", Colormap::names()))?;
        if self.colour_by.is_none() && (self.colour_range.is_some() || self.colormap.is_some()) {
            bail!(InvalidOptions, "{COLOUR_RANGE} and {COLORMAP} need a grid of values; name it with {COLOUR_BY}");
        }
        if self.colour_by.is_some() && !self.colour.is_empty() {
            bail!(InvalidOptions, "{COLOUR_BY} colours every object, so it cannot be used with {COLOUR}");
        }
        Ok(())
    }

    pub(super) fn has_colours(&self) -> bool {
        self.colour_by.is_some() || !self.colour.is_empty()
    }
}

/// An input of a batch that has given no result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Failure {
    /// Its name, as in a [`Summary`](crate::Summary).
    pub input: String,
    /// The kind is [`Empty`](ErrorKind::Empty) for one that is sound but has no surface.
    pub error: Error,
}

/// In what the objects of a scene can differ.
#[derive(Debug, Clone, Copy, Default)]
pub struct Variety {
    pub inputs: bool,
    pub levels: bool,
    pub frames: bool,
    pub labels: bool,
    pub bodies: bool,
}

pub(super) struct Scene<'a> {
    pub pipeline: &'a Pipeline,
    pub context: Context,
    inputs: Vec<SceneInput<'a>>,
    colouring: Colouring<'a>,
}

impl<'a> Scene<'a> {
    pub fn of(pipeline: &'a Pipeline, source: &Source<'a>, context: &Context) -> Result<Self> {
        if pipeline.scene.split && pipeline.surface.conforming && !context.only_measures {
            bail!(InvalidOptions, "{SPLIT} would part labels that conform, so it cannot be used with {CONFORMING}");
        }
        let inputs = pipeline.inputs_of(source)?;
        let shares_options = context.shares_options || inputs.len() > 1;
        let context = Context { shares_options, ..context.clone() };
        Ok(Self { pipeline, context, inputs, colouring: Colouring::new(&pipeline.scene)? })
    }

    pub fn variety(&self) -> Variety {
        let Pipeline { read, surface, scene, .. } = self.pipeline;
        Variety {
            inputs: self.inputs.len() > 1,
            levels: surface.thresholds().len() > 1,
            frames: read.frames.is_some(),
            labels: surface.is_by_label(),
            bodies: scene.split,
        }
    }

    /// The files that are known to be read before any is opened.
    pub fn files(&self) -> Vec<PathBuf> {
        self.inputs.iter().flat_map(|input| self.pipeline.inputs(&input.source)).collect()
    }

    /// Whether a member can be finished before the next is made.
    pub fn is_separable(&self) -> bool {
        let Pipeline { scene, place, .. } = self.pipeline;
        let shares_range = scene.colour_by.is_some() && scene.colour_range.is_none();
        !self.has_members() || !(shares_range || place.option_needing_bounds().is_some())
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
        let Pipeline { refine, edit, place, .. } = self.pipeline;
        model.finish_placing(place, refine.moves_vertices() || !edit.clip.is_empty())?;
        self.colouring.map_values(&mut model);
        if self.context.rounds_result { model.rounded() } else { Ok(model) }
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
        let is_apart = context.only_measures && self.is_separable();
        let context =
            Context { start: Epoch::now(), ..if is_apart { context.with_new_anchor() } else { context.clone() } };
        let (mut has_any, mut first_error) = (false, None);
        self.for_each_member(input, &context, &mut |member| {
            let mut outcome = work(&member);
            // A whole mesh can be cut again and again, until the cut is sound.
            if outcome.as_ref().is_err_and(Clip::has_failed_on_patch)
                && !member.source.input().is_some_and(Input::is_pipe)
            {
                let pipeline = &Pipeline { never_clips_patches: true, ..member.pipeline.clone() };
                outcome = work(&Member { pipeline, identity: member.identity.clone(), ..member });
            }
            match outcome.map_err(|error| error.about(member.source.name())) {
                Err(error) if error.kind() == ErrorKind::Empty && self.has_members() => {
                    member.context.warn(error.cause().into());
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
        visit: &mut dyn FnMut(Member) -> Result<()>,
    ) -> Result<()> {
        let variety = self.variety();
        let mut frames = self.pipeline.frames_of(input, variety.inputs, context)?;
        let levels = self.pipeline.levels_of(&mut frames, context)?;
        let highest = levels.iter().filter_map(|level| level.request.0);
        let context = &Context { highest_level: highest.fold(context.highest_level, f64::max), ..context.clone() };
        for frame in frames {
            let (pipeline, source) = frame.open(self.pipeline)?;
            let source = if levels.len() > 1 { pipeline.read.decoded(&source, context)? } else { source };
            for level in &levels {
                let identity = Identity {
                    input: variety.inputs.then(|| input.name.clone()),
                    level_name: level.name.clone(),
                    frame: frame.number,
                    ..Identity::default()
                };
                let member = self.has_members().then(|| member::title(source.name(), &identity));
                visit(Member {
                    scene: self,
                    pipeline: &pipeline.at_level(level.request),
                    source: &source,
                    context: &Context { member, survey: level.survey.clone(), ..context.clone() },
                    name: &input.name,
                    identity,
                    is_translucent: level.encloses_another,
                    is_mirrored: level.is_mirrored,
                    is_empty: false,
                })?;
            }
        }
        Ok(())
    }
}
