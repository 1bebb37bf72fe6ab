//! Rounding a finished mesh to `f32`, which must leave it as sound as it was.

use glam::{DAffine3, DVec3};

use crate::options::{CENTER, MAX_ERROR, ON_BED};
use crate::plan::Rounding;
use isomarch_core::error::{Error, Result, bail, error};
use isomarch_core::geometry::{FINE_ROUNDING, f32_spacing};
use isomarch_core::mesh::{Surface, TriangleMesh};
use isomarch_core::number::rounded;
use isomarch_ops::refine::{coincident_vertices, flat_triangles, intersecting_triangles, round_apart};

/// The details of a mesh that has no grid are taken to be this part of its size.
const DETAIL: f64 = 1.0 / 128.0;

/// How many vertices rounding merges, and triangles it leaves without area.
fn faults(surface: &TriangleMesh) -> usize {
    let positions = surface.rounded_vertices();
    coincident_vertices(&positions).count() + flat_triangles(&positions, &surface.triangles).count()
}

fn too_fine(surface: &Surface, faults: usize) -> Error {
    error!(
        OptionMismatch,
        "at coordinates up to {}, 32-bit floats would merge vertices or flatten triangles ({faults} in all); \
         move the mesh less far or to the origin with {CENTER}, or coarsen it first with {MAX_ERROR}",
        rounded(surface.bounds().max_abs_coordinate())
    )
}

pub fn check_within_range(points: &[[f64; 3]]) -> Result<()> {
    if !points.as_flattened().iter().all(|coordinate| coordinate.abs() <= f32::MAX.into()) {
        bail!(OptionMismatch, "the mesh would reach past what 32-bit floats hold; choose a smaller scale or shift");
    }
    Ok(())
}

/// Refuses a move after which rounding would harm the mesh.
pub fn move_surface(surface: &mut Surface, affine: DAffine3, rounding: Rounding) -> Result<()> {
    let is_at_risk = rounding != Rounding::None && affine != DAffine3::IDENTITY;
    let unmoved = is_at_risk.then(|| TriangleMesh::new(surface.vertices.clone(), surface.triangles.clone()));
    surface.transform(affine);
    check_within_range(&surface.vertices)?;
    match unmoved.map(|unmoved| (faults(surface), unmoved)) {
        Some((count @ 1.., unmoved)) if count > faults(&unmoved) => Err(too_fine(surface, count)),
        _ => Ok(()),
    }
}

/// Rounds a surface about its origin. Vertices that would merge are set an `f32` step apart.
pub fn round(surface: &mut Surface) -> Result<()> {
    let merged = |surface: &Surface| coincident_vertices(&surface.rounded_vertices()).count();
    if surface.round() && merged(surface) > 0 {
        round_apart(surface);
        if let count @ 1.. = merged(surface) {
            return Err(too_fine(surface, count));
        }
    }
    Ok(())
}

pub fn too_far(origin: DVec3) -> Error {
    error!(
        OptionMismatch,
        "the 32-bit floats of this format are too coarse for a mesh at ({}); write PLY, OBJ, GLB or 3MF, \
         or move it to the origin with {CENTER} or {ON_BED}",
        origin.to_array().map(rounded).join(", ")
    )
}

/// Refuses a surface with an origin of its own, unless it can do without.
pub fn check_rounds_in_place(surface: &Surface) -> Result<()> {
    if surface.origin == DVec3::ZERO {
        return Ok(());
    }
    let (bounds, mut in_place) =
        (surface.bounds(), TriangleMesh::new(surface.vertices.clone(), surface.triangles.clone()));
    let step = surface.extent.as_ref().map_or(DETAIL * bounds.diagonal(), |extent| extent.placement.finest_step());
    let is_harmless = !in_place.round()
        || (f32_spacing(bounds.max_abs_coordinate()) <= FINE_ROUNDING * step
            && faults(&in_place) <= faults(surface)
            && intersecting_triangles(&in_place) <= intersecting_triangles(surface));
    if is_harmless { Ok(()) } else { Err(too_far(surface.origin)) }
}
