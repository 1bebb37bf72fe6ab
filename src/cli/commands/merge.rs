//! `isomarch merge`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForMerging;
use crate::cli::flags::{Declared, OutputFlags, ReportFlags};
use isomarch_core::error::Result;

/// Join the parts that `mesh --part` has made, or without -o only measure them
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch mesh scan.zarr --level 300 --inside above --part 0/64 -o parts/0.ply
  isomarch merge parts/*.ply -o whole.stl
  isomarch mesh cells.zarr --labels --smooth --max-error 40 --part 0/64 -o parts/0.ply
  isomarch merge parts/*.ply -o 'cells/{label}.ply'")]
pub struct Merge {
    /// The files from `isomarch mesh --part`, in any order
    #[arg(value_name = "PART", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    declared: Declared<ForMerging>,
    #[command(flatten)]
    report: ReportFlags,
}

impl Merge {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<()> {
        let options = self.declared.options(pipeline);
        let summaries = options.merge(&self.paths, &self.output.meshes(&options)?, None)?;
        self.report.print(&summaries, console, self.output.takes_stdout())
    }
}
