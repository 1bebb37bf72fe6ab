//! A picture of a source.

use std::cell::LazyCell;

use crate::pipeline::pattern::Pattern;
use crate::pipeline::{Model, Pipeline, Scene, Source, Writing};
use isomarch_core::error::Result;
use isomarch_core::geometry::Bounds;
use isomarch_core::hint::{EYE, TARGET};
use isomarch_core::mesh::Surface;
use isomarch_core::observer::Stage;
use isomarch_formats::{Target, Targets, Transaction, picture};
use isomarch_ops::render::{Picture, RenderOptions};

impl Pipeline {
    pub(crate) fn render(&self, source: &Source, options: &RenderOptions, targets: &Targets) -> Result<()> {
        options.camera.check()?;
        targets.with_types(&[picture::PNG])?;
        targets.all.iter().try_for_each(Transaction::check)?;
        self.run(source, |source, context| {
            let scene = Scene::of(self, source, context)?;
            let is_mesh_file = self.read.mesh_file(source)?.is_some();
            targets.all.iter().try_for_each(|target| Pattern(target).check(scene.variety(), is_mesh_file))?;
            scene.model()?.write_pictures(&targets.all, options)
        })
    }
}

impl Model {
    /// A name with fields gives a picture for each of their values. Frames are all seen by one camera, so that they make a film.
    pub(in crate::pipeline) fn write_pictures(&self, targets: &[Target], options: &RenderOptions) -> Result<()> {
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
    let picture =
        RenderOptions { framed, ..*options }.render(surfaces, model.system, &model.context.progress(Stage::Drawing))?;
    if picture.is_blank {
        model.context.warn(format!(
            "nothing is in view: the camera looks past the mesh, or is within it; move {EYE} or {TARGET}"
        ));
    }
    Ok(picture)
}
