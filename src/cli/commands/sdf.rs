//! `isomarch sdf`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForDistances;
use crate::cli::flags::{Declared, ReportFlags, RequiredOutputFlags, SourceFlags};
use crate::options::values::NOT_NEGATIVE;
use isomarch_core::error::Result;

/// Sample the signed distance to a mesh, or a formula, into a grid: NRRD, NIfTI or .npy
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch sdf leaky.stl --resolution 256 -o part.nrrd
  isomarch sdf --expr 'difference(box(1.5),sphere(0.9))' -o cage.npy")]
pub struct Sdf {
    /// A mesh file, or - for standard input
    #[arg(value_name = "MESH", required_unless_present = "expr")]
    path: Option<PathBuf>,
    /// Leave this much more room around the mesh, for an offset
    #[arg(long, value_name = "D", allow_hyphen_values = true, conflicts_with_all = ["bounds", "expr"], help_heading = "Reading the input")]
    #[arg(value_parser = |text: &str| NOT_NEGATIVE.parse(text.as_ref()))]
    padding: Option<f64>,
    #[command(flatten)]
    output: RequiredOutputFlags,
    #[command(flatten)]
    declared: Declared<ForDistances>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Sdf {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<()> {
        let (options, files) = (self.declared.options(pipeline), &self.output.files);
        let (source, targets) = (self.source.open(self.path.as_slice())?, files.targets(&options));
        let summary = options.sample_distances(&source, self.padding.unwrap_or(0.0), &targets)?;
        self.report.print(&[summary], console, files.takes_stdout())
    }
}
