//! Grids that repeat.

use super::Task;
use super::refine::Provenance;
use crate::options::{LARGEST, MAX_ERROR, MIN_VOLUME, PERIODIC, SIMPLIFY, SMOOTH, SPLIT};
use crate::plan::Plan;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Grid;
use isomarch_core::mesh::{Extent, Surface};
use isomarch_core::parallel;
use isomarch_ops::measure::{Spans, window_of};

/// If the plan's grid is periodic, one whose last samples are its first again.
pub fn wrapped<'g>(grid: Grid<'g>, plan: &Plan) -> Result<Grid<'g>> {
    if !plan.marching.is_periodic {
        return Ok(grid);
    }
    let (placement, period) =
        (&grid.header.placement, grid.header.dims.map(|side| side - usize::from(grid.header.repeats_ends)));
    if placement.is_stretched() || placement.plane_origins.is_some() || period.iter().any(|&side| side < 3) {
        bail!(
            OptionMismatch,
            "{PERIODIC} needs evenly spaced samples, and three or more along each axis; choose another"
        );
    }
    grid.wrapped(period)
}

/// Joins the surfaces of such a grid across its border. They must have their sites.
pub fn join(surfaces: &mut [Surface], extent: &Extent, provenance: &mut Provenance, task: &Task) -> Result<()> {
    let Task { plan, context, .. } = *task;
    (provenance.mask_grid, provenance.caps) = Default::default();
    parallel::for_each(&mut *surfaces, |Surface { mesh, label, .. }| {
        let period = window_of(extent.distinct_dims());
        label
            .iter_mut()
            .for_each(|label| label.voxels = Spans::of(mesh, &extent.placement, &period).sample_count() as u64);
    });
    parallel::for_each(&mut *surfaces, |surface| surface.join_across_border(extent));
    let Some(endless) = surfaces.iter().find(|surface| surface.endless.is_some() && !surface.triangles.is_empty())
    else {
        return Ok(());
    };
    let cause = format!(
        "{} goes on from box to box",
        endless.label.as_ref().map_or("the inside".into(), |label| label.title())
    );
    if plan.scene.split || !plan.refining.steps().is_empty() {
        bail!(
            OptionMismatch,
            "{cause}, and {SPLIT}, {LARGEST}, {MIN_VOLUME}, {SMOOTH}, {SIMPLIFY} and {MAX_ERROR} need bodies that end; leave out either those or {PERIODIC}"
        );
    }
    context.note(format!("{cause}, so its mesh is no solid; the volume and the topology are those of one box"));
    Ok(())
}
