//! How results are printed.

use clap::Args;

use crate::cli::console::Console;
use crate::cli::report::{Layout, Report};
use crate::error::Result;
use crate::report::Row;

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct ReportFlags {
    /// Print JSON, one object a line
    #[arg(long)]
    pub json: bool,

    /// Print a CSV table
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

impl ReportFlags {
    pub fn report(&self, console: &Console, stdout_is_taken: bool) -> Report {
        let layout = match (self.json, console.quiet) {
            (true, _) => Layout::Json,
            _ if self.csv => Layout::Csv,
            (_, true) => Layout::Silent,
            _ => Layout::Text,
        };
        Report::new(layout, stdout_is_taken)
    }

    /// Prints all the results of a command.
    pub fn print<T>(&self, results: &[T], console: &Console, stdout_is_taken: bool) -> Result<()>
    where
        Row: for<'a> From<&'a T>,
    {
        self.report(console, stdout_is_taken).print(&Vec::from_iter(results.iter().map(Row::from)))
    }
}
