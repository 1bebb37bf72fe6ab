//! The unit and the anatomical frame of the result.

use clap::Args;

use super::values;
use crate::{PlaceOptions, Space, Unit};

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
    pub fn options(&self, center: bool) -> PlaceOptions {
        PlaceOptions { to_units: self.to_units, space: self.space, center, ..PlaceOptions::default() }
    }
}
