//! Memory for large results.

/// Makes room for so many more items in a vector that grows piece by piece.
///
/// Faults on fresh 4 KiB pages take longer than marching does, so a large vector asks for huge pages.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    const LARGE_BYTES: usize = 2 << 20;
    if items.len() + more > items.capacity() {
        items.reserve(more);
        let bytes = items.capacity() * size_of::<T>();
        if bytes >= LARGE_BYTES {
            prefer_huge_pages(items.as_mut_ptr().cast(), bytes);
        }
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
