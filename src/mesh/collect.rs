//! Joins patches into a mesh in memory.

use super::{Mesh, Patch, Patches};
use crate::error::{Result, bail};
use crate::grid::Progress;
use crate::memory::reserve;

impl Mesh {
    pub(crate) fn append(&mut self, patch: &Patch) -> Result<()> {
        let first = self.vertices.len() - patch.repeated;
        if u32::try_from(first + patch.vertices.len()).is_err() {
            bail!(
                "the mesh has over 2^32 vertices, more than a mesh in memory can index; write STL, or split the job with --part"
            );
        }
        reserve(&mut self.vertices, patch.new_vertices().len());
        reserve(&mut self.triangles, patch.triangles.len());
        self.vertices.extend_from_slice(patch.new_vertices());
        let start = self.triangles.len();
        self.triangles.extend_from_slice(&patch.triangles);
        self.triangles[start..].as_flattened_mut().iter_mut().for_each(|index| *index += first as u32);
        self.closure = self.closure.max(patch.closure);
        Ok(())
    }

    pub(crate) fn collect<P: Patches>(patches: &P, progress: Progress) -> Result<(Self, P::Findings)> {
        let mut mesh = Self::default();
        let findings = patches.run(|_, ()| {}, |patch, ()| mesh.append(patch), progress)?;
        // Gives back the room that `append` set aside.
        mesh.vertices.shrink_to_fit();
        mesh.triangles.shrink_to_fit();
        Ok((mesh, findings))
    }
}
