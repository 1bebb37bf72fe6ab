//! What slicers keep beside the model: the names of parts, and which of them are not to be printed.
//!
//! Slic3r and PrusaSlicer have an object's parts in one mesh, as ranges of triangles. Bambu Studio and OrcaSlicer have
//! them as components. Cura marks whole objects.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::xml::{Element, for_each_element};
use crate::Input;
use isomarch_core::error::{Result, bail};

/// Each fork of a slicer has its own name for the file.
pub fn holds_settings(name: &str) -> bool {
    name.starts_with("metadata/") && (name.ends_with("_model.config") || name.ends_with("/model_settings.config"))
}

pub fn marks_cura_modifier(setting: &Element) -> Result<bool> {
    const KINDS: [&str; 4] = ["anti_overhang_mesh", "support_mesh", "infill_mesh", "cutting_mesh"];
    let [name, key] = setting.texts(["name", "key"])?;
    let is_kind = name.or(key).is_some_and(|name| KINDS.contains(&name.trim_start_matches("cura:")));
    Ok(is_kind && (setting.1.eq_ignore_ascii_case("true") || setting.1 == "1"))
}

#[derive(Default)]
pub struct Settings {
    pub name: String,
    pub parts: Vec<Part>,
}

impl Settings {
    /// A pasted part has the id of its original, so its place among the components decides first.
    pub fn of_component(&self, place: usize, id: u32) -> Option<&Part> {
        self.parts.get(place).into_iter().chain(&self.parts).find(|part| part.component == Some(id))
    }
}

#[derive(Default)]
pub struct Part {
    pub name: String,
    pub triangles: Option<RangeInclusive<usize>>,
    component: Option<u32>,
    kind: String,
}

impl Part {
    pub fn of(element: &Element) -> Result<Self> {
        let [component, first, last, start, end] =
            element.numbers::<u32, _>(["id", "firstid", "lastid", "ts", "te"])?;
        let triangles = first.or(start).zip(last.or(end)).map(|(first, last)| first as usize..=last as usize);
        let [kind, is_modifier] = element.texts(["subtype", "modifier"])?;
        let kind = if is_modifier.is_some_and(|flag| flag == "1") {
            "modifier".into()
        } else {
            kind.unwrap_or_default().into()
        };
        Ok(Self { name: String::new(), triangles, component, kind })
    }

    /// Modifiers, and the blockers and enforcers of supports, seams and brims, are not.
    pub fn is_printed(&self) -> Result<bool> {
        let kind = self.kind.to_lowercase();
        if kind.contains("negative") {
            bail!(
                Unsupported,
                "the negative part '{}' is not cut out; export the plate as STL from the slicer",
                self.name
            );
        }
        Ok(matches!(&*kind.replace('_', ""), "" | "modelpart" | "normalpart"))
    }
}

/// The settings of each object, by its id.
pub fn read(input: &Input) -> Result<HashMap<u32, Settings>> {
    let (mut objects, mut is_in_object) = (Vec::<(u32, Settings)>::new(), false);
    for_each_element(input, |element| {
        match (element.name(), objects.last_mut().filter(|_| is_in_object)) {
            ("object", _) => (is_in_object, _) = (true, objects.push((element.number("id")?, Settings::default()))),
            ("plate" | "assemble", _) => is_in_object = false,
            ("part" | "volume", Some((_, object))) => object.parts.push(Part::of(&element)?),
            ("metadata", Some((_, object))) => {
                let [key, value] = element.texts(["key", "value"])?.map(Option::unwrap_or_default);
                match (&*key, object.parts.last_mut()) {
                    ("name", None) => object.name = value.into(),
                    ("name", Some(part)) => part.name = value.into(),
                    ("volume_type", Some(part)) => part.kind = value.into(),
                    ("modifier", Some(part)) if value == "1" && part.kind.is_empty() => part.kind = key.into(),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(objects.into_iter().collect())
}
