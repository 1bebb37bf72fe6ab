//! A grid with its level chosen and its edits made, and what the user is told about that choice.

mod checks;
mod guess;
mod rules;

use std::sync::{Arc, Mutex};

use glam::DAffine3;

pub use self::guess::Survey;
pub use self::rules::{request_of, requests};
use super::clip::GridClips;
use super::edit::Changes;
use super::patches::Patches;
use super::refine::{Provenance, with_clips};
use super::{Context, Task, Transform};
use crate::options::SHARP;
use crate::plan::Plan;
use isomarch_core::error::{Error, Result};
use isomarch_core::grid::{Access, Grid, Header, Kind, Level, SampleStats, halfway};
use isomarch_core::march::{Extraction, Missing, Settings, precision_advice};
use isomarch_core::mesh::{Extent, Identity, Patch, PatchSource, SmoothArea, Staircase, Surface};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;
use isomarch_core::parallel::lock;
use isomarch_ops::refine::{Caps, MaskGrid, Rows, SimplifiedStream};
use isomarch_ops::sharp::Sharpening;

/// Past this fraction of a step, keeping vertices apart moves them visibly.
const NOTABLE_CLEARANCE: f64 = 0.01;

/// A surface that is defined but not yet extracted.
pub struct Isosurface<'a> {
    pub grid: Grid<'a>,
    /// As it was given or guessed.
    pub level: Level,
    /// The grid is known to have just two values.
    pub is_mask: bool,
    /// The guess has a second surface, around what is below the level's negative.
    pub is_mirrored: bool,
    /// It was known to be such a grid before it was edited.
    pub was_mask: bool,
    holds_distances: bool,
    is_cropped: bool,
    is_side_guessed: bool,
    plan: &'a Plan,
    context: &'a Context,
    /// What is known of the samples without another pass.
    known_stats: Option<Arc<Mutex<SampleStats>>>,
    edits: Option<Edited>,
    pub clips: Option<GridClips>,
    pub sharpening: Option<Sharpening>,
    /// Of the grid as it was read, in the output's coordinates.
    pub extent: Option<Arc<Extent>>,
}

/// What is known of a grid that has been edited.
struct Edited {
    /// The level of the surface among the edited samples.
    level: Level,
    /// The lattice at whose border the surface has caps, unless it has grown past them.
    capped: Option<Header>,
    changes: Changes,
}

impl<'a> Isosurface<'a> {
    /// Guesses what is not given, and says so.
    pub fn new(grid: Grid<'a>, task: &Task<'a>) -> Result<Self> {
        let Task { plan, level: request @ (_, inside), context, .. } = *task;
        let (mut grid, survey) = match &task.survey {
            Some(survey) => (grid, Some(survey.clone())),
            None => Survey::for_level(grid, task).map(|(grid, survey)| (grid, survey.map(Arc::new)))?,
        };
        let choice = survey.as_deref().unwrap_or(&Survey::default()).settle(&grid.header, request, context);
        let is_mask = choice.background.is_some() || (survey.is_some() && matches!(choice.kind, Kind::Mask(_)));
        let mut known_stats = survey.map(|survey| Arc::new(Mutex::new(survey.all.clone())));
        if let Some(background) = choice.background {
            grid = grid.marked(background);
        } else if grid.source.access() == Access::Once && known_stats.is_none() {
            let (watched, stats) = grid.with_running_stats();
            grid = watched;
            known_stats = Some(stats);
        }
        Ok(Self {
            is_mask,
            is_mirrored: choice.is_mirrored,
            holds_distances: choice.kind == Kind::Distances,
            is_cropped: !plan.reading.options.crop.is_empty(),
            is_side_guessed: inside.is_none(),
            known_stats,
            ..Self::at(choice.level, grid, plan, context)
        })
    }

    pub fn of_labels(grid: Grid<'a>, plan: &'a Plan, context: &'a Context) -> Self {
        Self { is_mask: true, ..Self::at(Level::OF_LABELS, grid, plan, context) }
    }

    /// With nothing known of the samples.
    pub fn at(level: Level, grid: Grid<'a>, plan: &'a Plan, context: &'a Context) -> Self {
        Self {
            grid,
            level,
            is_mask: false,
            is_mirrored: false,
            was_mask: false,
            holds_distances: false,
            is_cropped: false,
            is_side_guessed: false,
            plan,
            context,
            known_stats: None,
            edits: None,
            clips: None,
            sharpening: None,
            extent: None,
        }
    }

    /// Records that the grid has been replaced by an edited one, whose surface is at this level.
    pub fn edited(self, level: Level, capped: Option<Header>, changes: Changes) -> Self {
        Self { edits: Some(Edited { level, capped, changes }), ..self }
    }

    /// The level of the surface among the grid's own samples.
    pub fn level_in_grid(&self) -> Level {
        self.edits.as_ref().map_or(self.level, |edits| edits.level)
    }

    pub fn crease_angle(&self) -> Option<f64> {
        self.plan.marching.sharp.filter(|_| self.sharpening.is_some())
    }

    /// Records in a surface what it was made of.
    pub fn describe(&self, surface: Surface) -> Surface {
        let identity = Identity { level: Some(self.level), ..surface.identity };
        let staircase = match surface.staircase {
            Staircase::Unknown if self.is_mask || self.was_mask => Staircase::OfMask,
            known => known,
        };
        Surface { identity, staircase, extent: self.extent.clone(), crease_angle: self.crease_angle(), ..surface }
    }

    pub fn into_parts(self) -> (Grid<'a>, Level, Changes) {
        let level = self.level_in_grid();
        (self.grid, level, self.edits.map(|edits| edits.changes).unwrap_or_default())
    }

    /// Finds out whether the grid is a mask, with a pass only if it could be one. A level on one of its two values
    /// would not survive a blur, and is then moved halfway.
    pub fn with_mask_recognised(mut self, is_blurred: bool) -> Result<Self> {
        let is_known = self.known_stats.is_some() && self.grid.source.access() != Access::Once;
        if is_known || self.grid.may_be_mask()? {
            let values = self.recognise_mask()?;
            if let Some(values) = values.filter(|values| is_blurred && values.contains(&self.level.value)) {
                self.context.note(format!("a mask is blurred about its halfway level, {}", exact(halfway(values))));
                self.level.value = halfway(values);
            }
        }
        Ok(self)
    }

    /// Finds out whether the grid is a mask, and if so moves the level halfway, from where smoothing starts.
    pub fn at_halfway_if_mask(mut self) -> Result<Self> {
        if self.grid.source.function().is_some() && !self.grid.may_be_mask()? {
            return Ok(self);
        }
        if let Some(values) = self.recognise_mask()? {
            if self.level.value != halfway(values) {
                self.context.note(format!("a mask is smoothed from its halfway level, {}", exact(halfway(values))));
            }
            self.level.value = halfway(values);
        }
        Ok(self)
    }

    /// Decides whether edges are restored. The grid must not have been edited yet.
    pub fn sharpened(mut self) -> Result<Self> {
        let Some(degrees) = self.plan.marching.sharp else { return Ok(self) };
        if self.plan.edits.keeps_masks() {
            self = self.with_mask_recognised(false)?;
            // A grid that is all inside still has the edges of its border.
            let is_uniform = || Ok::<_, Error>(self.stats()?.range().is_some_and(|[min, max]| min == max));
            if self.is_mask && (self.plan.refining.smooths() || !is_uniform()?) {
                note_unsharp_mask(self.context);
                return Ok(self);
            }
        }
        Ok(Self { sharpening: Some(Sharpening::new(degrees)), ..self })
    }

    /// Sets `is_mask`, and returns the mask's two values if the level parts them.
    fn recognise_mask(&mut self) -> Result<Option<[f64; 2]>> {
        if self.grid.source.access() == Access::Once {
            let unused = Grid::from_samples(self.grid.header.clone(), Vec::<u8>::new());
            self.grid = self.context.rereadable(std::mem::replace(&mut self.grid, unused))?;
            self.known_stats = None;
        }
        let stats = self.stats()?;
        let values = stats.two_values().filter(|&[low, high]| self.level.is_inside(low) != self.level.is_inside(high));
        // A mask that is all set has one value.
        self.is_mask |= values.is_some() || stats.range().is_some_and(|[min, max]| min == max);
        self.known_stats = Some(Arc::new(Mutex::new(stats)));
        Ok(values)
    }

    pub fn settings(&self, transform: DAffine3) -> Settings {
        Settings {
            level: self.level,
            border: self.plan.marching.border,
            topology: self.plan.marching.topology,
            transform,
        }
    }

    fn extraction(&self, transform: &Transform) -> Result<Extraction<'_>> {
        let settings = Settings { level: self.level_in_grid(), ..self.settings(transform.combined()) };
        let mut extraction = Extraction::new(&self.grid, settings)?;
        if transform.postponed.is_some() || self.plan.marching.is_periodic {
            extraction = extraction.with_wide_clearance();
        }
        if self.plan.marching.missing == Missing::Open {
            extraction = extraction.open_at_missing();
        }
        if let Some(sharpening) = &self.sharpening {
            extraction = extraction.with_block_edit(sharpening);
        } else if let Some(clips) = &self.clips {
            extraction = extraction.with_edit(clips);
        }
        if extraction.least_clearance() > NOTABLE_CLEARANCE {
            self.context.warn(format!(
                "32-bit floats are coarse for this grid, so vertices move by up to {:.0}% of a step; {}",
                100.0 * extraction.least_clearance(),
                precision_advice(&self.grid.header.placement.transformed(settings.transform), self.grid.header.dims)
            ));
        }
        Ok(extraction)
    }

    /// The surface in its final place, clipped and simplified on the way if the plan says so.
    pub fn patches(&self, transform: &Transform) -> Result<Patches<'_>> {
        let extraction = self.extraction(transform)?;
        let Some(max_error) = self.plan.refining.max_error() else {
            return Ok(Patches::AsMeshed(Box::new(extraction)));
        };
        let (header, caps) = (&self.grid.header, self.caps(transform, &extraction));
        let placement = header.placement.transformed(transform.combined());
        let stream =
            SimplifiedStream::new(extraction, Rows::new(&placement, header.dims, caps, transform.placing, max_error));
        Ok(Patches::Simplified(Box::new(stream), transform.volume_scale(), self.context))
    }

    /// For a surface that is simplified as it streams. A mask takes another pass.
    pub fn measure_staircase(&self, transform: &Transform) -> Result<Staircase> {
        let known = self.describe(Surface::default()).staircase;
        let is_due = known == Staircase::OfMask && self.grid.source.access() != Access::Once && self.edits.is_none();
        let Some(extent) = self.extent.as_deref().filter(|_| is_due && self.clips.is_none()) else { return Ok(known) };
        let mut sum = SmoothArea::default();
        self.extraction(transform)?.run(
            |patch: &Patch, own: &mut SmoothArea| {
                *own = SmoothArea::of(&patch.vertices, &patch.triangles, extent, known)
            },
            |_, own| {
                sum.add(*own);
                Ok(())
            },
            &self.context.progress(Stage::Meshing),
        )?;
        Ok(sum.total(extent, known).map_or(known, Staircase::Measured))
    }

    fn caps(&self, transform: &Transform, extraction: &Extraction) -> Caps {
        let capped = self.edits.as_ref().map_or(Some(&self.grid.header), |edits| edits.capped.as_ref());
        let caps = capped.map(|Header { placement, dims, .. }| {
            Caps::new(
                &placement.transformed(transform.combined()),
                *dims,
                self.plan.marching.border,
                extraction.least_clearance(),
            )
        });
        with_clips(caps.unwrap_or_default(), self.clips.as_ref().map_or(&[], GridClips::made))
    }

    /// The extraction, with what refining needs to know of the grid. That of a mask can have the site of each vertex.
    pub fn extraction_to_refine(
        &self,
        transform: &Transform,
        with_sites: bool,
    ) -> Result<(Extraction<'_>, Provenance)> {
        let extraction = self.extraction(transform)?;
        let mask_grid = self.is_mask.then(|| MaskGrid {
            placement: self.grid.header.placement.transformed(transform.conversion),
            dims: self.grid.header.dims,
            border: self.plan.marching.border,
            clearance: extraction.least_clearance(),
        });
        let clips = self.clips.iter().flat_map(GridClips::postponed).copied().collect();
        let provenance = Provenance {
            mask_grid,
            caps: self.caps(transform, &extraction),
            is_grid: true,
            clips,
            ..Provenance::default()
        };
        let has_sites = (self.is_mask && with_sites) || self.plan.marching.is_periodic;
        Ok((if has_sites { extraction.with_sites() } else { extraction }, provenance))
    }

    /// For a pipe, this covers only what has been read so far.
    pub fn stats(&self) -> Result<SampleStats> {
        match &self.known_stats {
            Some(stats) => Ok(lock(stats).clone()),
            None => self.grid.stats(&self.context.progress(Stage::Reading)),
        }
    }
}

pub fn note_unsharp_mask(context: &Context) {
    context.note(format!("a mask does not tell where its edges lie, so {SHARP} has nothing to go on and is left out"));
}
