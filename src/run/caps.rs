//! Where the caps of a surface lie.

use std::sync::Arc;

use super::Transform;
use crate::plan::{Measuring, MeshEdit, Offset, Plan, Refinement};
use isomarch_core::geometry::{Plane, f32_spacing};
use isomarch_core::march::Border;
use isomarch_core::mesh::{Cuts, Surface};

/// In steps, how far within the last samples a cap's rim may lie.
const RIM: f64 = 0.01;
/// In steps of `f32`, how far within its plane a clip's cap may lie.
const ROUNDING: f64 = 16.0;

/// For a surface that lies about the transform's origin. `None` where the steps have left no way to tell.
pub fn cuts_of(surface: &Surface, plan: &Plan, transform: &Transform) -> Option<Arc<Cuts>> {
    let extent = surface.extent.as_deref();
    let is_remeshed = |step: &Refinement| matches!(step, Refinement::Edit(MeshEdit::Mask));
    let is_simplified = surface.deviation.is_some() || plan.refining.max_error().is_some();
    if plan.measuring == Measuring::Never
        || extent
            .map_or(plan.clips.is_empty(), |extent| extent.is_of_heights || (extent.mask.is_some() && is_simplified))
        || plan.edits.offsets.iter().any(|offset| matches!(offset, Offset::Grow(_)))
        || plan.refining.steps().iter().any(is_remeshed)
    {
        return None;
    }
    let bounds = extent.map_or_else(|| surface.bounds(), |extent| extent.placement.bounds(extent.dims, 0.5));
    // Offsets pad the lattice, but leave the caps where they were.
    let capped = extent.filter(|extent| !extent.is_periodic && !extent.is_of_outlines);
    let capped = capped.map(|extent| if plan.edits.offsets.is_empty() { extent.marched() } else { extent });
    let sides = capped.into_iter().flat_map(|extent| extent.placement.sides(extent.dims, 0.0));
    let rounding = ROUNDING * f32_spacing(bounds.max_abs_coordinate());
    let clips = plan.clips.iter().map(|plane| (plane.transformed(transform.placing), rounding));
    let planes =
        sides.map(|(side, step)| (side, RIM * step)).chain(clips).filter(|_| plan.marching.border != Border::Open);
    let planes = planes.map(|(plane, tolerance)| Plane { offset: plane.offset - tolerance, ..plane }).collect();
    (!bounds.is_empty()).then(|| Arc::new(Cuts { planes, size: bounds.diagonal() }))
}
