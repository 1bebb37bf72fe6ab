//! A picture of a source.

use crate::error::Result;
use crate::formats::{Target, Targets, Transaction, picture};
use crate::hint::{EYE, TARGET};
use crate::observer::Stage;
use crate::pipeline::{Pipeline, Source};
use crate::render::RenderOptions;

impl Pipeline {
    pub(crate) fn render(&self, source: &Source, options: &RenderOptions, targets: &Targets) -> Result<()> {
        options.camera.check()?;
        targets.with_types(&[picture::PNG])?;
        targets.all.iter().try_for_each(Transaction::check)?;
        self.run(source, |source, context| {
            let model = self.model(source, context)?;
            Target::check_distinct(&targets.all, &model.inputs)?;
            let picture = options.render(&model.surfaces, model.system, &context.progress(Stage::Drawing))?;
            if picture.is_blank {
                context.warn(format!(
                    "nothing is in view: the camera looks past the mesh, or is within it; move {EYE} or {TARGET}"
                ));
            }
            context.write_files(&Vec::from_iter(&targets.all), |_, out| picture::write(&picture, out))
        })
    }
}
