//! `isomarch convert`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::Outcome;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForConverting;
use crate::cli::flags::{Declared, ReportFlags, RequiredOutputFlags, SourceFlags};
use crate::jobs::Converted;
use isomarch_core::error::Result;

/// Change the format, unit or position of a mesh or a grid, or turn a mesh into a mask
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch convert ct/ -o ct.nii.gz
  isomarch convert part.obj --units in --to-units mm --simplify 25% -o part.3mf
  isomarch convert liver.stl --like ct/ -o liver.nii.gz")]
pub struct Convert {
    /// A grid, or meshes, or - for standard input
    #[arg(value_name = "IN", required_unless_present = "expr")]
    path: Vec<PathBuf>,

    #[command(flatten)]
    output: RequiredOutputFlags,
    #[command(flatten)]
    declared: Declared<ForConverting>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Convert {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        let (options, files) = (self.declared.options(pipeline), &self.output.files);
        let (source, targets) = (self.source.open(&self.path)?, files.targets(&options));
        match options.convert(&source, &targets)? {
            Converted::Mesh(summaries) => self.report.print_batch(&summaries, console, files.takes_stdout()),
            Converted::Grid(summary) => {
                self.report.print(&[summary], console, files.takes_stdout()).map(|()| Outcome::Done)
            }
        }
    }
}
