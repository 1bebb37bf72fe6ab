//! The system's allocator, with huge pages for large blocks. That takes up to a third off work on a whole mesh.
//!
//! mimalloc does as much, but adds 50 MiB and a millisecond to every streaming run.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use signal_hook::{consts::SIGABRT, low_level};

use isomarch_core::memory::prefer_huge_pages;

const LARGE_BYTES: usize = 4 << 20;

/// The executable's global allocator.
pub struct Allocator;

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// Turns the abort that follows a failed allocation into an error.
///
/// The allocator cannot end the process itself, since some callers go on without the block.
pub(super) fn report_lack_of_memory() {
    const MESSAGE: &[u8] = b"error: there is not enough memory for this job; make it smaller with --crop or --step, \
        or write STL or PLY without refining, which needs little\n";
    let report = || {
        if HAS_FAILED.load(Relaxed) {
            let _ = std::io::stderr().write_all(MESSAGE);
            low_level::exit(1);
        }
    };
    // SAFETY: the handler allocates nothing, and the lock on standard error is re-entrant.
    let _ = unsafe { low_level::register(SIGABRT, report) };
}

fn advised(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        HAS_FAILED.store(true, Relaxed);
    } else if bytes >= LARGE_BYTES {
        prefer_huge_pages(block, bytes);
    }
    block
}

// SAFETY: each call goes to `System` as it came, and returns what that returned.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        advised(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
