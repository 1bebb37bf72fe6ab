//! What every step needs beside the plan: the observer, the folder for temporary files, and what members share.

use std::collections::HashSet;
use std::panic::Location;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;

use super::place::Anchor;
use crate::options::Pipeline;
use crate::source::Source;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::{Grid, Header, Placement, SampleStats};
use isomarch_core::observer::{Notice, Observer, Stage};
use isomarch_core::parallel::lock;
use isomarch_formats::grid::{rereadable, rereadable_with_stats};
use isomarch_formats::{Epoch, HiddenFiles, Sink, Target, Transaction};

#[derive(Debug, Clone)]
pub struct Context {
    pub observer: Option<Arc<dyn Observer>>,
    pub temp_dir: Option<PathBuf>,
    pub hidden_files: Option<Arc<HiddenFiles>>,
    /// The options serve several inputs, and need not all apply to each.
    pub shares_options: bool,
    /// Given within a scene of several members.
    pub scene: Option<Arc<SceneState>>,
    /// The mask, once it has been opened. It may be a pipe.
    pub mask: Arc<OnceLock<Source<'static>>>,
    /// When the job, or its current input, began.
    pub start: Epoch,
    /// What messages call the member that is being made.
    pub member: Option<String>,
}

#[derive(Debug, Default)]
pub struct SceneState {
    pub anchor: Mutex<Anchor>,
    /// The notes that have been given.
    notes: Arc<Mutex<HashSet<String>>>,
}

impl Context {
    pub fn new(Pipeline { observer, temp_dir, hidden_files, shares_options, .. }: &Pipeline) -> Self {
        Self {
            observer: observer.clone(),
            temp_dir: temp_dir.clone(),
            hidden_files: hidden_files.clone(),
            shares_options: *shares_options,
            scene: None,
            mask: Arc::default(),
            start: Epoch::now(),
            member: None,
        }
    }

    /// For opening a source again, whose notices have been given already.
    pub fn unobserved(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    /// For an input that need not share its coordinate system with those before it.
    pub fn with_new_anchor(&self) -> Self {
        let renewed =
            |scene: &Arc<SceneState>| Arc::new(SceneState { notes: scene.notes.clone(), ..SceneState::default() });
        Self { scene: self.scene.as_ref().map(renewed), ..self.clone() }
    }

    /// The coordinate system of the members so far.
    pub fn anchored_system(&self) -> CoordinateSystem {
        self.scene.as_ref().map(|scene| lock(&scene.anchor).result_system).unwrap_or_default()
    }

    /// A message that starts with the member's name, if there are several.
    pub fn of_member(&self, message: String) -> String {
        let Some(member) = &self.member else { return message };
        let is_named = message.split_once(": ").is_some_and(|(name, _)| member.starts_with(name));
        if is_named { message } else { format!("{member}: {message}") }
    }

    pub fn wants_notices(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.wants_notices())
    }

    #[track_caller]
    pub fn note(&self, message: impl Into<String>) {
        self.note_on("", message);
    }

    /// A note that comes from a place which has several topics.
    #[track_caller]
    pub fn note_on(&self, topic: &str, message: impl Into<String>) {
        let topic = format!("{} {topic}", Location::caller());
        self.tell(Notice { message: message.into(), is_warning: false, topic });
    }

    pub fn warn(&self, message: String) {
        self.tell(Notice { message: self.of_member(message), is_warning: true, topic: String::new() });
    }

    /// For a bare array that is to lie on the input, but has another size. Its indices can stand for coordinates only if
    /// the input's do too.
    pub fn check_unplaced(&self, name: &str, header: &Header, (input, dims): (&Placement, [usize; 3])) -> Result<()> {
        let sorted = |dims: [usize; 3]| dims.into_iter().sorted().collect_vec();
        let [x, y, z] = header.named_dims();
        let cause = format!("this array of {x} × {y} × {z} has neither the input's size nor a place of its own");
        if sorted(header.dims) == sorted(dims) {
            bail!(OptionMismatch, "{cause}; its axes seem to be in another order, so transpose it");
        }
        if input.system.units.is_some() {
            bail!(OptionMismatch, "{cause}; give it one with `isomarch convert`");
        }
        self.warn(format!("{name}: {cause}, so its indices are taken as coordinates"));
        Ok(())
    }

    /// Refuses an option that can do nothing for an input, unless it may be meant for another input.
    pub fn inapplicable(&self, input: &str, cause: String) -> Result<()> {
        if !self.shares_options {
            bail!(InvalidOptions, "{cause}; leave it out");
        }
        self.warn(format!("{input}: {cause}"));
        Ok(())
    }

    fn tell(&self, notice: Notice) {
        if !self.wants_notices()
            || self.scene.as_ref().is_some_and(|scene| !lock(&scene.notes).insert(notice.message.clone()))
        {
            return;
        }
        self.observer.iter().for_each(|observer| observer.notice(&notice));
    }

    /// Reports the progress of a stage, and fails if the observer cancels or a file has been cut short.
    pub fn progress(&self, stage: Stage) -> impl Fn(f64) -> Result<()> + Sync {
        move |fraction| match &self.observer {
            Some(observer) if observer.progress(stage, fraction).is_break() => {
                bail!(Cancelled, "the job was cancelled")
            }
            _ => self.start.check(),
        }
    }

    /// The same grid, fit for more than one pass.
    pub fn rereadable<'a>(&self, grid: Grid<'a>) -> Result<Grid<'a>> {
        rereadable(grid, self.temp_dir.as_deref())
    }

    pub fn rereadable_with_stats<'a>(&self, grid: Grid<'a>) -> Result<(Grid<'a>, SampleStats)> {
        rereadable_with_stats(grid, self.temp_dir.as_deref(), &self.progress(Stage::Reading))
    }

    pub fn transaction(&self) -> Transaction<'_> {
        Transaction::new(self.temp_dir.as_deref(), self.hidden_files.as_deref())
    }

    /// Writes each target in turn, all or none. `write` gets the target's index.
    pub fn write_files(
        &self,
        targets: &[&Target],
        write: impl FnMut(usize, &mut dyn Sink) -> Result<()>,
    ) -> Result<()> {
        let mut transaction = self.transaction();
        self.write_each(&mut transaction, targets, write)?;
        transaction.commit()
    }

    pub fn write_each(
        &self,
        transaction: &mut Transaction,
        targets: &[&Target],
        mut write: impl FnMut(usize, &mut dyn Sink) -> Result<()>,
    ) -> Result<()> {
        let progress = self.progress(Stage::Writing);
        for (index, target) in targets.iter().enumerate() {
            transaction.write(target, &|| progress(index as f64 / targets.len() as f64), |out| write(index, out))?;
        }
        progress(1.0)
    }
}
