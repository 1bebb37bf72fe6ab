//! Results as rows of named fields, which every front end reports under the same keys.

mod keys;

use serde_json::{Map, Value};

use isomarch_core::geometry::Unit;

/// The fields of one result, in the order in which they are printed.
#[derive(Debug, Clone, Default)]
pub struct Row {
    pub fields: Vec<Field>,
    pub units: Option<Unit>,
}

#[derive(Debug, Clone)]
pub struct Field {
    pub key: &'static str,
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
        self.fields.push(Field { key, value: value.into(), power, suffixes });
        self
    }

    pub fn units(self, units: Option<Unit>) -> Self {
        Self { units, ..self.with("units", units.map(Unit::name)) }
    }

    pub fn json(&self) -> String {
        let object: Map<_, _> = self.fields.iter().map(|field| (field.key.into(), field.value.clone())).collect();
        Value::from(object).to_string()
    }
}
