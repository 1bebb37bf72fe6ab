//! A pipeline whose middle stage runs on every core and whose ends run in order.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::error::Result;

/// Fills items with `next` until it returns `false`, runs `work` on several at once, and hands them
/// to `commit` in their original order. Items are recycled, so their buffers are too.
///
/// Every thread takes every role, so reading and writing overlap with the work and no core waits
/// for a stage of its own. The first error in item order ends the run. The stages must not start
/// rayon jobs: a thread that waits for those could pick up another worker of this loop and block.
pub fn in_order<T: Default + Send>(
    next: impl FnMut(&mut T) -> Result<bool> + Send,
    work: impl Fn(&mut T) -> Result<()> + Sync,
    commit: impl FnMut(&mut T) -> Result<()> + Send,
) -> Result<()> {
    let threads = rayon::current_num_threads();
    // With two items for each thread, a thread can start another while its last one waits for an earlier item.
    let free = (0..2 * threads).map(|_| T::default()).collect();
    let queue = Queue {
        state: Mutex::new(State { free, ready: BTreeMap::new(), next_to_commit: 0, closed: false, outcome: Ok(()) }),
        changed: Condvar::new(),
    };
    let next = Mutex::new((next, Some(0)));
    let commit = Mutex::new(commit);
    let worker = || {
        let _close = CloseOnExit(&queue);
        while let Some(mut item) = queue.take_free() {
            let (ticket, filled) = {
                let (next, next_ticket) = &mut *lock(&next);
                let Some(ticket) = *next_ticket else { return };
                let filled = next(&mut item);
                *next_ticket = matches!(filled, Ok(true)).then_some(ticket + 1);
                (ticket, filled)
            };
            if let Ok(false) = filled {
                return;
            }
            let outcome = filled.and_then(|_| work(&mut item));
            queue.deliver(ticket, item, outcome, |item| lock(&commit)(item));
        }
    };
    rayon::scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| worker()));
        worker();
    });
    lock(&queue.state).outcome.clone()
}

/// A second pool of the same size, on which a stage of `in_order` can safely run rayon jobs.
#[cfg(any(feature = "formats-zarr", feature = "formats-hdf5"))]
#[derive(Default)]
pub struct SeparatePool(std::sync::OnceLock<rayon::ThreadPool>);

#[cfg(any(feature = "formats-zarr", feature = "formats-hdf5"))]
impl SeparatePool {
    pub fn run<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool = self.0.get_or_init(|| builder.build().expect("threads can be started"));
        // A thread that belongs to no pool waits without picking up other work.
        let outcome = std::thread::scope(|scope| scope.spawn(|| pool.install(job)).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Locks a mutex and ignores poisoning: the panic that caused it reaches the caller through rayon.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    /// Items that are not in use.
    free: Vec<T>,
    /// Finished items that wait to be committed, by ticket. Tickets number the items in input order.
    ready: BTreeMap<usize, (T, Result<()>)>,
    /// The ticket whose turn it is to be committed.
    next_to_commit: usize,
    /// No further item is to be started.
    closed: bool,
    outcome: Result<()>,
}

impl<T> Queue<T> {
    fn take_free(&self) -> Option<T> {
        let waiting = self.changed.wait_while(lock(&self.state), |state| state.free.is_empty() && !state.closed);
        let mut state = waiting.unwrap_or_else(PoisonError::into_inner);
        if state.closed { None } else { state.free.pop() }
    }

    /// Queues a finished item, then commits whatever is due, unless another thread is doing so.
    fn deliver(&self, ticket: usize, item: T, outcome: Result<()>, commit: impl Fn(&mut T) -> Result<()>) {
        let mut guard = lock(&self.state);
        guard.ready.insert(ticket, (item, outcome));
        loop {
            let state = &mut *guard;
            let Some((mut item, outcome)) = state.ready.remove(&state.next_to_commit) else { return };
            drop(guard);
            let outcome = outcome.and_then(|()| commit(&mut item));
            guard = lock(&self.state);
            self.changed.notify_all();
            if outcome.is_err() {
                (guard.closed, guard.outcome) = (true, outcome);
                return;
            }
            guard.next_to_commit += 1;
            guard.free.push(item);
        }
    }
}

/// Closes the queue when a worker exits, at the end of the items or on a panic, so that the others stop waiting.
struct CloseOnExit<'a, T>(&'a Queue<T>);

impl<T> Drop for CloseOnExit<'_, T> {
    fn drop(&mut self) {
        lock(&self.0.state).closed = true;
        self.0.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::error;

    fn run(fails: impl Fn(usize) -> bool + Sync + Send) -> (Vec<usize>, Result<()>) {
        let mut numbers = 0..500;
        let mut seen = Vec::new();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        let outcome = pool.install(|| {
            in_order(
                |item| Ok(numbers.next().map(|number| *item = number).is_some()),
                |&mut item| {
                    std::thread::sleep(std::time::Duration::from_micros(item as u64 * 37 % 100));
                    if fails(item) { Err(error!(Malformed, "{item}")) } else { Ok(()) }
                },
                |&mut item| {
                    seen.push(item);
                    Ok(())
                },
            )
        });
        (seen, outcome)
    }

    #[test]
    fn items_arrive_in_order() {
        assert_eq!(run(|_| false).0, Vec::from_iter(0..500));
    }

    #[test]
    fn the_earliest_error_ends_the_run() {
        let (seen, outcome) = run(|item| item >= 123);
        assert_eq!((seen, outcome.unwrap_err().to_string()), (Vec::from_iter(0..123), "123".into()));
    }

    #[test]
    #[should_panic(expected = "boom")]
    fn a_panic_does_not_hang() {
        let _ = run(|item| if item == 7 { panic!("boom") } else { false });
    }
}
