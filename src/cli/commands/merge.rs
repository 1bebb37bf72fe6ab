//! `isomarch merge`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::console::Console;
use crate::cli::flags::{MeshOutputFlags, ReportFlags};
use isomarch_core::error::Result;

/// Join the parts of a split job into the mesh of a single run. Without an output, only measure it
#[derive(Args)]
#[command(mut_arg("output", |output| output.required(false)))]
#[command(after_help = "Examples:
  isomarch mesh scan.zarr --level 300 --inside above --part 0/64 -o parts/0.ply
  isomarch merge parts/*.ply -o whole.stl")]
pub struct Merge {
    /// The files from `isomarch mesh --part`, in any order
    #[arg(value_name = "PART", required = true)]
    paths: Vec<PathBuf>,
    /// Accept parts that are all empty
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    output: MeshOutputFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Merge {
    pub fn run(&self, mut pipeline: Pipeline, console: &Console) -> Result<()> {
        pipeline.surface.allow_empty = self.allow_empty;
        let summary = pipeline.merge(&self.paths, &self.output.files.targets(), self.output.normals)?;
        self.report.print(&[summary], console, self.output.files.takes_stdout())
    }
}
