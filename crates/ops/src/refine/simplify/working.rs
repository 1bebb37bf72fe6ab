//! The mesh between passes, and what all passes over it share.

use super::gauge::Gauge;
use super::nearby::Nearby;
use crate::refine::caps::Caps;
use crate::refine::guard::Contacts;
use isomarch_core::mesh::renumber_used;
use isomarch_core::parallel;
use isomarch_core::spatial::blocking::Submesh;

/// What every collapse of a job must respect.
pub struct Rules {
    pub gauge: Gauge,
    pub caps: Caps,
    pub contacts: Contacts,
    /// The greatest distance from the original, in the gauge's units.
    pub tolerance: Option<f32>,
    /// Labels keep each of their contacts, and their shared triangles count once.
    pub conform: bool,
}

impl Rules {
    /// How many triangles one with these sides counts for.
    #[inline]
    pub fn weight(&self, sides: [u32; 2]) -> u32 {
        1 + u32::from(!self.conform && sides[1] != 0)
    }
}

/// The triangles of one or more objects. An object is a surface, or several labels that touch. Labels count from 1.
#[derive(Clone, Default)]
pub struct Objects {
    pub positions: Vec<[f32; 3]>,
    /// The object of each vertex.
    pub objects: Vec<u32>,
    pub triangles: Vec<[u32; 3]>,
    /// For each triangle, the label behind it and the one that it faces, or 0. If this is empty, each object is one label.
    pub sides: Vec<[u32; 2]>,
}

/// What a pass tells the later ones about a vertex.
#[derive(Clone, Copy, Default)]
pub struct VertexState {
    /// The farthest that it is from an original vertex that it stands for. A triangle is no further from the original
    /// surface than the greatest drift of its corners.
    pub drift: f32,
    /// It has moved, or needs no sample.
    pub is_sampled: bool,
    /// Its edges have been tried, and are not worth trying again.
    pub is_settled: bool,
}

/// Points of the original surface that a triangle stands for.
pub type SampleList = Box<[[f32; 3]]>;

#[derive(Default)]
pub struct Working {
    pub mesh: Objects,
    /// One for each vertex.
    pub states: Vec<VertexState>,
    /// With a tolerance, one for each triangle.
    pub samples: Vec<SampleList>,
}

impl Objects {
    #[inline]
    pub fn sides_of(&self, triangle: usize) -> [u32; 2] {
        self.sides.get(triangle).copied().unwrap_or_else(|| [self.objects[self.triangles[triangle][0] as usize] + 1, 0])
    }

    /// Some triangles with their sides, and the index here of each of their vertices.
    pub fn extract(&self, chosen: &[u32]) -> (Self, Vec<u32>) {
        let submesh = Submesh::new(&self.triangles, chosen);
        let (positions, objects) = (submesh.gather(&self.positions), submesh.gather(&self.objects));
        let sides = chosen.iter().map(|&triangle| self.sides_of(triangle as usize)).collect();
        (Self { positions, objects, triangles: submesh.triangles, sides }, submesh.vertices)
    }

    /// Appends triangles of the first object, whose first vertices may repeat its last. Returns the index here of their first.
    pub fn append(&mut self, positions: &[[f32; 3]], triangles: &[[u32; 3]], repeated: usize) -> usize {
        let first = self.positions.len() - repeated;
        self.triangles.extend(triangles.iter().map(|triangle| triangle.map(|vertex| vertex + first as u32)));
        self.positions.extend_from_slice(&positions[repeated..]);
        self.objects.resize(self.positions.len(), 0);
        first
    }

    pub fn shrink_to_fit(&mut self) {
        self.positions.shrink_to_fit();
        self.objects.shrink_to_fit();
        self.triangles.shrink_to_fit();
        self.sides.shrink_to_fit();
    }

    /// For an extract.
    pub fn nearby(&self, gauge: &Gauge) -> Nearby {
        Nearby::new(&gauge.points(&self.positions), &self.triangles, &self.sides)
    }

    /// Keeps the marked triangles, their vertices, and the `last` vertices. Returns which vertices those are.
    pub fn retain(&mut self, is_kept: &[bool], last: usize) -> Vec<bool> {
        keep_marked(&mut self.triangles, is_kept);
        keep_marked(&mut self.sides, is_kept);
        let is_used = renumber_used(&mut self.triangles, self.positions.len(), last);
        keep_marked(&mut self.positions, &is_used);
        keep_marked(&mut self.objects, &is_used);
        is_used
    }
}

fn keep_marked<T: Send>(items: &mut Vec<T>, is_kept: &[bool]) {
    parallel::retain(items, |index, _| is_kept[index]);
}

impl Working {
    /// Gives what has been appended to the mesh its entries in the other lists.
    pub fn extend_to_mesh(&mut self, rules: &Rules) {
        self.states.resize(self.mesh.positions.len(), VertexState::default());
        if rules.tolerance.is_some() {
            self.samples.resize(self.mesh.triangles.len(), SampleList::default());
        }
    }

    /// As [`Objects::retain`].
    pub fn retain(&mut self, is_kept: &[bool], last: usize) {
        keep_marked(&mut self.samples, is_kept);
        keep_marked(&mut self.states, &self.mesh.retain(is_kept, last));
    }
}
