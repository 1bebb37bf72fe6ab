//! Prints results as aligned text, JSON or CSV.

use std::io::Write;

use super::layout::{merged, table};
use crate::report::{Columns, Row};
use isomarch_core::error::{InFile, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Silent,
    Text,
    Json,
    Csv,
}

/// Prints rows as they come.
pub struct Report {
    layout: Layout,
    /// Set when standard output carries a mesh.
    to_stderr: bool,
    has_printed: bool,
    /// The first rows set the columns of a CSV table.
    columns: Vec<String>,
    pub chosen: Columns,
}

impl Report {
    pub fn new(layout: Layout, to_stderr: bool) -> Self {
        Self { layout, to_stderr, has_printed: false, columns: vec![], chosen: Columns::default() }
    }

    /// Prints rows. In the text layout, several rows form a table.
    pub fn print(&mut self, rows: &[Row]) -> Result<()> {
        let selected =
            (!self.chosen.is_empty()).then(|| Vec::from_iter(rows.iter().map(|row| self.chosen.select(row.clone()))));
        let rows = selected.as_deref().unwrap_or(rows);
        if self.layout == Layout::Csv && !self.has_printed {
            self.columns = merged(rows.iter().map(|row| row.cells().into_iter().map(|(name, _)| name).collect()));
            self.columns.sort_by_key(|name| name == "error");
        }
        let text = match self.layout {
            Layout::Text if rows.len() > 1 => table(rows, selected.is_some()),
            _ => rows.iter().map(|row| self.format(row)).collect(),
        };
        self.write(&text)
    }

    fn format(&mut self, row: &Row) -> String {
        let is_first = !std::mem::replace(&mut self.has_printed, true);
        match self.layout {
            Layout::Silent => String::new(),
            Layout::Json => row.json() + "\n",
            Layout::Text => format!("{}{}", if is_first { "" } else { "\n" }, row.text()),
            Layout::Csv => {
                let cells = row.cells();
                let cell = |column| {
                    cells.iter().find(|(name, _)| name == column).map(|(_, text)| text.clone()).unwrap_or_default()
                };
                let mut writer = csv::Writer::from_writer(Vec::new());
                for line in
                    is_first.then(|| self.columns.clone()).into_iter().chain([self.columns.iter().map(cell).collect()])
                {
                    writer.write_record(line).expect("memory takes any row");
                }
                String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
            }
        }
    }

    fn write(&self, text: &str) -> Result<()> {
        match self.to_stderr {
            true => std::io::stderr().write_all(text.as_bytes()).in_file("standard error"),
            false => std::io::stdout().write_all(text.as_bytes()).in_file("standard output"),
        }
    }
}
