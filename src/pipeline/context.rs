//! What every step needs beside its own options: the observer, the folder for temporary files, and the kind of job.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::{Result, bail};
use crate::formats::grid::rereadable;
use crate::formats::{HiddenFiles, Sink, Target, Transaction};
use crate::grid::Grid;
use crate::observer::{Notice, Observer, Stage};

#[derive(Debug, Clone)]
pub struct Context {
    pub observer: Option<Arc<dyn Observer>>,
    pub temp_dir: Option<PathBuf>,
    pub hidden_files: Option<Arc<HiddenFiles>>,
    /// The job writes nothing, so an absent label costs only its own row.
    pub only_measures: bool,
    /// The result is rounded to `f32`, as files hold it.
    pub rounds_result: bool,
    /// The outputs can hold only one surface.
    pub wants_one_surface: bool,
    /// The options serve several inputs, and need not all apply to each.
    pub shares_options: bool,
    /// The highest level that is wanted of a formula, and no less than 0. Automatic bounds go around it.
    pub highest_level: f64,
}

impl Context {
    /// For opening a source again, whose notices have been given already.
    pub fn unobserved(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    pub fn wants_notices(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.wants_notices())
    }

    pub fn note(&self, message: impl Into<String>) {
        self.tell(Notice { message: message.into(), is_warning: false, is_general: false });
    }

    /// A note that is the same for every input.
    pub fn general_note(&self, message: String) {
        self.tell(Notice { message, is_warning: false, is_general: true });
    }

    pub fn warn(&self, message: String) {
        self.tell(Notice { message, is_warning: true, is_general: false });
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
        self.observer.iter().filter(|observer| observer.wants_notices()).for_each(|observer| observer.notice(&notice));
    }

    /// Reports the progress of a stage, and fails if the observer cancels.
    pub fn progress(&self, stage: Stage) -> impl Fn(f64) -> Result<()> + Sync {
        move |fraction| match &self.observer {
            Some(observer) if observer.progress(stage, fraction).is_break() => {
                bail!(Cancelled, "the job was cancelled")
            }
            _ => Ok(()),
        }
    }

    /// The same grid, fit for more than one pass.
    pub fn rereadable<'a>(&self, grid: Grid<'a>) -> Result<Grid<'a>> {
        rereadable(grid, self.temp_dir.as_deref())
    }

    pub fn transaction(&self) -> Transaction<'_> {
        Transaction::new(self.temp_dir.as_deref(), self.hidden_files.as_deref())
    }

    /// Writes each target in turn, all or none. `write` gets the target's index.
    pub fn write_files(
        &self,
        targets: &[&Target],
        mut write: impl FnMut(usize, &mut dyn Sink) -> Result<()>,
    ) -> Result<()> {
        let mut transaction = self.transaction();
        let progress = self.progress(Stage::Writing);
        for (index, target) in targets.iter().enumerate() {
            transaction.write(target, &|| progress(index as f64 / targets.len() as f64), |out| write(index, out))?;
        }
        progress(1.0)?;
        transaction.commit()
    }
}
