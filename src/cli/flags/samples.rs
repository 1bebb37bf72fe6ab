//! All the flags that lead from a source to an edited grid.

use clap::Args;

use super::{EditFlags, GridFlags, LevelFlags};
use crate::{Pipeline, SurfaceOptions};

#[derive(Args)]
pub struct SampleFlags {
    #[command(flatten)]
    pub grid: GridFlags,
    #[command(flatten)]
    edit: EditFlags,
    /// Edit the samples as labels, though the file does not say that they are
    #[arg(long)]
    labels: bool,
    #[command(flatten)]
    level: LevelFlags,
}

impl SampleFlags {
    pub fn added_to(&self, pipeline: Pipeline) -> Pipeline {
        let surface = SurfaceOptions { labels: self.labels, ..self.level.options() };
        Pipeline { read: self.grid.options(), edit: self.edit.options(), surface, ..pipeline }
    }
}
