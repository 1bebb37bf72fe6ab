//! Notices, errors and progress, on standard error.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::interrupt;
use crate::parallel::lock;
use crate::{Error, Notice, Observer, Stage};

const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const PROGRESS_STEPS: f64 = 1000.0;

pub struct Console {
    pub quiet: bool,
    shows_progress: bool,
    started: Instant,
    bar: Mutex<Option<ProgressBar>>,
    general_notes: Mutex<BTreeSet<String>>,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let shows_progress = !quiet && std::io::stderr().is_terminal();
        Self { quiet, shows_progress, started: Instant::now(), bar: Mutex::default(), general_notes: Mutex::default() }
    }

    pub fn error(&self, error: &Error) {
        self.say("error", &error.spelled(as_flag));
    }

    /// The text may name options as the library does.
    pub fn warn(&self, text: &str) {
        if !self.quiet {
            self.say("warning", &crate::hint::spelled(text, &as_flag));
        }
    }

    pub fn say(&self, kind: &str, text: &str) {
        self.clear_progress();
        // There is nowhere left to report that standard error is closed.
        let _ = writeln!(std::io::stderr().lock(), "{kind}: {}", printable(text));
    }

    pub fn clear_progress(&self) {
        *lock(&self.bar) = None;
    }

    /// Shows a bar once the work has lasted a while.
    fn show_progress(&self, task: &'static str, fraction: f64) {
        if fraction >= 1.0 {
            return self.clear_progress();
        }
        if self.started.elapsed() > PROGRESS_DELAY {
            let new_bar = || {
                let style =
                    ProgressStyle::with_template("{prefix} {bar:40} {percent}%").expect("the template is valid");
                ProgressBar::new(PROGRESS_STEPS as u64)
                    .with_style(style)
                    .with_prefix(task)
                    .with_finish(ProgressFinish::AndClear)
            };
            lock(&self.bar).get_or_insert_with(new_bar).set_position((fraction * PROGRESS_STEPS) as u64);
        }
    }
}

impl Observer for Console {
    fn notice(&self, notice: &Notice) {
        let text = notice.spelled(as_flag);
        if !notice.is_general || lock(&self.general_notes).insert(text.clone()) {
            self.say(if notice.is_warning() { "warning" } else { "note" }, &text);
        }
    }

    fn progress(&self, stage: Stage, fraction: f64) -> ControlFlow<()> {
        let task = match stage {
            Stage::Reading => Some("reading"),
            Stage::Meshing => Some("meshing"),
            Stage::Smoothing => Some("smoothing"),
            Stage::Simplifying => Some("simplifying"),
            Stage::Drawing => Some("drawing"),
            // It counts whole files, so for one file a bar would stand still.
            Stage::Writing => None,
        };
        if let Some(task) = task.filter(|_| self.shows_progress) {
            self.show_progress(task, fraction);
        }
        if interrupt::has_happened() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn wants_notices(&self) -> bool {
        !self.quiet
    }
}

/// The flag for an option of the library.
pub fn as_flag(option: &str) -> String {
    format!("--{}", option.replace('_', "-"))
}

/// Escapes control characters, so that text from a file can neither break a line nor steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|each| if each.is_control() { each.escape_default().collect() } else { String::from(each) })
        .collect()
}
