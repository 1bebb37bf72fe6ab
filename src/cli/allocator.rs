//! The system's allocator, with huge pages for large blocks. That takes up to a third off work on a whole mesh.
//!
//! mimalloc does as much, but adds 50 MiB and a millisecond to every streaming run.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use crate::memory::prefer_huge_pages;

const LARGE_BYTES: usize = 4 << 20;

/// The executable's global allocator.
pub struct Allocator;

fn advised(block: *mut u8, bytes: usize) -> *mut u8 {
    if bytes >= LARGE_BYTES && !block.is_null() {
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
