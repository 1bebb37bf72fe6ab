//! A result's facts, and their forms as text, JSON and table cells.

use serde_json::{Map, Value};

use super::console::printable;
use crate::geometry::Unit;
use crate::number::{exact, rounded};

/// The facts about one thing, in the order in which they are printed.
#[derive(Debug, Clone, Default)]
pub struct Row {
    fields: Vec<Field>,
    units: Option<Unit>,
}

#[derive(Debug, Clone)]
struct Field {
    key: &'static str,
    value: Value,
    /// 1 for a length, 2 for an area, and so on; 0 for anything without a unit.
    power: usize,
    /// What the numbers of a list or an object are called in a table.
    parts: &'static [&'static str],
}

impl Row {
    pub fn with(self, key: &'static str, value: impl Into<Value>) -> Self {
        self.measure(key, value, 0)
    }

    /// A value in the record's unit, raised to this power.
    pub fn measure(self, key: &'static str, value: impl Into<Value>, power: usize) -> Self {
        self.compound(key, value, power, &[])
    }

    /// A value of several numbers, which get a column each in a table.
    pub fn compound(
        mut self,
        key: &'static str,
        value: impl Into<Value>,
        power: usize,
        parts: &'static [&'static str],
    ) -> Self {
        self.fields.push(Field { key, value: value.into(), power, parts });
        self
    }

    pub fn units(self, units: Option<Unit>) -> Self {
        Self { units, ..self.with("units", units.map(Unit::name)) }
    }

    fn unit(&self, power: usize) -> Option<String> {
        self.units.filter(|_| power > 0).map(|unit| format!("{}{}", unit.name(), ["", "", "²", "³", "⁴", "⁵"][power]))
    }

    /// The name and the text of each column.
    pub fn cells(&self) -> Vec<(String, String)> {
        let mut cells = Vec::new();
        for Field { key, value, parts, .. } in &self.fields {
            let mut texts = leaves(value).into_iter().map(|leaf| match leaf {
                Value::Null => String::new(),
                // A spreadsheet would run text that starts like a formula.
                Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            });
            match parts {
                [] => cells.push((key.to_string(), Vec::from_iter(texts).join(" "))),
                _ => cells.extend(parts.iter().map(|part| (format!("{key}_{part}"), texts.next().unwrap_or_default()))),
            }
        }
        cells
    }

    pub fn json(&self) -> String {
        let object: Map<_, _> = self.fields.iter().map(|field| (field.key.into(), field.value.clone())).collect();
        format!("{}\n", Value::from(object))
    }

    pub fn text(&self) -> String {
        let width = self.fields.iter().map(|field| field.key.len()).max().unwrap_or(0) + 2;
        let line = |Field { key, value, power, .. }: &Field| {
            let text = match (*key, value) {
                ("bounds", Value::Array(ends)) => ends.iter().map(words).collect::<Vec<_>>().join(" to "),
                ("dims", Value::Array(sizes)) => sizes.iter().map(words).collect::<Vec<_>>().join(" × "),
                ("affine" | "inertia", Value::Array(rows)) => matrix(rows).join(&format!("\n{:width$}", "")),
                ("level", Value::Number(level)) => exact(level.as_f64().unwrap_or_default()),
                _ => words(value),
            };
            let unit = self.unit(*power).filter(|_| !value.is_null()).map(|unit| format!(" {unit}"));
            format!("{:width$}{text}{}\n", key.replace('_', " "), unit.unwrap_or_default())
        };
        self.fields.iter().map(line).collect()
    }
}

fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

/// A line for each row, and a column for each field that is one value.
pub fn table(rows: &[Row]) -> String {
    // To fit a terminal, a column is left out if it is the same in every row and of little interest.
    let varies = |column: usize| rows.iter().any(|row| row.fields[column].value != rows[0].fields[column].value);
    let is_minor = |field: &Field| {
        field.value == 0 || field.value.is_null() || matches!(field.key, "units" | "inside" | "components" | "closed")
    };
    let is_shown = |&(column, field): &(usize, &Field)| field.parts.is_empty() && (varies(column) || !is_minor(field));
    let columns: Vec<_> = rows[0].fields.iter().enumerate().filter(is_shown).map(|(column, _)| column).collect();
    let title = |field: &Field| {
        field.key.replace('_', " ") + &rows[0].unit(field.power).map(|unit| format!(" ({unit})")).unwrap_or_default()
    };
    let mut lines = vec![Vec::from_iter(columns.iter().map(|&column| title(&rows[0].fields[column])))];
    lines.extend(rows.iter().map(|row| columns.iter().map(|&column| words(&row.fields[column].value)).collect()));
    let width = |column: usize| lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..columns.len()).map(width));
    let line = |cells: &Vec<String>| {
        Vec::from_iter(cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}"))).join("  ") + "\n"
    };
    lines.iter().map(line).collect()
}

fn words(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(answer) => if *answer { "yes" } else { "no" }.into(),
        Value::Number(real) if real.is_f64() => rounded(real.as_f64().unwrap_or_default()),
        Value::String(text) => printable(text),
        Value::Array(items) => {
            // Beside its largest part, what is left of a zero after rounding errors shows as zero.
            let noise = 1e-12 * items.iter().filter_map(Value::as_f64).fold(0.0, |most, part| part.abs().max(most));
            let part = |item: &Value| {
                if item.as_f64().is_some_and(|part| part.abs() < noise) { "0".into() } else { words(item) }
            };
            format!("({})", items.iter().map(part).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            Vec::from_iter(members.iter().map(|(key, value)| format!("{} {}", key.replace('_', " "), words(value))))
                .join(", ")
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
