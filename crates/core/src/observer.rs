//! How a caller follows a job: notices, and progress that can cancel it.

use std::fmt;
use std::ops::ControlFlow;

use crate::error::Result;
use crate::hint;

/// Receives a job's notices and progress. Both methods may be called from any thread, and by default do nothing.
pub trait Observer: Send + Sync {
    /// Something that the user should know, such as the level that was guessed.
    fn notice(&self, _notice: &Notice) {}

    /// How much of a stage is done, from 0 to 1. A stage may come several times.
    ///
    /// `Break` ends the job with [`Cancelled`](crate::error::ErrorKind::Cancelled), and leaves every file as it was.
    fn progress(&self, _stage: Stage, _fraction: f64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// `false` saves the passes over samples and meshes that serve only to word a notice.
    fn wants_notices(&self) -> bool {
        true
    }
}

impl fmt::Debug for dyn Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}

/// What a job is busy with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// A pass over the input that makes no mesh, as for guessing a level.
    Reading,
    /// Marching. A job that streams also reads and writes in this stage.
    Meshing,
    /// Smoothing.
    Smoothing,
    /// Simplifying.
    Simplifying,
    /// Rendering a picture.
    Drawing,
    /// Writing files. The fraction counts whole files.
    Writing,
}

/// A note on a choice that was made for the user, or a warning that the result may not be what they meant.
#[derive(Debug, Clone)]
pub struct Notice {
    #[doc(hidden)]
    pub message: String,
    #[doc(hidden)]
    pub is_warning: bool,
    /// Notes on one topic differ only in their names and numbers, so a run over many inputs need not show them all.
    #[doc(hidden)]
    pub topic: String,
}

impl Notice {
    /// Whether this is a warning, and not just a note.
    pub fn is_warning(&self) -> bool {
        self.is_warning
    }

    /// As [`Error::spelled`](crate::error::Error::spelled).
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> String {
        hint::spelled(&self.message, &spell)
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(hint::as_field))
    }
}

/// What a long loop calls with the fraction that is done. An error means that the job is cancelled.
pub type Progress<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);

/// For work that nobody follows.
pub const UNOBSERVED: Progress = &|_| Ok(());
