//! Runs the library without the GIL, while the calling thread watches for Ctrl-C and does what needs Python.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use isomarch::{Error, ErrorKind, Notice, Observer, Stage};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Up to so many samples or triangles, waking other threads takes longer than they save.
const SMALL: usize = 1 << 16;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pyo3::create_exception!(isomarch, IsomarchWarning, PyUserWarning, "A result may not be what was meant.");

/// The pools that no job is using. Each job has its own, so that none waits for another, even from within a function
/// that it samples. Only a thread that holds the GIL locks this, so it is never locked in a fork.
static IDLE_POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

thread_local! {
    /// A pool of just this thread, which also works after a fork.
    static OWN_POOL: Option<ThreadPool> = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok();
}

struct Pool {
    process: u32,
    threads: Option<usize>,
    pool: ThreadPool,
}

impl Pool {
    fn take(_: Python, threads: Option<usize>) -> PyResult<Self> {
        let (mut idle, process) = (lock(&IDLE_POOLS), std::process::id());
        // A fork has none of its parent's threads, and dropping their pool could wait for them.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(place) = idle.iter().position(|pool| pool.threads == threads) {
            return Ok(idle.swap_remove(place));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
        Ok(Self { process, threads, pool: pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))? })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn as_keyword(option: &str) -> String {
    format!("{option}=")
}

pub fn tell(py: Python, text: String, is_warning: bool) -> PyResult<()> {
    py.import("isomarch._notices")?.call_method1("tell", (text, is_warning)).map(drop)
}

pub fn exception(error: Error) -> PyErr {
    let message = error.spelled(as_keyword);
    match error.kind() {
        ErrorKind::Io(kind) => std::io::Error::new(kind, message).into(),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Work that a job hands to the calling thread. `None` says that the job has ended.
type Request = Option<Box<dyn FnOnce(Python) -> PyResult<()> + Send>>;

/// What a job has to tell Python.
pub struct Watcher {
    is_quiet: bool,
    notices: Mutex<Vec<Notice>>,
    /// An exception that cancels the job.
    raised: OnceLock<PyErr>,
    /// When signals were last looked at, if the job runs on the calling thread and so has to do that itself.
    last_check: Option<Mutex<Instant>>,
    requests: Sender<Request>,
}

impl Watcher {
    /// Calls Python on the calling thread, whose state the caller's function may rely on. `None` once the job is cancelled.
    pub fn call<T: Send + 'static>(&self, work: impl FnOnce(Python) -> PyResult<T> + Send + 'static) -> Option<T> {
        let (reply, answer) = channel();
        self.requests.send(Some(Box::new(move |py| work(py).map(|result| drop(reply.send(result)))))).ok()?;
        answer.recv().ok()
    }

    fn attempt(&self, work: impl FnOnce(Python) -> PyResult<()>) {
        if self.raised.get().is_none()
            && let Err(error) = Python::attach(|py| py.check_signals().and_then(|()| work(py)))
        {
            self.raised.get_or_init(|| error);
        }
    }

    fn serve(&self, requests: Receiver<Request>) {
        loop {
            match requests.recv_timeout(SIGNAL_INTERVAL) {
                Ok(Some(request)) => self.attempt(request),
                Err(RecvTimeoutError::Timeout) => self.attempt(|_| Ok(())),
                _ => return,
            }
        }
    }

    fn tell(&self, py: Python) -> PyResult<()> {
        for notice in std::mem::take(&mut *lock(&self.notices)) {
            tell(py, notice.spelled(as_keyword), notice.is_warning())?;
        }
        Ok(())
    }
}

impl Observer for Watcher {
    fn notice(&self, notice: &Notice) {
        lock(&self.notices).push(notice.clone());
    }

    fn wants_notices(&self) -> bool {
        !self.is_quiet
    }

    fn progress(&self, _: Stage, _: f64) -> ControlFlow<()> {
        if let Some(mut last) = self.last_check.as_ref().map(lock).filter(|last| last.elapsed() > SIGNAL_INTERVAL) {
            self.attempt(|_| Ok(()));
            *last = Instant::now();
        }
        if self.raised.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

pub struct Job {
    pub is_inline: bool,
    pub threads: Option<usize>,
    pub is_quiet: bool,
}

impl Job {
    /// For so many samples or triangles, and as many threads as are asked for.
    pub fn new(size: usize, threads: Option<usize>) -> Self {
        Self { is_inline: size <= SMALL && threads.is_none_or(|count| count == 1), threads, is_quiet: false }
    }

    pub fn run<T: Send>(self, py: Python, work: impl FnOnce(Arc<Watcher>) -> Result<T, Error> + Send) -> PyResult<T> {
        let (requests, requested) = channel();
        let last_check = self.is_inline.then(|| Mutex::new(Instant::now()));
        let watcher = Arc::new(Watcher {
            is_quiet: self.is_quiet,
            notices: Mutex::default(),
            raised: OnceLock::new(),
            last_check,
            requests,
        });
        let own = watcher.clone();
        let is_cancelled = Arc::new(move || own.progress(Stage::Meshing, 0.0).is_break());
        let guarded =
            || catch_unwind(AssertUnwindSafe(|| isomarch::cli::abortable(is_cancelled, || work(watcher.clone()))));
        let outcome = if self.is_inline {
            py.detach(|| OWN_POOL.with(|_| guarded()))
        } else {
            let (pool, mut outcome) = (Pool::take(py, self.threads)?, None);
            py.detach(|| {
                pool.pool.in_place_scope(|scope| {
                    scope.spawn(|_| {
                        outcome = Some(guarded());
                        _ = watcher.requests.send(None);
                    });
                    watcher.serve(requested);
                })
            });
            lock(&IDLE_POOLS).push(pool);
            outcome.expect("the job has ended")
        };
        if let Some(error) = watcher.raised.get() {
            return Err(error.clone_ref(py));
        }
        watcher.tell(py)?;
        let describe = |panic: Box<dyn std::any::Any + Send>| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            PyRuntimeError::new_err(format!("this is a bug in isomarch: {}", text.unwrap_or_default()))
        };
        outcome.map_err(describe)?.map_err(exception)
    }
}
