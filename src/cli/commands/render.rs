//! `isomarch render`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::flags::declared::ForModels;
use crate::cli::flags::{CameraFlags, Declared, RequiredOutputFlags, SourceFlags};
use isomarch_core::error::Result;

/// Draw a mesh, a volume's surface or slices through a volume as a PNG
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch render ct/ --slices --level 250 --clip z=40% -o check.png
  isomarch render scan.nii.gz --view sheet --ortho -o check.png
  isomarch render part.stl --style traced --size 1600x900 -o part.png")]
pub struct Render {
    /// Volumes, meshes or a folder of them, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "expr")]
    path: Vec<PathBuf>,
    #[command(flatten)]
    output: RequiredOutputFlags,
    #[command(flatten)]
    camera: CameraFlags,
    #[command(flatten)]
    declared: Declared<ForModels>,
    #[command(flatten)]
    source: SourceFlags,
}

impl Render {
    pub fn run(&self, pipeline: Pipeline) -> Result<()> {
        let options = self.declared.options(pipeline);
        let (source, targets) = (self.source.open(&self.path)?, self.output.files.targets(&options));
        match self.camera.slices {
            true => options.render_slices(&source, &self.camera.options(), &targets),
            false => options.render(&source, &self.camera.options(), &targets),
        }
    }
}
