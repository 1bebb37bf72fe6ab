//! The levels of a scene, which all the frames of an input share.

use std::sync::Arc;

use super::inputs::Frame;
use crate::options::Threshold;
use crate::plan::{LevelRequest, Levels, Mesher, Plan, SourceKind};
use crate::run::isosurface::{Survey, request_of};
use crate::run::{Context, Reader, Task};
use isomarch_core::error::{InFile, Result};
use isomarch_core::grid::{Inside, LevelChoice, SampleStats};
use isomarch_core::observer::Stage;

#[derive(Default)]
pub struct SceneLevel {
    pub request: LevelRequest,
    /// Given if there are several.
    pub name: Option<String>,
    pub encloses_another: bool,
    /// It has been guessed, with a second surface around what is below its negative.
    pub is_mirrored: bool,
    /// Given if the request is as the user made it, and the samples have been surveyed for it.
    pub survey: Option<Arc<Survey>>,
}

impl SceneLevel {
    fn of(request: LevelRequest) -> Self {
        Self { request, ..Self::default() }
    }

    /// It leaves nothing to guess, except where each label map is to be cut around its non-zero samples.
    fn settled(choice: LevelChoice) -> Self {
        let request = (Some(choice.level.value).filter(|_| choice.background.is_none()), Some(choice.level.inside));
        Self { is_mirrored: choice.is_mirrored, ..Self::of(request) }
    }
}

/// A single frame that has to be read for this is kept open.
pub fn levels_of(plan: &Plan, frames: &mut [Frame], context: &Context) -> Result<Vec<SceneLevel>> {
    let Mesher::Level { .. } = plan.mesher else { return Ok(vec![SceneLevel::default()]) };
    let reader = frames[0].reader.opened(context)?;
    let is_field = matches!(reader.source.kind(), SourceKind::Function | SourceKind::Formula);
    let levels = match (plan.levels.only(), &plan.levels.thresholds[..], &mut *frames) {
        (Some(request @ (Some(_), Some(_))), ..) | (Some(request @ (Some(_), _)), _, [_]) => {
            Ok(vec![SceneLevel::of(request)])
        }
        (Some(request), ..) if is_field => Ok(vec![SceneLevel::of(request)]),
        (Some(_), _, [only]) => guessed(plan, &reader, only, context).map(|level| vec![level]),
        (_, &[rule @ (Threshold::Bone | Threshold::Skin)], _) => {
            request_of(rule, &plan.levels, &SampleStats::default(), context)
                .map(|request| vec![SceneLevel::of(request)])
        }
        _ => settled(plan, frames, context),
    };
    levels.in_file(reader.source.name())
}

/// The guess is made before the member starts, since it may give two surfaces.
fn guessed<'a>(plan: &Plan, reader: &Reader<'a>, frame: &mut Frame<'a>, context: &Context) -> Result<SceneLevel> {
    let (task, mut survey) = (Task::new(plan, reader, context), None);
    frame.reader =
        reader.kept_open(context, |grid| Survey::for_level(grid, &task).map(|(grid, own)| (grid, survey = own).0))?;
    let mut grid = frame.reader.open(&context.unobserved())?;
    if reader.source.input().is_none() {
        (grid, survey) = Survey::for_level(grid, &task)?;
    }
    let is_signed = |survey: &Survey| survey.all.range().is_some_and(|[min, _]| min < 0.0);
    Ok(match survey {
        Some(survey) if is_signed(&survey) && survey.choice(&grid.header, task.level).is_mirrored => {
            SceneLevel::settled(survey.settle(&grid.header, task.level, context))
        }
        survey => SceneLevel { survey: survey.map(Arc::new), ..SceneLevel::of(task.level) },
    })
}

/// Levels that leave nothing to guess, so that all frames get the same.
fn settled(plan: &Plan, frames: &mut [Frame], context: &Context) -> Result<Vec<SceneLevel>> {
    let levels @ Levels { thresholds, inside, .. } = &plan.levels;
    if let [only] = frames {
        only.reader = only.reader.opened(context)?.decoded(context)?;
    }
    let first = frames[0].reader.opened(context)?;
    let grid = first.open(&context.unobserved())?;
    let mut wants_stats = levels.has_sigmas() || (thresholds.is_empty() && grid.needs_stats((None, *inside))?);
    for value in levels.values() {
        wants_stats = wants_stats || grid.needs_stats((Some(value), *inside))?;
    }
    let survey = if wants_stats { survey_of_frames(plan, frames, context)? } else { Survey::default() };
    let settled = |request| SceneLevel::settled(survey.settle(&grid.header, request, context));
    if thresholds.is_empty() {
        return Ok(vec![settled((None, *inside))]);
    }
    let level = |&threshold: &Threshold| {
        let level = settled(request_of(threshold, levels, survey.stats(), context)?);
        Ok(SceneLevel { name: (thresholds.len() > 1).then(|| threshold.to_string()), ..level })
    };
    let mut levels = thresholds.iter().map(level).collect::<Result<Vec<_>>>()?;
    let requests = Vec::from_iter(levels.iter().map(|level| level.request));
    for level in &mut levels {
        level.encloses_another = requests.iter().any(|&other| encloses(level.request, other));
    }
    Ok(levels)
}

fn survey_of_frames(plan: &Plan, frames: &[Frame], context: &Context) -> Result<Survey> {
    let (mut total, progress) = (Survey::default(), context.progress(Stage::Reading));
    // The mask counts where a level is taken from the samples, and not just a side.
    let heeds_mask = plan.levels.has_sigmas() || plan.levels.thresholds.is_empty();
    for (done, frame) in frames.iter().enumerate() {
        let reader = frame.reader.opened(context)?;
        let name = reader.source.name();
        let mut grid = reader.open(&context.unobserved()).in_file(name)?;
        // Each frame may have a slope of its own.
        if frames.len() > 1 {
            grid = grid.rescaled();
        }
        let progress = |fraction| progress((done as f64 + fraction) / frames.len() as f64);
        let stats = if plan.levels.has_sigmas() { grid.stats_with_deviation(&progress) } else { grid.stats(&progress) };
        total.all.add(&stats.in_file(name)?);
        if heeds_mask && let Some(stats) = Survey::of_mask(&grid, plan, context).in_file(name)? {
            total.within_mask.get_or_insert_default().add(&stats);
        }
    }
    Ok(total)
}

fn encloses((outer, side): LevelRequest, (inner, inner_side): LevelRequest) -> bool {
    side == inner_side && if side == Some(Inside::Below) { outer > inner } else { outer < inner }
}
