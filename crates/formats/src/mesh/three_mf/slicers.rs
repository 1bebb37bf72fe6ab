//! What slicers keep beside the model: the names of parts, and which of them are not to be printed.
//!
//! PrusaSlicer has an object's parts in one mesh, as ranges of triangles. Bambu Studio and OrcaSlicer have them as
//! components.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::xml::for_each_element;
use crate::Input;
use isomarch_core::error::{Result, bail};

pub const FILES: [&str; 2] = ["metadata/slic3r_pe_model.config", "metadata/model_settings.config"];

#[derive(Default)]
pub struct Settings {
    pub name: String,
    pub parts: Vec<Part>,
    /// The place among `parts` of each component, by its id.
    pub components: HashMap<u32, usize>,
}

#[derive(Default)]
pub struct Part {
    pub name: String,
    pub triangles: Option<RangeInclusive<usize>>,
    kind: String,
}

impl Part {
    /// Modifiers and the blockers and enforcers of supports are not.
    pub fn is_printed(&self) -> Result<bool> {
        let kind = self.kind.to_lowercase();
        if kind.contains("negative") {
            bail!(
                Unsupported,
                "the negative part '{}' is not cut out; export the plate as STL from the slicer",
                self.name
            );
        }
        Ok(!kind.contains("modifier") && !kind.contains("support"))
    }
}

/// The settings of each object, by its id.
pub fn read(input: &Input) -> Result<HashMap<u32, Settings>> {
    let (mut objects, mut is_in_object) = (Vec::<(u32, Settings)>::new(), false);
    for_each_element(input, |element| {
        match (element.name(), objects.last_mut().filter(|_| is_in_object)) {
            ("object", _) => (is_in_object, _) = (true, objects.push((element.number("id")?, Settings::default()))),
            ("plate" | "assemble", _) => is_in_object = false,
            ("part" | "volume", Some((_, object))) => {
                let [component, first, last] = element.numbers::<u32, _>(["id", "firstid", "lastid"])?;
                let triangles = first.zip(last).map(|(first, last)| first as usize..=last as usize);
                let kind = element.text("subtype")?.unwrap_or_default();
                object.components.extend(component.map(|id| (id, object.parts.len())));
                object.parts.push(Part { name: String::new(), triangles, kind });
            }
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
