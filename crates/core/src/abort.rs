//! Ends a job from deep within its loops, by unwinding: when it is cancelled, and before memory runs out.
//!
//! That is for a host that outlives the job, as Python does. Outside [`abortable`], nothing here has any effect.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::{Error, Result, error};
use crate::hint::{CROP, STEP};

/// A failed allocation ends the process, so this much must stay free for the small ones.
const HEADROOM: usize = 48 << 20;
const PROBE_INTERVAL: Duration = Duration::from_millis(1);

/// The job that a thread works for: whether it has been cancelled.
#[derive(Clone, Default)]
pub struct Scope(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

thread_local! {
    static CURRENT: RefCell<Scope> = RefCell::default();
    static LAST_PROBE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs a job that ends soon after `is_cancelled` says so, and with an error where memory is short.
pub fn abortable<T>(is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>, job: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(|| Scope(Some(is_cancelled)).run(job)));
    outcome.unwrap_or_else(|panic| Err(*panic.downcast::<Error>().unwrap_or_else(|other| resume_unwind(other))))
}

impl Scope {
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// Does a piece of the job on this thread, unless the job is to end.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Scope);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(std::mem::take(&mut self.0));
            }
        }
        let _restore = self.0.as_ref().map(|_| Restore(CURRENT.replace(self.clone())));
        checkpoint();
        work()
    }
}

/// A point at which the job may end.
pub fn checkpoint() {
    let Scope(Some(is_cancelled)) = Scope::current() else { return };
    if is_cancelled() {
        resume_unwind(Box::new(error!(Cancelled, "the job was cancelled")));
    }
    if LAST_PROBE.get().is_none_or(|last| last.elapsed() > PROBE_INTERVAL) {
        needs_memory(0);
    }
}

pub fn is_available(bytes: usize) -> bool {
    // The pages are never touched, so this costs only addresses.
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes.saturating_add(HEADROOM)).is_ok()
}

/// Ends the job unless so many more bytes can be had.
pub fn needs_memory(bytes: usize) {
    if CURRENT.with_borrow(|scope| scope.0.is_none()) {
        return;
    }
    if !is_available(bytes) {
        let advice = format!("make it smaller with {CROP} or {STEP}, or write STL or PLY without refining");
        resume_unwind(Box::new(error!(OutOfMemory, "there is not enough memory for this job; {advice}")));
    }
    LAST_PROBE.set(Some(Instant::now()));
}
