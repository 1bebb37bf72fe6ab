//! Whether a step of editing has lost the object, or a label. That is known only once the edited grid has been read.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use crate::options::{ALLOW_EMPTY, CLIP, MASK, RANGE, RESAMPLE};
use crate::plan::{FilterStep, Offset};
use crate::run::Context;
use isomarch_core::error::{Result, empty};
use isomarch_core::mesh::Surface;
use isomarch_ops::edit::{InsideVolume, RangeSteps};

/// The most labels that a warning lists.
const NAMED_LABELS: usize = 20;

#[derive(Default)]
pub struct Changes {
    steps: Vec<Record>,
    pub range_steps: Option<Arc<RangeSteps>>,
}

/// A step that can change the inside.
#[derive(PartialEq)]
pub enum Step {
    FilterStep(FilterStep),
    Mask,
    ChooseBodies,
    FillCavities,
    Offset(Offset),
    Clip,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FilterStep(filter) => filter.fmt(f),
            Self::Mask => MASK.fmt(f),
            Self::ChooseBodies => f.write_str("choosing the bodies"),
            Self::FillCavities => f.write_str("filling the cavities"),
            Self::Offset(offset) => offset.fmt(f),
            Self::Clip => CLIP.fmt(f),
        }
    }
}

struct Record {
    name: Step,
    /// Before and after, for each layer or label that the step was done to.
    inside_volumes: Vec<[Arc<InsideVolume>; 2]>,
}

impl Changes {
    pub fn record(&mut self, name: Step, inside_volumes: [Arc<InsideVolume>; 2]) {
        match self.steps.iter_mut().find(|step| step.name == name) {
            Some(step) => step.inside_volumes.push(inside_volumes),
            None => self.steps.push(Record { name, inside_volumes: vec![inside_volumes] }),
        }
    }

    fn totals(&self, step: &Record) -> Option<[f64; 2]> {
        let total = |side: usize| {
            step.inside_volumes.iter().map(|inside_volumes| inside_volumes[side].total()).sum::<Option<f64>>()
        };
        Some([total(0)?, total(1)?])
    }

    /// Says nothing of a step unless all of its planes have been read.
    pub fn note(&self, context: &Context) {
        self.note_for_labels(&|label| Some(label.into()), context);
    }

    /// Also warns of what has become of the labels that are wanted. `wanted` gives their values.
    pub fn note_for_labels(&self, wanted: &dyn Fn(i64) -> Option<i128>, context: &Context) {
        for step in &self.steps {
            let Some(totals) = self.totals(step) else { continue };
            if matches!(step.name, Step::Offset(Offset::Hollow { .. })) && totals[0] == totals[1] {
                context.warn(format!("{} leaves no cavity, since no part is twice as thick as the wall", step.name));
            }
            let (mut lost, mut shrunk) = (Vec::new(), Vec::new());
            for [before, after] in step
                .inside_volumes
                .iter()
                .map(|inside_volumes| inside_volumes.each_ref().map(|inside_volume| inside_volume.labels()))
            {
                for (label, value, volume) in
                    before.into_iter().filter_map(|(label, volume)| Some((label, wanted(label)?, volume)))
                {
                    match after.get(&label) {
                        None => lost.push(value),
                        Some(&left) if left < volume / 2.0 && !matches!(step.name, Step::Mask | Step::Clip) => {
                            shrunk.push(value)
                        }
                        Some(_) => {}
                    }
                }
            }
            warn_of_labels(&format!("{} leaves nothing", step.name), &lost, context);
            warn_of_labels(&format!("{} leaves less than half", step.name), &shrunk, context);
        }
        if self.range_steps.as_ref().is_some_and(|steps| steps.are_mostly_wider()) {
            context.warn(format!(
                "most steps between samples jump over the whole {RANGE}, so it has holes; widen it, or make the grid finer with {RESAMPLE}"
            ));
        }
    }

    /// Refuses the job if a step has left nothing.
    pub fn check_not_emptied(&self) -> Result<()> {
        for step in &self.steps {
            if self.totals(step).is_some_and(|[before, after]| before > 0.0 && after == 0.0) {
                return Err(empty(
                    format!("{} leaves nothing of the object", step.name),
                    format!("choose another value, or pass {ALLOW_EMPTY}"),
                ));
            }
        }
        Ok(())
    }
}

/// Removes the surfaces that have no triangles, and returns their labels.
pub fn remove_empty(surfaces: &mut Vec<Surface>) -> Vec<i128> {
    let empty = surfaces.extract_if(.., |surface| surface.triangles.is_empty());
    empty.filter_map(|surface| Some(surface.label?.value)).collect()
}

pub fn warn_of_labels(fate: &str, labels: &[impl std::fmt::Display], context: &Context) {
    let named = labels.iter().take(NAMED_LABELS).join(", ");
    match labels.len() {
        0 => {}
        1 => context.warn(format!("{fate} of label {named}")),
        2..=NAMED_LABELS => context.warn(format!("{fate} of the labels {named}")),
        count => context.warn(format!("{fate} of {count} labels, among them {named}")),
    }
}
