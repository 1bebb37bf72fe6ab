//! What OME-Zarr, up to version 0.5, says of an array: its axes, its placement and its labels.

use std::collections::BTreeMap;
use std::path::Path;

use glam::{DAffine3, DMat3, DVec3};
use serde_json::Value;

use super::nodes::Node;
use crate::grid::Axes;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Content, Header, LabelEntry, Placement};
use isomarch_core::hint::SPACING;

/// One resolution of an image.
pub struct Resolution {
    image: Value,
    dataset: Value,
    labels: Value,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Resolution {
    /// Searches the array's parent groups, so that a level has the same placement when it is opened directly.
    pub fn find(array: &Path) -> Result<Option<Self>> {
        let array = array.canonicalize()?;
        for folder in array.ancestors().skip(1).take(3) {
            let group = Node::read(folder, String::new())?;
            for image in items(&group.ome()["multiscales"]) {
                let is_ours = |dataset: &&Value| {
                    dataset["path"]
                        .as_str()
                        .is_some_and(|path| folder.join(path).canonicalize().is_ok_and(|path| path == array))
                };
                if let Some(dataset) = items(&image["datasets"]).find(is_ours) {
                    return Ok(Some(Self {
                        image: image.clone(),
                        dataset: dataset.clone(),
                        labels: group.ome()["image-label"].clone(),
                    }));
                }
            }
        }
        Ok(None)
    }

    /// One character per axis: x, y or z, or c or t for frames.
    pub fn axis_names(&self, count: usize) -> Result<String> {
        if self.image.get("coordinateSystems").is_some() {
            bail!(Unsupported, "OME-Zarr is read up to version 0.5; save the image in that version");
        }
        let name = |axis: &Value| axis.as_str().or(axis["name"].as_str()).unwrap_or_default().to_lowercase();
        let character = |axis: &Value| match (&*name(axis), axis["type"].as_str()) {
            (name @ ("x" | "y" | "z"), _) => name.to_owned(),
            (_, Some("space")) => "?".into(),
            _ => "c".into(),
        };
        let mut names: String = match self.image["axes"].as_array() {
            Some(axes) => axes.iter().map(character).collect(),
            None => "tczyx"[5usize.saturating_sub(count)..].to_owned(),
        };
        // Space axes may have any name. Those of unknown meaning take the axes that are left, the fastest first.
        for free in ["x", "y", "z"] {
            if let Some(index) = names.rfind('?').filter(|_| !names.contains(free)) {
                names.replace_range(index..=index, free);
            }
        }
        if names.len() != count || names.replace(['c', 't'], "").parse::<Axes>().is_err() {
            bail!(
                Malformed,
                "the image's axes do not fit its array of {count}, or lack two or three of space; mend 'multiscales'"
            );
        }
        Ok(names)
    }

    pub fn describe(&self, names: &str, header: &mut Header) -> Result<()> {
        let axes = ['x', 'y', 'z'].map(|name| names.find(name));
        let (mut scale, mut translation) = (DVec3::ONE, DVec3::ZERO);
        for step in [&self.dataset, &self.image].into_iter().flat_map(|of| items(&of["coordinateTransformations"])) {
            let kind = step["type"].as_str().unwrap_or_default();
            let numbers = Vec::from_iter(items(&step[kind]).filter_map(Value::as_f64));
            let spatial = |absent| DVec3::from(axes.map(|axis| axis.map_or(absent, |axis| numbers[axis])));
            match (kind, numbers.len() == names.len()) {
                ("identity", _) => {}
                ("scale", true) => (scale, translation) = (scale * spatial(1.0), translation * spatial(1.0)),
                ("translation", true) => translation += spatial(0.0),
                _ => bail!(
                    Unsupported,
                    "the transformation '{kind}' is not read, or lacks a number for each axis; mend 'multiscales'"
                ),
            }
        }
        let unit_names = axes.map(|axis| self.image["axes"][axis?]["unit"].as_str());
        let units = unit_names.map(|name| name.and_then(Unit::named));
        if let Some(name) = unit_names.iter().flatten().find(|name| Unit::named(name).is_none()) {
            header.notes.push(format!("the unit '{name}' is not known, so the numbers are taken as they are"));
        }
        let is_bare = |axis: usize| unit_names[axis].is_none() && header.dims[header.placement.named_axes[axis]] > 1;
        if let Some(axis) = (1..3).find(|&axis| is_bare(axis)).filter(|_| units[0].is_some()) {
            header.notes.push(format!("{} has no unit, so that of x is taken; see {SPACING}", &"xyz"[axis..=axis]));
        }
        if self.dataset["coordinateTransformations"].is_null() && self.dataset != self.image["datasets"][0] {
            header.notes.push(format!("this level states no scale, so it is smaller than the finest; give {SPACING}"));
        }
        let factors =
            DVec3::from(units.map(|unit| unit.zip(units[0]).map_or(1.0, |(own, common)| own.in_terms_of(common))));
        let affine = DAffine3::from_mat3_translation(DMat3::from_diagonal(scale * factors), translation * factors);
        header.placement = Placement::new(affine, header.placement.named_axes);
        header.placement.system.units = units[0];
        header.content = if self.labels.is_null() { Content::Intensities } else { Content::Labels };
        header.labels = self.labels();
        Ok(())
    }

    fn labels(&self) -> Vec<LabelEntry> {
        let mut labels = BTreeMap::new();
        for entry in items(&self.labels["colors"]).chain(items(&self.labels["properties"])) {
            let Some(value) = entry["label-value"].as_i64().map(i128::from) else { continue };
            let label = labels.entry(value).or_insert(LabelEntry { value, layer: 0, name: None, colour: None });
            label.name = label.name.take().or(entry["name"].as_str().map(str::to_owned));
            if let [red, green, blue, ..] = Vec::from_iter(items(&entry["rgba"]).filter_map(Value::as_f64))[..] {
                label.colour = Some([red, green, blue].map(|channel| channel as u8));
            }
        }
        labels.into_values().collect()
    }
}
