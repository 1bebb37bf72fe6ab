//! `isomarch render`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::flags::{BinaryOutputFlags, CameraFlags, ModelFlags};
use isomarch_core::error::Result;

/// Draw a mesh or a volume's surface as a PNG
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch render scan.nii.gz --view sheet --ortho -o check.png
  isomarch render part.stl --style traced --size 1600x900 -o part.png")]
pub struct Render {
    /// Volumes, meshes or a folder of them, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "expr")]
    path: Vec<PathBuf>,
    #[command(flatten)]
    output: BinaryOutputFlags,
    #[command(flatten)]
    camera: CameraFlags,
    #[command(flatten)]
    model: ModelFlags,
}

impl Render {
    pub fn run(&self, pipeline: Pipeline) -> Result<()> {
        let source = self.model.source(&self.path)?;
        self.model.added_to(pipeline).render(&source, &self.camera.options(), &self.output.files.targets())
    }
}
