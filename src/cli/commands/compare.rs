//! `isomarch compare`

use std::path::{Path, PathBuf};

use clap::Args;

use crate::Pipeline;
use crate::cli::Outcome;
use crate::cli::console::Console;
use crate::cli::flags::{ModelFlags, ReportFlags};
use isomarch_core::error::{Result, bail};

/// Measure how far two surfaces are apart. The flags apply to both
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch compare original.stl simplified.stl
  isomarch compare truth.nii.gz predicted.nii.gz --labels --csv")]
pub struct Compare {
    /// A mesh or a volume, or - for standard input
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The other one
    #[arg(value_name = "B", required_unless_present = "expr")]
    path: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Compare {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        if self.first == Path::new("-") && self.path.as_ref() == Some(&self.first) {
            bail!(InvalidOptions, "only one of the two can come from standard input");
        }
        let first = self.model.source(&[&self.first])?;
        let second = self.model.source(self.path.as_slice())?;
        let pipeline = Pipeline { shares_options: true, ..self.model.added_to(pipeline) };
        self.report.print_batch(&pipeline.compare(&first, &second)?, console, false)
    }
}
