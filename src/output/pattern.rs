//! File names with fields such as `{label}` and `{frame}` in them.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::options::{FRAME, LABELS, SPLIT};
use isomarch_core::error::Result;
use isomarch_core::mesh::Surface;
use isomarch_core::number::exact;
use isomarch_formats::Target;

const FIELDS: [&str; 7] = ["{label}", "{layer}", "{name}", "{input}", "{level}", "{frame}", "{body}"];
const MAX_NAME_CHARS: usize = 60;

/// In what the objects of a job can differ.
#[derive(Debug, Clone, Copy, Default)]
pub struct Variety {
    pub inputs: bool,
    pub levels: bool,
    pub frames: bool,
    pub labels: bool,
    pub bodies: bool,
}

/// The name of an output, which may have fields.
pub struct Pattern<'a>(pub &'a Target);

impl Pattern<'_> {
    fn text(&self) -> &str {
        if let Target::Path(path) = self.0 { path.to_str().unwrap_or_default() } else { "" }
    }

    pub fn has(&self, field: &str) -> bool {
        self.text().contains(field)
    }

    pub fn has_fields(&self) -> bool {
        FIELDS.iter().any(|field| self.has(field))
    }

    /// Whether it gives a file for each label, or for each object of a mesh file.
    pub fn separates_objects(&self) -> bool {
        FIELDS[..3].iter().any(|field| self.has(field))
    }

    /// The first field that it would need to give each member of a scene files of its own.
    pub fn missing_field(&self, variety: Variety) -> Option<&'static str> {
        let needed = [("{input}", variety.inputs), ("{level}", variety.levels), ("{frame}", variety.frames)];
        // Without labels, a surface's name tells all of these.
        let has_all = self.has("{name}") && !variety.labels;
        needed.into_iter().find(|&(field, is_needed)| is_needed && !self.has(field) && !has_all).map(|(field, _)| field)
    }

    /// Refuses a field that would have no value. A mesh file may turn out to have any.
    pub fn check(&self, variety: Variety, is_mesh_file: bool) -> Result<()> {
        let has_names = variety.labels || variety.bodies || variety.inputs || variety.levels || variety.frames;
        let needs_labels = self.has("{label}") || self.has("{layer}") || (self.has("{name}") && !has_names);
        let advice = match () {
            _ if is_mesh_file => return Ok(()),
            _ if needs_labels && !variety.labels => format!("labels; give {LABELS} too"),
            _ if variety.labels && self.has("{level}") => "levels, which labels do not have; use {label}".into(),
            _ if !variety.frames && self.has("{frame}") => format!("frames; give {FRAME} all, or a range"),
            _ if !variety.bodies && self.has("{body}") => format!("bodies; give {SPLIT} too"),
            _ => return Ok(()),
        };
        Err(self.0.refusal(format!("this name is a pattern for {advice}")))
    }

    /// The file of one surface.
    pub fn fill(&self, surface: &Surface, input: &str) -> Target {
        let filled = self.values(surface, input).fold(self.text().to_owned(), |text, (field, value)| {
            let is_number = !matches!(field, "{name}" | "{input}");
            text.replace(field, &if is_number { value } else { sanitised(&value) })
        });
        if self.has_fields() { Target::Path(filled.into()) } else { self.0.clone() }
    }

    fn values(
        &self,
        Surface { label, identity, name, .. }: &Surface,
        input: &str,
    ) -> impl Iterator<Item = (&str, String)> {
        let count = |count: Option<usize>| count.map(|count| count.to_string());
        let values = [
            label.as_ref().map(|label| label.values()),
            count(label.as_ref().map(|label| label.layer.unwrap_or(0))),
            Some(label.as_ref().map_or(name.clone(), |label| label.title())),
            Some(identity.input.clone().unwrap_or(input.into())),
            identity.level_name.clone().or(identity.level.map(|level| exact(level.value))),
            count(identity.frame).or(Some("still".into())),
            count(identity.body),
        ];
        let values = FIELDS.into_iter().zip(values).filter(|(field, _)| self.has(field));
        values.map(|(field, value)| (field, value.unwrap_or("none".into())))
    }

    /// Each file with its surfaces. Those that agree in the fields share one, and what stands still is in each frame's.
    pub fn files<'s>(&self, surfaces: &'s [Surface], input: &str) -> Vec<(Target, Cow<'s, [Surface]>)> {
        if !self.has_fields() {
            return vec![(self.0.clone(), surfaces.into())];
        }
        let (mut groups, mut numbers) = (Vec::<(Target, Vec<usize>)>::new(), HashMap::new());
        let has_frames = surfaces.iter().any(|surface| surface.identity.frame.is_some());
        let shares_stills = has_frames && self.has("{frame}") && !self.has("{input}") && !self.separates_objects();
        let is_shared = |index: &usize| shares_stills && surfaces[*index].identity.frame.is_none();
        for (index, surface) in surfaces.iter().enumerate().filter(|(index, _)| !is_shared(index)) {
            // A frame without labels has no file for one.
            if surface.triangles.is_empty() && surface.label.is_none() && self.separates_objects() {
                continue;
            }
            let label = surface.label.as_ref().map(|label| (label.layer, label.values()));
            // The labels of one layer share a file. Objects of a mesh file may have one name.
            let object = (self.has("{label}") || self.has("{name}")).then(|| label.ok_or(index));
            let key = (Vec::from_iter(self.values(surface, input)), object);
            let number = *numbers.entry(key).or_insert(groups.len());
            if number == groups.len() {
                groups.push((self.fill(surface, input), vec![]));
            }
            groups[number].1.push(index);
        }
        let stills = Vec::from_iter((0..surfaces.len()).filter(is_shared));
        for (_, indices) in &mut groups {
            indices.extend(&stills);
            indices.sort_unstable();
        }
        let members = |indices: Vec<usize>| match (indices[0], indices[indices.len() - 1]) {
            (first, last) if last - first + 1 == indices.len() => Cow::from(&surfaces[first..=last]),
            _ => indices.into_iter().map(|index| surfaces[index].clone()).collect(),
        };
        groups.into_iter().map(|(target, indices)| (target, members(indices))).collect()
    }
}

/// A name that stays one harmless part of a path on every system, and is no flag to a command.
fn sanitised(name: &str) -> String {
    let letters = name.chars().take(MAX_NAME_CHARS).enumerate();
    let name: String = letters
        .map(|(place, letter)| if letter.is_alphanumeric() || (letter == '-' && place > 0) { letter } else { '_' })
        .collect();
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit()).to_lowercase();
    if name.is_empty() || ["con", "prn", "aux", "nul", "com", "lpt"].contains(&&*stem) {
        format!("_{name}")
    } else {
        name
    }
}
