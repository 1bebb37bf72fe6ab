//! `isomarch compare`

use std::path::{Path, PathBuf};

use clap::Args;

use crate::Pipeline;
use crate::cli::Outcome;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForComparing;
use crate::cli::flags::{ColumnFlags, Declared, ReportFlags, SourceFlags};
use isomarch_core::error::{Result, bail};

/// Measure how far two surfaces are apart, and how much they overlap. Flags apply to both
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch compare original.stl simplified.stl
  isomarch compare truth.nii.gz predicted.nii.gz --labels --tolerance 2 --csv")]
pub struct Compare {
    /// A mesh or a volume, or - for standard input
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The mesh or volume to compare it with
    #[arg(value_name = "B", required_unless_present = "expr")]
    path: Option<PathBuf>,
    #[command(flatten)]
    declared: Declared<ForComparing>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    columns: ColumnFlags,
}

impl Compare {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        if self.first == Path::new("-") && self.path.as_ref() == Some(&self.first) {
            bail!(InvalidOptions, "only one of the two can come from standard input");
        }
        let first = self.source.open(&[&self.first])?;
        let second = self.source.open(self.path.as_slice())?;
        let (options, mut report) = (self.declared.options(pipeline), self.report.report(console, false));
        report.chosen = self.columns.columns();
        report.chosen.check_comparison(&options.compare)?;
        report.print_batch(&options.pipeline.compare(&first, &second, &options.compare)?, console)
    }
}
