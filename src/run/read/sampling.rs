//! Chooses the points at which a function is sampled.

use glam::DVec3;

use super::per_axis;
use crate::options::{BOUNDS, SPACING};
use crate::run::{Context, Reader};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem};
use isomarch_core::grid::Grid;
use isomarch_ops::distance::{Density, Field, Formula, Sampling, Unbounded};

const DEFAULT_RESOLUTION: u32 = 128;

impl Reader<'_> {
    pub(crate) fn sample_formula<'a>(
        &self,
        formula: &'a Formula,
        named_axes: [usize; 3],
        context: &Context,
    ) -> Result<Grid<'a>> {
        let options = &self.reading.options;
        let is_auto = options.auto_bounds || (options.bounds.is_empty() && !formula.files().is_empty());
        let object = match is_auto.then(|| formula.extent(self.reading.highest_level)).transpose() {
            Ok(object) => object,
            Err(Unbounded::Empty) => {
                bail!(Empty, "the formula is nowhere negative, so it has no shape to put {BOUNDS} around")
            }
            Err(Unbounded::Endless(axis)) => bail!(
                OptionMismatch,
                "the shape is endless along {}, as far as can be told; intersect it with a box, or give {BOUNDS} as numbers",
                &"xyz"[axis..=axis]
            ),
        };
        let mut grid = self.sample(formula, object, named_axes, context)?;
        let system = formula.system().unwrap_or_default();
        grid.header.placement.system = CoordinateSystem { units: options.units.or(system.units), ..system };
        Ok(grid)
    }

    /// Without bounds, the grid covers `object` with a margin, or else runs from −1 to 1.
    /// `named_axes` are the storage axes of x, y and z.
    pub(crate) fn sample<'a>(
        &self,
        field: &'a dyn Field,
        object: Option<Bounds>,
        named_axes: [usize; 3],
        context: &Context,
    ) -> Result<Grid<'a>> {
        let options = &self.reading.options;
        let density = match per_axis(&options.spacing, None) {
            Some(steps) => Density::Spacing(steps.into()),
            None if options.spacing.is_empty() => Density::Resolution(options.resolution.unwrap_or(DEFAULT_RESOLUTION)),
            None => bail!(InvalidOptions, "{SPACING} needs one value or three"),
        };
        let between = |first, last| {
            let sampling = Sampling::between(first, last, density);
            if sampling.extends_beyond(last) {
                context.note(format!(
                    "{SPACING} does not divide the bounds, so the last samples lie within a step past them"
                ));
            }
            sampling
        };
        let sampling = match (per_axis(&options.bounds, Some([0.0; 2])), object) {
            (Some(spans), _) => between(spans.map(|span| span[0]).into(), spans.map(|span| span[1]).into()),
            (None, Some(object)) => Sampling::around(object, density),
            (None, None) => {
                context.note(format!("the function is sampled from -1 to 1; set that with {BOUNDS}"));
                between(DVec3::NEG_ONE, DVec3::ONE)
            }
        };
        let mut grid = sampling.grid(field, named_axes)?;
        grid.header.placement.system.units = options.units;
        Ok(grid)
    }
}
