//! Where results are written, and in which format.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::options::JobOptions;
use crate::output::meshes::MeshOutputs;
use isomarch_core::error::Result;
use isomarch_formats::{Target, Targets};

#[derive(Args)]
#[command(next_help_heading = "Writing files")]
pub struct OutputFlags {
    /// Where to write, or - for standard output; the extension picks the format. May be repeated
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,

    /// The format of standard output, or of a file whose extension names none [default: ply; nrrd for a grid, png for a picture]
    #[arg(long)]
    format: Option<String>,
}

#[derive(Args)]
#[command(mut_arg("output", |output| output.required(true)))]
pub struct RequiredOutputFlags {
    #[command(flatten)]
    pub files: OutputFlags,
}

impl OutputFlags {
    pub fn takes_stdout(&self) -> bool {
        self.output.iter().any(|path| target(path) == Target::Stdout)
    }

    pub fn targets(&self, options: &JobOptions) -> Targets {
        Targets {
            all: self.output.iter().map(|path| target(path)).collect(),
            format: self.format.clone(),
            ascii: options.write.ascii,
        }
    }

    pub fn meshes(&self, options: &JobOptions) -> Result<MeshOutputs> {
        MeshOutputs::of_targets(&self.targets(options), options.write.normals)
    }
}

pub fn target(path: &Path) -> Target {
    if path == Path::new("-") || path == Path::new("/dev/stdout") { Target::Stdout } else { Target::Path(path.into()) }
}
