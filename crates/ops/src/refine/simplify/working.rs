//! The mesh between passes, and what all passes over it share.

use glam::Vec3A;

use super::gauge::Gauge;
use crate::refine::blocking::Submesh;
use crate::refine::caps::Caps;
use crate::refine::guard::Contacts;
use isomarch_core::mesh::{compact, retain_marked};

/// What every collapse of a job must respect.
pub struct Rules {
    pub gauge: Gauge,
    pub caps: Caps,
    pub contacts: Contacts,
    /// The greatest distance from the original, in the gauge's units.
    pub tolerance: Option<f32>,
}

/// The triangles of one or more objects, object by object.
#[derive(Clone, Default)]
pub struct Objects {
    pub positions: Vec<[f32; 3]>,
    /// The object of each vertex.
    pub objects: Vec<u32>,
    pub triangles: Vec<[u32; 3]>,
}

/// What a pass tells the later ones about a vertex.
#[derive(Clone, Copy, Default)]
pub struct VertexState {
    pub has_moved: bool,
    /// Its edges have been tried, and are not worth trying again.
    pub is_settled: bool,
}

#[derive(Default)]
pub struct Working {
    pub mesh: Objects,
    /// One for each vertex.
    pub states: Vec<VertexState>,
    /// With a tolerance: for each triangle, points of the original surface that it stands for.
    pub samples: Vec<Vec<Vec3A>>,
}

impl Objects {
    /// Some triangles, the points of their vertices, and the objects of those.
    pub fn extract(&self, chosen: &[u32], gauge: &Gauge) -> (Submesh, Vec<Vec3A>, Vec<u32>) {
        let submesh = Submesh::new(&self.triangles, chosen);
        let points = submesh.vertices.iter().map(|&vertex| gauge.point(self.positions[vertex as usize])).collect();
        let objects = submesh.gather(&self.objects);
        (submesh, points, objects)
    }

    /// Keeps the marked triangles, their vertices, and the `last` vertices. Returns which vertices those are.
    pub fn retain(&mut self, is_kept: &[bool], last: usize) -> Vec<bool> {
        retain_marked(&mut self.triangles, is_kept);
        let mut is_used = vec![false; self.positions.len()];
        is_used[self.positions.len() - last..].fill(true);
        self.triangles.as_flattened().iter().for_each(|&vertex| is_used[vertex as usize] = true);
        let new_index = compact(&is_used, &mut self.positions, &mut self.objects);
        self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = new_index[*vertex as usize]);
        is_used
    }
}

impl Working {
    /// Gives what has been appended to the mesh its entries in the other lists.
    pub fn extend_to_mesh(&mut self, rules: &Rules) {
        self.states.resize(self.mesh.positions.len(), VertexState::default());
        if rules.tolerance.is_some() {
            self.samples.resize(self.mesh.triangles.len(), vec![]);
        }
    }

    /// As [`Objects::retain`].
    pub fn retain(&mut self, is_kept: &[bool], last: usize) {
        retain_marked(&mut self.samples, is_kept);
        retain_marked(&mut self.states, &self.mesh.retain(is_kept, last));
    }
}
