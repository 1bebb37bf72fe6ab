//! What is inside.

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};

use super::values;
use crate::grid::Inside;
use crate::march::Border;

#[derive(Args)]
#[command(next_help_heading = "The surface")]
pub struct LevelFlags {
    /// The value at which the surface passes [default: guessed]
    #[arg(long, visible_alias = "iso", value_name = "L", value_parser = values::finite, allow_hyphen_values = true)]
    level: Option<f64>,

    /// The side of the level that is the object: above is sample >= L [default: guessed]
    #[arg(long, value_name = "SIDE", ignore_case = true)]
    inside: Option<Named<Inside>>,

    /// The samples are signed distances: --inside below, and level 0 unless one is given
    #[arg(long, conflicts_with = "inside")]
    sdf: bool,

    /// At the edge of the grid: close half a step outside the last samples, close on them, or stay open
    #[arg(long, ignore_case = true, default_value = "voxel")]
    border: Named<Border>,

    /// Accept a level that gives nothing
    #[arg(long)]
    pub allow_empty: bool,
}

/// Keeps clap's traits out of the library's public types.
#[derive(Clone, Copy)]
struct Named<T>(T, &'static str);

macro_rules! named {
    ($type:ident: $($variant:ident $name:literal),*) => {
        impl ValueEnum for Named<$type> {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self($type::$variant, $name)),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(self.1.into())
            }
        }
    };
}
named!(Inside: Above "above", Below "below");
named!(Border: Voxel "voxel", Sample "sample", Open "open");

impl LevelFlags {
    pub fn given(&self) -> (Option<f64>, Option<Inside>) {
        match self.sdf {
            true => (self.level.or(Some(0.0)), Some(Inside::Below)),
            false => (self.level, self.inside.map(|inside| inside.0)),
        }
    }

    pub fn border(&self) -> Border {
        self.border.0
    }
}
