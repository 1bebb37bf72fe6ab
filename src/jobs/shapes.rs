//! Opens the files that a formula uses as shapes.

use super::Job;
use crate::options::{JobOptions, Pipeline, ReadOptions, Threshold};
use crate::plan::Goal;
use crate::run::mesh_file::surface_to_sample;
use crate::run::{Context, Reader};
use crate::source::{Origin, Source};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::mesh::TriangleMesh;
use isomarch_core::number::exact;
use isomarch_ops::distance::{FileShape, SignedDistance};

/// Opens each file that is not open yet. All are converted to the unit and the frame of the first.
pub fn open_shapes(source: &Source, context: &Context) -> Result<()> {
    let Origin::Formula { formula, .. } = &source.0 else { return Ok(()) };
    for shape in formula.files().iter().filter(|shape| shape.opened.get().is_none()) {
        let source = Source::open(&shape.path)?;
        let (mut surface, own) = surface_of(&source, shape, context).map_err(|error| error.about(source.name()))?;
        let system = formula.system().unwrap_or(own);
        surface.transform(own.conversion_to(system));
        shape.opened.get_or_init(|| (SignedDistance::new(surface).into(), system));
    }
    Ok(())
}

fn surface_of(source: &Source, shape: &FileShape, context: &Context) -> Result<(TriangleMesh, CoordinateSystem)> {
    if let Some((_, input)) = Reader::with_options(source, ReadOptions::default()).mesh_file()? {
        if shape.level.is_some() {
            bail!(InvalidOptions, "this is a mesh, so it has no level; write file(\"PATH\")");
        }
        return surface_to_sample(input, context);
    }
    let mut pipeline = Pipeline { temp_dir: context.temp_dir.clone(), ..Pipeline::default() };
    pipeline.surface.level.extend(shape.level.map(Threshold::Value));
    let mut model = Job::new(JobOptions::of(&pipeline), Goal::Shape, source)?.on_scene(|scene| scene.model())?;
    if model.surfaces.len() > 1 {
        bail!(InvalidOptions, "this is a folder of several volumes; name one of them");
    }
    if let Some(level) = model.surfaces[0].identity.level {
        let (name, side, value) = (source.name(), level.inside.name(), exact(level.value));
        context.note(match shape.level {
            Some(_) => format!("{name}: the inside is taken to be {side} {value}"),
            None => {
                format!("{name}: guessed level {value} with the inside {side} it; set it with file(\"PATH\", LEVEL)")
            }
        });
    }
    Ok((model.surfaces.remove(0).mesh, model.system))
}
