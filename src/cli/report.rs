//! Results, as aligned text or as JSON.

use std::io::Write;

use serde_json::{Map, Value};

use super::console::printable;
use crate::error::{InFile, Result};
use crate::geometry::Unit;

/// The facts about one thing, in the order in which they are printed.
#[derive(Debug, Clone, Default)]
pub struct Record {
    fields: Vec<Field>,
    units: Option<Unit>,
}

#[derive(Debug, Clone)]
struct Field {
    key: &'static str,
    value: Value,
    /// 1 for a length, 2 for an area, and so on; 0 for anything without a unit.
    power: usize,
}

impl Record {
    pub fn with(self, key: &'static str, value: impl Into<Value>) -> Self {
        self.measure(key, value, 0)
    }

    /// A value in the record's unit, raised to this power.
    pub fn measure(mut self, key: &'static str, value: impl Into<Value>, power: usize) -> Self {
        self.fields.push(Field { key, value: value.into(), power });
        self
    }

    pub fn units(self, units: Option<Unit>) -> Self {
        Self { units, ..self.with("units", units.map(Unit::name)) }
    }

    fn json(&self) -> String {
        let object: Map<_, _> = self.fields.iter().map(|field| (field.key.into(), field.value.clone())).collect();
        format!("{}\n", Value::from(object))
    }

    fn text(&self) -> String {
        let width = self.fields.iter().map(|field| field.key.len()).max().unwrap_or(0) + 2;
        let line = |Field { key, value, power }: &Field| {
            let text = match (*key, value) {
                ("bounds", Value::Array(ends)) => ends.iter().map(words).collect::<Vec<_>>().join(" to "),
                ("dims", Value::Array(sizes)) => sizes.iter().map(words).collect::<Vec<_>>().join(" × "),
                ("affine", Value::Array(rows)) => matrix(rows).join(&format!("\n{:width$}", "")),
                ("level", Value::Number(level)) => exact(level.as_f64().unwrap_or_default()),
                _ => words(value),
            };
            let unit = self.units.filter(|_| *power > 0 && !value.is_null());
            let unit = unit.map(|unit| format!(" {}{}", unit.name(), ["", "", "²", "³", "⁴", "⁵"][*power]));
            format!("{:width$}{text}{}\n", key.replace('_', " "), unit.unwrap_or_default())
        };
        self.fields.iter().map(line).collect()
    }
}

fn words(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(answer) => if *answer { "yes" } else { "no" }.into(),
        Value::Number(real) if real.is_f64() => number(real.as_f64().unwrap_or_default()),
        Value::String(text) => printable(text),
        Value::Array(items) => {
            // Beside its largest part, what is left of a zero after rounding errors shows as zero.
            let noise = 1e-12 * items.iter().filter_map(Value::as_f64).fold(0.0, |most, part| part.abs().max(most));
            let part = |item: &Value| {
                if item.as_f64().is_some_and(|part| part.abs() < noise) { "0".into() } else { words(item) }
            };
            format!("({})", items.iter().map(part).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn matrix(rows: &[Value]) -> Vec<String> {
    let cells: Vec<Vec<_>> =
        rows.iter().filter_map(Value::as_array).map(|row| row.iter().map(words).collect()).collect();
    let width = cells.iter().flatten().map(String::len).max().unwrap_or(0);
    cells.iter().map(|row| row.iter().map(|cell| format!("{cell:>width$}")).collect::<Vec<_>>().join("  ")).collect()
}

/// Seven significant digits, which is what `f32` positions can vouch for.
pub fn number(value: f64) -> String {
    exact(format!("{value:.6e}").parse().unwrap_or(value))
}

/// The fewest digits that read back as the same number.
pub fn exact(value: f64) -> String {
    if value == 0.0 || (1e-4..1e12).contains(&value.abs()) { (value + 0.0).to_string() } else { format!("{value:e}") }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Silent,
    Text,
    Json,
}

/// Prints records as they come.
pub struct Report {
    layout: Layout,
    /// Standard output is taken by a mesh.
    to_stderr: bool,
    printed: usize,
}

impl Report {
    pub fn new(layout: Layout, to_stderr: bool) -> Self {
        Self { layout, to_stderr, printed: 0 }
    }

    pub fn print(&mut self, record: &Record) -> Result<()> {
        let text = match self.layout {
            Layout::Silent => return Ok(()),
            Layout::Json => record.json(),
            Layout::Text => format!("{}{}", if self.printed > 0 { "\n" } else { "" }, record.text()),
        };
        self.printed += 1;
        match self.to_stderr {
            true => std::io::stderr().write_all(text.as_bytes()).in_file("standard error"),
            false => std::io::stdout().write_all(text.as_bytes()).in_file("standard output"),
        }
    }
}
