//! The surface of a mesh file.

use glam::{DAffine3, DVec3};

use super::refine::Provenance;
use super::{Context, Pipeline, Unrefined};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::mesh::{self, Format};
use crate::geometry::CoordinateSystem;
use crate::hint::{CENTER, LABELS};
use crate::mesh::{Connectivity, Surface};
use crate::number::rounded;
use crate::observer::Stage;

impl Pipeline {
    pub(super) fn read_mesh(&self, format: &Format, input: &Input, context: &Context) -> Result<Unrefined> {
        if let Some(option) = self.surface.grid_option().or(self.read.grid_option()) {
            context.inapplicable(&input.name, format!("this is a mesh, so {option} does not apply"))?;
        }
        let (mut surface, system) = read_surface(format, input, context)?;
        let system = CoordinateSystem { units: self.read.units.or(system.units), ..system };
        let transform = self.place.resolve(surface.bounds().middle(), system)?;
        let is_at_risk = context.rounds_result && transform.combined() != DAffine3::IDENTITY;
        let unmoved = is_at_risk.then(|| surface.clone());
        surface.transform(transform.combined());
        if !surface.vertices.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
            bail!(OptionMismatch, "the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
        }
        if let Some(unmoved) = unmoved
            && let faults @ 1.. = rounding_faults(surface.clone())
            && faults > rounding_faults(unmoved)
        {
            bail!(
                OptionMismatch,
                "at coordinates up to {}, 32-bit floats would merge vertices or flatten triangles ({faults} in all); \
                 move the mesh less far, or to the origin with {CENTER}",
                rounded(surface.bounds().max_abs_coordinate())
            );
        }
        Ok(Unrefined { surfaces: vec![surface], level: None, transform, provenance: Provenance::default() })
    }
}

/// How many vertices fall on others, and how many triangles have no area, once the positions are rounded.
fn rounding_faults(mut surface: Surface) -> usize {
    surface.round();
    let flat = surface.triangles.iter().filter(|&&triangle| surface.normal(triangle) == DVec3::ZERO).count();
    let vertices = surface.vertices.len();
    surface.weld();
    flat + vertices - surface.vertices.len()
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
