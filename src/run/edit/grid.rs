//! The edited samples of a source, for the jobs that make no mesh.

use super::{Changes, Editor};
use crate::plan::Edits;
use crate::run::isosurface::{Isosurface, Survey};
use crate::run::{Task, Transform};
use isomarch_core::error::Result;
use isomarch_core::grid::{Content, Grid, Header, Level};
use isomarch_core::observer::Stage;

pub struct EditedGrid<'a> {
    pub grid: Grid<'a>,
    /// That of the surface, if the edits have settled it.
    pub level: Option<Level>,
    pub transform: Transform,
    pub changes: Changes,
}

/// The header of the filtered samples, and the statistics of those within the mask, if that is the only other step.
pub fn masked_survey(&Task { plan, reader, context, .. }: &Task) -> Result<Option<(Header, Survey)>> {
    let others = Edits { mask: None, ..plan.edits.clone() };
    if plan.edits.mask.is_none() || others.shapes_inside() || plan.mesher.labels().is_some() {
        return Ok(None);
    }
    let grid = context.rereadable(reader.open(context)?)?;
    let mut editor = Editor::new(plan, &grid.header, Transform::for_grid(plan, &grid.header, context)?, context);
    let (grid, progress) = (editor.filtered_values(grid)?.into_grid(), context.progress(Stage::Reading));
    let within_mask =
        editor.mask(&grid.header)?.map(|mask| grid.stats_within(&mask.0.into_grid(), &progress)).transpose()?;
    Ok(Some((grid.header.clone(), Survey { all: grid.stats(&progress)?, within_mask })))
}

impl<'t> EditedGrid<'t> {
    pub fn of(task: &Task<'t>) -> Result<Self> {
        let Task { plan, reader, context, .. } = *task;
        let grid = reader.open(context)?;
        let transform = Transform::for_grid(plan, &grid.header, context)?;
        let mut editor = Editor::new(plan, &grid.header, transform, context);
        let is_label_map = grid.header.content == Content::Labels && task.level == (None, None);
        let (grid, level, changes) = if plan.edits.is_empty() {
            (grid, None, editor.changes)
        } else if plan.mesher.labels().is_some() || (is_label_map && plan.edits.offsets.is_empty()) {
            (editor.edit_labels(grid.rescaled())?, None, editor.changes)
        } else {
            let (grid, level, changes) = editor.edit(Isosurface::new(grid, task)?)?.into_parts();
            (grid, Some(level), changes)
        };
        Ok(Self { grid, level, transform, changes })
    }
}
