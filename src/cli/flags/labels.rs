//! Which labels of a label map are meshed, and what they are called.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use clap::Args;

use crate::error::{InFile, Result, bail};
use crate::formats::{Input, names};
use crate::grid::Label;

#[derive(Args)]
#[command(next_help_heading = "Labels")]
#[group(id = "labelling", multiple = true, conflicts_with_all = ["level", "inside", "sdf"])]
pub struct LabelFlags {
    /// Make a mesh of each label of a label map
    #[arg(long)]
    labels: bool,

    /// The same for these labels only, by number or name
    #[arg(long, value_name = "N,NAME,...", allow_hyphen_values = true)]
    label: Vec<String>,

    /// A table of names and colours: CSV, or that of 3D Slicer, FreeSurfer or ITK-SNAP. Implies --labels
    #[arg(long, value_name = "FILE")]
    pub names: Option<PathBuf>,
}

/// A label's layer and value.
type Key = (usize, i128);

pub struct Catalogue {
    known: HashMap<Key, Label>,
    /// Each choice of the user's, with the labels that it can mean.
    chosen: Vec<(String, BTreeSet<Key>)>,
}

impl LabelFlags {
    pub fn is_on(&self) -> bool {
        self.labels || !self.label.is_empty() || self.names.is_some()
    }

    /// A table of names adds to what the file says, and wins over it.
    pub fn catalogue(&self, input: &Input, of_file: &[Label], layers: &[usize]) -> Result<Catalogue> {
        let mut known: HashMap<_, _> =
            of_file.iter().map(|label| ((label.layer, label.value), label.clone())).collect();
        if let Some(path) = &self.names {
            for row in input.open_also(path).and_then(|table| names::read(&table).in_file(&table.name))? {
                for &layer in layers {
                    let label = known.entry((layer, row.value)).or_insert(Label { layer, ..row.clone() });
                    (label.name, label.colour) = (row.name.clone().or(label.name.take()), row.colour.or(label.colour));
                }
            }
        }
        let meanings = |word: &str| -> BTreeSet<Key> {
            let is_named =
                |label: &&Label| label.name.as_ref().is_some_and(|name| name.to_lowercase() == word.to_lowercase());
            match word.parse() {
                Ok(value) => layers.iter().map(|&layer| (layer, value)).collect(),
                Err(_) => known.values().filter(is_named).map(|label| (label.layer, label.value)).collect(),
            }
        };
        // A name may itself have a comma.
        let words = self
            .label
            .iter()
            .flat_map(|list| list.split(if meanings(list).is_empty() { ',' } else { '\0' }))
            .map(str::trim);
        let chosen: Vec<_> = words.map(|word| (word.to_owned(), meanings(word))).collect();
        if let Some((word, _)) = chosen.iter().find(|(_, keys)| keys.is_empty()) {
            let names = BTreeSet::from_iter(known.values().filter_map(|label| label.name.as_deref()));
            bail!(
                "no label is called '{word}'; give its number, or a table with --names{}",
                listed("; the names are", names)
            );
        }
        Ok(Catalogue { known, chosen })
    }
}

fn listed(lead: &str, items: BTreeSet<&str>) -> String {
    let shown = Vec::from_iter(items.iter().copied().take(20)).join(", ");
    if items.is_empty() { shown } else { format!("{lead} {shown}{}", if items.len() > 20 { " and more" } else { "" }) }
}

impl Catalogue {
    pub fn wants_all(&self) -> bool {
        self.chosen.is_empty()
    }

    pub fn wants(&self, key: Key) -> bool {
        self.wants_all() || self.chosen.iter().any(|(_, keys)| keys.contains(&key))
    }

    pub fn label(&self, key @ (layer, value): Key) -> Label {
        self.known.get(&key).cloned().unwrap_or(Label { value, layer, name: None, colour: None })
    }

    pub fn check_found(&self, found: &BTreeSet<Key>) -> Result<()> {
        match self.chosen.iter().find(|(_, keys)| keys.is_disjoint(found)) {
            Some((word, _)) => {
                bail!("no voxel has the label {word}; `isomarch stats --labels` lists those that there are")
            }
            None => Ok(()),
        }
    }
}
