//! The kinds of value that several options take.

use std::path::PathBuf;

pub use super::declaration::{Form, Parsed, Value};
use isomarch_core::geometry::{Unit, direction};

pub const SWITCH: Value<bool> = Value::new(Form::Switch, "", |_| Ok(true));
pub const WORD: Value<String> = Value::new(Form::Word, "NAME", |text| Ok(text.into()));
pub const PATH: Value<PathBuf> = Value::path(|name| name.into());
pub const COUNT: Value<usize> = Value::new(Form::Count, "N", count);
pub const SOME: Value<usize> = COUNT.range("1 or more", |&count| count > 0);

pub const FINITE: Value<f64> = Value::new(Form::Number, "D", finite).range("finite", |number| number.is_finite());
pub const POSITIVE: Value<f64> = FINITE.range("finite and above zero", is_positive);
pub const NOT_NEGATIVE: Value<f64> =
    FINITE.range("finite and not negative", |number| number.is_finite() && *number >= 0.0);

pub const VECTOR: Value<[f64; 3]> = Value::new(Form::Numbers, "X,Y,Z", vector).range("finite", |all| are_finite(all));
pub const DIRECTION: Value<[f64; 3]> = VECTOR.range("finite and not zero", |&vector| direction(vector).is_some());
pub const ENDS: Value<[f64; 2]> = Value::new(Form::Ends, "LO:HI", ends);
/// One number for all axes, or one for each. `X,Y` is for a flat grid.
pub const PER_AXIS: Value<Vec<f64>> = Value::new(Form::Numbers, "S|X,Y,Z", |text| list(text, finite));
pub const ROWS: Value<[[f64; 4]; 3]> = Value::new(Form::Numbers, "NUMBERS", rows);
pub const UNIT: Value<Unit> = Value::new(Form::Word, "U", |text| {
    Unit::named(text).ok_or_else(|| format!("the units are {}", Vec::from_iter(Unit::all().map(Unit::name)).join(", ")))
});

pub fn is_positive(number: &f64) -> bool {
    number.is_finite() && *number > 0.0
}

pub fn are_finite<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> bool {
    numbers.into_iter().all(|number| number.is_finite())
}

pub fn count<T: std::str::FromStr>(text: &str) -> Parsed<T> {
    text.trim().parse().map_err(|_| format!("'{text}' is not a whole number from 0, or it is too large"))
}

pub fn finite(text: &str) -> Parsed<f64> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("'{text}' is not a finite number"))
}

pub fn list<T>(text: &str, item: impl Fn(&str) -> Parsed<T>) -> Parsed<Vec<T>> {
    text.split(',').map(item).collect()
}

pub fn vector(text: &str) -> Parsed<[f64; 3]> {
    list(text, finite)?.try_into().map_err(|_| "give three numbers, as X,Y,Z".into())
}

pub fn ends(text: &str) -> Parsed<[f64; 2]> {
    let (low, high) = text.split_once(':').ok_or("give two numbers, as LO:HI")?;
    Ok([finite(low)?, finite(high)?])
}

pub fn axis(text: &str) -> Parsed<usize> {
    ["x", "y", "z"].iter().position(|name| name.eq_ignore_ascii_case(text.trim())).ok_or("the axis is x, y or z".into())
}

/// The top three rows of an affine matrix.
fn rows(text: &str) -> Parsed<[[f64; 4]; 3]> {
    let words = text.split(|each: char| each.is_whitespace() || ",;[]".contains(each)).filter(|word| !word.is_empty());
    match words.map(finite).collect::<Parsed<Vec<_>>>()?.as_chunks() {
        (&[x, y, z] | &[x, y, z, [0.0, 0.0, 0.0, 1.0]], []) => Ok([x, y, z]),
        _ => Err("give 12 numbers by rows, or 16 that end in 0,0,0,1".into()),
    }
}
