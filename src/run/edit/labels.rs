//! The steps of editing, for a label map.

use glam::IVec3;

use super::limits::check_steps;
use super::{Editor, Step, remove_empty, warn_of_labels};
use crate::options::MIN_VOLUME;
use crate::plan::{Edits, FilterStep};
use crate::run::refine::clean;
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header};
use isomarch_core::mesh::{Staircase, Surface};
use isomarch_core::observer::Stage;
use isomarch_ops::edit::{Kernel, Labels, Region, Volume, sample_bounds};
use isomarch_ops::refine::CleanUp;

impl Editor<'_> {
    /// The steps that leave a label map. The grid must have no slope or intercept.
    pub fn edit_labels<'a>(&mut self, grid: Grid<'a>) -> Result<Grid<'a>> {
        let Edits { filters, mask, clips, .. } = self.edits;
        if filters.is_empty() && mask.is_none() && clips.is_empty() {
            return Ok(grid);
        }
        check_steps(&grid.header)?;
        let sample_type = grid.header.sample_type;
        let mut labels = Labels::of(&Volume::of(grid));
        for filter in filters {
            let filtered = match filter {
                FilterStep::Resample(steps) => {
                    self.resampling(steps, labels.0.header(), Kernel::Cubic)?.of_labels(&labels)
                }
                FilterStep::Median(reach) => labels.commonest(*reach),
                FilterStep::Blur(sigma) => labels.blurred(self.checked_blur(*sigma, labels.0.header())?),
            };
            labels = self.label_step(Step::FilterStep(filter.clone()), &labels, filtered);
        }
        if let Some(mask) = self.measured_mask(labels.0.header())? {
            labels = self.label_step(Step::Mask, &labels, labels.within(&mask));
        }
        if !clips.is_empty() {
            labels = self.label_step(Step::Clip, &labels, labels.within(&self.behind_planes(labels.0.header())));
        }
        Ok(labels.to_values(sample_type).into_grid())
    }

    fn label_step<'a>(&mut self, step: Step, before: &Labels, after: Labels<'a>) -> Labels<'a> {
        self.changes.record(step, [before.inside_volume(), after.inside_volume()]);
        after
    }

    /// Offsets each label by itself. The surfaces are those of this grid, and have their sites.
    pub fn offset_labels(&mut self, surfaces: &mut Vec<Surface>, grid: &Header) -> Result<()> {
        let Some(option) = self.edits.offsets.first().map(|offset| offset.option()) else { return Ok(()) };
        if surfaces.len() > 1 && self.edits.widest().is_some() {
            self.context.note("each label is offset by itself, so neighbours may come to overlap");
        }
        let margins = IVec3::from(self.margins(grid)?.map(|margin| margin as i32));
        let is_mask = !self.edits.interpolates();
        let (transform, progress) = (self.transform.combined(), self.context.progress(Stage::Meshing));
        if self.edits.bodies != CleanUp::default() {
            clean(surfaces, self.transform.scaled(self.edits.bodies))?;
            warn_of_labels(&format!("{MIN_VOLUME} leaves nothing"), &remove_empty(surfaces), self.context);
        }
        let count = surfaces.len() as f64;
        for (done, surface) in surfaces.iter_mut().enumerate() {
            let [first, last] = sample_bounds(surface);
            let dims = (last - first + 1 + 2 * margins).to_array().map(|side| side as usize);
            let region = self.offset(Region::of_surface(surface, grid, transform, first - margins, dims), is_mask)?;
            let moved =
                region.surface(self.border, transform, &|fraction| progress((done as f64 + fraction) / count))?;
            (surface.vertices, surface.triangles, surface.sites) = (moved.vertices, moved.triangles, vec![]);
            surface.staircase = Staircase::Lost;
        }
        warn_of_labels(&format!("{option} leaves nothing"), &remove_empty(surfaces), self.context);
        Ok(())
    }
}
