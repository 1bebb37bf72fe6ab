//! A grid with its level chosen, and what the user is told about that.

use std::sync::{Arc, Mutex};

use glam::DAffine3;

use super::console::Console;
use super::flags::{Given, LevelFlags};
use super::record::{exact, number};
use crate::error::{Result, bail};
use crate::formats::{Input, grid::rereadable};
use crate::grid::{Access, Grid, Inside, Level, LevelChoice, SampleStats, halfway};
use crate::march::{Extraction, Settings, SlabTotals};
use crate::parallel::lock;

/// Past this share of a step, keeping vertices apart moves them visibly.
const NOTABLE_CLEARANCE: f64 = 0.01;

pub struct Volume<'a> {
    pub grid: Grid<'static>,
    pub level: Level,
    /// The grid is known to have just two values.
    pub is_mask: bool,
    flags: &'a LevelFlags,
    console: &'a Console,
    /// What is known of the samples without another pass.
    seen: Option<Arc<Mutex<SampleStats>>>,
}

impl<'a> Volume<'a> {
    /// Guesses what the flags leave open, and says so.
    pub fn new(
        mut grid: Grid<'static>,
        input: &Input,
        (level, inside): Given,
        flags: &'a LevelFlags,
        console: &'a Console,
    ) -> Result<Self> {
        let mut stats = None;
        if LevelChoice::needs_stats(&grid.header, level, inside) {
            grid = rereadable(grid, input)?;
            stats = Some(grid.stats(&console.progress("reading"))?);
        }
        let choice = LevelChoice::new(&grid.header, &stats.clone().unwrap_or_default(), level, inside);
        let (value, side) = (exact(choice.level.value), choice.level.inside.name());
        match (level, inside) {
            (None, None) => console.note(format!(
                "guessed level {value} with the inside {side} it ({}); set them with --level and --inside",
                choice.reason
            )),
            (None, _) => console.note(format!("guessed level {value} ({}); set it with --level", choice.reason)),
            (_, None) => console.note(format!("guessed that the inside is {side} the level; set it with --inside")),
            _ => {}
        }

        let is_mask = choice.of_nonzero_mask || stats.as_ref().is_some_and(|stats| stats.two_values().is_some());
        let mut seen = stats.map(|stats| Arc::new(Mutex::new(stats)));
        if choice.of_nonzero_mask {
            grid = grid.nonzero_mask();
        } else if grid.source.access() == Access::Once {
            let (watched, stats) = grid.watched();
            (grid, seen) = (watched, Some(stats));
        }
        Ok(Self { grid, level: choice.level, is_mask, flags, console, seen })
    }

    /// Labels are cut halfway between their samples, as their masks would be.
    pub fn of_labels(grid: Grid<'static>, flags: &'a LevelFlags, console: &'a Console) -> Self {
        Self { grid, level: Level { value: 0.5, inside: Inside::Above }, is_mask: true, flags, console, seen: None }
    }

    /// Finds out whether the grid is a mask, and if so moves the level halfway, from where smoothing starts.
    pub fn centre_on_mask(mut self, input: &Input) -> Result<Self> {
        if self.grid.source.access() == Access::Once {
            (self.grid, self.seen) = (rereadable(self.grid, input)?, None);
        }
        let stats = self.stats()?;
        // A mask that is all set has one value.
        self.is_mask |= stats.range().is_some_and(|[min, max]| min == max);
        if let Some(values) = stats.two_values().filter(|&[low, high]| self.level.holds(low) != self.level.holds(high))
        {
            if self.level.value != halfway(values) {
                self.console.note(format!("a mask is smoothed from its halfway level, {}", exact(halfway(values))));
            }
            (self.level.value, self.is_mask) = (halfway(values), true);
        }
        Ok(self)
    }

    pub fn settings(&self, transform: DAffine3) -> Settings {
        Settings { level: self.level, border: self.flags.border(), topology: self.flags.topology(), transform }
    }

    pub fn extraction(&self, transform: DAffine3) -> Result<Extraction<'_>> {
        let extraction = Extraction::new(&self.grid, self.settings(transform))?;
        if extraction.clearance() > NOTABLE_CLEARANCE {
            self.console.warn(format!(
                "the grid is far from the origin for 32-bit floats, so vertices move by up to {:.0}% of a step; \
                 --center avoids that",
                100.0 * extraction.clearance()
            ));
        }
        Ok(extraction)
    }

    /// For a pipe, this covers only what has been read so far.
    pub fn stats(&self) -> Result<SampleStats> {
        match &self.seen {
            Some(seen) => Ok(lock(seen).clone()),
            None => self.grid.stats(&self.console.progress("reading")),
        }
    }

    pub fn remark_on_missing(&self, totals: SlabTotals) {
        match totals.missing {
            0 => {}
            1 => self.console.note("1 sample is missing (NaN or no-data) and counts as outside"),
            count => self.console.note(format!("{count} samples are missing (NaN or no-data) and count as outside")),
        }
    }

    /// Remarks on a level that turned out not to suit the samples, and refuses one that gave nothing.
    /// `lacking` names what there is none of.
    pub fn review(&self, totals: SlabTotals, lacking: Option<&str>) -> Result<()> {
        self.remark_on_missing(totals);
        let is_refused = lacking.is_some() && !self.flags.allow_empty;
        // Only a suspicious result is worth another pass over the samples.
        if !is_refused && (totals.crosses_between_samples || self.console.quiet) {
            return Ok(());
        }
        let stats = self.stats()?;
        let level = exact(self.level.value);
        if let Some(values) = stats.two_values().filter(|values| values.contains(&self.level.value)) {
            self.console.warn(format!(
                "level {level} is one of the mask's two values, which puts the surface on the samples; \
                 --level {} lies halfway",
                exact(halfway(values))
            ));
        }
        let range = match stats.range() {
            Some([min, max]) => format!("the samples run from {} to {}", number(min), number(max)),
            None => "every sample is missing".into(),
        };
        if is_refused {
            let lacking = lacking.unwrap_or_default();
            bail!("level {level} gives no {lacking}: {range}; choose another --level, or pass --allow-empty");
        }
        if stats.range().is_some_and(|ends| ends.into_iter().all(|end| self.level.holds(end))) {
            self.console.warn(format!("every sample is inside at level {level}: {range}"));
        }
        Ok(())
    }
}
