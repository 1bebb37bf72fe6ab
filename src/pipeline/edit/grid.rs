//! The edited samples of a source, for the jobs that make no mesh.

use super::{Changes, EditOptions, Form};
use crate::pipeline::isosurface::Survey;
use crate::pipeline::{Context, Pipeline, Source, Transform};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Content, Grid, Header, Level};
use isomarch_core::hint::{LABELS, RANGE};
use isomarch_core::observer::Stage;

pub struct EditedGrid<'a> {
    pub grid: Grid<'a>,
    /// That of the surface, if the edits have settled it.
    pub level: Option<Level>,
    pub transform: Transform,
    pub changes: Changes,
}

impl Pipeline {
    /// The header of the filtered samples, and the statistics of those within the mask, if that is the only other step.
    pub(in crate::pipeline) fn masked_survey(
        &self,
        source: &Source,
        context: &Context,
    ) -> Result<Option<(Header, Survey)>> {
        let others = EditOptions { mask: None, ..self.edit.clone() };
        if self.edit.mask.is_none() || others.region_step(Form::Samples).is_some() || self.surface.labels {
            return Ok(None);
        }
        let grid = context.rereadable(self.read.open_samples(source, context)?)?;
        let editor = self.editor(&grid.header, self.place.for_grid(&grid.header, context)?, context);
        let ((grid, mask), progress) = (editor.values_and_mask(grid)?, context.progress(Stage::Reading));
        let within_mask = mask.map(|flags| grid.stats_within(&flags, &progress)).transpose()?;
        Ok(Some((grid.header.clone(), Survey { all: grid.stats(&progress)?, within_mask })))
    }

    pub(in crate::pipeline) fn edited_grid<'a>(
        &'a self,
        source: &'a Source,
        context: &'a Context,
    ) -> Result<EditedGrid<'a>> {
        let grid = self.read.open_samples(source, context)?;
        let transform = self.place.for_grid(&grid.header, context)?;
        if self.edit.grid_step(Form::Samples).is_none() {
            if let Some(option) = self.surface.grid_option().or(self.surface.labels.then_some(LABELS)) {
                bail!(
                    InvalidOptions,
                    "{option} serves only to edit the grid, and no step of editing is given; leave it out"
                );
            }
            return Ok(EditedGrid { grid, level: None, transform, changes: Changes::default() });
        }
        let mut editor = self.editor(&grid.header, transform, context);
        let needs_level = self.edit.offset().or(self.edit.range.map(|_| RANGE));
        if let Some(option) = needs_level.filter(|_| self.surface.labels) {
            bail!(
                InvalidOptions,
                "{option} can make labels overlap, which no grid can hold; leave out {LABELS}, or use `isomarch mesh`"
            );
        }
        let is_label_map = grid.header.content == Content::Labels && self.surface.level_request() == (None, None);
        if self.surface.labels || (is_label_map && needs_level.is_none()) {
            let grid = editor.edit_labels(grid.rescaled(), Form::Samples)?;
            return Ok(EditedGrid { grid, level: None, transform, changes: editor.changes });
        }
        let (grid, level, changes) = editor.edit(self.choose_level(grid, context)?, Form::Samples)?.into_parts();
        Ok(EditedGrid { grid, level: Some(level), transform, changes })
    }
}
