//! `isomarch info`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::flags::{GridFlags, ReportFlags};
use crate::cli::record::Record;
use crate::error::{InFile, Result};
use crate::grid::LevelChoice;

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
    grid: GridFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Info {
    pub fn run(&self, console: &Console) -> Result<()> {
        let input = self.grid.input(self.path.as_deref())?;
        let (format, grid) = self.grid.open(&input, console).in_file(&input.name)?;
        let stats = grid.stats(&console.progress("reading")).in_file(&input.name)?;
        let header = &grid.header;
        let record = Record::default()
            .with("format", format)
            .grid(header)
            .with("min", stats.finite_range().map(|[min, _]| min))
            .with("max", stats.finite_range().map(|[_, max]| max))
            .with("mean", stats.mean())
            .with("missing", stats.missing)
            .level(Some(LevelChoice::new(header, &stats, None, None).level));
        self.report.report(console, false).print(&record)
    }
}
