//! Turns the levels that are given by a rule into numbers.

use super::Survey;
use crate::options::{LEVEL, Threshold};
use crate::plan::{LevelRequest, Levels, Plan};
use crate::run::{Context, Reader};
use isomarch_core::error::{Result, empty};
use isomarch_core::grid::SampleStats;
use isomarch_core::number::{exact, rounded};
use isomarch_core::observer::Stage;

const BONE: f64 = 300.0;
const SKIN: f64 = -300.0;

/// Says what a rule has given. Only a level in deviations needs the statistics.
pub fn request_of(
    threshold: Threshold,
    levels: &Levels,
    stats: &SampleStats,
    context: &Context,
) -> Result<LevelRequest> {
    let side = levels.side_of(threshold);
    let (value, reason) = match threshold {
        Threshold::Value(value) => return Ok((Some(value), side)),
        Threshold::Sigmas(count) => {
            let Some((mean, deviation)) = stats.mean().zip(stats.deviation()) else {
                return Err(empty(
                    "every sample is missing, so there is no deviation",
                    format!("give {LEVEL} a number"),
                ));
            };
            (
                mean + count * deviation,
                format!("the mean is {}, and the deviation {}", rounded(mean), rounded(deviation)),
            )
        }
        Threshold::Bone => (BONE, "Hounsfield units, for CT".into()),
        Threshold::Skin => (SKIN, "Hounsfield units, for CT".into()),
    };
    context.note(format!("level {threshold} is {} ({reason})", exact(value)));
    Ok((Some(value), side))
}

/// The levels of one grid, and a reader that can still give it.
pub fn requests<'a>(plan: &Plan, mut reader: Reader<'a>, context: &Context) -> Result<(Vec<LevelRequest>, Reader<'a>)> {
    let mut stats = SampleStats::default();
    if plan.levels.has_sigmas() {
        reader = reader.reopenable()?;
        let grid = reader.open(&context.unobserved())?;
        let of_all = || grid.stats_with_deviation(&context.progress(Stage::Reading));
        stats = Survey::of_mask(&grid, plan, context)?.map_or_else(of_all, Ok)?;
    }
    let request = |&threshold: &Threshold| request_of(threshold, &plan.levels, &stats, context);
    let requests = plan.levels.thresholds.iter().map(request).collect::<Result<Vec<_>>>()?;
    let reader = reader.for_levels(requests.iter().filter_map(|&(level, _)| level));
    Ok((requests, reader))
}
