//! Room for large results.

/// Faults on fresh 4 KiB pages take longer than marching does. So room comes in few, large steps,
/// which cost nothing until they are touched, and in huge pages.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    let (needed, item) = (items.len() + more, size_of::<T>());
    if needed > items.capacity() && needed * item > 1 << 18 {
        items.reserve_exact(more + needed.max((128 << 20) / item));
        prefer_huge_pages(items);
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages<T>(items: &mut Vec<T>) {
    let before = items.as_ptr().addr() % rustix::param::page_size();
    let (start, bytes) = (items.as_mut_ptr().wrapping_byte_sub(before), before + items.capacity() * size_of::<T>());
    // SAFETY: these pages are mapped, since the vector lies in them, and the advice changes none of
    // their contents. Where it is refused, small pages do.
    let _ = unsafe { rustix::mm::madvise(start.cast(), bytes, rustix::mm::Advice::LinuxHugepage) };
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut Vec<T>) {}
