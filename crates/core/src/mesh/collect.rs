//! Joins patches into a mesh in memory.

use std::sync::Mutex;

use super::patch::max_deviation;
use super::{Mesh, Patch, PatchSource, TriangleMesh};
use crate::error::{Result, bail};
use crate::hint::{CROP, PART};
use crate::memory::{reserve, reserve_for_total};
use crate::observer::{Progress, UNOBSERVED};
use crate::parallel::lock;

const PIECE: usize = 1 << 10;

/// Appends a patch's triangles to those of a mesh. `vertex_count` does not yet include the patch's vertices.
fn append_triangles(triangles: &mut Vec<[u32; 3]>, vertex_count: usize, patch: &Patch) -> Result<()> {
    let first = vertex_count - patch.repeated;
    if u32::try_from(first + patch.vertices.len()).is_err() {
        bail!(
            TooLarge,
            "the mesh has over 2^32 vertices, more than a mesh in memory can index; write STL, or split the job with {PART} or {CROP}"
        );
    }
    let start = triangles.len();
    reserve(triangles, patch.triangles.len());
    // A piece at a time, so that it is still in the cache when its indices are raised.
    for (start, piece) in (start..).step_by(PIECE).zip(patch.triangles.chunks(PIECE)) {
        triangles.extend_from_slice(piece);
        triangles[start..].as_flattened_mut().iter_mut().for_each(|index| *index += first as u32);
    }
    Ok(())
}

/// Hands each patch to `accept`, with the fraction of the work that is done.
fn for_each_patch<P: PatchSource>(
    patches: &P,
    progress: Progress,
    mut accept: impl FnMut(&Patch, f64) -> Result<()> + Send,
) -> Result<P::Findings> {
    let done = Mutex::new(0.0);
    let record = |fraction| {
        *lock(&done) = fraction;
        progress(fraction)
    };
    patches.run(|_, ()| {}, |patch, ()| accept(patch, *lock(&done)), &record)
}

impl Mesh {
    #[doc(hidden)]
    pub fn append(&mut self, patch: &Patch) -> Result<()> {
        append_triangles(&mut self.triangles, self.vertices.len(), patch)?;
        reserve(&mut self.vertices, patch.new_vertices().len());
        self.vertices.extend_from_slice(patch.new_vertices());
        self.closure = self.closure.max(patch.closure);
        Ok(())
    }

    #[doc(hidden)]
    pub fn collect(patches: &impl PatchSource) -> Result<Self> {
        Self::collect_observed(patches, UNOBSERVED).map(|(mesh, _)| mesh)
    }

    #[doc(hidden)]
    pub fn collect_observed<P: PatchSource>(patches: &P, progress: Progress) -> Result<(Self, P::Findings)> {
        let mut mesh = Self::default();
        let findings = for_each_patch(patches, progress, |patch, done| {
            reserve_for_total(&mut mesh.vertices, patch.new_vertices().len(), done);
            reserve_for_total(&mut mesh.triangles, patch.triangles.len(), done);
            mesh.append(patch)
        })?;
        mesh.vertices.shrink_to_fit();
        mesh.triangles.shrink_to_fit();
        Ok((mesh, findings))
    }
}

impl TriangleMesh {
    pub fn append(&mut self, patch: &Patch) -> Result<()> {
        append_triangles(&mut self.triangles, self.vertices.len(), patch)?;
        reserve(&mut self.vertices, patch.new_vertices().len());
        self.vertices.extend(patch.new_vertices().iter().map(|&[x, y, z]| [x.into(), y.into(), f64::from(z)]));
        reserve(&mut self.sites, patch.sites.len());
        self.sites.extend_from_slice(patch.sites.get(patch.repeated..).unwrap_or_default());
        self.deviation = max_deviation(self.deviation, patch.deviation);
        self.closure = self.closure.max(patch.closure);
        Ok(())
    }

    pub fn collect<P: PatchSource>(patches: &P, progress: Progress) -> Result<(Self, P::Findings)> {
        let mut surface = Self::default();
        let findings = for_each_patch(patches, progress, |patch, done| {
            reserve_for_total(&mut surface.vertices, patch.new_vertices().len(), done);
            reserve_for_total(&mut surface.triangles, patch.triangles.len(), done);
            surface.append(patch)
        })?;
        surface.shrink_to_fit();
        Ok((surface, findings))
    }

    /// Frees the capacity that `append` reserved for further patches.
    pub fn shrink_to_fit(&mut self) {
        self.vertices.shrink_to_fit();
        self.sites.shrink_to_fit();
        self.triangles.shrink_to_fit();
    }
}
