//! A formula in place of a file, and how finely a field is sampled.

use clap::Args;
use glam::DVec3;

use super::values::PerAxis;
use crate::cli::console::Console;
use crate::distance::{Density, Formula, Sampling};
use crate::error::{Error, Result};
use crate::geometry::Bounds;
use crate::grid::Grid;

#[derive(Args)]
#[command(next_help_heading = "Formulas")]
pub struct FormulaFlags {
    /// A formula in x, y and z that is negative inside, in place of a file, such as 'union(sphere(0.5), torus(0.7, 0.1))'
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "path")]
    pub expr: Option<String>,
    /// How many samples to compute along the longest side [default: 128]
    #[arg(long, value_name = "N", conflicts_with = "spacing", allow_hyphen_values = true, value_parser = clap::value_parser!(u32).range(2..))]
    pub resolution: Option<u32>,
}

/// The flags `--spacing` and `--bounds`.
pub type Extent<'a> = (Option<&'a PerAxis<f64>>, Option<&'a PerAxis<[f64; 2]>>);

impl FormulaFlags {
    /// Without bounds, a box is sampled with a margin, and a formula from −1 to 1.
    pub fn sampling(&self, (spacing, bounds): Extent, object: Option<Bounds>, console: &Console) -> Result<Sampling> {
        let density = match spacing {
            Some(steps) => Density::Spacing(
                steps.or_flat(None).ok_or_else(|| Error::usage("--spacing needs one value or three"))?.into(),
            ),
            None => Density::Resolution(self.resolution.unwrap_or(128)),
        };
        let between = |first, last| {
            let sampling = Sampling::between(first, last, density);
            if sampling.passes(last) {
                console
                    .note_once("--spacing does not divide the bounds, so the last samples lie within a step past them");
            }
            sampling
        };
        Ok(match (bounds.and_then(|bounds| bounds.or_flat(Some([0.0; 2]))), object) {
            (Some(spans), _) => between(spans.map(|span| span[0]).into(), spans.map(|span| span[1]).into()),
            (None, Some(object)) => Sampling::around(object, density),
            (None, None) => {
                console.note_once("the formula is sampled from -1 to 1; set that with --bounds");
                between(DVec3::NEG_ONE, DVec3::ONE)
            }
        })
    }

    pub fn grid(&self, extent: Extent, named_axes: [usize; 3], console: &Console) -> Result<Grid<'static>> {
        let formula: Formula = self.expr.as_deref().unwrap_or_default().parse()?;
        self.sampling(extent, None, console)?.grid(formula, named_axes)
    }
}
