//! Which labels of a label map are wanted, and what they are called.

use std::collections::{BTreeSet, HashMap};

use super::SurfaceOptions;
use crate::error::{InFile, Result, bail};
use crate::formats::{Input, names};
use crate::grid::LabelEntry;
use crate::hint::NAMES_FILE;
use crate::mesh::{Label, Surface};

/// How many names a message lists.
const MAX_LISTED: usize = 20;

/// A label's layer and value.
type Key = (usize, i128);

pub struct LabelSelection {
    known: HashMap<Key, LabelEntry>,
    /// Each number or name that the user gave, with the labels that it can mean.
    chosen: Vec<(String, BTreeSet<Key>)>,
}

impl LabelSelection {
    /// A table of names adds to what the file says, and wins over it.
    pub fn new(options: &SurfaceOptions, of_file: &[LabelEntry], layers: &[usize]) -> Result<Self> {
        let mut known: HashMap<_, _> =
            of_file.iter().map(|entry| ((entry.layer, entry.value), entry.clone())).collect();
        if let Some(path) = &options.names {
            let table = Input::open(path)?;
            for row in names::read(&table).in_file(&table.name)? {
                for &layer in layers {
                    let entry = known.entry((layer, row.value)).or_insert(LabelEntry { layer, ..row.clone() });
                    entry.name = row.name.clone().or(entry.name.take());
                    entry.colour = row.colour.or(entry.colour);
                }
            }
        }
        let matches = |word: &str| -> BTreeSet<Key> {
            let is_named = |entry: &&LabelEntry| {
                entry.name.as_ref().is_some_and(|name| name.to_lowercase() == word.to_lowercase())
            };
            match word.parse() {
                Ok(value) => layers.iter().map(|&layer| (layer, value)).collect(),
                Err(_) => known.values().filter(is_named).map(|entry| (entry.layer, entry.value)).collect(),
            }
        };
        // A list is split at its commas, unless it is a name that has one.
        let words = options.label.iter().flat_map(|list| list.split(if matches(list).is_empty() { ',' } else { '\0' }));
        let chosen: Vec<_> = words.map(str::trim).map(|word| (word.to_owned(), matches(word))).collect();
        if let Some((word, _)) = chosen.iter().find(|(_, keys)| keys.is_empty()) {
            let names = listed(known.values().filter_map(|entry| entry.name.as_deref()).collect());
            bail!(OptionMismatch, "no label is called '{word}'; give its number, or a table with {NAMES_FILE}{names}");
        }
        Ok(Self { known, chosen })
    }

    pub fn wants_all(&self) -> bool {
        self.chosen.is_empty()
    }

    pub fn wants(&self, key: Key) -> bool {
        self.wants_all() || self.chosen.iter().any(|(_, keys)| keys.contains(&key))
    }

    /// Gives the surface of a label its name and its colour.
    pub fn named(&self, surface: Surface, layer: usize, has_layers: bool) -> Surface {
        let value = surface.value();
        let LabelEntry { name, colour, .. } = self.known.get(&(layer, value)).cloned().unwrap_or_default();
        Surface {
            name: name.clone().unwrap_or(format!("label-{value}")),
            colour: Some(colour.unwrap_or(distinct_colour(value))),
            label: surface.label.map(|label| Label { layer: has_layers.then_some(layer), name, ..label }),
            ..surface
        }
    }

    /// The numbers and names that the user gave, and that none of these labels answers to.
    pub fn absent(&self, found: &BTreeSet<Key>) -> Vec<&str> {
        self.chosen.iter().filter(|(_, keys)| keys.is_disjoint(found)).map(|(word, _)| &word[..]).collect()
    }
}

/// Hues a golden angle apart, so that neighbouring values differ clearly.
fn distinct_colour(value: i128) -> [u8; 3] {
    let hue = (value % 100_000) as f64 * 2.399_963;
    [0.0, 2.094, 4.189].map(|phase: f64| (165.0 + 70.0 * (hue - phase).cos()) as u8)
}

/// The end of a message that lists the names, if there are any.
fn listed(names: BTreeSet<&str>) -> String {
    let shown = Vec::from_iter(names.iter().copied().take(MAX_LISTED)).join(", ");
    match names.len() {
        0 => shown,
        1..=MAX_LISTED => format!("; the names are {shown}"),
        _ => format!("; the names are {shown} and more"),
    }
}
