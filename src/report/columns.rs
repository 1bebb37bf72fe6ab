//! Which fields of a row are printed: those that are named, or those that a reader wants first.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;

use super::{Field, Row};
use crate::options::{
    CompareOptions, Declaration, Form, HULL, IBSI, INTERSECTIONS, JobOptions, MIN_WALL, MetricsOptions, THICKNESS,
    VALUES,
};
use crate::{Comparison, Metrics};
use isomarch_core::error::{Result, bail};
use isomarch_core::hint;
use isomarch_core::mesh::{Inspection, Surface};
use isomarch_core::spatial::self_intersections;

/// What tells rows apart.
const IDENTITY: &[&str] = &["path", "input", "frame", "label", "layer", "name", "body", "component", "level"];
const MAIN: &[&str] = &["volume", "area", "smooth_area", "cap_area", "sphericity", "components", "solid"];
/// The other keys that only some inputs have.
const OCCASIONAL: &[&str] = &["voxels", "inside", "deviation", "touches_border", "volume_fraction"];

/// Keys, or the names of CSV columns such as `centroid_x`. Without any, a row stays whole.
#[derive(Debug, Clone, Default)]
pub struct Columns(Vec<String>);

impl Columns {
    /// Names may also be lists, with commas.
    pub fn new(names: &[String]) -> Self {
        let names = names
            .iter()
            .flat_map(|names| names.split(','))
            .map(|name| name.trim().to_lowercase().replace([' ', '-'], "_"));
        Self(names.filter(|name| !name.is_empty()).unique().collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Turns on the measures that they name, and refuses a name that none has.
    pub fn ask_for(&self, options: &mut JobOptions) -> Result<()> {
        let measures = [INTERSECTIONS, HULL, THICKNESS, IBSI, VALUES, MIN_WALL];
        // Any text turns a switch on, and this one is also a path and a length.
        let turn_on = |option: Declaration, options: &mut JobOptions| _ = option.set(options, "1".as_ref());
        let without = |left_out: Option<Declaration>| {
            let mut options = JobOptions::default();
            measures.into_iter().filter(|&each| Some(each) != left_out).for_each(|each| turn_on(each, &mut options));
            Row::from(&blank_metrics(options.metrics))
        };
        let all = without(None);
        self.check(&all, &[MAIN, OCCASIONAL].concat())?;
        options.metrics.per_component |= self.0.iter().any(|name| name == "component");
        for option in measures.into_iter().filter(|_| !self.is_empty()) {
            let others = without(Some(option));
            match self.0.iter().find(|name| all.field(name).is_some() && others.field(name).is_none()) {
                Some(_) if option.syntax.form == Form::Switch => turn_on(option, options),
                Some(name) if !option.is_given(options) => bail!(InvalidOptions, "the column {name} needs {option}"),
                _ => {}
            }
        }
        Ok(())
    }

    /// Refuses a name that no comparison has.
    pub fn check_comparison(&self, options: &CompareOptions) -> Result<()> {
        if options.tolerance.is_none() && self.0.iter().any(|name| name == "surface_dice") {
            bail!(InvalidOptions, "the column surface_dice needs {}", hint::of("tolerance"));
        }
        self.check(&Row::from(&Comparison::of([Some(&Surface::default()), None], 1, options, None)), &["voxels"])
    }

    /// Refuses a name that no contact has.
    pub(crate) fn check_contacts(&self) -> Result<()> {
        self.check(&Row::default(), &["other", "area", "units"])
    }

    fn check(&self, example: &Row, more: &[&str]) -> Result<()> {
        let listed = || IDENTITY.iter().chain(more).chain(&["error"]).copied();
        let Some(name) = self.0.iter().find(|name| example.field(name).is_none() && listed().all(|key| key != *name))
        else {
            return Ok(());
        };
        let keys = listed().chain(example.fields.iter().map(|field| &*field.key)).unique().join(", ");
        bail!(InvalidOptions, "{} has no '{name}'; the keys are {keys}", hint::of("columns"))
    }

    /// A key that the row lacks is null. A row that tells of an error keeps that, and what it is about.
    pub(crate) fn select(&self, row: Row) -> Row {
        if self.is_empty() {
            return row;
        }
        let null = |name: &String| Field { key: name.clone().into(), value: Value::Null, power: 0, suffixes: &[] };
        let chosen = self.0.iter().map(|name| row.field(name).unwrap_or_else(|| null(name)));
        let rest = row
            .fields
            .iter()
            .filter(|field| row.field("error").is_some() && self.0.iter().all(|name| *name != field.key));
        Row { fields: chosen.chain(rest.cloned()).collect(), units: row.units }
    }

    /// As [`Metrics::json`], with just these keys.
    pub fn metrics_json(&self, metrics: &Metrics) -> String {
        self.select(metrics.into()).json()
    }

    /// The same for a comparison.
    pub fn comparison_json(&self, comparison: &Comparison) -> String {
        self.select(comparison.into()).json()
    }
}

/// Those of an empty surface, for their keys.
fn blank_metrics(options: MetricsOptions) -> Metrics {
    let surface = Surface::default();
    let mut inspection = Inspection::of(&surface);
    inspection.defects.extend(options.intersections.then(|| self_intersections(&surface)));
    Metrics { asked: Arc::new(options), ..Metrics::new(inspection, &surface, false, None) }
}

impl Row {
    /// The field that has this key, or the one number of a field that has this CSV column.
    fn field(&self, name: &str) -> Option<Field> {
        self.fields.iter().find(|field| field.key == name).cloned().or_else(|| {
            self.fields.iter().find_map(|field| {
                let suffix = name.strip_prefix(&*field.key)?.strip_prefix('_')?;
                let value = field.leaves().get(field.suffixes.iter().position(|own| *own == suffix)?).copied().cloned();
                Some(Field {
                    key: name.to_owned().into(),
                    value: value.unwrap_or_default(),
                    power: field.power,
                    suffixes: &[],
                })
            })
        })
    }

    /// A row of these metrics for a person: the main measures first, then those that were asked for and any defects. The
    /// rest follows, unless the row is one of a table.
    pub fn for_reading(mut self, metrics: &Metrics, is_in_table: bool) -> Self {
        let asked = Self::default().extras(metrics);
        let rank = |Field { key, .. }: &Field| match metrics.defects.iter().find(|defect| defect.name == key) {
            Some(defect) => (defect.count > 0).then_some(MAIN.len() + 2),
            None if IDENTITY.contains(&&**key) && (is_in_table || key != "level") => Some(0),
            None if asked.field(key).is_some() => Some(MAIN.len() + 1),
            None => match MAIN.iter().position(|main| main == key) {
                Some(place) => Some(1 + place),
                None => (!is_in_table || ["units", "deviation"].contains(&&**key)).then_some(usize::MAX),
            },
        };
        self.fields.retain(|field| rank(field).is_some());
        self.fields.sort_by_cached_key(rank);
        self
    }
}
