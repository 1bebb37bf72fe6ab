//! Guesses what is not given of a level, and says so.

use crate::pipeline::surface::LevelRequest;
use crate::pipeline::{Context, Pipeline};
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header, Inside, Kind, LevelChoice, SampleStats};
use isomarch_core::hint::{INSIDE, LABELS, LEVEL};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;

/// What a pass over the samples has found.
#[derive(Debug, Default)]
pub struct Survey {
    pub all: SampleStats,
    /// Given if there is a mask, and the level depends on the samples.
    pub within_mask: Option<SampleStats>,
}

impl Pipeline {
    /// The survey that a request needs, and the same grid, fit for another pass.
    pub(in crate::pipeline) fn survey<'a>(
        &self,
        grid: Grid<'a>,
        request: LevelRequest,
        context: &Context,
    ) -> Result<(Grid<'a>, Option<Survey>)> {
        if !grid.needs_stats(request)? {
            return Ok((grid, None));
        }
        let (grid, all) = context.rereadable_with_stats(grid)?;
        let within_mask = if request.0.is_none() { self.stats_within_mask(&grid, context)? } else { None };
        Ok((grid, Some(Survey { all, within_mask })))
    }

    /// `None` if there is no mask. The grid must not have been edited.
    pub(in crate::pipeline) fn stats_within_mask(&self, grid: &Grid, context: &Context) -> Result<Option<SampleStats>> {
        let quiet = &Context { scene: None, ..context.unobserved() };
        let editor = self.editor(&grid.header, self.place.for_grid(&grid.header, quiet)?, quiet);
        let flags = editor.mask(&grid.header)?.map(|mask| mask.0.into_grid());
        flags.map(|flags| grid.stats_within(&flags, &context.progress(Stage::Reading))).transpose()
    }
}

impl Survey {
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
