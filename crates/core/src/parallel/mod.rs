//! Loops that run on all cores and give their results in order.
//!
//! They call rayon through trait objects. Its iterators, compiled anew for each of the crate's loops, would
//! take a quarter of the build.

mod ordered;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use ordered::in_order;
use rayon::prelude::*;

use crate::abort::Scope;
use crate::memory::{expect, reserve};

/// How many cheap elements make one piece of work.
const CHUNK: usize = 1 << 12;

/// The result of `work` for each item. An item should be worth a microsecond or more, as a chunk of an array is.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    for_each_index(slots.len(), &|index| {
        let (item, result) = &mut *lock(&slots[index]);
        *result = item.take().map(&work);
    });
    slots.iter().map(|slot| lock(slot).1.take().expect("each item has been worked on")).collect()
}

pub fn for_each<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    map(items, work);
}

fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) {
    let scope = Scope::current();
    (0..count).into_par_iter().for_each(|index| scope.run(|| work(index)));
}

/// Calls `work` with each element and its index.
pub fn update<T: Send>(elements: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
    for_each(elements.chunks_mut(CHUNK).enumerate(), |(index, chunk)| {
        chunk.iter_mut().enumerate().for_each(|(offset, element)| work(index * CHUNK + offset, element));
    });
}

/// The result of `work` for each index below `count`.
pub fn from_fn<T: Clone + Default + Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    expect::<T>(count);
    let mut results = vec![T::default(); count];
    update(&mut results, |index, result| *result = work(index));
    results
}

/// What `work` returns for the indices below `count`, where it returns anything.
pub fn filter_map<T: Send>(count: usize, work: impl Fn(usize) -> Option<T> + Sync) -> Vec<T> {
    let chunks = map(ranges(count), |range| Vec::from_iter(range.filter_map(&work)));
    let total = chunks.iter().map(Vec::len).sum();
    expect::<T>(total);
    let mut results = Vec::with_capacity(total);
    chunks.into_iter().for_each(|mut chunk| results.append(&mut chunk));
    results
}

/// Gives a buffer this length. What it held stays. Fresh memory is slow to touch, so the cores share that work.
pub fn resize<T: Clone + Default + Send>(buffer: &mut Vec<T>, count: usize) {
    const PAGE_BYTES: usize = 4 << 10;
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let more = count.saturating_sub(buffer.len());
    reserve(buffer, more);
    for_each(buffer.spare_capacity_mut()[..more].chunks_mut(HUGE_PAGE_BYTES / size_of::<T>()), |chunk| {
        for element in chunk.iter_mut().step_by(PAGE_BYTES / size_of::<T>()) {
            element.write(T::default());
        }
    });
    buffer.resize(count, T::default());
}

/// Keeps the elements that `is_kept` takes, given each with its index, in their order.
pub fn retain<T: Send>(elements: &mut Vec<T>, is_kept: impl Fn(usize, &T) -> bool + Sync) {
    let counts = map((0..).step_by(CHUNK).zip(elements.chunks_mut(CHUNK)), |(first, chunk)| {
        let mut count = 0;
        for index in 0..chunk.len() {
            let stays = is_kept(first + index, &chunk[index]);
            chunk.swap(count, index);
            count += usize::from(stays);
        }
        count
    });
    let mut end = 0;
    for (first, count) in (0..).step_by(CHUNK).zip(counts) {
        (0..if first == end { 0 } else { count }).for_each(|index| elements.swap(end + index, first + index));
        end += count;
    }
    elements.truncate(end);
}

/// Cuts pieces of these lengths off the start of a slice.
pub fn pieces<T>(mut all: &mut [T], lengths: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &mut [T]> {
    lengths.into_iter().map(move |length| all.split_off_mut(..length).expect("the lengths fit the slice"))
}

/// The indices below `count`, in ranges that each make one piece of work.
pub fn ranges(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(CHUNK).map(move |start| start..count.min(start + CHUNK))
}

/// Runs two functions, at the same time if a core is free.
pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    type Task<'a> = Box<dyn FnOnce() + Send + 'a>;
    fn run(a: Task, b: Task) {
        let scope = Scope::current();
        rayon::join(|| scope.run(a), || scope.run(b));
    }
    let mut results = (None, None);
    run(Box::new(|| results.0 = Some(a())), Box::new(|| results.1 = Some(b())));
    results.0.zip(results.1).expect("both have run")
}

/// A second pool of the same size, on which a stage of `in_order` can safely run rayon jobs.
#[derive(Default)]
pub struct SeparatePool(std::sync::OnceLock<rayon::ThreadPool>);

impl SeparatePool {
    pub fn run<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool = self.0.get_or_init(|| builder.build().expect("threads can be started"));
        // A thread that belongs to no pool waits without picking up other work.
        let own = Scope::current();
        let outcome = std::thread::scope(|scope| scope.spawn(|| pool.install(|| own.run(job))).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Locks a mutex and ignores poisoning: the panic that caused it reaches the caller through rayon.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[test]
fn results_keep_the_order_of_their_indices() {
    let count = 3 * CHUNK + 5;
    assert_eq!(map(0..count, |index| index), Vec::from_iter(0..count));
    assert_eq!(from_fn(count, |index| index), Vec::from_iter(0..count));
    assert_eq!(filter_map(count, |index| (index % 7 == 0).then_some(index)), Vec::from_iter((0..count).step_by(7)));
    let mut kept = Vec::from_iter(0..count);
    retain(&mut kept, |index, &own| own == index && (index < CHUNK || index % 3 > 0));
    assert_eq!(kept, Vec::from_iter((0..count).filter(|index| *index < CHUNK || index % 3 > 0)));
    assert_eq!(join(|| 1, || "b"), (1, "b"));
}
