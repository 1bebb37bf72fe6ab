//! Memory for large results.

use bytemuck::Zeroable;

use crate::abort::{is_available, needs_memory};

/// Makes room for `more` items in a vector that grows piece by piece.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if items.len() + more > items.capacity() {
        expect::<T>((items.len() + more).max(2 * items.capacity()) - items.capacity());
        items.reserve(more);
        advise(items);
    }
}

/// Announces so many more items, which may end an abortable job.
pub fn expect<T>(count: usize) {
    const NOTABLE_BYTES: usize = 1 << 20;
    if let bytes @ NOTABLE_BYTES.. = count.saturating_mul(size_of::<T>()) {
        needs_memory(bytes);
    }
}

/// As `reserve`, where the items so far and these come from the fraction `done` of a job.
///
/// Copying a mesh each time that it doubles takes as long as marching it, so this makes room for the likely total.
pub fn reserve_for_total<T>(items: &mut Vec<T>, more: usize, done: f64) {
    const MARGIN: f64 = 1.25;
    const MAX_GROWTH: f64 = 32.0;
    const SMALL_BYTES: usize = 256 << 10;
    /// From this size on, glibc always maps fresh memory, which can have huge pages.
    const MAPPED_BYTES: usize = 32 << 20;
    let needed = items.len() + more;
    if needed > items.capacity() && needed * size_of::<T>() > SMALL_BYTES && done < 1.0 {
        let total = ((needed as f64 * (MARGIN / done).min(MAX_GROWTH)) as usize).max(MAPPED_BYTES / size_of::<T>());
        // A forecast that does not fit the address space is no reason to fail.
        if is_available(2 * total * size_of::<T>()) && items.try_reserve(total - items.len()).is_ok() {
            advise(items);
        }
    }
}

/// Faults on fresh 4 KiB pages take longer than marching does, so a large vector asks for huge pages.
fn advise<T>(items: &mut Vec<T>) {
    const LARGE_BYTES: usize = 2 << 20;
    let bytes = items.capacity() * size_of::<T>();
    if bytes >= LARGE_BYTES {
        prefer_huge_pages(items.as_mut_ptr().cast(), bytes);
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn prefer_huge_pages(block: *mut u8, bytes: usize) {
    let before = block.addr() % rustix::param::page_size();
    // SAFETY: the advice changes the contents of no page. Where it is refused, small pages do.
    let _ = unsafe {
        rustix::mm::madvise(block.wrapping_sub(before).cast(), before + bytes, rustix::mm::Advice::LinuxHugepage)
    };
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_: *mut u8, _: usize) {}

/// As `vec![value; count]`, but in huge pages if it is large.
pub fn filled<T: Clone>(count: usize, value: T) -> Vec<T> {
    let mut items = Vec::new();
    reserve(&mut items, count);
    items.resize(count, value);
    items
}

/// So many zeros, in huge pages if they are many. No page is touched yet, so the cores that fill it share that cost.
pub fn zeros<T: Zeroable>(count: usize) -> Vec<T> {
    expect::<T>(count);
    let mut items = bytemuck::zeroed_vec(count);
    advise(&mut items);
    items
}
