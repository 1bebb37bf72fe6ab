//! The surface of a mesh file.

use super::{Context, Pipeline, Unrefined};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::mesh::{self, Format};
use crate::geometry::CoordinateSystem;
use crate::hint::LABELS;
use crate::mesh::{Connectivity, Surface};
use crate::observer::Stage;

impl Pipeline {
    pub(super) fn read_mesh(&self, format: &Format, input: &Input, context: &Context) -> Result<Unrefined> {
        if let Some(option) = self.surface.grid_option().or(self.read.grid_option()) {
            context.inapplicable(&input.name, format!("this is a mesh, so {option} does not apply"))?;
        }
        let (mut surface, system) = read_surface(format, input, context)?;
        let system = CoordinateSystem { units: self.read.units.or(system.units), ..system };
        let transform = self.place.resolve(surface.bounds().middle(), system)?;
        surface.transform(transform.combined());
        if !surface.vertices.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
            bail!(OptionMismatch, "the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
        }
        Ok(Unrefined { surfaces: vec![surface], level: None, transform, mask_grid: None })
    }
}

/// The surface as it is in the file, with its seams closed.
pub fn read_surface(format: &Format, input: &Input, context: &Context) -> Result<(Surface, CoordinateSystem)> {
    let name = &input.name;
    if mesh::ply_has_labels(&input.head()?) {
        context.warn(format!(
            "{name}: its labels are welded into one mesh; give the label map itself, with {LABELS}, to keep them apart"
        ));
    }
    let (mut surface, system) = format.read(input)?;
    let connectivity_of = |surface: &Surface| Connectivity::of(surface.vertices.len(), &surface.triangles);
    let mut connectivity = connectivity_of(&surface);
    if let joined @ 1.. = surface.close_seams(&connectivity) {
        context.note(format!("{name}: joined {joined} vertices across seams narrower than a billionth of the mesh"));
        connectivity = connectivity_of(&surface);
    }
    context.progress(Stage::Reading)(1.0)?;
    Ok((
        Surface { name: input.stem(), closure: connectivity.closure, connectivity: Some(connectivity), ..surface },
        system,
    ))
}
