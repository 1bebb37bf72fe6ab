//! Room for large results.

/// Faults on fresh 4 KiB pages take longer than marching does. So room comes in few, large steps,
/// which cost nothing until they are touched, and in huge pages.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    let (needed, item) = (items.len() + more, size_of::<T>());
    if needed > items.capacity() && needed * item > 1 << 18 {
        items.reserve_exact(more + needed.max((128 << 20) / item));
        prefer_huge_pages(items.as_mut_ptr().cast(), items.capacity() * item);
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
