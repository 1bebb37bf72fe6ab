//! All the flags that lead from a source to a model.

use std::path::Path;

use clap::Args;

use super::{
    EditFlags, GridFlags, LabelFlags, LevelFlags, MeshEditFlags, PlaceFlags, RefineFlags, SceneFlags, SharpFlags,
};
use crate::{Pipeline, Source, SurfaceOptions};
use isomarch_core::error::Result;

#[derive(Args)]
pub struct ModelFlags {
    #[command(flatten)]
    level: LevelFlags,
    #[command(flatten)]
    sharp: SharpFlags,
    /// Give the faces of the voxels themselves
    #[arg(long, help_heading = "The surface")]
    blocky: bool,
    #[command(flatten)]
    grid: GridFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    edit: EditFlags,
    #[command(flatten)]
    mesh_edit: MeshEditFlags,
    #[command(flatten)]
    refine: RefineFlags,
    #[command(flatten)]
    scene: SceneFlags,
    #[command(flatten)]
    place: PlaceFlags,
}

impl ModelFlags {
    pub fn added_to(&self, pipeline: Pipeline) -> Pipeline {
        Pipeline {
            read: self.grid.options(),
            surface: SurfaceOptions {
                blocky: self.blocky,
                ..self.sharp.added_to(self.labels.added_to(self.level.options()))
            },
            edit: self.mesh_edit.added_to(self.edit.options()),
            refine: self.refine.options(),
            scene: self.scene.options(),
            place: self.place.options(),
            ..pipeline
        }
    }

    pub fn source(&self, paths: &[impl AsRef<Path>]) -> Result<Source<'static>> {
        self.grid.formula.source(paths)
    }
}
