//! A grid with its level chosen, and what the user is told about that choice.

use std::sync::{Arc, Mutex};

use glam::DAffine3;

use super::patches::Patches;
use super::refine::Provenance;
use super::surface::LevelRequest;
use super::{Context, RefineOptions, SurfaceOptions, Transform};
use crate::error::{Result, bail};
use crate::grid::{Access, Content, Grid, Inside, Level, LevelChoice, SampleStats, halfway};
use crate::hint::{ALLOW_EMPTY, BOUNDS, INSIDE, LEVEL, PADDING};
use crate::march::{Extraction, Settings, SlabTotals, precision_advice};
use crate::number::{exact, rounded};
use crate::observer::Stage;
use crate::parallel::lock;
use crate::refine::{Caps, MaskGrid, SimplifiedStream};

/// Past this fraction of a step, keeping vertices apart moves them visibly.
const NOTABLE_CLEARANCE: f64 = 0.01;

/// Labels are cut halfway between their samples, as their masks would be.
pub const LABEL_LEVEL: Level = Level { value: 0.5, inside: Inside::Above };

/// A surface that is defined but not yet extracted.
pub struct Isosurface<'a> {
    pub grid: Grid<'a>,
    pub level: Level,
    /// The grid is known to have just two values.
    pub is_mask: bool,
    is_side_guessed: bool,
    options: &'a SurfaceOptions,
    context: &'a Context,
    /// What is known of the samples without another pass.
    known_stats: Option<Arc<Mutex<SampleStats>>>,
}

impl<'a> Isosurface<'a> {
    /// Guesses what is not given, and says so.
    pub fn new(
        mut grid: Grid<'a>,
        (level, inside): LevelRequest,
        options: &'a SurfaceOptions,
        context: &'a Context,
    ) -> Result<Self> {
        let mut stats = None;
        // Taken literally, level 0 would put all of a mask inside.
        let may_mean_nonzero = level == Some(0.0) && inside.is_none();
        let is_label_map = grid.header.content == Content::Labels;
        if LevelChoice::needs_stats(&grid.header, level, inside)
            || (may_mean_nonzero && (is_label_map || grid.may_be_mask()?))
        {
            grid = context.rereadable(grid)?;
            stats = Some(grid.stats(&context.progress(Stage::Reading))?);
        }
        let has_zero_background = |stats: &SampleStats| stats.two_values().is_some_and(|[low, _]| low == 0.0);
        let means_nonzero = may_mean_nonzero && (is_label_map || stats.as_ref().is_some_and(has_zero_background));
        let level = level.filter(|_| !means_nonzero);
        let choice = LevelChoice::new(&grid.header, &stats.clone().unwrap_or_default(), level, inside);
        let value = exact(choice.level.value);
        let side = choice.level.inside.name();
        let reason = choice.reason;
        match (level, inside) {
            _ if means_nonzero => {
                context.note(format!("level 0 on a mask means its non-zero samples, so the level is {value}"))
            }
            (None, None) => context.note(format!(
                "guessed level {value} with the inside {side} it ({reason}); set them with {LEVEL} and {INSIDE}"
            )),
            (None, _) => context.note(format!("guessed level {value} ({reason}); set it with {LEVEL}")),
            (_, None) => context.note(format!("guessed that the inside is {side} the level; set it with {INSIDE}")),
            _ => {}
        }

        let is_mask = choice.of_nonzero_mask || stats.as_ref().is_some_and(|stats| stats.two_values().is_some());
        let mut known_stats = stats.map(|stats| Arc::new(Mutex::new(stats)));
        if choice.of_nonzero_mask {
            grid = grid.nonzero_mask();
        } else if grid.source.access() == Access::Once {
            let (watched, stats) = grid.with_running_stats();
            grid = watched;
            known_stats = Some(stats);
        }
        Ok(Self {
            grid,
            level: choice.level,
            is_mask,
            is_side_guessed: inside.is_none(),
            options,
            context,
            known_stats,
        })
    }

    pub fn of_labels(grid: Grid<'a>, options: &'a SurfaceOptions, context: &'a Context) -> Self {
        Self { grid, level: LABEL_LEVEL, is_mask: true, is_side_guessed: false, options, context, known_stats: None }
    }

    /// Finds out whether the grid is a mask, and if so moves the level halfway, from where smoothing starts.
    pub fn at_halfway_if_mask(mut self) -> Result<Self> {
        if self.grid.source.access() == Access::Once {
            self.grid = self.context.rereadable(self.grid)?;
            self.known_stats = None;
        }
        let stats = self.stats()?;
        // A mask that is all set has one value.
        self.is_mask |= stats.range().is_some_and(|[min, max]| min == max);
        if let Some(values) =
            stats.two_values().filter(|&[low, high]| self.level.is_inside(low) != self.level.is_inside(high))
        {
            if self.level.value != halfway(values) {
                self.context.note(format!("a mask is smoothed from its halfway level, {}", exact(halfway(values))));
            }
            self.level.value = halfway(values);
            self.is_mask = true;
        }
        Ok(self)
    }

    pub fn settings(&self, transform: DAffine3) -> Settings {
        Settings { level: self.level, border: self.options.border, topology: self.options.topology, transform }
    }

    pub fn extraction(&self, transform: DAffine3) -> Result<Extraction<'_>> {
        let extraction = Extraction::new(&self.grid, self.settings(transform))?;
        if extraction.clearance() > NOTABLE_CLEARANCE {
            self.context.warn(format!(
                "32-bit floats are coarse for this grid, so vertices move by up to {:.0}% of a step; {}",
                100.0 * extraction.clearance(),
                precision_advice(&self.grid.header.placement.transformed(transform), self.grid.header.dims)
            ));
        }
        Ok(extraction)
    }

    /// The surface in its final place, simplified on the way if there is a `max_error`.
    pub fn patches(&self, transform: &Transform, max_error: Option<f64>) -> Result<Patches<'_>> {
        let extraction = self.extraction(transform.combined())?;
        let Some(max_error) = max_error else { return Ok(Patches::AsMeshed(Box::new(extraction))) };
        let (header, caps) = (&self.grid.header, self.caps(transform, &extraction));
        let placement = header.placement.transformed(transform.combined());
        let stream = SimplifiedStream::new(extraction, &placement, header.dims, caps, transform.placing, max_error);
        Ok(Patches::Simplified(Box::new(stream), transform.volume_scale(), self.context))
    }

    fn caps(&self, transform: &Transform, extraction: &Extraction) -> Caps {
        let header = &self.grid.header;
        let placement = header.placement.transformed(transform.combined());
        Caps::new(&placement, header.dims, self.options.border, extraction.clearance())
    }

    /// The extraction, with what refining needs to know of the grid. To smooth a mask, it has the site of each vertex.
    pub fn extraction_to_refine(
        &self,
        transform: &Transform,
        refine: &RefineOptions,
    ) -> Result<(Extraction<'_>, Provenance)> {
        let extraction = self.extraction(transform.combined())?;
        let mask_grid = self.is_mask.then(|| MaskGrid {
            placement: self.grid.header.placement.transformed(transform.conversion),
            dims: self.grid.header.dims,
            border: self.options.border,
            clearance: extraction.clearance(),
        });
        let provenance = Provenance { mask_grid, caps: self.caps(transform, &extraction), is_grid: true };
        Ok((if self.is_mask && refine.smooth > 0 { extraction.with_sites() } else { extraction }, provenance))
    }

    /// For a pipe, this covers only what has been read so far.
    pub fn stats(&self) -> Result<SampleStats> {
        match &self.known_stats {
            Some(stats) => Ok(lock(stats).clone()),
            None => self.grid.stats(&self.context.progress(Stage::Reading)),
        }
    }

    pub fn note_missing(&self, totals: SlabTotals) {
        match totals.missing {
            0 => {}
            1 => self.context.note("1 sample is missing (NaN or no-data) and counts as outside"),
            count => self.context.note(format!("{count} samples are missing (NaN or no-data) and count as outside")),
        }
    }

    /// For a result that encloses the whole grid, which suggests that the side was guessed wrongly.
    pub fn warn_of_enclosing(&self) {
        let other = if self.level.inside == Inside::Above { Inside::Below } else { Inside::Above }.name();
        if self.is_side_guessed {
            self.context.warn(format!(
                "the inside covers the whole border of the grid; if the object is on the other side, give {INSIDE} {other}"
            ));
        }
    }

    /// Warns where the border of the grid has shaped the surface in a way that the user is unlikely to want.
    fn check_border(&self, totals: SlabTotals) {
        let header = &self.grid.header;
        let [nx, ny, nz] = header.dims.map(|side| side as f64);
        let covered = totals.border_crossings as f64 / (2.0 * (nx * ny + ny * nz + nz * nx));
        if covered > 0.95 && totals.crosses_between_samples {
            self.warn_of_enclosing();
        }
        if header.content == Content::Distances && self.level.value > 0.0 && covered > 0.0 {
            self.context.warn(format!(
                "the offset surface leaves the grid, and is cut off there; sample the distances with more {PADDING} or wider {BOUNDS}"
            ));
        }
    }

    /// Warns of a level that turned out not to suit the samples, and refuses an empty result.
    /// `result` is what a message calls it.
    pub fn check_result(&self, totals: SlabTotals, is_empty: bool, result: &str) -> Result<()> {
        self.note_missing(totals);
        self.check_border(totals);
        let is_refused = is_empty && !self.options.allow_empty;
        // Only a suspicious result is worth another pass over the samples.
        if !is_refused && (totals.crosses_between_samples || !self.context.wants_notices()) {
            return Ok(());
        }
        let stats = self.stats()?;
        let level = exact(self.level.value);
        if let Some(values) = stats.two_values().filter(|values| values.contains(&self.level.value)) {
            self.context.warn(format!(
                "level {level} is one of the mask's two values, which puts the surface on the samples; \
                 {LEVEL} {} lies halfway",
                exact(halfway(values))
            ));
        }
        let range = match stats.range() {
            Some([min, max]) => format!("the samples run from {} to {}", rounded(min), rounded(max)),
            None => "every sample is missing".into(),
        };
        if is_refused {
            bail!(Empty, "level {level} gives no {result}: {range}; choose another {LEVEL}, or pass {ALLOW_EMPTY}");
        }
        if stats.range().is_some_and(|ends| ends.into_iter().all(|end| self.level.is_inside(end))) {
            self.context.warn(format!("every sample is inside at level {level}: {range}"));
        }
        Ok(())
    }
}
