//! What is done to a mesh before it is placed.

use std::num::NonZeroUsize;

use clap::Args;

use super::values::{self, Parsed};
use crate::{RefineOptions, Simplify};

#[derive(Args)]
#[command(next_help_heading = "Refining the mesh, in this order")]
pub struct RefineFlags {
    /// Keep only the N largest bodies, with their cavities [default: 1]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    largest: Option<NonZeroUsize>,

    /// Drop bodies of less than this volume
    #[arg(long, value_name = "V", value_parser = values::not_negative, allow_hyphen_values = true)]
    min_volume: Option<f64>,

    /// Fill the cavities, and drop what is in them
    #[arg(long)]
    fill_cavities: bool,

    /// Smooth, and keep the volume [default: 30 passes]
    #[arg(long, value_name = "PASSES", num_args = 0..=1, require_equals = true, default_missing_value = "30")]
    #[arg(value_parser = clap::value_parser!(u16).range(..=10_000))]
    smooth: Option<u16>,

    /// Keep this percentage of the triangles, or so many
    #[arg(long, value_name = "10%|TRIANGLES", value_parser = amount, allow_hyphen_values = true)]
    simplify: Option<Simplify>,

    /// Simplify, but move the surface by no more than this
    #[arg(long, value_name = "DISTANCE", value_parser = values::not_negative, allow_hyphen_values = true)]
    max_error: Option<f64>,
}

fn amount(text: &str) -> Parsed<Simplify> {
    let amount = match text.strip_suffix('%') {
        Some(percent) => {
            Some(values::positive(percent)? / 100.0).filter(|&fraction| fraction <= 1.0).map(Simplify::Fraction)
        }
        None => text.parse().ok().filter(|&count| count > 0).map(Simplify::Triangles),
    };
    amount.ok_or("give a percentage such as 10%, or a number of triangles".into())
}

impl RefineFlags {
    pub fn options(&self) -> RefineOptions {
        RefineOptions {
            largest: self.largest.map(usize::from),
            min_volume: self.min_volume,
            fill_cavities: self.fill_cavities,
            smooth: self.smooth.map_or(0, usize::from),
            simplify: self.simplify,
            max_error: self.max_error,
        }
    }
}
