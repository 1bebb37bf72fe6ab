//! One run of the steps within a scene.

use super::Scene;
use crate::pipeline::{Context, Isosurface, Model, Pipeline, Source};
use isomarch_core::error::{ErrorKind, Result};
use isomarch_core::grid::Inside;
use isomarch_core::mesh::{Identity, Surface};
use isomarch_core::number::exact;
use isomarch_core::parallel;

pub struct Member<'m> {
    pub(super) scene: &'m Scene<'m>,
    /// With one frame and one level.
    pub pipeline: &'m Pipeline,
    pub source: &'m Source<'m>,
    pub context: &'m Context,
    /// That of its input.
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
    pub fn can_stream(&self) -> Result<bool> {
        Ok(!self.is_empty && !self.is_mirrored && self.pipeline.can_stream(self.source)?)
    }

    /// The scene must be separable.
    pub fn model(&self) -> Result<Model> {
        self.scene.finish(self.unfinished_model()?)
    }

    /// Its surfaces, split and named, with their colours or the values for them.
    pub(super) fn unfinished_model(&self) -> Result<Model> {
        let mut model = match self.is_empty {
            true => Model::new(vec![Surface::default()], self.context.anchored_system(), self.context),
            false if self.is_mirrored => self.both_lobes()?,
            false => self.pipeline.model(self.source, self.context)?,
        };
        model.input_name = self.name.into();
        if self.pipeline.scene.split {
            Surface::expect_work(&model.surfaces, 200);
            let bodies = |surface: Surface| if surface.triangles.is_empty() { vec![surface] } else { surface.bodies() };
            model.surfaces = parallel::map(std::mem::take(&mut model.surfaces), bodies).into_iter().flatten().collect();
        }
        model.surfaces.iter_mut().for_each(|surface| self.identify(surface));
        self.scene.colouring.apply(&mut model, self)?;
        Ok(model)
    }

    /// One of them may be empty.
    fn both_lobes(&self) -> Result<Model> {
        let source = &self.pipeline.read.decoded(self.source, self.context)?;
        let negative =
            self.pipeline.at_level((self.pipeline.surface.only_number().map(|level| -level), Some(Inside::Below)));
        let mut model = match [self.pipeline, &negative].map(|pipeline| pipeline.model(source, self.context)) {
            [Ok(mut above), Ok(below)] => above.append(below).map(|()| above)?,
            [Ok(only), Err(error)] | [Err(error), Ok(only)] if error.kind() == ErrorKind::Empty => only,
            [Err(error), _] | [_, Err(error)] => return Err(error),
        };
        if self.context.wants_one_surface && !self.context.only_measures {
            let Surface { vertices, triangles, closure, .. } = Surface::joined(&model.surfaces).into_owned();
            model.surfaces = vec![Surface { vertices, triangles, closure, ..model.surfaces[0].without_triangles() }];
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
            body: own.body.filter(|_| self.pipeline.scene.split),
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
