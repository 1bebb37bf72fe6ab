//! What each step of editing did to the volume. That is known only once the edited grid has been read.

use std::sync::Arc;

use itertools::Itertools;

use crate::edit::Tally;
use crate::number::rounded;
use crate::pipeline::Context;
use crate::pipeline::refine::note_change;

/// So many labels are named in a warning.
const NAMED_LABELS: usize = 20;

#[derive(Default)]
pub struct Changes {
    steps: Vec<Step>,
    /// From the grid's unit of length to the output's.
    unit: f64,
    is_flat: bool,
}

struct Step {
    /// The option with its value.
    name: String,
    /// Before and after, for each layer or label that the step was done to.
    tallies: Vec<[Arc<Tally>; 2]>,
}

impl Changes {
    pub fn new(unit: f64, is_flat: bool) -> Self {
        Self { steps: vec![], unit, is_flat }
    }

    pub fn record(&mut self, name: String, tallies: [Arc<Tally>; 2]) {
        match self.steps.iter_mut().find(|step| step.name == name) {
            Some(step) => step.tallies.push(tallies),
            None => self.steps.push(Step { name, tallies: vec![tallies] }),
        }
    }

    fn quantity(&self) -> &'static str {
        if self.is_flat { "area" } else { "volume" }
    }

    fn totals(&self, step: &Step) -> Option<[f64; 2]> {
        let total = |side: usize| step.tallies.iter().map(|tallies| tallies[side].total()).sum::<Option<f64>>();
        Some([total(0)?, total(1)?].map(|total| total * self.unit.powi(if self.is_flat { 2 } else { 3 })))
    }

    /// Says nothing of a step unless all of its planes have been read.
    pub fn note(&self, context: &Context) {
        for step in &self.steps {
            self.totals(step).inspect(|&totals| note_change(&step.name, self.quantity(), totals, context));
            let lost = step.tallies.iter().filter(|[_, after]| after.total().is_some());
            let lost = Vec::from_iter(lost.flat_map(|[before, after]| &before.labels() - &after.labels()));
            warn_of_lost_labels(&step.name, &lost, context);
        }
    }

    /// Names the step that has left nothing, if one has.
    pub fn emptied_by(&self) -> Option<String> {
        self.steps.iter().find_map(|step| {
            let [before, _] = self.totals(step).filter(|&[before, after]| before > 0.0 && after == 0.0)?;
            Some(format!(
                "{} leaves nothing of the {} of {} that it was given",
                step.name,
                self.quantity(),
                rounded(before)
            ))
        })
    }
}

pub fn warn_of_lost_labels(step: &str, lost: &[impl std::fmt::Display], context: &Context) {
    let named = lost.iter().take(NAMED_LABELS).join(", ");
    match lost.len() {
        0 => {}
        1 => context.warn(format!("{step} leaves nothing of label {named}")),
        2..=NAMED_LABELS => context.warn(format!("{step} leaves nothing of the labels {named}")),
        count => context.warn(format!("{step} leaves nothing of {count} labels, among them {named}")),
    }
}
