//! All the flags that lead from a source to a model.

use std::path::Path;

use clap::Args;

use super::{GridFlags, LabelFlags, LevelFlags, PlaceFlags, RefineFlags};
use crate::error::{Result, bail};
use crate::{Pipeline, Source};

#[derive(Args)]
pub struct ModelFlags {
    #[command(flatten)]
    level: LevelFlags,
    #[command(flatten)]
    grid: GridFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    refine: RefineFlags,
    #[command(flatten)]
    place: PlaceFlags,
}

impl ModelFlags {
    pub fn added_to(&self, pipeline: Pipeline) -> Result<Pipeline> {
        if self.level.levels.len() > 1 {
            bail!(InvalidOptions, "a mesh has one --level; only `contour` takes several");
        }
        Ok(Pipeline {
            read: self.grid.options(),
            surface: self.labels.added_to(self.level.options()),
            refine: self.refine.options(),
            place: self.place.options(),
            ..pipeline
        })
    }

    pub fn source(&self, path: Option<&Path>) -> Result<Source<'static>> {
        self.grid.formula.source(path)
    }
}
