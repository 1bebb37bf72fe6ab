//! Pictures of a model.

use std::borrow::Cow;
use std::cell::LazyCell;

use super::pattern::Pattern;
use super::writing::Writing;
use crate::run::Model;
use isomarch_core::error::Result;
use isomarch_core::geometry::Bounds;
use isomarch_core::hint::{EYE, TARGET};
use isomarch_core::mesh::{Surface, timeline};
use isomarch_core::observer::Stage;
use isomarch_formats::{Target, picture};
use isomarch_ops::render::{Picture, RenderOptions};

impl Model {
    /// The picture that the command's `--preview` draws, as the bytes of a PNG.
    ///
    /// # Errors
    ///
    /// If the observer cancels.
    pub fn preview(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let preview = preview_of(self)?;
        picture::write(preview.size, &preview.pixels, &mut bytes).map(|()| bytes)
    }

    /// The surfaces that a picture shows: of several frames, the first that is not empty.
    pub(crate) fn pictured(&self) -> Cow<'_, [Surface]> {
        let frames =
            self.surfaces.iter().filter(|each| !each.triangles.is_empty()).filter_map(|each| each.identity.frame);
        let Some(first) = frames.min().filter(|_| timeline(&self.surfaces).is_some()) else {
            return self.surfaces[..].into();
        };
        self.context
            .note(format!("the picture shows frame {first}; `isomarch render` draws each with {{frame}} in its name"));
        self.surfaces
            .iter()
            .filter(|surface| surface.identity.frame.is_none_or(|frame| frame == first))
            .cloned()
            .collect()
    }

    /// A name with fields gives a picture for each of their values. Frames are all seen by one camera, so that they make a film.
    pub(crate) fn write_pictures(&self, targets: &[Target], options: &RenderOptions) -> Result<()> {
        let context = &self.context;
        let film_bounds = LazyCell::new(|| Surface::bounds_of(&self.surfaces));
        let (mut writing, mut whole) = (Writing::new(context), None);
        writing.inputs = self.inputs.clone();
        Target::check_distinct(targets, &self.inputs)?;
        for pattern in targets.iter().map(Pattern) {
            for (target, surfaces) in pattern.files(&self.surfaces, &self.input_name) {
                writing.claim(&target, pattern.has_fields())?;
                let picture = match whole.take_if(|_| !pattern.has_fields()) {
                    Some(picture) => picture,
                    None if !pattern.has_fields() => draw(self, &self.pictured(), None, options)?,
                    None if surfaces.iter().all(|surface| surface.triangles.is_empty()) => Picture::white(options.size),
                    None => draw(self, &surfaces, pattern.has("{frame}").then(|| *film_bounds), options)?,
                };
                context.write_each(&mut writing.transaction, &[&target], |_, out| {
                    picture::write(picture.size, &picture.pixels, out)
                })?;
                whole = whole.or((!pattern.has_fields()).then_some(picture));
            }
        }
        writing.commit()
    }
}

fn draw(model: &Model, surfaces: &[Surface], framed: Option<Bounds>, options: &RenderOptions) -> Result<Picture> {
    let surfaces = &model.with_atoms(surfaces.into());
    let picture =
        RenderOptions { framed, ..*options }.render(surfaces, model.system, &model.context.progress(Stage::Drawing))?;
    if picture.is_blank {
        model.context.warn(format!(
            "nothing is in view: the camera looks past the mesh, or is within it; move {EYE} or {TARGET}"
        ));
    }
    Ok(picture)
}

pub fn preview_of(model: &Model) -> Result<Picture> {
    let options = RenderOptions::default();
    if model.surfaces.iter().all(|surface| surface.triangles.is_empty()) {
        return Ok(Picture::white(options.size));
    }
    Surface::expect_work(&model.surfaces, 200);
    options.render(&model.with_atoms(model.pictured()), model.system, &model.context.progress(Stage::Drawing))
}
