//! The surface of a mesh file.

use glam::DAffine3;

use super::refine::Provenance;
use super::{Context, Pipeline, Unrefined};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::formats::mesh::{self, Format};
use crate::geometry::CoordinateSystem;
use crate::hint::{CENTER, LABELS, MAX_ERROR};
use crate::mesh::{Connectivity, Surface};
use crate::number::rounded;
use crate::observer::Stage;
use crate::refine::{coincident_vertices, flat_triangles};

impl Pipeline {
    pub(super) fn read_mesh(&self, format: &Format, input: &Input, context: &Context) -> Result<Unrefined> {
        if let Some(option) = self.surface.grid_option().or(self.read.grid_option()) {
            context.inapplicable(&input.name, format!("this is a mesh, so {option} does not apply"))?;
        }
        let (mut surface, system) = read_surface(format, input, context)?;
        let system = CoordinateSystem { units: self.read.units.or(system.units), ..system };
        let transform = self.place.resolve(surface.bounds().middle(), system)?;
        let is_at_risk = context.rounds_result && transform.combined() != DAffine3::IDENTITY;
        let unmoved = is_at_risk.then(|| surface.rounded_vertices());
        surface.transform(transform.combined());
        if !surface.vertices.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
            bail!(OptionMismatch, "the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
        }
        let faults_at = |positions: &[[f32; 3]]| {
            coincident_vertices(positions).count() + flat_triangles(positions, &surface.triangles).count()
        };
        if let Some(unmoved) = unmoved
            && let faults @ 1.. = faults_at(&surface.rounded_vertices())
            && faults > faults_at(&unmoved)
        {
            bail!(
                OptionMismatch,
                "at coordinates up to {}, 32-bit floats would merge vertices or flatten triangles ({faults} in all); \
                 move the mesh less far or to the origin with {CENTER}, or coarsen it first with {MAX_ERROR}",
                rounded(surface.bounds().max_abs_coordinate())
            );
        }
        Ok(Unrefined { surfaces: vec![surface], level: None, transform, provenance: Some(Provenance::default()) })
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
