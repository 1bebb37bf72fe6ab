//! `isomarch info`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForSamples;
use crate::cli::flags::{Declared, ReportFlags, SourceFlags};
use isomarch_core::error::Result;

/// Print a grid's format, size, placement and range, and suggest a level
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch info scan.nii.gz
  isomarch info ct.raw --shape 512,512,300 --dtype int16 --json")]
pub struct Info {
    /// The grid, or - for standard input
    #[arg(value_name = "GRID", required_unless_present = "expr")]
    path: Option<PathBuf>,

    #[command(flatten)]
    declared: Declared<ForSamples>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Info {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<()> {
        let source = self.source.open(self.path.as_slice())?;
        self.report.print(&[self.declared.options(pipeline).info(&source)?], console, false)
    }
}
