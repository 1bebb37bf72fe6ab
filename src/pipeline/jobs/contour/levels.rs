//! The levels or bands that are outlined.

use super::ContourOptions;
use crate::error::{Result, bail};
use crate::geometry::round_decimal;
use crate::grid::{Grid, Inside, Level};
use crate::hint::{BANDS, EVERY, LEVEL};
use crate::march::Region;
use crate::number::rounded;
use crate::pipeline::edit::Form;
use crate::pipeline::{Context, Isosurface, Pipeline};

const MAX_LEVELS: f64 = 10_000.0;

impl ContourOptions {
    pub(super) fn regions<'a>(
        &self,
        grid: Grid<'a>,
        pipeline: &'a Pipeline,
        context: &'a Context,
    ) -> Result<(Isosurface<'a>, Vec<Region>)> {
        let mut levels = self.levels.clone();
        if self.bands && self.every.is_none() && levels.len() < 2 {
            bail!(InvalidOptions, "{BANDS} needs two levels; repeat {LEVEL}, or give {EVERY}");
        }
        let (level, inside) = pipeline.surface.level_request();
        // For several levels, any number but 0 stands in to prevent a guess.
        let is_single = self.every.is_none() && levels.len() < 2;
        let level = if is_single { levels.first().copied().or(level) } else { Some(1.0) };
        let inside = inside.or(self.bands.then_some(Inside::Above));
        let grid = if self.every.is_some() { context.rereadable(grid)? } else { grid };
        if let Some(option) = pipeline.edit.region_step(Form::Samples).filter(|_| !is_single) {
            bail!(InvalidOptions, "{option} works on the inside of one level, so it cannot be used with several");
        }
        let editor = pipeline.editor(&grid.header, pipeline.place.for_grid(&grid.header, context)?, context);
        let mut isosurface = match pipeline.edit.range {
            Some(_) => pipeline.choose_level(grid, context)?,
            None => Isosurface::new(grid, (level, inside), &pipeline.surface, context)?,
        };
        isosurface = pipeline.sharpened(isosurface, context)?;
        if is_single {
            let isosurface = editor.edit(isosurface, Form::Samples)?;
            let region = Region::Inside(isosurface.level_in_grid());
            return Ok((isosurface, vec![region]));
        }
        if let Some(step) = self.every {
            levels = multiples(step, isosurface.stats()?.finite_range().unwrap_or([f64::NAN; 2]), self.bands)?;
        }
        (isosurface.grid, _) = editor.values_and_mask(isosurface.grid)?;
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        isosurface.level.value = levels[0];
        let regions: Vec<_> = match self.bands {
            true => levels.windows(2).map(|pair| Region::Band([pair[0], pair[1]])).collect(),
            false => levels.iter().map(|&value| Region::Inside(Level { value, ..isosurface.level })).collect(),
        };
        if regions.is_empty() {
            bail!(OptionMismatch, "a band needs two different levels, and there is only {}", rounded(levels[0]));
        }
        Ok((isosurface, regions))
    }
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
