//! How results are printed.

use clap::Args;

use crate::Failure;
use crate::cli::Outcome;
use crate::cli::console::{Console, as_flag};
use crate::cli::report::{Layout, Report};
use crate::report::{Columns, Row};
use isomarch_core::error::{ErrorKind, Result};

#[derive(Args)]
#[command(next_help_heading = "Printing results")]
pub struct ReportFlags {
    /// Print JSON, one object a line
    #[arg(long)]
    pub json: bool,

    /// Print a CSV table
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

#[derive(Args)]
pub struct ColumnFlags {
    /// Print only these keys, in this order. Naming a key turns on its measure
    #[arg(long, value_name = "A,B", help_heading = "Printing results")]
    columns: Vec<String>,
}

impl ColumnFlags {
    pub fn columns(&self) -> Columns {
        Columns::new(&self.columns)
    }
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

    /// The same for a batch.
    pub fn print_batch<T>(
        &self,
        outcomes: &[Result<T, Failure>],
        console: &Console,
        stdout_is_taken: bool,
    ) -> Result<Outcome>
    where
        Row: for<'a> From<&'a T>,
    {
        self.report(console, stdout_is_taken).print_batch(outcomes, console)
    }
}

impl Report {
    /// A batch has failed if one input has, or if all are empty.
    pub fn print_batch<T>(mut self, outcomes: &[Result<T, Failure>], console: &Console) -> Result<Outcome>
    where
        Row: for<'a> From<&'a T>,
    {
        let has_any = outcomes.iter().any(Result::is_ok);
        let errors = outcomes.iter().filter_map(|outcome| Some(&outcome.as_ref().err()?.error));
        let errors = Vec::from_iter(errors.filter(|error| error.kind() != ErrorKind::Empty || !has_any));
        errors.iter().for_each(|error| console.error(error));
        let row =
            |outcome: &Result<T, Failure>| outcome.as_ref().map_or_else(|failure| failure.row(as_flag), Row::from);
        match self.print(&Vec::from_iter(outcomes.iter().map(row))) {
            _ if !errors.is_empty() => Ok(Outcome::Failed),
            printed => printed.map(|()| Outcome::Done),
        }
    }
}
