//! The levels of a scene, which all the frames of an input share.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::inputs::Frame;
use crate::pipeline::isosurface::Survey;
use crate::pipeline::surface::LevelRequest;
use crate::pipeline::{Context, Pipeline, Source, SurfaceOptions};
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::grid::{Inside, LevelChoice, SampleStats};
use isomarch_core::hint::{FRAME, LEVEL};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;

/// A level, as a number or by a rule. It parses from text such as `0.5`, `3sigma`, `bone` or `skin`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Threshold {
    /// This value.
    Value(f64),
    /// The samples' mean, plus so many standard deviations.
    Sigmas(f64),
    /// 300 Hounsfield units.
    Bone,
    /// −300 Hounsfield units.
    Skin,
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().to_lowercase();
        let finite = |number: &str| number.trim().parse().ok().filter(|number: &f64| number.is_finite());
        let parsed = match (&*word, word.strip_suffix("sigma").or(word.strip_suffix('σ'))) {
            ("bone", _) => Some(Self::Bone),
            ("skin", _) => Some(Self::Skin),
            (_, Some(count)) => finite(count).map(Self::Sigmas),
            (_, None) => finite(&word).map(Self::Value),
        };
        parsed.ok_or_else(|| {
            error!(InvalidOptions, "'{text}' is not a finite number, nor a rule such as 3sigma, bone or skin")
        })
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(value) => f.write_str(&exact(value)),
            Self::Sigmas(count) => write!(f, "{}sigma", exact(count)),
            Self::Bone => f.write_str("bone"),
            Self::Skin => f.write_str("skin"),
        }
    }
}

impl Threshold {
    /// The number that was written, if any was.
    pub(in crate::pipeline) fn number(self) -> Option<f64> {
        if let Self::Value(number) | Self::Sigmas(number) = self { Some(number) } else { None }
    }

    /// Says what a rule has given.
    fn value(self, stats: Option<&SampleStats>, context: &Context) -> Result<f64> {
        let (value, reason) = match self {
            Self::Value(value) => return Ok(value),
            Self::Sigmas(count) => {
                let Some((mean, deviation)) = stats.and_then(|stats| stats.mean().zip(stats.deviation())) else {
                    bail!(Empty, "every sample is missing, so there is no deviation; give {LEVEL} a number")
                };
                let [mean_text, deviation_text] = [mean, deviation].map(isomarch_core::number::rounded);
                (mean + count * deviation, format!("the mean is {mean_text}, and the deviation {deviation_text}"))
            }
            Self::Bone | Self::Skin => {
                (if self == Self::Bone { 300.0 } else { -300.0 }, "Hounsfield units, for CT".into())
            }
        };
        context.note(format!("level {self} is {} ({reason})", exact(value)));
        Ok(value)
    }
}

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

impl Pipeline {
    pub(super) fn at_level(&self, (level, inside): LevelRequest) -> Self {
        let inside = inside.filter(|_| !self.surface.sdf);
        let level = Vec::from_iter(level.map(Threshold::Value));
        Self { surface: SurfaceOptions { level, inside, ..self.surface.clone() }, ..self.clone() }
    }

    /// The levels as numbers, for a job that makes no scene. The source that is returned can be read again.
    pub(in crate::pipeline) fn numeric_levels<'a>(
        &self,
        source: &Source<'a>,
        context: &Context,
    ) -> Result<(Vec<Self>, Source<'a>)> {
        if self.read.frames.is_some() {
            bail!(InvalidOptions, "this takes one frame; give {FRAME} a number");
        }
        let thresholds = self.surface.thresholds();
        let (mut source, mut stats) = (source.clone(), None);
        if thresholds.iter().any(|threshold| matches!(threshold, Threshold::Sigmas(_))) {
            source = source.reopenable()?;
            let grid = self.read.open(&source, &context.unobserved())?;
            stats = match self.stats_within_mask(&grid, context)? {
                None => Some(grid.stats_with_deviation(&context.progress(Stage::Reading))?),
                within_mask => within_mask,
            };
        }
        let at = |&threshold: &Threshold| {
            let request = (Some(threshold.value(stats.as_ref(), context)?), self.side_by_rule(threshold));
            Ok(self.at_level(request))
        };
        let pipelines =
            if thresholds.is_empty() { Ok(vec![self.clone()]) } else { thresholds.iter().map(at).collect() };
        pipelines.map(|pipelines| (pipelines, source))
    }

    /// The side, as far as it follows from the options.
    fn side_by_rule(&self, threshold: Threshold) -> Option<Inside> {
        self.surface.level_request().1.or(match threshold {
            Threshold::Value(_) => None,
            Threshold::Sigmas(..0.0) => Some(Inside::Below),
            _ => Some(Inside::Above),
        })
    }

    /// A single frame that has to be read for this is kept open.
    pub(super) fn levels_of(&self, frames: &mut [Frame], context: &Context) -> Result<Vec<SceneLevel>> {
        let as_given = || Ok(vec![SceneLevel::of((self.surface.only_number(), self.surface.inside))]);
        let (thresholds, request) = (self.surface.thresholds(), self.surface.level_request());
        let has_no_level = self.surface.is_by_label() || self.edit.range.is_some() || self.edit.relief.is_some();
        let is_single = frames.len() == 1 && (thresholds.is_empty() || self.surface.only_number().is_some());
        if has_no_level || (is_single && request.0.is_some()) {
            return as_given();
        }
        let (first, mut source) = frames[0].open(self)?;
        let name = source.name().to_owned();
        let about = |error: Error| error.about(&name);
        if self.read.mesh_file(&source).map_err(about)?.is_some() {
            // Any number leads to the word that a mesh has no level.
            return Ok(vec![SceneLevel::of((thresholds.first().map(|_| 0.0), self.surface.inside))]);
        }
        if is_single {
            return match source.is_field() || self.is_voxel_art(&source, context)? {
                true => as_given(),
                false => Ok(vec![first.guessed_level(&source, &mut frames[0], context).map_err(about)?]),
            };
        }
        let has_sigmas = thresholds.iter().any(|threshold| matches!(threshold, Threshold::Sigmas(_)));
        if let [only @ (Threshold::Bone | Threshold::Skin)] = &thresholds[..] {
            return Ok(vec![SceneLevel::of((Some(only.value(None, context)?), self.side_by_rule(*only)))]);
        }
        if let [only] = frames {
            source = first.read.decoded(&source, context)?;
            only.source = source.clone();
        }
        let grid = first.read.open(&source, &context.unobserved()).map_err(about)?;
        let mut wants_stats = has_sigmas || (thresholds.is_empty() && grid.needs_stats(request).map_err(about)?);
        for &threshold in &thresholds {
            let request = (threshold.number().or(Some(1.0)), self.side_by_rule(threshold));
            wants_stats = wants_stats || grid.needs_stats(request).map_err(about)?;
        }
        let is_by_samples = has_sigmas || thresholds.is_empty();
        let survey =
            if wants_stats { self.survey_of_frames(frames, is_by_samples, context)? } else { Survey::default() };
        let settled = |request| SceneLevel::settled(survey.settle(&grid.header, request, context));
        if thresholds.is_empty() {
            return Ok(vec![settled(request)]);
        }
        let stats = survey.within_mask.as_ref().unwrap_or(&survey.all);
        let level = |&threshold: &Threshold| {
            let level = settled((Some(threshold.value(Some(stats), context)?), self.side_by_rule(threshold)));
            Ok(SceneLevel { name: (thresholds.len() > 1).then(|| threshold.to_string()), ..level })
        };
        let mut levels = thresholds.iter().map(level).collect::<Result<Vec<_>>>().map_err(about)?;
        let requests = Vec::from_iter(levels.iter().map(|level| level.request));
        for level in &mut levels {
            level.encloses_another = requests.iter().any(|&other| encloses(level.request, other));
        }
        Ok(levels)
    }

    /// The guess is made before the member starts, since it may give two surfaces.
    fn guessed_level<'a>(&self, source: &Source<'a>, frame: &mut Frame<'a>, context: &Context) -> Result<SceneLevel> {
        let (request, mut survey) = (self.surface.level_request(), None);
        frame.source = self.read.kept_open(source, context, |grid| {
            self.survey(grid, request, context).map(|(grid, own)| (grid, survey = own).0)
        })?;
        let mut grid = self.read.open(&frame.source, &context.unobserved())?;
        if source.input().is_none() {
            (grid, survey) = self.survey(grid, request, context)?;
        }
        let is_signed = |survey: &Survey| survey.all.range().is_some_and(|[min, _]| min < 0.0);
        Ok(match survey {
            Some(survey) if is_signed(&survey) && survey.choice(&grid.header, request).is_mirrored => {
                SceneLevel::settled(survey.settle(&grid.header, request, context))
            }
            survey => SceneLevel { survey: survey.map(Arc::new), ..SceneLevel::of(request) },
        })
    }

    /// `is_by_samples` says that a level is taken from them, and not just a side.
    fn survey_of_frames(&self, frames: &[Frame], is_by_samples: bool, context: &Context) -> Result<Survey> {
        let (mut total, progress) = (Survey::default(), context.progress(Stage::Reading));
        for (done, frame) in frames.iter().enumerate() {
            let (pipeline, source) = frame.open(self)?;
            let about = |error: Error| error.about(source.name());
            let mut grid = pipeline.read.open(&source, &context.unobserved()).map_err(about)?;
            // Each frame may have a slope of its own.
            if frames.len() > 1 {
                grid = grid.rescaled();
            }
            let progress = |fraction| progress((done as f64 + fraction) / frames.len() as f64);
            let stats = if self.surface.level.is_empty() {
                grid.stats(&progress)
            } else {
                grid.stats_with_deviation(&progress)
            };
            total.all.add(&stats.map_err(about)?);
            if is_by_samples && let Some(stats) = self.stats_within_mask(&grid, context).map_err(about)? {
                total.within_mask.get_or_insert_default().add(&stats);
            }
        }
        Ok(total)
    }
}

fn encloses((outer, side): LevelRequest, (inner, inner_side): LevelRequest) -> bool {
    side == inner_side && if side == Some(Inside::Below) { outer > inner } else { outer < inner }
}
