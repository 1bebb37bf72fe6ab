//! The unit and the anatomical frame of the result.

use clap::Args;

use super::values;
use crate::error::{Result, bail};
use crate::geometry::{CoordinateSystem, Space, Unit};

#[derive(Args)]
#[command(next_help_heading = "Placing the result, in this order")]
pub struct ConversionFlags {
    /// Convert to this unit, such as mm
    #[arg(long, value_name = "U", value_parser = values::unit)]
    to_units: Option<Unit>,

    /// Convert to this anatomical frame
    #[arg(long, value_name = "ras|lps", value_parser = |name: &str| Space::named(name).ok_or("the frames are ras and lps"))]
    space: Option<Space>,
}

impl ConversionFlags {
    /// The tags of the result, for an input with these.
    pub fn applied_to(&self, system: CoordinateSystem) -> Result<CoordinateSystem> {
        if self.to_units.is_some() && system.units.is_none() {
            bail!("--to-units needs the input's unit, which the file does not give; state it with --units");
        }
        if self.space.is_some() && system.space.is_none() {
            bail!("--space needs the input's frame, which the file does not give; --rotate 0,0,180 swaps RAS and LPS");
        }
        let (units, space) = (self.to_units.or(system.units), self.space.or(system.space));
        // A map's coordinate system has a unit of its own.
        Ok(CoordinateSystem { units, space, epsg: system.epsg.filter(|_| units == system.units) })
    }
}
