//! The steps that edit a volume.

use std::fmt;
use std::path::PathBuf;

use super::{Goal, Levels};
use crate::options::{BLUR, CLOSE, Declaration, GROW, HOLLOW, JobOptions, MEDIAN, OPEN, Pipeline, RESAMPLE};
use isomarch_core::geometry::Plane;
use isomarch_core::march::Missing;
use isomarch_core::number::exact;
use isomarch_ops::refine::CleanUp;

/// In the order of the fields. Lengths are in the output's unit.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edits {
    pub filters: Vec<FilterStep>,
    /// The inside lies between these values, and not on one side of a level.
    pub range: Option<[f64; 2]>,
    pub mask: Option<PathBuf>,
    /// The samples outside the mask become missing. Otherwise the mask bounds the inside.
    pub mask_is_missing: bool,
    /// The bodies that are kept before the offsets.
    pub bodies: CleanUp,
    pub offsets: Vec<Offset>,
    /// These clip the samples. A mesh is clipped once it is made.
    pub clips: Vec<Plane>,
    pub form: EditedForm,
}

/// A step that changes the samples' values.
#[derive(Debug, Clone, PartialEq)]
pub enum FilterStep {
    Resample(Vec<f64>),
    Median(usize),
    Blur(f64),
}

/// A step that measures from the surface.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Offset {
    Close(f64),
    Open(f64),
    Grow(f64),
    /// Cavities are filled first, if at all, since hollowing makes one.
    Hollow {
        wall: f64,
        fills_cavities: bool,
    },
}

/// What an edited grid is wanted as.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum EditedForm {
    /// For the kernel. The samples may tell only which side they are on.
    #[default]
    Crossings,
    /// To be saved, summarised or contoured.
    Samples,
}

impl Edits {
    pub(super) fn new(options: &JobOptions, goal: Goal, levels: &Levels, clips: &[Plane]) -> Self {
        let Pipeline { edit, refine, .. } = &options.pipeline;
        let filters = [
            (!edit.resample.is_empty()).then(|| FilterStep::Resample(edit.resample.clone())),
            (edit.median > 0).then_some(FilterStep::Median(edit.median)),
            (edit.blur > 0.0).then_some(FilterStep::Blur(edit.blur)),
        ];
        // With an infill it is the mesh that is hollowed, since the lattice may be finer than the grid.
        let wall = if edit.infill.is_some() { 0.0 } else { edit.hollow };
        let hollow = Offset::Hollow { wall, fills_cavities: refine.fill_cavities };
        let offsets = [Offset::Close(edit.close), Offset::Open(edit.open), Offset::Grow(edit.grow), hollow];
        let offsets = Vec::from_iter(offsets.into_iter().filter(|offset| offset.length() != 0.0));
        let bodies = CleanUp { largest: refine.largest, min_volume: refine.min_volume, fill_cavities: false };
        // These have no one inside for a mask to bound.
        let has_no_inside = edit.missing == Missing::Open
            || edit.relief.is_some()
            || (matches!(goal, Goal::Contours(_)) && levels.are_several);
        Self {
            filters: filters.into_iter().flatten().collect(),
            range: edit.range,
            mask: edit.mask.clone(),
            mask_is_missing: has_no_inside && edit.mask.is_some(),
            bodies: if offsets.is_empty() { CleanUp::default() } else { bodies },
            offsets,
            clips: if goal.wants_samples() { clips.into() } else { vec![] },
            form: if goal.wants_samples() { EditedForm::Samples } else { EditedForm::Crossings },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.filters.is_empty() && self.mask.is_none() && !self.shapes_inside()
    }

    /// Whether a step works on the inside, and so needs the level.
    pub fn shapes_inside(&self) -> bool {
        let has_mask = self.mask.is_some() && !self.mask_is_missing;
        has_mask || self.range.is_some() || !self.offsets.is_empty() || !self.clips.is_empty()
    }

    /// Whether a step makes values between those of the samples.
    pub fn interpolates(&self) -> bool {
        self.filters.iter().any(|filter| !matches!(filter, FilterStep::Median(_)))
    }

    /// Whether a mask still has two values after the steps.
    pub fn keeps_masks(&self) -> bool {
        !self.interpolates() && !self.shapes_inside()
    }

    /// How far the surface ends up beyond the grid, at most.
    pub fn growth(&self) -> f64 {
        self.offsets
            .iter()
            .map(|offset| if let Offset::Grow(length) = offset { *length } else { 0.0 })
            .fold(0.0, f64::max)
    }

    /// The offset that needs the most room around the grid, if any needs some.
    pub fn widest(&self) -> Option<Offset> {
        let outward = self.offsets.iter().filter(|offset| matches!(offset, Offset::Close(_) | Offset::Grow(0.0..)));
        outward.copied().max_by(|a, b| a.length().total_cmp(&b.length()))
    }
}

impl Offset {
    pub fn option(self) -> Declaration {
        match self {
            Self::Close(_) => CLOSE,
            Self::Open(_) => OPEN,
            Self::Grow(_) => GROW,
            Self::Hollow { .. } => HOLLOW,
        }
    }

    pub fn length(self) -> f64 {
        let (Self::Close(length) | Self::Open(length) | Self::Grow(length) | Self::Hollow { wall: length, .. }) = self;
        length
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.option(), exact(self.length()))
    }
}

impl fmt::Display for FilterStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resample(_) => RESAMPLE.fmt(f),
            Self::Median(_) => MEDIAN.fmt(f),
            Self::Blur(sigma) => write!(f, "{BLUR} {}", exact(*sigma)),
        }
    }
}
