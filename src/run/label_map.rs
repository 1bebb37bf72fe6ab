//! A label map that has been opened, and the marches through it that the chosen labels need.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::edit::Changes;
use super::selection::{LabelSelection, Pass};
use super::{Context, Reader, Task};
use crate::options::{ALLOW_EMPTY, BACKGROUND, LABEL, LABELS, LEVEL};
use crate::plan::{LabelChoice, Measuring};
use isomarch_core::error::{Error, Result, bail, empty};
use isomarch_core::grid::{Content, Grid, Header};
use isomarch_core::mesh::Label;
use isomarch_core::parallel::lock;

/// Marching takes 0 for the background. Where 0 is a label, the grid has this number in its place, which no one would use.
const ZERO: i64 = 0x6b1f_93d5_27c8_4ea1;

/// One layer of a label map, with the labels of each union made one.
pub struct LabelGrid<'g> {
    pub grid: Grid<'g>,
    pub wanted: WantedLabels,
}

/// The labels that one march through a layer is to give.
pub struct WantedLabels {
    layer: usize,
    pass: Pass,
    /// The labels of its unions that have been met so far.
    met: Arc<Mutex<BTreeSet<i128>>>,
}

/// A label map that has been opened, with what has been found in it so far.
pub struct LabelMap {
    pub header: Header,
    selection: LabelSelection,
    layers: Vec<usize>,
    found: Vec<(usize, Label)>,
}

impl LabelMap {
    /// Also gives a grid for each march that the choice needs. The reader must be fit to be opened again. A scan is
    /// refused, unless it is known that there is none.
    pub fn open<'r>(
        reader: &'r Reader,
        choice: &LabelChoice,
        may_be_scan: bool,
        context: &Context,
    ) -> Result<(Self, Vec<LabelGrid<'r>>)> {
        let grids = reader.open_layers(context)?;
        let header = grids[0].header.clone();
        let layers = Vec::from_iter(grids.iter().map(|grid| if header.has_layers() { grid.header.frame } else { 0 }));
        let selection = LabelSelection::new(choice, &header.labels, &layers)?;
        let mut marches = Vec::new();
        for (index, (grid, &layer)) in grids.into_iter().zip(&layers).enumerate() {
            let mut grid = Some(grid);
            for pass in selection.passes(layer) {
                let again = || Ok::<_, Error>(reader.open_layers(&context.unobserved())?.swap_remove(index));
                let (mut grid, met) = (grid.take().map_or_else(again, Ok)?.rescaled(), Arc::default());
                if let replacements @ [_, ..] = &pass.replacements()[..] {
                    grid = grid.relabelled(replacements.into(), Arc::clone(&met));
                }
                if may_be_scan && header.content != Content::Labels && selection.wants_all() {
                    grid = context.rereadable(grid)?;
                    if grid.looks_continuous()? {
                        bail!(
                            OptionMismatch,
                            "the samples are continuous, like a scan's, not labels; use {LEVEL}, or name the values with {LABEL}"
                        );
                    }
                }
                if selection.background != Some(0) {
                    grid = grid.with_background(selection.background, ZERO);
                }
                marches.push(LabelGrid { grid, wanted: WantedLabels { layer, pass, met } });
            }
        }
        Ok((Self { header, selection, layers, found: vec![] }, marches))
    }

    /// The value of a label of its grids.
    pub fn value(&self, marched: i128) -> i128 {
        if marched == ZERO.into() && self.selection.background != Some(0) { 0 } else { marched }
    }

    pub fn has_one_march_a_layer(&self, marches: usize) -> bool {
        marches == self.layers.len()
    }

    pub fn wants(&self, wanted: &WantedLabels, marched: i128) -> bool {
        self.selection.is_wanted_in(&wanted.pass, (wanted.layer, self.value(marched)))
    }

    /// Gives a label that has been found its name and its colour.
    pub fn named(&mut self, wanted: &WantedLabels, mut label: Label) -> (Label, [u8; 3]) {
        label.value = self.value(label.value);
        let named = self.selection.named(label, &wanted.pass, wanted.layer, self.header.has_layers());
        self.found.push((wanted.layer, named.0.clone()));
        named
    }

    /// What was chosen, and has not been found.
    pub fn absent(&self) -> Vec<String> {
        self.selection.absent(&self.found)
    }

    /// Tells what editing has done to the labels, and refuses a job that lacks one which was chosen, or has none.
    pub fn check(&self, changes: &Changes, is_empty: bool, task: &Task) -> Result<()> {
        let Task { plan, reader, context, .. } = *task;
        let wanted = |label: i64| {
            let value = self.value(self.header.sample_type.label_value(label));
            self.layers.iter().any(|&layer| self.selection.wants((layer, value))).then_some(value)
        };
        changes.note_for_labels(&wanted, context);
        let is_refused = is_empty && !plan.allows_empty;
        if is_refused {
            changes.check_not_emptied()?;
        }
        if let absent @ [_, ..] = &self.absent()[..] {
            let when = [(plan.contour.plane.is_some(), " where it is cut"), (!plan.edits.is_empty(), " after editing")];
            let when = String::from_iter(when.into_iter().filter_map(|(applies, words)| applies.then_some(words)));
            let cause = format!("no voxel has the label {}{when}", absent.join(" or "));
            let costs_only_itself = plan.measuring == Measuring::Only || context.scene.is_some();
            if !(plan.allows_empty || (costs_only_itself && !self.found.is_empty())) {
                return Err(empty(cause, format!("{LABELS} gives all that there are")));
            }
            context.warn(if context.scene.is_some() { cause } else { format!("{}: {cause}", reader.source.name()) });
        }
        if is_refused {
            let cause = match self.selection.background.filter(|_| !self.selection.leaves_out_any()) {
                Some(value) => format!("there are no labels: every sample is {value}"),
                None => "no labels are left".into(),
            };
            return Err(empty(cause, format!("pass {ALLOW_EMPTY} to accept that, or choose another {BACKGROUND}")));
        }
        Ok(())
    }
}

impl WantedLabels {
    /// For a grid that has been read to its end.
    pub fn warn_of_unmet(&self, context: &Context) {
        let met = lock(&self.met);
        for [absent, _] in self.pass.replacements().iter().filter(|[old, _]| !met.is_empty() && !met.contains(old)) {
            context.warn(format!("no voxel has the label {absent}, so it adds nothing to its union"));
        }
    }
}
