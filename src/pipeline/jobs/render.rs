//! A picture of a source.

use crate::error::Result;
use crate::formats::{Target, Targets, Transaction, picture};
use crate::geometry::Bounds;
use crate::hint::{EYE, TARGET};
use crate::mesh::Surface;
use crate::observer::Stage;
use crate::pipeline::pattern::Pattern;
use crate::pipeline::{Model, Pipeline, Scene, Source, Writing};
use crate::render::{Picture, RenderOptions};

impl Pipeline {
    pub(crate) fn render(&self, source: &Source, options: &RenderOptions, targets: &Targets) -> Result<()> {
        options.camera.check()?;
        targets.with_types(&[picture::PNG])?;
        targets.all.iter().try_for_each(Transaction::check)?;
        self.run(source, |source, context| {
            let scene = Scene::of(self, source, context)?;
            let is_mesh_file = self.read.mesh_file(source)?.is_some();
            targets.all.iter().try_for_each(|target| Pattern(target).check(scene.variety(), is_mesh_file))?;
            let model = scene.model()?;
            let mut writing = Writing::new(context);
            writing.inputs = model.inputs.clone();
            let mut last = None;
            for pattern in targets.all.iter().map(Pattern) {
                for (target, surfaces) in pattern.files(&model.surfaces, &model.input_name) {
                    writing.claim(&target, pattern.has_fields())?;
                    Target::check_distinct([&target], &model.inputs)?;
                    let picture = match last.take().filter(|_| !pattern.has_fields()) {
                        Some(picture) => picture,
                        None if pattern.has_fields() => draw_part(&model, &surfaces, &pattern, options)?,
                        None => draw(&model, &model.pictured(), None, options)?,
                    };
                    context.write_each(&mut writing.transaction, &[&target], |_, out| picture::write(&picture, out))?;
                    last = (!pattern.has_fields()).then_some(picture);
                }
            }
            writing.commit()
        })
    }
}

/// Frames are all seen by one camera, so that they make a film.
fn draw_part(model: &Model, surfaces: &[Surface], pattern: &Pattern, options: &RenderOptions) -> Result<Picture> {
    if surfaces.iter().all(|surface| surface.triangles.is_empty()) {
        return Ok(Picture::white(options.size));
    }
    let bounds = model.surfaces.iter().map(Surface::bounds).fold(Bounds::default(), Bounds::union);
    draw(model, surfaces, pattern.has("{frame}").then_some(bounds), options)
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
