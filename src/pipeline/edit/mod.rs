//! The options that edit a volume, and the order of their steps.

mod changes;
mod grid;
mod labels;
mod limits;
mod mask;
mod steps;

use std::path::PathBuf;

pub use self::changes::{Changes, remove_empty, warn_of_labels};
pub use self::grid::EditedGrid;
pub use self::steps::{Editor, Form};
use super::{Pipeline, RefineOptions, are_finite, first_given, require};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Plane, direction};
use isomarch_core::hint::{
    BLUR, CLIP, CLOSE, GROW, HOLLOW, INSIDE, LABELS, LEVEL, MASK, MEDIAN, MISSING, OPEN, RANGE, RELIEF, RESAMPLE, SDF,
    SHARP, TOPOLOGY,
};
use isomarch_core::march::{Missing, Topology};
use isomarch_ops::refine::MAX_CLIPS;

const MAX_MEDIAN: usize = 10;

/// What is done to a volume before it is meshed, in the order of the fields. By default, nothing.
///
/// Lengths and planes are in the output's unit and frame, before any placing. A length of 0 turns its step off.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct EditOptions {
    /// A new spacing, for all axes or for each. A mask or a label map is resampled through its signed distance.
    pub resample: Vec<f64>,
    /// Takes the median, or the commonest label, of the cube that reaches this many samples each way.
    pub median: usize,
    /// The standard deviation of a Gaussian blur. Among labels, the one whose blurred mask is greatest wins.
    pub blur: f64,
    /// In place of a level: the inside lies between these two values.
    pub range: Option<[f64; 2]>,
    /// Keeps only what lies within this mask or mesh.
    pub mask: Option<PathBuf>,
    /// Fills the gaps that a ball of this radius cannot enter.
    pub close: f64,
    /// Removes the parts that a ball of this radius cannot enter.
    pub open: f64,
    /// Moves the surface outwards by this much, or inwards if it is negative.
    pub grow: f64,
    /// Leaves only a wall of this thickness.
    pub hollow: f64,
    /// Planes, each as a point and a normal. The side that the normal points to is removed.
    pub clip: Vec<([f64; 3], [f64; 3])>,
    /// What the surface does at a missing sample.
    pub missing: Missing,
    /// Makes a solid of a flat grid, whose samples are heights.
    pub relief: Option<Base>,
}

/// How far the floor of a relief is below its lowest point.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Base {
    /// A fiftieth of the relief's longer side.
    Auto,
    /// This far.
    Depth(f64),
}

impl EditOptions {
    fn check(&self) -> Result<()> {
        let is_positive = |length: &f64| length.is_finite() && *length > 0.0;
        require(
            self.resample.len() <= 3 && self.resample.iter().all(is_positive),
            RESAMPLE,
            "up to three finite numbers above zero",
        )?;
        require(self.median <= MAX_MEDIAN, MEDIAN, &format!("{MAX_MEDIAN} at most"))?;
        for (option, length) in [(BLUR, self.blur), (CLOSE, self.close), (OPEN, self.open), (HOLLOW, self.hollow)] {
            require(length.is_finite() && length >= 0.0, option, "finite and not negative")?;
        }
        require(self.grow.is_finite(), GROW, "finite")?;
        require(
            self.range.is_none_or(|[low, high]| are_finite(&[low, high]) && low < high),
            RANGE,
            "two finite values, the lower first",
        )?;
        let is_plane = |(point, normal): &([f64; 3], [f64; 3])| are_finite(point) && direction(*normal).is_some();
        require(self.clip.iter().all(is_plane), CLIP, "finite, with a normal that is not zero")?;
        require(self.clip.len() <= MAX_CLIPS, CLIP, &format!("{MAX_CLIPS} planes at most"))?;
        require(
            !matches!(self.relief, Some(Base::Depth(depth)) if !is_positive(&depth)),
            RELIEF,
            "finite and above zero",
        )
    }

    /// A step that changes the samples' values.
    fn filter(&self) -> Option<&'static str> {
        first_given(&[(RESAMPLE, !self.resample.is_empty()), (MEDIAN, self.median > 0), (BLUR, self.blur > 0.0)])
    }

    /// Whether a step makes values between those of the samples.
    fn interpolates(&self) -> bool {
        !self.resample.is_empty() || self.blur > 0.0
    }

    /// A step that measures from the surface.
    pub(super) fn offset(&self) -> Option<&'static str> {
        first_given(&[
            (CLOSE, self.close > 0.0),
            (OPEN, self.open > 0.0),
            (GROW, self.grow != 0.0),
            (HOLLOW, self.hollow > 0.0),
        ])
    }

    /// A step that works on the inside, and so needs the level. Clipping does so only where no mesh is made.
    pub(super) fn region_step(&self, form: Form) -> Option<&'static str> {
        let clips = form == Form::Samples && !self.clip.is_empty();
        first_given(&[(RANGE, self.range.is_some()), (MASK, self.mask.is_some()), (CLIP, clips)]).or(self.offset())
    }

    /// Whether a mask still has two values after the steps.
    pub(super) fn keeps_masks(&self) -> bool {
        !self.interpolates() && self.region_step(Form::Crossings).is_none()
    }

    /// A step that changes the grid.
    pub(super) fn grid_step(&self, form: Form) -> Option<&'static str> {
        self.filter().or(self.region_step(form))
    }

    /// An option that is given, and has no meaning for a mesh file.
    pub(super) fn grid_option(&self) -> Option<&'static str> {
        let others = [(MISSING, self.missing != Missing::default()), (RELIEF, self.relief.is_some())];
        self.grid_step(Form::Crossings).or(first_given(&others))
    }

    pub(super) fn planes(&self) -> impl Iterator<Item = Plane> {
        self.clip.iter().filter_map(|&(point, normal)| Some(Plane::through(point.into(), direction(normal)?)))
    }

    /// What tells the parts of this job from those of another. Part files store a hash of it, so it is empty without
    /// edits.
    pub(super) fn description(&self) -> String {
        let Self { resample, median, blur, range, mask, close, open, grow, hollow, clip, missing, relief: _ } = self;
        if *self == Self::default() {
            return String::new();
        }
        let planes = clip.iter().flat_map(|(point, normal)| [point, normal]).flatten().copied().collect();
        let lengths = vec![*median as f64, *blur, *close, *open, *grow, *hollow, f64::from(*missing == Missing::Open)];
        let lists: [Vec<f64>; 4] = [resample.clone(), range.iter().flatten().copied().collect(), planes, lengths];
        let lists = lists.map(|list| Vec::from_iter(list.iter().map(|number| number.to_bits().to_string())).join(","));
        let mask = mask.as_deref().and_then(|path| path.file_name()).unwrap_or_default();
        format!("/{}/{}", lists.join("/"), mask.to_string_lossy())
    }
}

impl Pipeline {
    pub(super) fn check_edits(&self) -> Result<()> {
        let (edit, surface) = (&self.edit, &self.surface);
        edit.check()?;
        self.check_partition()?;
        let level = first_given(&[
            (SDF, surface.sdf),
            (LEVEL, !surface.thresholds().is_empty()),
            (INSIDE, surface.inside.is_some()),
            (LABELS, surface.is_by_label()),
        ]);
        if let Some(other) = level.filter(|_| edit.range.is_some()) {
            bail!(InvalidOptions, "{RANGE} says what is inside, so it cannot be used with {other}");
        }
        let not_for_reliefs = [
            (RANGE, edit.range.is_some()),
            (MISSING, edit.missing != Missing::default()),
            (TOPOLOGY, surface.topology != Topology::default()),
            (SHARP, surface.sharp.is_some()),
        ];
        if let Some(other) = level.or(edit.offset()).or(first_given(&not_for_reliefs)).filter(|_| edit.relief.is_some())
        {
            bail!(InvalidOptions, "{RELIEF} takes the samples as heights, so it cannot be used with {other}");
        }
        let needs_inside = edit.region_step(Form::Crossings).or(surface.is_by_label().then_some(LABELS));
        if let Some(other) = needs_inside.filter(|_| edit.missing == Missing::Open) {
            bail!(
                InvalidOptions,
                "{other} counts missing samples as outside, so it cannot be used with {MISSING} open"
            );
        }
        Ok(())
    }

    /// The refining that is left for the mesh. Cavities are filled before hollowing, and a relief is smoothed as heights.
    pub(super) fn refine_after_edits(&self) -> RefineOptions {
        RefineOptions {
            fill_cavities: self.refine.fill_cavities && self.edit.hollow == 0.0,
            smooth: if self.edit.relief.is_some() { 0 } else { self.refine.smooth },
            ..self.refine.clone()
        }
    }
}
