//! Guesses what is not given of a level, and says so.

use crate::options::{INSIDE, LABELS, LEVEL};
use crate::plan::{LevelRequest, Plan};
use crate::run::edit::Editor;
use crate::run::{Context, Task, Transform};
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header, Inside, Kind, LevelChoice, SampleStats};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;

/// What a pass over the samples has found.
#[derive(Debug, Default)]
pub struct Survey {
    pub all: SampleStats,
    /// Given if there is a mask, and the level depends on the samples.
    pub within_mask: Option<SampleStats>,
}

impl Survey {
    /// The survey that a task's level needs, and the same grid, fit for another pass.
    pub fn for_level<'a>(grid: Grid<'a>, task: &Task) -> Result<(Grid<'a>, Option<Self>)> {
        if !grid.needs_stats(task.level)? {
            return Ok((grid, None));
        }
        let (grid, all) = task.context.rereadable_with_stats(grid)?;
        let within_mask = if task.level.0.is_none() { Self::of_mask(&grid, task.plan, task.context)? } else { None };
        Ok((grid, Some(Self { all, within_mask })))
    }

    /// The statistics of the samples within the mask, if there is one. The grid must not have been edited.
    pub fn of_mask(grid: &Grid, plan: &Plan, context: &Context) -> Result<Option<SampleStats>> {
        let quiet = &Context { scene: None, ..context.unobserved() };
        let editor = Editor::new(plan, &grid.header, Transform::for_grid(plan, &grid.header, quiet)?, quiet);
        let flags = editor.mask(&grid.header)?.map(|mask| mask.0.into_grid());
        flags.map(|flags| grid.stats_within(&flags, &context.progress(Stage::Reading))).transpose()
    }

    /// Those within the mask, or else all.
    pub fn stats(&self) -> &SampleStats {
        self.within_mask.as_ref().unwrap_or(&self.all)
    }

    pub fn choice(&self, header: &Header, request: LevelRequest) -> LevelChoice {
        LevelChoice::new(header, &self.all, self.within_mask.as_ref(), request)
    }

    /// The choice, with a note unless it is what anybody would expect.
    pub fn settle(&self, header: &Header, request: LevelRequest, context: &Context) -> LevelChoice {
        let choice = self.choice(header, request);
        let (value, side, reason) = (exact(choice.level.value), choice.level.inside.name(), choice.reason);
        let is_above = choice.level.inside == Inside::Above;
        let note = match request {
            (Some(level), _) if level != choice.level.value => {
                format!("level {} lies on the samples of a mask, so the level is {value}", exact(level))
            }
            (None, _) if let Some(background) = choice.background => {
                format!(
                    "these are labels, and all that are not {background} make one surface; {LABELS} gives one for each"
                )
            }
            (None, _) if choice.is_mirrored => {
                format!("guessed the levels {value} and -{value} ({reason}); set them with {LEVEL}, given twice")
            }
            (None, inside) if matches!(choice.kind, Kind::Mask(_)) && (is_above || inside.is_some()) => return choice,
            (None, None) => {
                format!(
                    "guessed level {value} with the inside {side} it ({reason}); set them with {LEVEL} and {INSIDE}"
                )
            }
            (None, _) => format!("guessed level {value} ({reason}); set it with {LEVEL}"),
            (_, None) if !is_above => format!("guessed that the inside is below level {value}; set it with {INSIDE}"),
            _ => return choice,
        };
        context.note_on(reason, note);
        choice
    }
}
