//! The surface of a grid at one level.

use std::sync::Arc;

use super::clip::GridClips;
use super::edit::Form;
use super::isosurface::Isosurface;
use super::patches::Patches;
use super::refine::Provenance;
use super::{Context, Pipeline, Source, Transform, Unrefined};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Header, Inside};
use isomarch_core::hint::BORDER;
use isomarch_core::march::{Border, SlabTotals};
use isomarch_core::mesh::{Extent, Staircase, Surface};
use isomarch_core::observer::Stage;

impl Pipeline {
    pub(super) fn choose_level<'a>(&'a self, grid: Grid<'a>, context: &'a Context) -> Result<Isosurface<'a>> {
        let request = self.edit.range.map_or(self.surface.level_request(), |[low, _]| (Some(low), Some(Inside::Above)));
        Isosurface::new(grid, request, self, context)
    }

    /// Opens a grid, and settles its level and where its surface goes.
    pub(super) fn isosurface<'a>(
        &'a self,
        source: &'a Source,
        context: &'a Context,
    ) -> Result<(Isosurface<'a>, Transform)> {
        let grid = self.read.open(source, context)?;
        let transform = self.place.for_grid(&grid.header, context)?;
        let extent = self.extent(&grid.header, &transform);
        if grid.header.dims.contains(&1) {
            if self.surface.border == Border::Open && !self.surface.allow_empty {
                bail!(
                    Empty,
                    "the grid is flat, so an open border leaves no surface; leave out {BORDER}, or try `isomarch contour`"
                );
            }
            context.note(
                "the grid is flat, so the mesh is a plate one sample thick; `isomarch contour` gives its outline",
            );
        }
        if grid.header.is_picture {
            context.note("y runs down a picture's rows, so it is mirrored from above; `isomarch contour --extrude` turns it upright");
        }
        let editor = self.editor(&grid.header, transform, context);
        let mut isosurface = self.choose_level(grid, context)?;
        if self.refine.smooth > 0 && self.edit.keeps_masks() {
            isosurface = isosurface.at_halfway_if_mask()?;
        }
        isosurface.extent = Some(extent);
        isosurface = editor.edit(self.sharpened(isosurface, context)?, Form::Crossings)?;
        isosurface.missing = self.edit.missing;
        isosurface.clips = self.grid_clips(&isosurface.grid.header, &transform)?;
        Ok((isosurface, transform))
    }

    pub(super) fn extent(&self, Header { placement, dims, .. }: &Header, transform: &Transform) -> Arc<Extent> {
        let margin = if self.surface.border == Border::Voxel { 0.5 } else { 0.0 };
        let mut extent = Extent::new(placement.transformed(transform.combined()), *dims, margin);
        extent.is_of_heights = self.edit.relief.is_some();
        Arc::new(extent)
    }

    fn blocky_level(&self, isosurface: &Isosurface, transform: Transform, context: &Context) -> Result<Unrefined> {
        let level = Some(isosurface.level_in_grid());
        let surface =
            self.partition_surfaces(&isosurface.grid, level, &|_| true, &transform, context)?.pop().unwrap_or_default();
        let totals = SlabTotals { crosses_between_samples: true, ..SlabTotals::default() };
        isosurface.check_result(totals, surface.triangles.is_empty(), "surface")?;
        let clips = isosurface.clips.iter().flat_map(GridClips::postponed).copied().collect();
        let provenance = Some(Provenance { is_grid: true, clips, ..Provenance::default() });
        let staircase = if isosurface.is_mask || isosurface.was_mask { surface.staircase } else { Staircase::Lost };
        let surface = Surface { staircase, ..isosurface.describe(surface) };
        Ok(Unrefined { surfaces: vec![surface], transform, provenance })
    }

    pub(super) fn march_level(&self, source: &Source, context: &Context) -> Result<Unrefined> {
        let (isosurface, transform) = self.isosurface(source, context)?;
        if self.surface.blocky {
            return self.blocky_level(&isosurface, transform, context);
        }
        let (patches, provenance) = if self.refine_after_edits().needs_whole_mesh() || self.clips_whole_mesh() {
            let (extraction, provenance) = isosurface.extraction_to_refine(&transform, self.refine.smooth > 0)?;
            (Patches::AsMeshed(Box::new(extraction)), Some(provenance))
        } else {
            (isosurface.patches(&transform, self.refine.max_error)?, None)
        };
        let (surface, totals) = Surface::collect(&patches, &context.progress(Stage::Meshing))?;
        isosurface.check_result(totals, surface.triangles.is_empty(), "surface")?;
        let mut surface = isosurface.describe(surface);
        if surface.deviation.is_some() && !context.skips_metrics {
            surface.staircase = isosurface.measure_staircase(&transform)?;
        }
        Ok(Unrefined { surfaces: vec![surface], transform, provenance })
    }
}
