//! File names with `{label}`, `{name}` and `{layer}` in them.

use crate::formats::Target;
use crate::mesh::Surface;

const FIELDS: [&str; 3] = ["{label}", "{layer}", "{name}"];
const MAX_NAME_CHARS: usize = 60;

fn text_of(target: &Target) -> Option<&str> {
    let Target::Path(path) = target else { return None };
    path.to_str().filter(|text| FIELDS.iter().any(|field| text.contains(field)))
}

pub fn is_pattern(target: &Target) -> bool {
    text_of(target).is_some()
}

/// The file of one label.
pub fn fill(target: &Target, surface: &Surface) -> Target {
    let (Some(text), Some(label)) = (text_of(target), &surface.label) else { return target.clone() };
    let values = [label.value.to_string(), label.layer.unwrap_or(0).to_string(), sanitised(&surface.name)];
    Target::Path(
        FIELDS.iter().zip(values).fold(text.to_owned(), |text, (field, value)| text.replace(field, &value)).into(),
    )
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
