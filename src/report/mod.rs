//! Results as rows of named fields, which every front end reports under the same keys.

mod columns;
mod keys;

use std::borrow::Cow;

use serde_json::{Map, Value};

pub use self::columns::Columns;
use isomarch_core::geometry::Unit;

/// The fields of one result, in the order in which they are printed.
#[derive(Debug, Clone, Default)]
pub struct Row {
    pub fields: Vec<Field>,
    pub units: Option<Unit>,
}

#[derive(Debug, Clone)]
pub struct Field {
    pub key: Cow<'static, str>,
    pub value: Value,
    /// 1 for a length, 2 for an area, and so on; 0 for anything without a unit.
    pub power: usize,
    /// The CSV column suffixes for the numbers in a list or an object. Empty for a single value.
    pub suffixes: &'static [&'static str],
}

impl Row {
    pub fn with(self, key: &'static str, value: impl Into<Value>) -> Self {
        self.measure(key, value, 0)
    }

    /// Adds a value whose unit is the row's length unit raised to `power`.
    pub fn measure(self, key: &'static str, value: impl Into<Value>, power: usize) -> Self {
        self.compound(key, value, power, &[])
    }

    /// Adds a value of several numbers, each of which gets its own CSV column.
    pub fn compound(
        mut self,
        key: &'static str,
        value: impl Into<Value>,
        power: usize,
        suffixes: &'static [&'static str],
    ) -> Self {
        self.fields.push(Field { key: key.into(), value: value.into(), power, suffixes });
        self
    }

    pub fn units(self, units: Option<Unit>) -> Self {
        Self { units, ..self.with("units", units.map(Unit::name)) }
    }

    pub fn json(&self) -> String {
        let object: Map<_, _> = self.fields.iter().map(|field| (field.key.to_string(), field.value.clone())).collect();
        Value::from(object).to_string()
    }
}

impl Field {
    /// The single values within it, in order.
    pub fn leaves(&self) -> Vec<&Value> {
        fn of(value: &Value) -> Vec<&Value> {
            match value {
                Value::Array(items) => items.iter().flat_map(of).collect(),
                Value::Object(members) => members.values().flat_map(of).collect(),
                leaf => vec![leaf],
            }
        }
        of(&self.value)
    }
}
