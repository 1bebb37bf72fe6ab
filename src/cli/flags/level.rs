//! What is inside.

use clap::Args;

use super::named::Named;
use super::values;
use crate::error::{Error, Result};
use crate::grid::Inside;
use crate::march::{Border, Topology};

#[derive(Args)]
#[command(next_help_heading = "The surface")]
pub struct LevelFlags {
    /// The value at which the surface passes; `contour` takes several [default: guessed]
    #[arg(id = "level", long, visible_alias = "iso", value_name = "L", value_parser = values::finite, allow_hyphen_values = true)]
    pub levels: Vec<f64>,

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
    pub allow_empty: bool,
}

/// A level and a side, as far as the user has given them.
pub type Given = (Option<f64>, Option<Inside>);

impl LevelFlags {
    /// The first level, and the side.
    pub fn given(&self) -> Given {
        let level = self.levels.first().copied();
        match self.sdf {
            true => (level.or(Some(0.0)), Some(Inside::Below)),
            false => (level, self.inside.map(|inside| inside.0)),
        }
    }

    pub fn only(&self) -> Result<Given> {
        match self.levels.len() {
            0 | 1 => Ok(self.given()),
            _ => Err(Error::usage("a mesh has one --level; only `contour` takes several")),
        }
    }

    pub fn topology(&self) -> Topology {
        self.topology.0
    }

    pub fn border(&self) -> Border {
        self.border.0
    }
}
