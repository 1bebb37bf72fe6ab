//! A surface with a name, as a scene or a report has it.

use std::borrow::Cow;

use super::{Closure, Connectivity, Inspection, Measures, Mesh, Surface};
use crate::error::Result;

#[derive(Debug, Clone, Default)]
pub struct Object {
    pub name: String,
    /// In sRGB.
    pub colour: Option<[u8; 3]>,
    pub label: Option<LabelInfo>,
    pub surface: Surface,
    pub closure: Closure,
    /// Where it has been worked out already.
    pub connectivity: Option<Connectivity>,
}

/// Which label of a label map an object is.
#[derive(Debug, Clone)]
pub struct LabelInfo {
    pub value: i128,
    /// Where the file has several.
    pub layer: Option<usize>,
    /// The object's name is the label's own, and not made up.
    pub is_named: bool,
    pub voxels: u64,
}

impl Object {
    /// For a closed surface.
    pub fn new(name: String, surface: Surface) -> Self {
        Self { name, surface, ..Self::default() }
    }

    pub fn of_mesh(name: String, mesh: Mesh) -> Self {
        Self { closure: mesh.closure, ..Self::new(name, mesh.into()) }
    }

    /// The surfaces of several objects as one, in their order.
    pub fn joined(objects: &[Self]) -> Cow<'_, Surface> {
        if let [only] = objects {
            return Cow::Borrowed(&only.surface);
        }
        let mut all = Surface::default();
        objects.iter().for_each(|object| all.append(&object.surface));
        Cow::Owned(all)
    }

    /// Lets a function drop shells. What is left of an open mesh may be closed.
    pub fn clean(&mut self, drop_shells: impl FnOnce(&mut Surface, Closure) -> Result<()>) -> Result<()> {
        drop_shells(&mut self.surface, self.closure)?;
        if self.closure != Closure::Closed {
            self.closure = Connectivity::of(self.surface.points.len(), &self.surface.triangles).closure;
        }
        Ok(())
    }

    pub fn measures(&self) -> Measures {
        Measures { closure: self.closure, ..self.surface.measures() }
    }

    pub fn inspect(&self) -> Inspection {
        match &self.connectivity {
            Some(connectivity) => Inspection::of(&self.surface, connectivity, true),
            None => Inspection::of(
                &self.surface,
                &Connectivity::of(self.surface.points.len(), &self.surface.triangles),
                true,
            ),
        }
    }
}
