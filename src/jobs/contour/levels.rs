//! The levels or bands that are outlined.

use crate::options::EVERY;
use crate::plan::LevelRequest;
use crate::run::Task;
use crate::run::edit::Editor;
use crate::run::isosurface::{Isosurface, Survey};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::round_decimal;
use isomarch_core::grid::{Grid, Inside, Kind, Level};
use isomarch_core::march::Region;
use isomarch_core::number::rounded;
use isomarch_core::observer::Stage;

const MAX_LEVELS: f64 = 10_000.0;

/// The edited grid, and the regions of one level: two if the guess has both signs.
pub fn of_one_level<'t>(grid: Grid<'t>, editor: Editor, task: &Task<'t>) -> Result<(Isosurface<'t>, Vec<Region>)> {
    let isosurface = editor.edit(Isosurface::new(grid, task)?.sharpened()?)?;
    let level = isosurface.level_in_grid();
    let mirrored = Level { value: -level.value, inside: Inside::Below };
    let mirrored = (isosurface.is_mirrored && level == isosurface.level).then_some(mirrored);
    Ok((isosurface, mirrored.into_iter().chain([level]).map(Region::Inside).collect()))
}

/// The edited grid, and the regions of several levels, in ascending order.
pub fn of_levels<'t>(
    grid: Grid<'t>,
    editor: Editor,
    requests: &[LevelRequest],
    task: &Task<'t>,
) -> Result<(Isosurface<'t>, Vec<Region>)> {
    let Task { plan, context, .. } = *task;
    let grid = context.rereadable(grid)?;
    let mut levels = match plan.contour.every {
        Some(step) => at_even_steps(step, &grid, task)?,
        None => with_sides(requests, &grid, task)?,
    };
    levels.sort_by(|a, b| a.value.total_cmp(&b.value));
    levels.dedup_by_key(|level| level.value);
    let regions: Vec<_> = match plan.contour.bands {
        true => levels.windows(2).map(|pair| Region::Band([pair[0].value, pair[1].value])).collect(),
        false => levels.iter().copied().map(Region::Inside).collect(),
    };
    if regions.is_empty() {
        bail!(OptionMismatch, "a band needs two different levels, and there is only {}", rounded(levels[0].value));
    }
    let mut isosurface = Isosurface::at(levels[0], grid, plan, context).sharpened()?;
    isosurface.grid = editor.values(isosurface.grid)?;
    Ok((isosurface, regions))
}

fn with_sides(requests: &[LevelRequest], grid: &Grid, Task { plan, context, .. }: &Task) -> Result<Vec<Level>> {
    let of_bands = plan.contour.bands.then_some(Inside::Above);
    let requests = Vec::from_iter(requests.iter().map(|&(value, side)| (value, of_bands.or(side))));
    let mut survey = Survey::default();
    for &request in &requests {
        if grid.needs_stats(request)? {
            survey.all = grid.stats(&context.progress(Stage::Reading))?;
            break;
        }
    }
    let level = |request @ (value, _): LevelRequest| {
        Some(Level { value: value?, ..survey.choice(&grid.header, request).level })
    };
    Ok(requests.into_iter().filter_map(level).collect())
}

/// They all have one side: above as on a map, unless the samples are distances.
fn at_even_steps(step: f64, grid: &Grid, Task { plan, context, .. }: &Task) -> Result<Vec<Level>> {
    let survey = Survey {
        all: grid.stats(&context.progress(Stage::Reading))?,
        within_mask: Survey::of_mask(grid, plan, context)?,
    };
    let inside = match plan.levels.inside {
        Some(inside) => inside,
        None if Kind::of(&grid.header, &survey.all) == Kind::Distances => {
            survey.choice(&grid.header, (None, None)).level.inside
        }
        None => Inside::Above,
    };
    let values = multiples(step, survey.stats().finite_range().unwrap_or([f64::NAN; 2]), plan.contour.bands)?;
    Ok(values.into_iter().map(|value| Level { value, inside }).collect())
}

/// The multiples of a step within a range, or with `encloses` those whose bands hold all of it.
fn multiples(step: f64, [min, max]: [f64; 2], encloses: bool) -> Result<Vec<f64>> {
    let [low, high] = [min, max].map(|end| round_decimal(end / step));
    let (first, last) = if encloses { (low.floor(), high.floor() + 1.0) } else { (low.ceil(), high.floor()) };
    let range = format!("from {} to {}", rounded(min), rounded(max));
    match last - first + 1.0 {
        count @ 1.0..=MAX_LEVELS => {
            Ok((0..count as u32).map(|index| round_decimal((first + f64::from(index)) * step) + 0.0).collect())
        }
        count if count > MAX_LEVELS => {
            bail!(
                TooLarge,
                "{EVERY} {step:?} makes {count:.0} levels, past the limit of {MAX_LEVELS}; the samples run {range}"
            )
        }
        _ => bail!(Empty, "no multiple of {step:?} lies among the samples, which run {range}"),
    }
}
