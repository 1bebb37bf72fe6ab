//! The levels of a scene, which all the frames of an input share.

use std::fmt;
use std::str::FromStr;

use super::inputs::Frame;
use crate::error::{Error, Result, bail, error};
use crate::grid::{Content, Header, Inside, SampleStats};
use crate::hint::{FRAME, LEVEL};
use crate::number::exact;
use crate::observer::Stage;
use crate::pipeline::isosurface::{needs_stats, settle_level};
use crate::pipeline::surface::LevelRequest;
use crate::pipeline::{Context, Pipeline, Source, SurfaceOptions};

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
                let [mean_text, deviation_text] = [mean, deviation].map(crate::number::rounded);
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

pub struct SceneLevel {
    pub request: LevelRequest,
    /// Given if there are several.
    pub name: Option<String>,
    pub encloses_another: bool,
}

impl Pipeline {
    pub(super) fn at_level(&self, SceneLevel { request: (level, inside), .. }: &SceneLevel) -> Self {
        let inside = inside.filter(|_| !self.surface.sdf);
        Self {
            surface: SurfaceOptions { level: *level, levels: vec![], inside, ..self.surface.clone() },
            ..self.clone()
        }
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
            stats = Some(grid.stats_with_deviation(&context.progress(Stage::Reading))?);
        }
        let at = |&threshold: &Threshold| {
            let request = (Some(threshold.value(stats.as_ref(), context)?), self.side_by_rule(threshold, false));
            Ok(self.at_level(&SceneLevel { request, name: None, encloses_another: false }))
        };
        let pipelines =
            if thresholds.is_empty() { Ok(vec![self.clone()]) } else { thresholds.iter().map(at).collect() };
        pipelines.map(|pipelines| (pipelines, source))
    }

    /// The side, as far as it follows from the options.
    fn side_by_rule(&self, threshold: Threshold, has_both_signs: bool) -> Option<Inside> {
        let by_rule = match threshold {
            _ if has_both_signs && threshold.number().is_some_and(|number| number < 0.0) => Some(Inside::Below),
            Threshold::Value(_) if !has_both_signs => None,
            _ => Some(Inside::Above),
        };
        self.surface.level_request().1.or(by_rule)
    }

    /// A single frame that has to be read for this is kept, decoded.
    pub(super) fn levels_of(&self, frames: &mut [Frame], context: &Context) -> Result<Vec<SceneLevel>> {
        let as_given = |request| Ok(vec![SceneLevel { request, name: None, encloses_another: false }]);
        let (thresholds, (level, inside)) = (self.surface.thresholds(), self.surface.level_request());
        let has_no_level = self.surface.is_by_label() || self.edit.range.is_some() || self.edit.relief.is_some();
        if has_no_level || (frames.len() == 1 && self.surface.levels.is_empty()) {
            return as_given((self.surface.level, self.surface.inside));
        }
        let (first, mut source) = frames[0].open(self)?;
        if self.read.mesh_file(&source)?.is_some() {
            // Any number leads to the word that a mesh has no level.
            return as_given((thresholds.first().map(|_| 0.0), self.surface.inside));
        }
        let has_sigmas = thresholds.iter().any(|threshold| matches!(threshold, Threshold::Sigmas(_)));
        if let [only @ (Threshold::Bone | Threshold::Skin)] = &thresholds[..] {
            return as_given((Some(only.value(None, context)?), self.side_by_rule(*only, false)));
        }
        let name = source.name().to_owned();
        let about = |error: Error| error.about(&name);
        if let [only] = frames {
            source = first.read.decoded(&source, context)?;
            only.source = source.clone();
        }
        let grid = first.read.open(&source, &context.unobserved()).map_err(about)?;
        let signs = || thresholds.iter().filter_map(|threshold| threshold.number());
        let has_both_signs = signs().any(|number| number < 0.0) && signs().any(|number| number > 0.0);
        let is_distance = grid.header.content == Content::Distances;
        let side = |threshold| match threshold {
            Threshold::Value(_) => self.side_by_rule(threshold, has_both_signs && !is_distance),
            _ => self.side_by_rule(threshold, has_both_signs),
        };

        let mut wants_stats = has_sigmas || (thresholds.is_empty() && needs_stats(&grid, (level, inside))?);
        for &threshold in &thresholds {
            wants_stats = wants_stats || needs_stats(&grid, (threshold.number().or(Some(1.0)), side(threshold)))?;
        }
        let stats = wants_stats.then(|| self.stats_of_frames(frames, has_sigmas, context)).transpose()?;
        let settled = |request| settled_request(&grid.header, stats.as_ref(), request, context);
        if thresholds.is_empty() {
            return as_given(settled((level, inside)));
        }
        let request =
            |&threshold: &Threshold| Ok(settled((Some(threshold.value(stats.as_ref(), context)?), side(threshold))));
        let requests = thresholds.iter().map(request).collect::<Result<Vec<_>>>().map_err(about)?;
        let level = |(&request, threshold): (&LevelRequest, &Threshold)| SceneLevel {
            request,
            name: (thresholds.len() > 1).then(|| threshold.to_string()),
            encloses_another: requests.iter().any(|&other| encloses(request, other)),
        };
        Ok(requests.iter().zip(&thresholds).map(level).collect())
    }

    fn stats_of_frames(&self, frames: &[Frame], with_deviation: bool, context: &Context) -> Result<SampleStats> {
        let (mut total, progress) = (SampleStats::default(), context.progress(Stage::Reading));
        for (done, frame) in frames.iter().enumerate() {
            let (pipeline, source) = frame.open(self)?;
            let mut grid =
                pipeline.read.open(&source, &context.unobserved()).map_err(|error| error.about(source.name()))?;
            // Each frame may have a slope of its own.
            if frames.len() > 1 {
                grid = grid.rescaled();
            }
            let progress = |fraction| progress((done as f64 + fraction) / frames.len() as f64);
            let stats = if with_deviation { grid.stats_with_deviation(&progress) } else { grid.stats(&progress) };
            total.add(&stats.map_err(|error| error.about(source.name()))?);
        }
        Ok(total)
    }
}

/// A request that leaves nothing to guess, except where each label map is to be cut around its non-zero samples.
fn settled_request(
    header: &Header,
    stats: Option<&SampleStats>,
    request: LevelRequest,
    context: &Context,
) -> LevelRequest {
    let choice = settle_level(header, stats, request, context);
    (Some(choice.level.value).filter(|_| !choice.of_nonzero_mask), Some(choice.level.inside))
}

fn encloses((outer, side): LevelRequest, (inner, inner_side): LevelRequest) -> bool {
    side == inner_side && if side == Some(Inside::Below) { outer > inner } else { outer < inner }
}
