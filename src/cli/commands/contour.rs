//! `isomarch contour`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForContours;
use crate::cli::flags::{Declared, OutputFlags, ReportFlags, SourceFlags};
use isomarch_core::error::Result;

/// Outline a flat grid, or planes through a volume, and print area and perimeter
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch contour dem.asc --every 10 -o map.geojson
  isomarch contour scan.nii.gz --level 300 --plane z=12.5 -o cut.svg
  isomarch contour cells.tif --labels --csv")]
pub struct Contour {
    /// The grid, or - for standard input
    #[arg(value_name = "GRID", required_unless_present = "expr")]
    path: Option<PathBuf>,

    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    declared: Declared<ForContours>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
    /// Print a row for each polygon
    #[arg(long, help_heading = "Printing results")]
    per_polygon: bool,
}

impl Contour {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<()> {
        let options = self.declared.options(pipeline);
        let (source, targets) = (self.source.open(self.path.as_slice())?, self.output.targets(&options));
        self.report.print(
            &options.contour_summaries(&source, &targets, self.per_polygon)?,
            console,
            self.output.takes_stdout(),
        )
    }
}
