//! Remarks and progress, on standard error.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::parallel::lock;

const PROGRESS_DELAY: Duration = Duration::from_millis(500);

pub struct Console {
    pub quiet: bool,
    started: Instant,
    said: Mutex<BTreeSet<&'static str>>,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, started: Instant::now(), said: Mutex::default() }
    }

    pub fn note(&self, text: impl Display) {
        if !self.quiet {
            say("note", text);
        }
    }

    pub fn note_once(&self, text: &'static str) {
        if lock(&self.said).insert(text) {
            self.note(text);
        }
    }

    pub fn warn(&self, text: impl Display) {
        if !self.quiet {
            say("warning", text);
        }
    }

    pub fn error(&self, text: impl Display) {
        say("error", text);
    }

    /// Shows a bar on a terminal once the work has lasted a while, and clears it when dropped.
    pub fn progress(&self, task: &'static str) -> impl Fn(f64) + Sync + use<> {
        const STEPS: f64 = 1000.0;
        let (started, is_wanted) = (self.started, !self.quiet && std::io::stderr().is_terminal());
        let bar = OnceLock::new();
        let new_bar = move || {
            let style = ProgressStyle::with_template("{prefix} {bar:40} {percent}%").expect("the template is valid");
            ProgressBar::new(STEPS as u64).with_style(style).with_prefix(task).with_finish(ProgressFinish::AndClear)
        };
        move |fraction| {
            if is_wanted && started.elapsed() > PROGRESS_DELAY {
                bar.get_or_init(new_bar).set_position((fraction * STEPS) as u64);
            }
        }
    }
}

fn say(kind: &str, text: impl Display) {
    // There is nowhere left to report that standard error is closed.
    let _ = writeln!(std::io::stderr().lock(), "{kind}: {}", printable(&text.to_string()));
}

/// Escapes control characters, so that text from a file can neither break a line nor steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().collect() } else { String::from(letter) })
        .collect()
}
