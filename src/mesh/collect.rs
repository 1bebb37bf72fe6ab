//! Joins patches into a mesh in memory.

use super::{Mesh, Patch};
use crate::error::{Result, bail};

impl Mesh {
    pub(crate) fn append(&mut self, patch: &Patch) -> Result<()> {
        let first = self.vertices.len() - patch.repeated;
        if u32::try_from(first + patch.vertices.len()).is_err() {
            bail!("the mesh has over 2^32 vertices, more than a mesh in memory can index; mesh the grid in pieces");
        }
        reserve(&mut self.vertices, patch.new_vertices().len());
        reserve(&mut self.triangles, patch.triangles.len());
        self.vertices.extend_from_slice(patch.new_vertices());
        let start = self.triangles.len();
        self.triangles.extend_from_slice(&patch.triangles);
        self.triangles[start..].as_flattened_mut().iter_mut().for_each(|index| *index += first as u32);
        self.is_open |= patch.is_open;
        Ok(())
    }

    /// Gives back the room that `append` set aside.
    pub(crate) fn shrink(&mut self) {
        self.vertices.shrink_to_fit();
        self.triangles.shrink_to_fit();
    }
}

/// Faults on fresh 4 KiB pages take longer than marching does. So room comes in few, large steps,
/// which cost nothing until they are touched, and in huge pages.
fn reserve<T>(items: &mut Vec<T>, more: usize) {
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
