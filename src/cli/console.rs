//! Notices, errors and progress, on standard error.

use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::interrupt;
use crate::{Error, Notice, Observer, Stage};
use isomarch_core::parallel::lock;

const PROGRESS_DELAY: Duration = Duration::from_millis(500);
/// So many further notes on one topic are all shown.
const MAX_NOTES: usize = 4;
const PROGRESS_STEPS: f64 = 1000.0;

pub struct Console {
    pub quiet: bool,
    shows_progress: bool,
    started: Instant,
    bar: Mutex<Option<ProgressBar>>,
    /// The different notes on each topic. The first has been shown, and the others wait for the end.
    notes: Mutex<Vec<(String, Vec<String>)>>,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let shows_progress = !quiet && std::io::stderr().is_terminal();
        Self { quiet, shows_progress, started: Instant::now(), bar: Mutex::default(), notes: Mutex::default() }
    }

    /// Shows the notes that have waited, or of many on one topic the last and their number.
    pub fn finish_notes(&self) {
        for (_, texts) in std::mem::take(&mut *lock(&self.notes)) {
            match &texts[1..] {
                [others @ .., last] if others.len() >= MAX_NOTES => {
                    self.say("note", &format!("{last} (and {} more like this)", others.len()))
                }
                few => few.iter().for_each(|text| self.say("note", text)),
            }
        }
    }

    pub fn error(&self, error: &Error) {
        self.say("error", &error.spelled(as_flag));
    }

    /// The text may name options as the library does.
    pub fn warn(&self, text: &str) {
        if !self.quiet {
            self.say("warning", &isomarch_core::hint::spelled(text, &as_flag));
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
        if notice.is_warning() {
            return self.say("warning", &text);
        }
        let notes = &mut *lock(&self.notes);
        match notes.iter_mut().find(|(topic, _)| *topic == notice.topic) {
            Some((_, texts)) if texts.contains(&text) => {}
            Some((_, texts)) => texts.push(text),
            None => {
                self.say("note", &text);
                notes.push((notice.topic.clone(), vec![text]));
            }
        }
    }

    fn progress(&self, stage: Stage, fraction: f64) -> ControlFlow<()> {
        let task = match stage {
            Stage::Reading => Some("reading"),
            Stage::Meshing => Some("meshing"),
            Stage::Smoothing => Some("smoothing"),
            Stage::Simplifying => Some("simplifying"),
            Stage::Drawing => Some("drawing"),
            // Writing counts whole files, so for one file a bar would stand still.
            _ => None,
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
