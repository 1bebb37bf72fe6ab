//! Lays rows out as text and as CSV cells.

use serde_json::Value;

use super::console::printable;
use crate::report::{Field, Row};
use isomarch_core::number::{exact, rounded};

impl Row {
    fn unit(&self, power: usize) -> Option<String> {
        self.units.filter(|_| power > 0).map(|unit| format!("{}{}", unit.name(), ["", "", "²", "³", "⁴", "⁵"][power]))
    }

    /// The name and the text of each column.
    pub fn cells(&self) -> Vec<(String, String)> {
        let mut cells = Vec::new();
        for field @ Field { key, suffixes, .. } in &self.fields {
            let mut texts = field.leaves().into_iter().map(|leaf| match leaf {
                Value::Null => String::new(),
                // A spreadsheet would run text that starts like a formula.
                Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            });
            match suffixes {
                [] => cells.push((key.to_string(), Vec::from_iter(texts).join(" "))),
                _ => cells.extend(
                    suffixes.iter().map(|suffix| (format!("{key}_{suffix}"), texts.next().unwrap_or_default())),
                ),
            }
        }
        cells
    }

    pub fn text(&self) -> String {
        let width = self.fields.iter().map(|field| field.key.len()).max().unwrap_or(0) + 2;
        let line = |Field { key, value, power, .. }: &Field| {
            let text = match (&**key, value) {
                ("bounds", Value::Array(ends)) => ends.iter().map(value_text).collect::<Vec<_>>().join(" to "),
                ("dims", Value::Array(sizes)) => sizes.iter().map(value_text).collect::<Vec<_>>().join(" × "),
                ("affine" | "inertia" | "axis_directions", Value::Array(rows)) => {
                    matrix(rows).join(&format!("\n{:width$}", ""))
                }
                ("level", Value::Number(level)) => exact(level.as_f64().unwrap_or_default()),
                _ => value_text(value),
            };
            let unit = self.unit(*power).filter(|_| !value.is_null()).map(|unit| format!(" {unit}"));
            format!("{:width$}{text}{}\n", key.replace('_', " "), unit.unwrap_or_default())
        };
        self.fields.iter().map(line).collect()
    }
}

/// Each item of several lists once, every one after those that come before it in its own list.
pub fn merged<T: PartialEq>(lists: impl Iterator<Item = Vec<T>>) -> Vec<T> {
    let mut all = Vec::new();
    for list in lists {
        let mut next = 0;
        for item in list {
            let known =
                if all.get(next) == Some(&item) { Some(next) } else { all.iter().position(|each| *each == item) };
            if known.is_none() {
                all.insert(next, item);
            }
            next = known.unwrap_or(next) + 1;
        }
    }
    all
}

/// An aligned table with a line per row. Unless its columns have been chosen, it has those of single values that matter.
pub fn table(rows: &[Row], are_chosen: bool) -> String {
    let keys = merged(rows.iter().map(|row| {
        let fields = row.fields.iter().filter(|field| are_chosen || field.suffixes.is_empty());
        fields.map(|field| &*field.key).collect()
    }));
    let power = |key: &str| {
        rows.iter().flat_map(|row| &row.fields).filter(|field| field.key == key).map(|field| field.power).max()
    };
    let value = |row: &Row, key: &str| {
        row.fields.iter().find(|field| field.key == key).map_or(Value::Null, |field| field.value.clone())
    };
    // To fit a terminal, a column is left out if it is the same in every row and of little interest.
    let is_shown = |&key: &&str| {
        let first = value(&rows[0], key);
        let is_minor =
            first == 0 || first.is_null() || matches!(key, "path" | "units" | "inside" | "components" | "closed");
        are_chosen || !is_minor || rows.iter().any(|row| value(row, key) != first)
    };
    // An error is too long for a column, and has been printed.
    let columns = Vec::from_iter(keys.into_iter().filter(is_shown).filter(|&key| key != "error"));
    let has_one_unit = rows.iter().all(|row| row.units == rows[0].units);
    let title = |&key: &&str| {
        let unit = rows[0].unit(power(key).unwrap_or(0)).filter(|_| has_one_unit);
        key.replace('_', " ") + &unit.map(|unit| format!(" ({unit})")).unwrap_or_default()
    };
    let mut lines = vec![Vec::from_iter(columns.iter().map(title))];
    lines.extend(rows.iter().map(|row| columns.iter().map(|key| value_text(&value(row, key))).collect()));
    let width = |column: usize| lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..columns.len()).map(width));
    let line = |cells: &Vec<String>| {
        Vec::from_iter(cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}"))).join("  ") + "\n"
    };
    lines.iter().map(line).collect()
}

fn value_text(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(answer) => if *answer { "yes" } else { "no" }.into(),
        Value::Number(real) if real.is_f64() => rounded(real.as_f64().unwrap_or_default()),
        Value::String(text) => printable(text),
        Value::Array(items) => {
            // A component that is negligible beside the largest is rounding error, and is shown as 0.
            let noise =
                1e-12 * items.iter().filter_map(Value::as_f64).fold(0.0, |most, component| component.abs().max(most));
            let component = |item: &Value| match item.as_f64() {
                Some(component) if component.abs() < noise => "0".into(),
                _ => component_text(item),
            };
            format!("({})", items.iter().map(component).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => Vec::from_iter(
            members.iter().map(|(key, value)| format!("{} {}", key.replace('_', " "), value_text(value))),
        )
        .join(", "),
        other => other.to_string(),
    }
}

/// Seven digits of a map's coordinates would be whole metres.
fn component_text(value: &Value) -> String {
    let large = value.as_f64().filter(|component| (1e5..1e9).contains(&component.abs()));
    large.map_or_else(|| value_text(value), |component| exact((component * 1e3).round() / 1e3))
}

fn matrix(rows: &[Value]) -> Vec<String> {
    let cells: Vec<Vec<_>> =
        rows.iter().filter_map(Value::as_array).map(|row| row.iter().map(component_text).collect()).collect();
    let width = cells.iter().flatten().map(String::len).max().unwrap_or(0);
    cells.iter().map(|row| row.iter().map(|cell| format!("{cell:>width$}")).collect::<Vec<_>>().join("  ")).collect()
}
