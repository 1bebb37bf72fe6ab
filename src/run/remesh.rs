//! Runs the steps that edit a mesh, and chooses their samples.

use glam::DAffine3;

use super::edit::Editor;
use super::read::sampling::{MAX_RESOLUTION, STEPS_IN_WALL, holding_walls};
use super::refine::Refiner;
use crate::options::{ALLOW_EMPTY, INFILL, MASK, REPAIR, RESOLUTION};
use crate::plan::{MeshEdit, Offset};
use isomarch_core::error::{Result, empty};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Header, Placement, SampleType};
use isomarch_core::mesh::{Staircase, Surface, TriangleMesh};
use isomarch_core::observer::Stage;
use isomarch_ops::distance::{Density, Sampling};
use isomarch_ops::remesh::{CREASE_ANGLE, Detail, Remesher, SURFACE};

const DEFAULT_RESOLUTION: u32 = 256;
const STEPS_IN_LATTICE: f64 = 3.0;

impl Refiner<'_> {
    /// Returns the name of the step.
    pub(super) fn remesh(&self, surfaces: &mut [Surface], edit: MeshEdit) -> Result<String> {
        let Self { plan, transform, provenance, context } = *self;
        // The options that space a grid are not about the mesh that is made of it.
        let given = plan.reading.options.density()?.filter(|_| !provenance.is_grid).map(|density| match density {
            Density::Spacing(steps) => Density::Spacing(steps * transform.unit_scale()),
            resolution => resolution,
        });
        let sampling = |bounds: Bounds, detail: Detail| {
            let longest = (bounds.max - bounds.min).max_element();
            let (least, noun) = match detail {
                Detail::Shape(_, radius) => (DEFAULT_RESOLUTION.max((STEPS_IN_WALL * longest / radius) as u32), "wall"),
                Detail::Wall(_) => (DEFAULT_RESOLUTION, "wall"),
                // A lattice fills the whole part, so its triangles grow quickly in number.
                Detail::Lattice(width) => (((STEPS_IN_LATTICE * longest / width) as u32).max(64), "wall or channel"),
            };
            let thin_walls = |sampling: Sampling| match detail {
                Detail::Shape(formula, _) => formula.thin_walls(SURFACE, sampling.bounds(), sampling.coarsest_step()),
                Detail::Wall(wall) | Detail::Lattice(wall) => {
                    Vec::from_iter((wall < STEPS_IN_WALL * sampling.coarsest_step()).then_some(wall))
                }
            };
            let densities = (given, least.min(MAX_RESOLUTION));
            holding_walls(densities, |density| Sampling::around(bounds, density), thin_walls, noun, context)
        };
        let remesher = Remesher {
            placing: transform.placing.matrix3,
            needs_room: transform.postponed.is_some(),
            sampling: &sampling,
            progress: &context.progress(Stage::Meshing),
        };
        let name = match edit {
            MeshEdit::Repair { .. } => REPAIR.to_string(),
            MeshEdit::Mask => MASK.to_string(),
            MeshEdit::Offset(offset, None) => offset.to_string(),
            MeshEdit::Offset(offset, Some(_)) => format!("{offset} with {INFILL}"),
        };
        let mask = if edit == MeshEdit::Mask { self.mask_around(surfaces, given)? } else { TriangleMesh::default() };
        let count = surfaces.iter().filter(|surface| !surface.triangles.is_empty()).count();
        for surface in surfaces.iter_mut().filter(|surface| !surface.triangles.is_empty()) {
            let (mut before, title) = (std::mem::take(&mut surface.mesh), surface.in_words());
            surface.mesh = match edit {
                MeshEdit::Repair { is_only_edit } => match Remesher::mend(&mut before) {
                    true if !(is_only_edit && given.is_some()) => before,
                    true => remesher.sampled(&before)?,
                    false => {
                        context.note(format!("{title} is no solid, so it is sampled: holes are spanned, and inner shells and loose sheets go"));
                        remesher.sampled(&before)?
                    }
                },
                MeshEdit::Mask if mask.triangles.is_empty() => before.emptied(),
                MeshEdit::Mask => remesher.within(&before, &mask)?,
                MeshEdit::Offset(Offset::Close(radius), _) => remesher.closed(&before, radius)?,
                MeshEdit::Offset(Offset::Open(radius), _) => remesher.closed(&before, -radius)?,
                MeshEdit::Offset(Offset::Grow(length), _) => remesher.grown(&before, length)?,
                MeshEdit::Offset(Offset::Hollow { wall, .. }, infill) => {
                    let hollow = remesher.hollowed(&before, wall, infill)?;
                    if hollow.triangles.len() == before.triangles.len() {
                        context.warn(format!("{title} has no room for the cavity of {name}, and stays as it is"));
                    }
                    hollow
                }
            };
            if surface.triangles.is_empty() && count > 1 && surface.label.is_none() {
                context.warn(format!("{name} leaves nothing of {title}"));
            }
            surface.staircase = if provenance.is_grid { Staircase::Lost } else { surface.staircase };
            surface.crease_angle = surface.crease_angle.or(Some(CREASE_ANGLE));
        }
        if count > 0 && !plan.allows_empty && surfaces.iter().all(|surface| surface.triangles.is_empty()) {
            return Err(match edit {
                MeshEdit::Repair { .. } => empty(
                    "the mesh encloses nothing",
                    format!(
                        "choose a higher {RESOLUTION}, or thicken a sheet with the formula `shell(file(\"PATH\"), T)`"
                    ),
                ),
                _ => empty(
                    format!("{name} leaves nothing"),
                    format!("choose another value or a higher {RESOLUTION}, or pass {ALLOW_EMPTY}"),
                ),
            });
        }
        Ok(name)
    }

    /// The surface of the mask, placed as these are.
    fn mask_around(&self, surfaces: &[Surface], given: Option<Density>) -> Result<TriangleMesh> {
        let (bounds, to_input) = (Surface::bounds_of(surfaces), self.transform.combined().inverse());
        if bounds.is_empty() {
            return Ok(TriangleMesh::default());
        }
        let bounds = Bounds::of(bounds.corners().map(|corner| to_input.transform_point3(corner)));
        let resolution = if let Some(Density::Resolution(count)) = given { count } else { DEFAULT_RESOLUTION };
        let sampling = Sampling::around(bounds, Density::Resolution(resolution));
        let (Bounds { min, max }, step) = (sampling.bounds(), sampling.coarsest_step());
        let affine = DAffine3::from_translation(min) * DAffine3::from_scale(glam::DVec3::splat(step));
        let placement = Placement { system: self.transform.input_system, ..Placement::new(affine, [0, 1, 2]) };
        let dims = ((max - min) / step + 1.0).round().as_usizevec3().into();
        let lattice = Header { placement, ..Header::new(dims, SampleType::F32)? };
        Editor::new(self.plan, &lattice, *self.transform, self.context).mask_surface()
    }
}
