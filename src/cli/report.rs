//! Prints results as aligned text, JSON or CSV.

use std::io::Write;

use super::record::{Record, table};
use crate::error::{InFile, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Silent,
    Text,
    Json,
    Csv,
}

/// Prints records as they come.
pub struct Report {
    layout: Layout,
    /// Standard output is taken by a mesh.
    to_stderr: bool,
    has_printed: bool,
    /// The first record sets those of a CSV table.
    columns: Vec<String>,
}

impl Report {
    pub fn new(layout: Layout, to_stderr: bool) -> Self {
        Self { layout, to_stderr, has_printed: false, columns: vec![] }
    }

    pub fn print(&mut self, record: &Record) -> Result<()> {
        let text = self.form(record);
        self.write(&text)
    }

    /// Records with the same fields. As text, several make a table.
    pub fn print_table(&mut self, records: &[Record]) -> Result<()> {
        let text = match self.layout {
            Layout::Text if records.len() > 1 => table(records),
            _ => records.iter().map(|record| self.form(record)).collect(),
        };
        self.write(&text)
    }

    fn form(&mut self, record: &Record) -> String {
        let is_first = !std::mem::replace(&mut self.has_printed, true);
        match self.layout {
            Layout::Silent => String::new(),
            Layout::Json => record.json(),
            Layout::Text => format!("{}{}", if is_first { "" } else { "\n" }, record.text()),
            Layout::Csv => {
                let cells = record.cells();
                if is_first {
                    self.columns = cells.iter().map(|(name, _)| name.clone()).collect();
                }
                let cell = |column| {
                    cells.iter().find(|(name, _)| name == column).map(|(_, text)| text.clone()).unwrap_or_default()
                };
                let mut writer = csv::Writer::from_writer(Vec::new());
                for row in
                    is_first.then(|| self.columns.clone()).into_iter().chain([self.columns.iter().map(cell).collect()])
                {
                    writer.write_record(row).expect("memory takes any row");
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
