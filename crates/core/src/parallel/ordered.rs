//! A loop whose middle stage runs on every core and whose ends run in order.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};

use super::lock;
use crate::abort::{Scope, checkpoint};
use crate::error::Result;

/// Fills items with `next` until it returns `false`, runs `work` on several at once, and hands them
/// to `commit` in their original order. Items are recycled, so their buffers are too.
///
/// Every thread takes every role, so reading and writing overlap with the work and no core waits
/// for a stage of its own. The first error in item order ends the run. The stages must not start
/// rayon jobs: a thread that waits for those could pick up another worker of this loop and block.
pub fn in_order<T: Default + Send>(
    mut next: impl FnMut(&mut T) -> Result<bool> + Send,
    work: impl Fn(&mut T) -> Result<()> + Sync,
    mut commit: impl FnMut(&mut T) -> Result<()> + Send,
) -> Result<()> {
    // With two items for each thread, a thread can start another while its last one waits for an earlier item.
    let items = Vec::from_iter((0..2 * rayon::current_num_threads()).map(|_| Mutex::new(T::default())));
    let item = |index: usize| lock(&items[index]);
    run(items.len(), &mut |index| next(&mut item(index)), &|index| work(&mut item(index)), &mut |index| {
        commit(&mut item(index))
    })
}

/// The same on the indices of so many items, so that it is compiled only once.
fn run(
    items: usize,
    next: &mut (dyn FnMut(usize) -> Result<bool> + Send),
    work: &(dyn Fn(usize) -> Result<()> + Sync),
    commit: &mut (dyn FnMut(usize) -> Result<()> + Send),
) -> Result<()> {
    let free = (0..items).collect();
    let queue = Queue {
        state: Mutex::new(State { free, ready: BTreeMap::new(), next_to_commit: 0, closed: false, outcome: Ok(()) }),
        changed: Condvar::new(),
    };
    let next = Mutex::new((next, Some(0)));
    let commit = Mutex::new(commit);
    let own = Scope::current();
    let take_items = || {
        while let Some(item) = queue.take_free() {
            checkpoint();
            let (ticket, filled) = {
                let (next, next_ticket) = &mut *lock(&next);
                let Some(ticket) = *next_ticket else { return };
                let filled = next(item);
                *next_ticket = matches!(filled, Ok(true)).then_some(ticket + 1);
                (ticket, filled)
            };
            if let Ok(false) = filled {
                return;
            }
            let outcome = filled.and_then(|_| work(item));
            queue.deliver(ticket, item, outcome, |item| lock(&commit)(item));
        }
    };
    let worker = || {
        let _close = CloseOnExit(&queue);
        own.run(take_items)
    };
    rayon::scope(|scope| {
        (1..rayon::current_num_threads()).for_each(|_| scope.spawn(|_| worker()));
        worker();
    });
    lock(&queue.state).outcome.clone()
}

struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// Items that are not in use.
    free: Vec<usize>,
    /// Finished items that wait to be committed, by ticket. Tickets number the items in input order.
    ready: BTreeMap<usize, (usize, Result<()>)>,
    /// The ticket whose turn it is to be committed.
    next_to_commit: usize,
    /// No further item is to be started.
    closed: bool,
    outcome: Result<()>,
}

impl Queue {
    fn take_free(&self) -> Option<usize> {
        let waiting = self.changed.wait_while(lock(&self.state), |state| state.free.is_empty() && !state.closed);
        let mut state = waiting.unwrap_or_else(PoisonError::into_inner);
        if state.closed { None } else { state.free.pop() }
    }

    /// Queues a finished item, then commits whatever is due, unless another thread is doing so.
    fn deliver(&self, ticket: usize, item: usize, outcome: Result<()>, commit: impl Fn(usize) -> Result<()>) {
        let mut guard = lock(&self.state);
        guard.ready.insert(ticket, (item, outcome));
        loop {
            let state = &mut *guard;
            let Some((item, outcome)) = state.ready.remove(&state.next_to_commit) else { return };
            drop(guard);
            let outcome = outcome.and_then(|()| commit(item));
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
struct CloseOnExit<'a>(&'a Queue);

impl Drop for CloseOnExit<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).closed = true;
        self.0.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::error;

    fn committed(fails: impl Fn(usize) -> bool + Sync + Send) -> (Vec<usize>, Result<()>) {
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
        assert_eq!(committed(|_| false).0, Vec::from_iter(0..500));
    }

    #[test]
    fn the_earliest_error_ends_the_run() {
        let (seen, outcome) = committed(|item| item >= 123);
        assert_eq!((seen, outcome.unwrap_err().to_string()), (Vec::from_iter(0..123), "123".into()));
    }

    #[test]
    #[should_panic(expected = "boom")]
    fn a_panic_does_not_hang() {
        let _ = committed(|item| if item == 7 { panic!("boom") } else { false });
    }
}
