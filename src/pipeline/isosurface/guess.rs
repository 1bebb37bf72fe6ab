//! Guesses what is not given of a level, and says so.

use crate::error::Result;
use crate::grid::{Content, Grid, Header, LevelChoice, SampleStats};
use crate::hint::{INSIDE, LEVEL};
use crate::number::exact;
use crate::pipeline::Context;
use crate::pipeline::surface::LevelRequest;

/// Taken literally, level 0 would put all of a mask inside.
const MAY_MEAN_NONZERO: LevelRequest = (Some(0.0), None);

/// Whether `settle_level` needs a pass over the samples.
pub fn needs_stats(grid: &Grid, request @ (level, inside): LevelRequest) -> Result<bool> {
    Ok(LevelChoice::needs_stats(&grid.header, level, inside)
        || (request == MAY_MEAN_NONZERO && (grid.header.content == Content::Labels || grid.may_be_mask()?)))
}

pub fn settle_level(
    header: &Header,
    stats: Option<&SampleStats>,
    request @ (level, inside): LevelRequest,
    context: &Context,
) -> LevelChoice {
    let has_zero_background = |stats: &SampleStats| stats.two_values().is_some_and(|[low, _]| low == 0.0);
    let means_nonzero =
        request == MAY_MEAN_NONZERO && (header.content == Content::Labels || stats.is_some_and(has_zero_background));
    let level = level.filter(|_| !means_nonzero);
    let choice = LevelChoice::new(header, stats.unwrap_or(&SampleStats::default()), level, inside);
    let (value, side, reason) = (exact(choice.level.value), choice.level.inside.name(), choice.reason);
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
    if inside.is_none() && stats.is_some_and(|stats| LevelChoice::has_stray_negatives(header, stats)) {
        context.warn(format!(
            "a few samples are negative, so the array is taken for a signed field; if it is a scan, give {LEVEL}, and {INSIDE} above"
        ));
    }
    choice
}
