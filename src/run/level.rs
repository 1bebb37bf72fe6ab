//! The surface of a grid at one level.

use std::sync::Arc;

use super::clip::GridClips;
use super::edit::Editor;
use super::isosurface::Isosurface;
use super::model::nothing_left;
use super::patches::Patches;
use super::sharing::Sharing;
use super::{Task, Transform, Unrefined, periodic};
use crate::options::BORDER;
use crate::plan::{Faces, Measuring, Plan, Refining};
use isomarch_core::error::{Result, empty};
use isomarch_core::grid::Header;
use isomarch_core::march::{Border, SlabTotals};
use isomarch_core::mesh::{Extent, Staircase, Surface, TriangleMesh};
use isomarch_core::observer::Stage;

/// Opens a grid, and settles its level and where its surface goes.
pub fn open_isosurface<'t>(task: &Task<'t>) -> Result<(Isosurface<'t>, Transform)> {
    let Task { plan, reader, context, .. } = *task;
    let grid = reader.open(context)?;
    let transform = Transform::for_grid(plan, &grid.header, context)?;
    check_flat(&grid.header, task)?;
    let editor = Editor::new(plan, &grid.header, transform, context);
    let mut isosurface = Isosurface::new(grid, task)?;
    if plan.refining.smooths() && plan.edits.keeps_masks() {
        isosurface = isosurface.at_halfway_if_mask()?;
    }
    isosurface.grid = periodic::wrapped(isosurface.grid, plan)?;
    isosurface.extent = Some(extent_of(plan, &isosurface.grid.header, &transform));
    isosurface = editor.edit(isosurface.sharpened()?)?;
    isosurface.clips = GridClips::new(plan, &isosurface.grid.header, &transform)?;
    Ok((isosurface, transform))
}

fn check_flat(header: &Header, Task { plan, context, .. }: &Task) -> Result<()> {
    if header.dims.contains(&1) {
        if plan.marching.border == Border::Open && !plan.allows_empty {
            return Err(empty(
                "the grid is flat, so an open border leaves no surface",
                format!("leave out {BORDER}, or try `isomarch contour`"),
            ));
        }
        context.note("the grid is flat, so the mesh is a plate one sample thick; `isomarch contour` gives its outline");
    }
    if header.is_picture {
        context.note(
            "y runs down a picture's rows, so it is mirrored from above; `isomarch contour --extrude` turns it upright",
        );
    }
    Ok(())
}

pub fn extent_of(
    plan: &Plan,
    Header { placement, dims, is_of_outlines, .. }: &Header,
    transform: &Transform,
) -> Arc<Extent> {
    let mut extent = Extent::new(placement.transformed(transform.combined()), *dims, plan.marching.margin());
    extent.is_of_heights = plan.reading.is_of_heights;
    (extent.is_of_outlines, extent.is_periodic) = (*is_of_outlines, plan.marching.is_periodic);
    Arc::new(extent)
}

pub fn mesh(task: &Task, faces: Option<&Faces>) -> Result<Unrefined> {
    let (isosurface, transform) = open_isosurface(task)?;
    match faces {
        Some(faces) => blocky(&isosurface, transform, faces, task),
        None => march(&isosurface, transform, task),
    }
}

pub(super) fn march(
    isosurface: &Isosurface,
    transform: Transform,
    task @ Task { plan, context, .. }: &Task,
) -> Result<Unrefined> {
    let (patches, mut provenance) = match plan.refining {
        Refining::Patches { .. } => (isosurface.patches(&transform)?, None),
        Refining::Whole(_) => {
            let (extraction, provenance) = isosurface.extraction_to_refine(&transform, plan.refining.smooths())?;
            (Patches::AsMeshed(Box::new(extraction)), Some(provenance))
        }
    };
    let (surface, totals) = TriangleMesh::collect(&patches, &context.progress(Stage::Meshing))?;
    let mut surface = isosurface.describe(surface.into());
    if let Some((extent, provenance)) =
        isosurface.extent.as_ref().filter(|extent| extent.is_periodic).zip(provenance.as_mut())
    {
        periodic::join(std::slice::from_mut(&mut surface), extent, provenance, task)?;
    }
    isosurface.check_result(totals, surface.triangles.is_empty(), "surface")?;
    if surface.deviation.is_some() && plan.measuring != Measuring::Never {
        surface.staircase = isosurface.measure_staircase(&transform)?;
    }
    Ok(Unrefined { surfaces: vec![surface], transform, provenance })
}

fn blocky(isosurface: &Isosurface, transform: Transform, faces: &Faces, task: &Task) -> Result<Unrefined> {
    let (level, (extraction, provenance)) =
        (Some(isosurface.level_in_grid()), isosurface.extraction_to_refine(&transform, false)?);
    let (faces, is_wanted, value) = (Some(faces), &|_| true, &i128::from);
    let sharing = Sharing { task, transform: &transform, isosurface, faces, level, is_wanted, value, part: None };
    let (mut surfaces, provenance) = sharing.surfaces(extraction, provenance)?;
    if surfaces.first().is_some_and(|cleaned| cleaned.triangles.is_empty()) && !task.plan.allows_empty {
        return Err(nothing_left());
    }
    let (surface, provenance) = (Surface { label: None, ..surfaces.pop().unwrap_or_default() }, Some(provenance));
    let totals = SlabTotals { crosses_between_samples: true, ..SlabTotals::default() };
    isosurface.check_result(totals, surface.triangles.is_empty(), "surface")?;
    let staircase = if isosurface.is_mask || isosurface.was_mask { surface.staircase } else { Staircase::Lost };
    let surface = Surface { staircase, ..isosurface.describe(surface) };
    Ok(Unrefined { surfaces: vec![surface], transform, provenance })
}
