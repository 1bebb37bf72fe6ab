//! A surface with a name, as a scene or a report has it.

use super::{Closure, Inspection, Measures, Mesh, Surface, Topology};

#[derive(Debug, Clone, Default)]
pub struct Object {
    pub name: String,
    /// In sRGB.
    pub colour: Option<[u8; 3]>,
    pub surface: Surface,
    pub closure: Closure,
    /// Where it has been worked out already.
    pub topology: Option<Topology>,
}

impl Object {
    /// For a closed surface.
    pub fn new(name: String, surface: Surface) -> Self {
        Self { name, surface, ..Self::default() }
    }

    pub fn of_mesh(name: String, mesh: Mesh) -> Self {
        Self { closure: mesh.closure, ..Self::new(name, mesh.into()) }
    }

    pub fn measures(&self) -> Measures {
        Measures { closure: self.closure, ..self.surface.measures() }
    }

    pub fn inspect(&self) -> Inspection {
        match &self.topology {
            Some(topology) => Inspection::of(&self.surface, topology, true),
            None => {
                Inspection::of(&self.surface, &Topology::of(self.surface.points.len(), &self.surface.triangles), true)
            }
        }
    }
}
