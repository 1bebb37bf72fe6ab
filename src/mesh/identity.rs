//! What tells the surfaces of a scene apart, beside their labels.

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
    /// `None` for a mesh file.
    pub level: Option<Level>,
    /// The level as it was asked for, such as `bone` or `-0.03`.
    pub level_name: Option<String>,
    pub frame: Option<usize>,
    /// Counted from the largest.
    pub body: Option<usize>,
}

/// The frames of these surfaces, if there are several.
pub fn timeline(surfaces: &[Surface]) -> Option<RangeInclusive<usize>> {
    let frames = || surfaces.iter().filter_map(|surface| surface.identity.frame);
    Some(frames().min()?..=frames().max()?).filter(|frames| frames.start() < frames.end())
}
