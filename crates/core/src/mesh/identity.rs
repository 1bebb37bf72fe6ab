//! What tells the surfaces of a scene apart, beside their labels.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::Surface;
use crate::grid::Level;

/// Each field but `level` is given only where the scene has several of its kind.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Identity {
    /// The input's name, without its folder and extension.
    pub input: Option<String>,
    /// The name that the surface has in a mesh file.
    pub object: Option<String>,
    /// That name, also if the file has just one surface.
    pub stored_name: Option<String>,
    /// `None` for a mesh file.
    pub level: Option<Level>,
    /// The level as it was asked for, such as `bone` or `-0.03`.
    pub level_name: Option<String>,
    pub frame: Option<usize>,
    /// Counted from the largest.
    pub body: Option<usize>,
}

/// What an object is known by, in another scene or in another frame.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ObjectKey {
    label: Option<(Option<usize>, String)>,
    input: Option<String>,
    level: Option<String>,
    body: Option<usize>,
    /// Tells apart the objects of a mesh file that agree in all else.
    ordinal: usize,
}

/// The key of each surface. With its frame, that tells it from all the others.
pub fn object_keys(surfaces: &[Surface]) -> Vec<ObjectKey> {
    let mut counts = HashMap::<_, usize>::new();
    let key = |Surface { label, identity, .. }: &Surface| {
        let label = label.as_ref().map(|label| (label.layer, label.values()));
        let Identity { input, level_name: level, body, frame, .. } = identity.clone();
        let key = ObjectKey { label, input, level, body, ordinal: 0 };
        let count = counts.entry((key.clone(), frame)).or_default();
        *count += 1;
        ObjectKey { ordinal: *count, ..key }
    };
    surfaces.iter().map(key).collect()
}

/// The frames of these surfaces, if there are several.
pub fn timeline(surfaces: &[Surface]) -> Option<RangeInclusive<usize>> {
    let frames = || surfaces.iter().filter_map(|surface| surface.identity.frame);
    Some(frames().min()?..=frames().max()?).filter(|frames| frames.start() < frames.end())
}
