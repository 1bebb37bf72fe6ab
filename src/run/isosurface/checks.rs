//! What the user is told once a surface has been extracted, and why an empty one is refused.

use super::Isosurface;
use crate::options::{ALLOW_EMPTY, BOUNDS, GROW, INSIDE, LEVEL, SHARP};
use crate::run::clip::all_clipped;
use isomarch_core::error::{Error, Result, bail, empty};
use isomarch_core::grid::{Inside, SampleStats, halfway};
use isomarch_core::hint::PADDING;
use isomarch_core::march::{Border, Missing, SlabTotals};
use isomarch_core::number::{exact, rounded};
use isomarch_core::parallel::lock;

impl Isosurface<'_> {
    pub fn note_missing(&self, totals: SlabTotals) {
        match totals.missing {
            0 => {}
            // A mask makes samples missing on purpose.
            _ if self.plan.edits.mask_is_missing => {}
            count if self.plan.marching.missing == Missing::Open => {
                self.context.note(format!("the cells at {count} missing samples (NaN or no-data) are left out"))
            }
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

    /// For a border that has shaped the surface in a way that the user is unlikely to want.
    fn check_border(&self, totals: SlabTotals) -> Result<()> {
        if self.plan.marching.is_periodic {
            return Ok(());
        }
        let [nx, ny, nz] = self.grid.header.dims.map(|side| side as f64);
        let covered = totals.border_crossings as f64 / (2.0 * (nx * ny + ny * nz + nz * nx));
        if covered > 0.0 && self.is_offset_cut_off()? {
            bail!(
                OptionMismatch,
                "at level {} the surface leaves the grid, and would be cut off; use {GROW} at level 0, \
                 or sample the distances with more {PADDING} or wider {BOUNDS}",
                exact(self.level.value)
            );
        }
        if covered > 0.95 && totals.crosses_between_samples {
            self.warn_of_enclosing();
        }
        Ok(())
    }

    /// Whether the level is an offset from a shape that lies wholly within the grid. The surface must reach the border.
    fn is_offset_cut_off(&self) -> Result<bool> {
        let is_offset = self.level.inside == Inside::Below && self.level.value > 0.0 && self.edits.is_none();
        let is_meant = self.plan.marching.border == Border::Open || self.is_cropped;
        if !is_offset || is_meant || !(self.holds_distances || self.plan.levels.are_distances) {
            return Ok(false);
        }
        Ok(self.stats()?.encloses_negatives())
    }

    /// Warns of a level that turned out not to suit the samples, and refuses an empty result.
    /// `result` is what a message calls it.
    pub fn check_result(&self, totals: SlabTotals, is_empty: bool, result: &str) -> Result<()> {
        self.note_missing(totals);
        self.check_border(totals)?;
        if !is_empty && self.sharpening.as_ref().is_some_and(|sharpening| !sharpening.has_found_any()) {
            let cause = match (&self.edits, self.grid.source.function()) {
                (Some(_), _) => "editing the volume rounds them, so say it in a formula",
                (_, Some(_)) => "a smaller angle finds blunter ones",
                _ => "it needs samples that are distances, and faces a few steps wide",
            };
            self.context.note(format!("{SHARP} found no edge to restore; {cause}"));
        }
        let is_refused = is_empty && !self.plan.allows_empty;
        let changes = self.edits.as_ref().map(|edits| &edits.changes);
        changes.inspect(|changes| changes.note(self.context));
        if self.clips.as_ref().is_some_and(|clips| clips.note(self.context)) && is_refused {
            return Err(all_clipped());
        }
        changes.filter(|_| is_refused).map_or(Ok(()), |changes| changes.check_not_emptied())?;
        if self.edits.is_some() {
            return if is_refused { Err(self.nothing_to_edit(result)) } else { Ok(()) };
        }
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
        let range = range_in_words(&stats);
        if is_refused {
            return Err(empty(
                format!("level {level} gives no {result}: {range}"),
                format!("choose another {LEVEL}, or pass {ALLOW_EMPTY}"),
            ));
        }
        if stats.range().is_some_and(|ends| ends.into_iter().all(|end| self.level.is_inside(end))) {
            self.context.warn(format!("every sample is inside at level {level}: {range}"));
        }
        Ok(())
    }

    /// The samples as they were read are no longer at hand, so their range is given only if it is known.
    fn nothing_to_edit(&self, result: &str) -> Error {
        let range = self
            .known_stats
            .as_ref()
            .map_or("`isomarch info` gives the samples' range".into(), |stats| range_in_words(&lock(stats)));
        empty(
            format!("the edited grid has no {result} at level {}: {range}", exact(self.level.value)),
            format!("choose other values, or pass {ALLOW_EMPTY}"),
        )
    }
}

fn range_in_words(stats: &SampleStats) -> String {
    match stats.range() {
        Some([min, max]) => format!("the samples run from {} to {}", rounded(min), rounded(max)),
        None => "every sample is missing".into(),
    }
}
