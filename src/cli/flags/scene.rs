//! Bodies and colours.

use std::path::PathBuf;

use clap::Args;

use super::values;
use crate::SceneOptions;

#[derive(Args)]
#[command(next_help_heading = "Objects and colours")]
pub struct SceneFlags {
    /// Make an object of each body, the largest first
    #[arg(long)]
    split: bool,

    /// The colour of each object in turn. May be repeated
    #[arg(long, visible_alias = "color", value_name = "NAME|#RRGGBB")]
    colour: Vec<String>,

    /// Colour the vertices by the values of another grid
    #[arg(long, visible_alias = "color-by", value_name = "FILE")]
    colour_by: Option<PathBuf>,

    /// The values at the ends of the colour map [default: the least and the greatest on the surfaces]
    #[arg(long, visible_alias = "color-range", value_name = "LO:HI", value_parser = values::ends, allow_hyphen_values = true)]
    colour_range: Option<[f64; 2]>,

    /// The colour map, such as magma, turbo or RdBu_r [default: viridis]
    #[arg(long, alias = "colourmap", value_name = "NAME")]
    colormap: Option<String>,
}

impl SceneFlags {
    pub fn options(&self) -> SceneOptions {
        SceneOptions {
            split: self.split,
            colour: self.colour.clone(),
            colour_by: self.colour_by.clone(),
            colour_range: self.colour_range,
            colormap: self.colormap.clone(),
        }
    }
}
