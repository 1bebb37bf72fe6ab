//! What is done to a volume before it is meshed.

use std::path::PathBuf;

use clap::Args;

use super::cut;
use super::named::Named;
use super::values::{self, Parsed, PerAxis};
use crate::pipeline::jobs::CutPlane;
use crate::{Base, EditOptions, Missing};

const HEADING: &str = "Editing the volume, in this order";

/// Lengths are in the world, not in samples.
#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct EditFlags {
    /// Interpolate to this spacing; a mask or labels through their signed distance
    #[arg(long, value_name = "S|X,Y,Z", value_parser = values::lengths, allow_hyphen_values = true)]
    resample: Option<PerAxis<f64>>,

    /// Take the median, or the commonest label, within N samples each way [default: 1]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    median: Option<usize>,

    /// Blur with a Gaussian of this standard deviation
    #[arg(long, value_name = "SIGMA", value_parser = values::not_negative, allow_hyphen_values = true)]
    blur: Option<f64>,

    /// In place of a level: the inside lies between these two values
    #[arg(long, value_name = "LO:HI", value_parser = range, allow_hyphen_values = true)]
    range: Option<[f64; 2]>,

    /// Keep only what lies within this mask or mesh
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,

    /// Fill the gaps that a ball of this radius cannot enter
    #[arg(long, value_name = "R", value_parser = values::not_negative, allow_hyphen_values = true)]
    close: Option<f64>,

    /// Remove the parts that a ball of this radius cannot enter
    #[arg(long, value_name = "R", value_parser = values::not_negative, allow_hyphen_values = true)]
    open: Option<f64>,

    /// Move the surface outwards by this much; negative shrinks
    #[arg(long, value_name = "D", value_parser = values::finite, allow_hyphen_values = true)]
    grow: Option<f64>,

    /// Leave only a wall of this thickness
    #[arg(long, value_name = "WALL", value_parser = values::not_negative, allow_hyphen_values = true)]
    hollow: Option<f64>,

    /// Remove the side that the normal points to: z=12, -z=12 or PX,PY,PZ:NX,NY,NZ. May be repeated
    #[arg(long, value_name = "PLANE", value_parser = half_space, allow_hyphen_values = true)]
    clip: Vec<([f64; 3], [f64; 3])>,
}

/// The edits that only a mesh can have.
#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct MeshEditFlags {
    /// At a NaN or no-data sample: close the surface around it, or leave its cells out
    #[arg(long, ignore_case = true, default_value = "outside")]
    missing: Named<Missing>,

    /// Make a solid of a flat grid of heights, with its floor BASE below the lowest [default: 2% of its width]
    #[arg(long, value_name = "BASE", num_args = 0..=1, require_equals = true, value_parser = values::positive)]
    relief: Option<Option<f64>>,
}

fn range(text: &str) -> Parsed<[f64; 2]> {
    let (low, high) = text.split_once(':').ok_or("give LO:HI")?;
    Ok([values::finite(low)?, values::finite(high)?])
}

fn half_space(text: &str) -> Parsed<([f64; 3], [f64; 3])> {
    let (sign, plane) = match text.trim().split_at_checked(1) {
        Some(("-", rest)) if text.contains('=') => (-1.0, rest),
        Some(("+", rest)) if text.contains('=') => (1.0, rest),
        _ => (1.0, text),
    };
    Ok(match cut::plane(plane)? {
        CutPlane::Through { point, normal } => (point, normal),
        CutPlane::Across { axis, offset } => {
            [offset, sign].map(|value| [0, 1, 2].map(|each| if each == axis { value } else { 0.0 })).into()
        }
    })
}

impl EditFlags {
    pub fn options(&self) -> EditOptions {
        EditOptions {
            resample: PerAxis::list(&self.resample),
            median: self.median.unwrap_or_default(),
            blur: self.blur.unwrap_or_default(),
            range: self.range,
            mask: self.mask.clone(),
            close: self.close.unwrap_or_default(),
            open: self.open.unwrap_or_default(),
            grow: self.grow.unwrap_or_default(),
            hollow: self.hollow.unwrap_or_default(),
            clip: self.clip.clone(),
            ..EditOptions::default()
        }
    }
}

impl MeshEditFlags {
    pub fn added_to(&self, options: EditOptions) -> EditOptions {
        let relief = self.relief.map(|depth| depth.map_or(Base::Auto, Base::Depth));
        EditOptions { missing: self.missing.0, relief, ..options }
    }
}
