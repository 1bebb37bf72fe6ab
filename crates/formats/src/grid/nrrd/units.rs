//! Brings the units of a NRRD's axes to one.

use glam::DVec3;

use crate::text;
use isomarch_core::geometry::Unit;
use isomarch_core::hint::UNITS;

/// The strings of `units` or `space units`, one for each axis. Headers written by hand may lack the quotes.
pub fn names(field: &str) -> Vec<&str> {
    match field.contains('"') {
        true => field.split('"').skip(1).step_by(2).map(str::trim).collect(),
        false => field.split_whitespace().collect(),
    }
}

pub fn is_stated(name: &str) -> bool {
    !matches!(name, "" | "???")
}

/// The first unit of length among those of x, y and z, and the factor that brings each axis to it.
pub fn common(names: [&str; 3], notes: &mut Vec<String>) -> (Option<Unit>, DVec3) {
    let units = names.map(Unit::named);
    let common = units.into_iter().flatten().next();
    if let Some(name) = names.into_iter().find(|name| is_stated(name) && Unit::named(name).is_none()) {
        let name = text::excerpt(name);
        notes.push(format!("'{name}' is not a known unit of length, so it is not converted; {UNITS} states the unit"));
    }
    (common, units.map(|unit| unit.zip(common).map_or(1.0, |(from, to)| from.in_terms_of(to))).into())
}
