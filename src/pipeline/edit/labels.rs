//! The steps of editing, for a label map.

use glam::IVec3;

use super::changes::{remove_empty, warn_of_labels};
use super::steps::named;
use super::{Editor, Form};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Grid, Header};
use isomarch_core::hint::{BLUR, BORDER, CLIP, LABELS, MASK, MEDIAN, MIN_VOLUME, RESAMPLE};
use isomarch_core::march::Border;
use isomarch_core::mesh::{Staircase, Surface};
use isomarch_core::observer::Stage;
use isomarch_ops::edit::{Labels, Region, Volume, sample_bounds};
use isomarch_ops::refine::CleanUp;

impl Editor<'_> {
    /// The steps that leave a label map. The grid must have no slope or intercept.
    pub fn edit_labels<'a>(&mut self, grid: Grid<'a>, form: Form) -> Result<Grid<'a>> {
        let options = self.options;
        let clips = form == Form::Samples && !options.clip.is_empty();
        if options.filter().is_none() && options.mask.is_none() && !clips {
            return Ok(grid);
        }
        let sample_type = grid.header.sample_type;
        let mut labels = Labels::of(&Volume::of(grid));
        if !options.resample.is_empty() {
            labels =
                self.label_step(RESAMPLE.into(), &labels, self.resampling(labels.0.header(), true)?.of_labels(&labels));
        }
        if options.median > 0 {
            labels = self.label_step(MEDIAN.into(), &labels, labels.commonest(options.median));
        }
        if options.blur > 0.0 {
            self.check_blur(labels.0.header())?;
            labels = self.label_step(named(BLUR, options.blur), &labels, labels.blurred(options.blur / self.unit));
        }
        if let Some(mask) = self.measured_mask(labels.0.header())? {
            labels = self.label_step(MASK.into(), &labels, labels.within(&mask));
        }
        if clips {
            labels = self.label_step(CLIP.into(), &labels, labels.within(&self.behind_planes(labels.0.header())));
        }
        Ok(labels.to_values(sample_type).into_grid())
    }

    fn label_step<'a>(&mut self, name: String, before: &Labels, after: Labels<'a>) -> Labels<'a> {
        self.changes.record(name, [before.inside_volume(), after.inside_volume()]);
        after
    }

    /// Offsets each label by itself. The surfaces are those of this grid, and have their sites.
    pub fn offset_labels(&mut self, surfaces: &mut Vec<Surface>, grid: &Header) -> Result<()> {
        let Some(option) = self.options.offset() else { return Ok(()) };
        if self.border == Border::Open {
            bail!(InvalidOptions, "with {LABELS}, {option} needs closed surfaces; choose {BORDER} voxel or sample");
        }
        if surfaces.len() > 1 && self.options.close.max(self.options.grow) > 0.0 {
            self.context.note("each label is offset by itself, so neighbours may come to overlap");
        }
        let margins = IVec3::from(self.margins(grid)?.map(|margin| margin as i32));
        let is_mask = !self.options.interpolates();
        let (transform, progress) = (self.transform.combined(), self.context.progress(Stage::Meshing));
        if self.choice_of_bodies() != CleanUp::default() {
            surfaces.iter_mut().try_for_each(|surface| self.choice_of_bodies().apply(surface))?;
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
