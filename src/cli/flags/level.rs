//! What is inside.

use clap::Args;

use super::named::Named;
use super::values;
use crate::{Border, Inside, SurfaceOptions, Threshold, Topology};

#[derive(Args)]
#[command(next_help_heading = "The surface")]
pub struct LevelFlags {
    /// The value at which the surface passes, or 3sigma, bone or skin. May be repeated [default: guessed]
    #[arg(id = "level", long, visible_alias = "iso", value_name = "L", value_parser = values::threshold, allow_hyphen_values = true)]
    levels: Vec<Threshold>,

    /// The side of the level that is the object: above is sample >= L [default: guessed]
    #[arg(long, value_name = "SIDE", ignore_case = true)]
    inside: Option<Named<Inside>>,

    /// The samples are signed distances: --inside below, and level 0 unless one is given
    #[arg(long, conflicts_with = "inside")]
    sdf: bool,

    /// At the edge of the grid: close half a step outside the last samples, close on them, or stay open
    #[arg(long, ignore_case = true, default_value = "voxel")]
    border: Named<Border>,

    /// In ambiguous cells: keep inside corners apart, or follow the interpolant of the samples
    #[arg(long, ignore_case = true, default_value = "classic")]
    topology: Named<Topology>,

    /// Accept a level that gives nothing
    #[arg(long)]
    allow_empty: bool,
}

#[derive(Args)]
#[command(next_help_heading = "The surface")]
pub struct SharpFlags {
    /// Keep the edges and corners of a distance field or formula, where normals differ by more than this [default: 30]
    #[arg(long, value_name = "DEGREES", num_args = 0..=1, require_equals = true, default_missing_value = "30")]
    #[arg(value_parser = values::finite)]
    sharp: Option<f64>,
}

impl SharpFlags {
    pub fn added_to(&self, options: SurfaceOptions) -> SurfaceOptions {
        SurfaceOptions { sharp: self.sharp, ..options }
    }
}

impl LevelFlags {
    pub fn options(&self) -> SurfaceOptions {
        SurfaceOptions {
            level: self.levels.clone(),
            inside: self.inside.map(|inside| inside.0),
            sdf: self.sdf,
            border: self.border.0,
            topology: self.topology.0,
            allow_empty: self.allow_empty,
            ..SurfaceOptions::default()
        }
    }
}
