//! Chooses the points at which a function is sampled.

use glam::DVec3;
use itertools::Itertools;

use super::per_axis;
use crate::options::{BOUNDS, RESOLUTION, ReadOptions, SPACING};
use crate::run::{Context, Reader};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem};
use isomarch_core::grid::{Grid, Level};
use isomarch_core::number::rounded;
use isomarch_ops::distance::{Density, Formula, Function, Sampling, Unbounded};

const DEFAULT_RESOLUTION: u32 = 128;
/// The most that is chosen without being asked for.
pub const MAX_RESOLUTION: u32 = 1024;
/// With so many steps across a wall, no crossed edge reaches past its middle, so it keeps its thickness.
pub const STEPS_IN_WALL: f64 = 2.0;

impl ReadOptions {
    /// That which is given.
    pub(crate) fn density(&self) -> Result<Option<Density>> {
        match per_axis(&self.spacing, None) {
            Some(steps) => Ok(Some(Density::Spacing(steps.into()))),
            None if self.spacing.is_empty() => Ok(self.resolution.map(Density::Resolution)),
            None => bail!(InvalidOptions, "{SPACING} needs one value or three"),
        }
    }
}

/// The sampling of the density that is given. Without one, the resolution is `least`, or more if `thin_walls` finds any.
/// `noun` is what a message calls those.
pub fn holding_walls(
    (given, least): (Option<Density>, u32),
    sampling_of: impl Fn(Density) -> Sampling,
    thin_walls: impl Fn(Sampling) -> Vec<f64>,
    noun: &str,
    context: &Context,
) -> Sampling {
    let sampling = sampling_of(given.unwrap_or(Density::Resolution(least)));
    let walls = thin_walls(sampling);
    let Some(&thinnest) = walls.first() else { return sampling };
    let needed = |wall: f64| {
        let step = |count| sampling_of(Density::Resolution(count)).coarsest_step();
        let counts = std::iter::successors(Some(8), |count| Some(count + (count / 50).max(1)));
        counts
            .take_while(|&count| count < 1 << 24)
            .find(|&count| STEPS_IN_WALL * step(count) <= wall)
            .unwrap_or(1 << 24)
    };
    let held = walls.iter().copied().filter(|_| given.is_none()).find(|&wall| needed(wall) <= MAX_RESOLUTION);
    let short = |wall: f64| format!("{wall:.1e}").parse().map_or_else(|_| rounded(wall), rounded);
    if held != Some(thinnest) {
        let advice = match given {
            Some(Density::Spacing(_)) => format!("{SPACING} {}", short(0.95 * thinnest / STEPS_IN_WALL)),
            _ => format!("{RESOLUTION} {}", needed(thinnest)),
        };
        context.warn(format!(
            "a {noun} of {} is too thin for the samples, and may have holes or be lost; it needs {advice}",
            short(thinnest)
        ));
    }
    let Some(wall) = held else { return sampling };
    context.note(format!(
        "a {noun} of {} makes the resolution {}; set it with {RESOLUTION}",
        short(wall),
        needed(wall)
    ));
    sampling_of(Density::Resolution(needed(wall)))
}

impl Reader<'_> {
    /// `named_axes` are the storage axes of x, y and z. Without bounds, the grid covers `object`, if that is given.
    pub(crate) fn sample_formula<'a>(
        &self,
        formula: &'a Formula,
        object: Option<Bounds>,
        named_axes: [usize; 3],
        context: &Context,
    ) -> Result<Grid<'a>> {
        let (options, levels) = (&self.reading.options, &self.reading.levels);
        let is_auto = options.auto_bounds || (options.bounds.is_empty() && !formula.files().is_empty());
        let highest = levels.iter().copied().fold(0.0, f64::max);
        let object = match (is_auto && object.is_none()).then(|| formula.extent(highest)).transpose() {
            Ok(found) => object.or(found),
            Err(Unbounded::Empty) => {
                bail!(Empty, "the formula is nowhere negative, so it has no shape to put {BOUNDS} around")
            }
            Err(Unbounded::Endless(axis)) => bail!(
                OptionMismatch,
                "the shape is endless along {}, as far as can be told; intersect it with a box, or give {BOUNDS} as numbers",
                &"xyz"[axis..=axis]
            ),
        };
        let thin_walls = |sampling: Sampling| {
            let (bounds, values) = (sampling.bounds(), if levels.is_empty() { &[0.0] } else { &levels[..] });
            let Some(inside) = self.reading.walls.filter(|_| bounds.min.cmplt(bounds.max).all()) else { return vec![] };
            let levels = values.iter().unique_by(|value| value.to_bits()).map(|&value| Level { value, inside });
            let walls = levels.flat_map(|level| formula.thin_walls(level, bounds, sampling.coarsest_step()));
            walls.sorted_by(f64::total_cmp).collect()
        };
        let mut grid = self.sampling(object, thin_walls, context)?.grid(formula, named_axes)?;
        grid.header.repeats_ends = true;
        let system = formula.system().unwrap_or_default();
        grid.header.placement.system = CoordinateSystem { units: options.units.or(system.units), ..system };
        Ok(grid)
    }

    pub(super) fn sample_function<'a>(&self, function: &'a Function, context: &Context) -> Result<Grid<'a>> {
        let mut grid = self.sampling(None, |_| vec![], context)?.grid(function, [0, 1, 2])?;
        grid.header.repeats_ends = true;
        grid.header.placement.system.units = self.reading.options.units;
        Ok(grid)
    }

    /// Without bounds, it covers `object` with a margin, or else runs from −1 to 1.
    fn sampling(
        &self,
        object: Option<Bounds>,
        thin_walls: impl Fn(Sampling) -> Vec<f64>,
        context: &Context,
    ) -> Result<Sampling> {
        let options = &self.reading.options;
        let densities = (options.density()?, DEFAULT_RESOLUTION);
        let (first, last) = match (per_axis(&options.bounds, Some([0.0; 2])), object) {
            (Some(spans), _) => (spans.map(|span| span[0]).into(), spans.map(|span| span[1]).into()),
            (None, Some(object)) => {
                return Ok(holding_walls(
                    densities,
                    |density| Sampling::around(object, density),
                    thin_walls,
                    "wall",
                    context,
                ));
            }
            (None, None) => {
                context.note(format!("the function is sampled from -1 to 1; set that with {BOUNDS}"));
                (DVec3::NEG_ONE, DVec3::ONE)
            }
        };
        let sampling =
            holding_walls(densities, |density| Sampling::between(first, last, density), thin_walls, "wall", context);
        if sampling.extends_beyond(last) {
            context
                .note(format!("{SPACING} does not divide the bounds, so the last samples lie within a step past them"));
        }
        Ok(sampling)
    }
}
