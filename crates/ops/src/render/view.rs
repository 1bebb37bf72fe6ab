//! The named directions from which a mesh is seen. z is up.

use glam::DVec3;

use isomarch_core::error::{Result, error};
use isomarch_core::geometry::Space;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    Iso,
    Front,
    Back,
    Left,
    Right,
    Top,
    Bottom,
    Anterior,
    Posterior,
    Superior,
    Inferior,
    /// Front, left, top and iso, side by side.
    Sheet,
}

impl View {
    /// The direction from the mesh to the eye, and the up vector. In an anatomical frame, front and left are
    /// the patient's.
    pub(super) fn direction(self, space: Option<Space>) -> Result<[DVec3; 2]> {
        let (front, left) = match space {
            Some(Space::Ras) => (DVec3::Y, DVec3::NEG_X),
            Some(Space::Lps) => (DVec3::NEG_Y, DVec3::X),
            None if matches!(self, Self::Anterior | Self::Posterior | Self::Superior | Self::Inferior) => {
                return Err(error!(
                    OptionMismatch,
                    "an anatomical view needs the patient's frame, which the file does not give; use front, back, top or bottom",
                ));
            }
            _ => (DVec3::NEG_Y, DVec3::NEG_X),
        };
        let up_from_above = if space.is_some() { front } else { -front };
        Ok(match self {
            Self::Front | Self::Anterior => [front, DVec3::Z],
            Self::Back | Self::Posterior => [-front, DVec3::Z],
            Self::Left => [left, DVec3::Z],
            Self::Right => [-left, DVec3::Z],
            Self::Top | Self::Superior => [DVec3::Z, up_from_above],
            Self::Bottom | Self::Inferior => [DVec3::NEG_Z, front],
            Self::Iso | Self::Sheet => [(front + DVec3::Z.cross(front) * 0.7 + DVec3::Z * 0.6).normalize(), DVec3::Z],
        })
    }

    /// The caption of a view on the sheet.
    pub(super) fn title(self, space: Option<Space>) -> &'static str {
        match (self, space) {
            (Self::Front, Some(_)) => "anterior",
            (Self::Top, Some(_)) => "superior",
            (Self::Front, None) => "front",
            (Self::Top, None) => "top",
            (Self::Left, _) => "left",
            _ => "iso",
        }
    }
}
