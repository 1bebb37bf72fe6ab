//! One run of the steps within a scene.

use super::Scene;
use crate::run::isosurface::Isosurface;
use crate::run::{Model, Reader, Task};
use isomarch_core::error::{ErrorKind, Result};
use isomarch_core::grid::Inside;
use isomarch_core::mesh::{Identity, Surface, TriangleMesh};
use isomarch_core::number::exact;
use isomarch_core::parallel;

#[derive(Clone)]
pub struct Member<'m> {
    pub(super) scene: &'m Scene<'m>,
    pub task: Task<'m>,
    /// The input's name.
    pub name: &'m str,
    pub identity: Identity,
    pub(super) is_translucent: bool,
    /// It has a second surface, around what is below the negative of its level.
    pub(super) is_mirrored: bool,
    /// It is a frame that has turned out to have no surface.
    pub(super) is_empty: bool,
}

/// A name, followed by the level, the frame and the body as far as they are given.
pub fn title(name: &str, Identity { level_name, frame, body, .. }: &Identity) -> String {
    let level = level_name.as_ref().map(|level| format!("level {level}"));
    let counts = [frame.map(|frame| format!("frame {frame}")), body.map(|body| format!("body {body}"))];
    [level].into_iter().chain(counts).flatten().fold(name.into(), |title, part| format!("{title} {part}"))
}

impl Member<'_> {
    pub fn streams(&self) -> bool {
        self.task.plan.streams && !self.is_empty && !self.is_mirrored
    }

    /// The same, from another reader of its source.
    pub fn reading<'r>(&'r self, reader: &'r Reader<'r>) -> Member<'r> {
        Member { task: Task { reader, ..self.task.clone() }, ..self.clone() }
    }

    /// The scene must be separable.
    pub fn model(&self) -> Result<Model> {
        self.scene.finish(self.unfinished_model()?)
    }

    /// Its surfaces, split and named, with their colours or the values for them.
    pub(super) fn unfinished_model(&self) -> Result<Model> {
        let Task { plan, context, .. } = self.task;
        let mut model = match self.is_empty {
            true => Model::new(vec![Surface::default()], context.anchored_system(), context),
            false if self.is_mirrored => self.both_lobes()?,
            false => self.task.model()?,
        };
        model.input_name = self.name.into();
        if plan.scene.split {
            Surface::expect_work(&model.surfaces, 200);
            let bodies = |surface: Surface| if surface.triangles.is_empty() { vec![surface] } else { surface.bodies() };
            model.surfaces = parallel::map(std::mem::take(&mut model.surfaces), bodies).into_iter().flatten().collect();
        }
        model.surfaces.iter_mut().for_each(|surface| self.identify(surface));
        self.add_atoms(&mut model)?;
        self.scene.colouring.apply(&mut model, self)?;
        Ok(model)
    }

    /// One of them may be empty.
    fn both_lobes(&self) -> Result<Model> {
        let reader = &self.task.reader.decoded(self.task.context)?;
        let negative = (self.task.level.0.map(|level| -level), Some(Inside::Below));
        let mut model =
            match [self.task.level, negative].map(|level| Task { reader, level, ..self.task.clone() }.model()) {
                [Ok(mut above), Ok(below)] => above.append(below).map(|()| above)?,
                [Ok(only), Err(error)] | [Err(error), Ok(only)] if error.kind() == ErrorKind::Empty => only,
                [Err(error), _] | [_, Err(error)] => return Err(error),
            };
        if self.task.plan.joins_objects {
            let TriangleMesh { vertices, triangles, closure, .. } = Surface::joined(&model.surfaces).into_owned().mesh;
            let first = &model.surfaces[0];
            model.surfaces = vec![first.with_mesh(TriangleMesh { vertices, triangles, closure, ..first.emptied() })];
        } else {
            let identities = model.surfaces.iter_mut().map(|surface| &mut surface.identity);
            identities.for_each(|identity| identity.level_name = identity.level.map(|level| exact(level.value)));
        }
        Ok(model)
    }

    /// A surface without triangles that stands for one which streams.
    pub fn stand_in(&self, isosurface: &Isosurface) -> Surface {
        let mut surface = isosurface.describe(Surface::default());
        self.identify(&mut surface);
        surface
    }

    fn identify(&self, surface: &mut Surface) {
        let Surface { identity: own, label, name, .. } = surface;
        let Identity { input, level_name, frame, .. } = self.identity.clone();
        let level_name = level_name.or(own.level_name.clone().filter(|_| self.is_mirrored));
        let added = Identity {
            input,
            level_name,
            frame,
            body: own.body.filter(|_| self.task.plan.scene.split),
            ..Identity::default()
        };
        let base = match (label.is_some() || own.object.is_some(), &added.input) {
            (true, Some(input)) => format!("{input} {name}"),
            (true, None) => name.clone(),
            // A mesh file may name its one object.
            (false, None) if !name.is_empty() && added.frame.is_none() => name.clone(),
            (false, _) => self.name.into(),
        };
        *name = title(&base, &added);
        // An object of a mesh file keeps what that says of it.
        (own.input, own.frame) = (added.input.or(own.input.take()), frame.or(own.frame));
        own.level_name = added.level_name.or(own.level_name.take());
        surface.is_translucent |= self.is_translucent;
    }
}
