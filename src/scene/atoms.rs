//! The molecule that goes with a member's surfaces.

use super::member::Member;
use crate::options::ATOMS;
use crate::plan::{Measuring, Mesher};
use crate::run::{Model, Task};
use isomarch_core::error::Result;
use isomarch_core::geometry::Unit;
use isomarch_core::mesh::Identity;
use isomarch_ops::render::balls_and_sticks;

impl Member<'_> {
    /// The surfaces become translucent, since they would hide it.
    pub(super) fn add_atoms(&self, model: &mut Model) -> Result<()> {
        let Task { plan, reader, context, .. } = self.task;
        let is_of_mesh = matches!(plan.mesher, Mesher::MeshFile { .. } | Mesher::Partition { .. });
        if !plan.scene.atoms || plan.measuring == Measuring::Only || is_of_mesh || model.transform.is_none() {
            return Ok(());
        }
        let header = reader.open(&context.unobserved())?.header;
        if header.atoms.is_empty() {
            let cause = format!("it lists no atoms that can be read, so {ATOMS} does not apply");
            return context.inapplicable(reader.source.name(), cause);
        }
        if header.atoms.iter().any(|atom| atom.element == 0) {
            context.note(format!("{}: some atoms have no known element, and are drawn as X", reader.source.name()));
        }
        let angstrom = header.placement.system.units.map_or(1.0, |unit| Unit::Angstrom.in_terms_of(unit));
        model.atoms = balls_and_sticks(&header.atoms, angstrom);
        for object in &mut model.atoms {
            object.transform(model.layout.placing);
            let Identity { input, frame, .. } = self.identity.clone();
            object.name = input.iter().fold(object.name.clone(), |name, input| format!("{input} {name}"));
            object.identity = Identity { input, frame, ..Identity::default() };
        }
        model.surfaces.iter_mut().for_each(|surface| surface.is_translucent = true);
        Ok(())
    }
}
