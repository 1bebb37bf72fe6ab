//! The levels or bands that are outlined.

use super::Contour;
use crate::cli::console::Console;
use crate::cli::record::number;
use crate::cli::volume::Volume;
use crate::error::{Error, Result, bail};
use crate::formats::{self, Input};
use crate::geometry::round_decimal;
use crate::grid::{Grid, Level};
use crate::march::Region;

const MAX_LEVELS: f64 = 10_000.0;

impl Contour {
    pub(super) fn regions<'a>(
        &'a self,
        grid: Grid<'static>,
        input: &Input,
        console: &'a Console,
    ) -> Result<(Volume<'a>, Vec<Region>)> {
        let (level, inside) = self.level.given();
        let inside = inside.or(self.bands.then_some(Default::default()));
        let mut levels = self.level.levels.clone();
        if self.bands && self.every.is_none() && levels.len() < 2 {
            return Err(Error::usage("--bands needs two levels; repeat --level, or give --every"));
        }
        let grid = if self.every.is_some() { formats::grid::rereadable(grid, input)? } else { grid };
        // With --every the levels come from the range, and none is to be guessed.
        let mut volume = Volume::new(grid, input, (level.or(self.every), inside), &self.level, console)?;
        match self.every {
            Some(step) => levels = multiples(step, volume.stats()?.finite_range().unwrap_or([f64::NAN; 2]))?,
            None if levels.is_empty() => levels.push(volume.level.value),
            None => {}
        }
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        volume.level.value = levels[0];
        let regions: Vec<_> = match self.bands {
            true => levels.windows(2).map(|pair| Region::Band([pair[0], pair[1]])).collect(),
            false => levels.iter().map(|&value| Region::Inside(Level { value, ..volume.level })).collect(),
        };
        if regions.is_empty() {
            bail!("a band needs two different levels, and there is only {}", number(levels[0]));
        }
        Ok((volume, regions))
    }
}

fn multiples(step: f64, [min, max]: [f64; 2]) -> Result<Vec<f64>> {
    let (first, last) = (round_decimal(min / step).ceil(), round_decimal(max / step).floor());
    match last - first + 1.0 {
        count @ 1.0..=MAX_LEVELS => {
            Ok((0..count as u32).map(|index| round_decimal((first + f64::from(index)) * step) + 0.0).collect())
        }
        count if count > MAX_LEVELS => {
            bail!(
                "--every {step:?} makes {count:.0} levels, past the limit of {MAX_LEVELS}; the samples run from {} to {}",
                number(min),
                number(max)
            )
        }
        _ => bail!("no multiple of {step:?} lies among the samples, which run from {} to {}", number(min), number(max)),
    }
}
