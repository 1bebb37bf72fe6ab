//! The levels or bands that are outlined.

use super::ContourOptions;
use crate::pipeline::edit::Form;
use crate::pipeline::isosurface::Survey;
use crate::pipeline::{Context, Isosurface, Pipeline};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::round_decimal;
use isomarch_core::grid::{Grid, Inside, Kind, Level};
use isomarch_core::hint::{BANDS, EVERY, LEVEL};
use isomarch_core::march::Region;
use isomarch_core::number::rounded;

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
        let is_single = self.every.is_none() && levels.len() < 2;
        let inside = inside.or(self.bands.then_some(Inside::Above));
        let request =
            if is_single { (levels.first().copied().or(level), inside) } else { (Some(0.0), Some(Inside::Above)) };
        let grid = if is_single { grid } else { context.rereadable(grid)? };
        if let Some(option) = pipeline.edit.region_step(Form::Samples).filter(|_| !is_single) {
            bail!(InvalidOptions, "{option} works on the inside of one level, so it cannot be used with several");
        }
        let editor = pipeline.editor(&grid.header, pipeline.place.for_grid(&grid.header, context)?, context);
        let mut isosurface = match pipeline.edit.range {
            Some(_) => pipeline.choose_level(grid, context)?,
            None => Isosurface::new(grid, request, pipeline, context)?,
        };
        isosurface = pipeline.sharpened(isosurface, context)?;
        if is_single {
            let isosurface = editor.edit(isosurface, Form::Samples)?;
            let level = isosurface.level_in_grid();
            let mirrored = Level { value: -level.value, inside: Inside::Below };
            let mirrored = (isosurface.is_mirrored && level == isosurface.level).then_some(mirrored);
            return Ok((isosurface, mirrored.into_iter().chain([level]).map(Region::Inside).collect()));
        }
        let mut wants_stats = self.every.is_some();
        for &level in &levels {
            wants_stats = wants_stats || isosurface.grid.needs_stats((Some(level), inside))?;
        }
        let survey =
            Survey { all: if wants_stats { isosurface.stats()? } else { Default::default() }, within_mask: None };
        if let Some(step) = self.every {
            levels = multiples(step, survey.all.finite_range().unwrap_or([f64::NAN; 2]), self.bands)?;
        }
        let header = isosurface.grid.header.clone();
        // Contours at even steps have one side: above as on a map, unless they are distances.
        let is_of_distances = self.every.is_some() && Kind::of(&header, &survey.all) == Kind::Distances;
        let of_all = if is_of_distances { survey.choice(&header, (None, None)).level.inside } else { Inside::Above };
        let at = |value| match inside.or(self.every.map(|_| of_all)) {
            Some(inside) => Level { value, inside },
            None => Level { value, ..survey.choice(&header, (Some(value), None)).level },
        };
        (isosurface.grid, _) = editor.values_and_mask(isosurface.grid)?;
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        isosurface.level = at(levels[0]);
        let regions: Vec<_> = match self.bands {
            true => levels.windows(2).map(|pair| Region::Band([pair[0], pair[1]])).collect(),
            false => levels.iter().map(|&value| Region::Inside(at(value))).collect(),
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
