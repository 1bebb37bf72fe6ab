//! Which labels of a label map are wanted, and what they are called.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use glob::{MatchOptions, Pattern};
use itertools::Itertools;

use crate::options::{Background, NAMES};
use crate::plan::LabelChoice;
use isomarch_core::error::{InFile, Result, bail};
use isomarch_core::grid::LabelEntry;
use isomarch_core::mesh::{Label, Surface};
use isomarch_formats::{Input, names};

/// How many names a message lists.
const MAX_LISTED: usize = 20;

/// A label's layer and value.
type Key = (usize, i128);

pub struct LabelSelection {
    known: HashMap<Key, LabelEntry>,
    /// Each number, range, name or pattern that the user gave, with the labels that it can mean.
    chosen: Vec<(String, Labels)>,
    /// All of those, and those that are left out.
    wanted: Labels,
    unwanted: Labels,
    /// The labels that are wanted as one, of which the first stands for all.
    unions: Vec<Vec<Key>>,
    pub background: Option<i128>,
}

#[derive(Clone, Default)]
struct Labels {
    keys: BTreeSet<Key>,
    /// Of any layer.
    ranges: Vec<Range<i128>>,
}

impl Labels {
    fn has(&self, key: Key) -> bool {
        self.keys.contains(&key) || self.ranges.iter().any(|range| range.contains(&key.1))
    }

    fn union<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let keys = all.clone().flat_map(|each| each.keys.iter().copied()).collect();
        Self { keys, ranges: all.flat_map(|each| each.ranges.clone()).collect() }
    }
}

/// Either end may be left out.
fn range_in(word: &str) -> Option<Range<i128>> {
    let end = |text: &str, open: i128| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
    let (start, rest) = word.split_once(':')?;
    Some(end(start, i128::MIN)?..end(rest, i128::MAX)?)
}

/// One march through a layer. Unions that have a label in common need one each.
#[derive(Default)]
pub struct Pass {
    /// Whether it makes the labels that are wanted by themselves.
    has_singles: bool,
    unions: Vec<Vec<Key>>,
}

impl Pass {
    /// Each label of a union, with the one that stands for it. That comes first.
    pub fn replacements(&self) -> Vec<[i128; 2]> {
        self.unions.iter().flat_map(|keys| keys.iter().map(|key| [key.1, keys[0].1])).collect()
    }

    fn union_of(&self, key: Key) -> Option<&[Key]> {
        self.unions.iter().find(|keys| keys[0] == key).map(|keys| &keys[..])
    }
}

impl LabelSelection {
    /// A table of names adds to what the file says, and wins over it.
    pub fn new(choice: &LabelChoice, of_file: &[LabelEntry], layers: &[usize]) -> Result<Self> {
        let mut known: HashMap<_, _> =
            of_file.iter().map(|entry| ((entry.layer, entry.value), entry.clone())).collect();
        if let Some(path) = &choice.table {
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
                // A file of layers says which of them have a value.
                Ok(value) if of_file.iter().any(|entry| entry.value == value && layers.contains(&entry.layer)) => {
                    of_file.iter().filter(|entry| entry.value == value).map(|entry| (entry.layer, value)).collect()
                }
                Ok(value) => layers.iter().map(|&layer| (layer, value)).collect(),
                Err(_) => known.values().filter(is_named).map(|entry| (entry.layer, entry.value)).collect(),
            }
        };
        // A list is split at its commas, unless it is a name that has one.
        let words = |lists: &[String]| {
            let words = lists.iter().flat_map(|list| list.split(if matches(list).is_empty() { ',' } else { '\0' }));
            Vec::from_iter(words.map(|word| word.trim().to_owned()))
        };
        let background = match choice.background.unwrap_or(Background::Value(0)) {
            Background::Value(value) => Some(value),
            Background::None => None,
        };
        let found = |word: &str| {
            let mut keys = matches(word.trim());
            if let Some(pattern) = Pattern::new(&word.trim().to_lowercase()).ok().filter(|_| keys.is_empty()) {
                let fits = |name: &String| pattern.matches_with(&name.to_lowercase(), MatchOptions::new());
                let fitting = known.values().filter(|entry| entry.name.as_ref().is_some_and(fits));
                keys = fitting
                    .filter(|entry| Some(entry.value) != background)
                    .map(|entry| (entry.layer, entry.value))
                    .collect();
            }
            if keys.is_empty() {
                let names = listed(known.values().filter_map(|entry| entry.name.as_deref()).collect());
                bail!(
                    OptionMismatch,
                    "no label is called '{}'; give its number, or a table with {NAMES}{names}",
                    word.trim()
                );
            }
            Ok(keys)
        };
        let (mut chosen, mut unions) = (Vec::new(), Vec::new());
        let labels = |word: &str| match range_in(word).filter(|_| matches(word).is_empty()) {
            Some(range) if range.is_empty() => {
                bail!(InvalidOptions, "the range {word} has no labels; its end is not part of it")
            }
            Some(range) => Ok(Labels { ranges: vec![range], ..Labels::default() }),
            None => Ok(Labels { keys: found(word)?, ranges: vec![] }),
        };
        for word in &words(&choice.wanted) {
            if !word.contains('+') || !matches(word).is_empty() {
                chosen.push((word.to_owned(), labels(word)?));
                continue;
            }
            let parts = word.split('+').map(found).collect::<Result<Vec<_>>>()?;
            let in_layer = |&layer: &usize| {
                let own = |keys: &BTreeSet<Key>| {
                    Some(Vec::from_iter(keys.iter().copied().filter(|key| key.0 == layer)))
                        .filter(|own| !own.is_empty())
                };
                Some(Vec::from_iter(parts.iter().map(own).collect::<Option<Vec<_>>>()?.into_iter().flatten().unique()))
            };
            let of_word = Vec::from_iter(layers.iter().filter_map(in_layer));
            if of_word.is_empty() {
                bail!(OptionMismatch, "the labels of '{word}' cannot be joined; choose labels of one layer");
            }
            // A label that is joined to itself is just that label.
            let (alone, joined): (Vec<_>, Vec<_>) = of_word.into_iter().partition(|keys| keys.len() == 1);
            let alone = Labels { keys: alone.into_iter().flatten().collect(), ranges: vec![] };
            chosen.extend((!alone.keys.is_empty()).then(|| (word.to_owned(), alone)));
            unions.extend(joined);
        }
        let unwanted = words(&choice.unwanted).iter().map(|word| labels(word)).collect::<Result<Vec<_>>>()?;
        let (wanted, unwanted) =
            (Labels::union(chosen.iter().map(|(_, labels)| labels)), Labels::union(unwanted.iter()));
        // A value that is asked for is a label, though an open range asks for none.
        let is_asked_for = |&value: &i128| {
            wanted.keys.iter().chain(unions.iter().flatten()).any(|key| key.1 == value)
                || wanted.ranges.iter().any(|range| range.start > i128::MIN && range.contains(&value))
        };
        let background = background.filter(|value| !is_asked_for(value));
        Ok(Self { known, chosen, wanted, unwanted, unions: unions.into_iter().unique().collect(), background })
    }

    pub fn passes(&self, layer: usize) -> Vec<Pass> {
        let mut passes = vec![Pass { has_singles: true, unions: vec![] }];
        for keys in self.unions.iter().filter(|keys| keys[0].0 == layer) {
            let is_free = |pass: &&mut Pass| {
                let is_taken = |key: &Key| {
                    (pass.has_singles && self.wants(*key)) || pass.unions.iter().any(|other| other.contains(key))
                };
                !keys.iter().any(is_taken)
            };
            match passes.iter_mut().find(is_free) {
                Some(pass) => pass.unions.push(keys.clone()),
                None => passes.push(Pass { has_singles: false, unions: vec![keys.clone()] }),
            }
        }
        passes
    }

    pub fn is_wanted_in(&self, pass: &Pass, key: Key) -> bool {
        (pass.has_singles && self.wants(key)) || pass.union_of(key).is_some()
    }

    /// But for any that are left out.
    pub fn wants_all(&self) -> bool {
        self.chosen.is_empty() && self.unions.is_empty()
    }

    pub fn leaves_out_any(&self) -> bool {
        !(self.unwanted.keys.is_empty() && self.unwanted.ranges.is_empty())
    }

    /// Whether it is wanted by itself.
    pub fn wants(&self, key: Key) -> bool {
        (self.wants_all() || self.wanted.has(key)) && !self.unwanted.has(key)
    }

    /// Whether a label or a union that has been meshed already is wanted.
    pub fn wants_meshed(&self, layer: usize, label: &Label) -> bool {
        let keys = Vec::from_iter([&label.value].into_iter().chain(&label.joined).map(|&value| (layer, value)));
        if let [only] = keys[..] { self.wants(only) } else { self.wants_all() || self.unions.contains(&keys) }
    }

    /// Gives a label its name and its colour.
    pub fn named(&self, mut label: Label, pass: &Pass, layer: usize, has_layers: bool) -> (Label, [u8; 3]) {
        let key @ (_, value) = (layer, label.value);
        let LabelEntry { mut name, colour, .. } = self.known.get(&key).cloned().unwrap_or_default();
        let union = pass.union_of(key).unwrap_or_default();
        if !union.is_empty() {
            let name_of =
                |key: &Key| self.known.get(key).and_then(|entry| entry.name.clone()).unwrap_or(key.1.to_string());
            name = Some(union.iter().map(name_of).join("+"));
        }
        let joined = union.iter().skip(1).map(|key| key.1).collect();
        (label.layer, label.name, label.joined) = (has_layers.then_some(layer), name, joined);
        (label, colour.unwrap_or(distinct_colour(value)))
    }

    /// The numbers and names that the user gave, and that none of these labels answers to.
    pub fn absent(&self, surfaces: &[(usize, Label)]) -> Vec<String> {
        let found = |is_union: bool| {
            let of_kind = surfaces.iter().filter(move |(_, label)| label.joined.is_empty() != is_union);
            of_kind.map(|(layer, label)| (*layer, label))
        };
        let singles = BTreeSet::from_iter(found(false).map(|(layer, label)| (layer, label.value)));
        let is_absent = |Labels { keys, ranges }: &Labels| match &ranges[..] {
            [range] => !singles.iter().any(|key| range.contains(&key.1)),
            _ => keys.is_disjoint(&singles) && !keys.iter().all(|&key| self.unwanted.has(key)),
        };
        let words = self.chosen.iter().filter(|(_, labels)| is_absent(labels)).map(|(word, _)| word.clone());
        let unions = self.unions.iter().map(|keys| keys.iter().map(|key| key.1).join("+")).unique();
        words.chain(unions.filter(|text| found(true).all(|(_, label)| label.values() != *text))).collect()
    }
}

pub fn labelled(surface: Surface, (label, colour): (Label, [u8; 3])) -> Surface {
    Surface { name: label.title(), colour: Some(colour), label: Some(label), ..surface }
}

/// Hues a golden angle apart, so that neighbouring values differ clearly.
pub fn distinct_colour(value: i128) -> [u8; 3] {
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
