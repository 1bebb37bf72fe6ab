//! Which grid of a file is read, and where it lies.

use std::num::NonZeroU32;
use std::ops::Range;

use clap::Args;

use super::formula::FormulaFlags;
use super::raw::RawFlags;
use super::values::{self, Frames, PerAxis};
use crate::{ReadOptions, Unit};
use isomarch_formats::grid::Axes;

#[derive(Args)]
#[command(next_help_heading = "The grid")]
pub struct GridFlags {
    /// The step between samples, in place of the file's
    #[arg(long, value_name = "S|X,Y,Z", value_parser = values::factors, allow_hyphen_values = true)]
    spacing: Option<PerAxis<f64>>,

    /// The position of the first sample, in place of the file's
    #[arg(long, value_name = "X,Y,Z", value_parser = values::point, allow_hyphen_values = true)]
    origin: Option<[f64; 3]>,

    /// The positions of the first and the last sample, as in linspace: LO:HI or X0:X1,Y0:Y1,Z0:Z1; auto goes around a formula's shapes
    #[arg(long, value_name = "LO:HI", value_parser = values::spans, allow_hyphen_values = true)]
    #[arg(conflicts_with = "origin")]
    bounds: Option<PerAxis<[f64; 2]>>,

    /// The unit of the input's coordinates, such as mm or um, in place of the file's
    #[arg(long, value_name = "U", value_parser = values::unit)]
    units: Option<Unit>,

    /// The names of a bare array's axes, first to last, such as zyx; t or c names the frames' axis
    #[arg(long, value_name = "ORDER", value_parser = |text: &str| text.parse::<Axes>().map(|_| text.to_owned()))]
    axes: Option<String>,

    /// The time point or channel, counted from 0; all, or A:B without B, gives an object for each [default: 0]
    #[arg(long, value_name = "N|all|A:B", value_parser = values::frames)]
    frame: Option<Frames>,

    /// The array within a file, or the series within a folder
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,

    /// Keep these ranges of indices, each without its end. Samples stay where they were
    #[arg(long, value_name = "X0:X1,Y0:Y1,Z0:Z1", value_parser = values::ranges, allow_hyphen_values = true)]
    crop: Option<PerAxis<Range<usize>>>,

    /// Keep every Nth sample along each axis
    #[arg(long, value_name = "N")]
    step: Option<NonZeroU32>,

    #[command(flatten)]
    pub formula: FormulaFlags,
    #[command(flatten)]
    raw: RawFlags,
}

impl GridFlags {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            dataset: self.dataset.clone(),
            frame: if let Some(Frames::One(frame)) = self.frame { Some(frame) } else { None },
            frames: if let Some(Frames::Range(frames)) = &self.frame { Some(frames.clone()) } else { None },
            axes: self.axes.clone(),
            units: self.units,
            spacing: PerAxis::list(&self.spacing),
            origin: self.origin,
            bounds: PerAxis::list(&self.bounds),
            auto_bounds: PerAxis::is_auto(&self.bounds),
            resolution: self.formula.resolution,
            crop: PerAxis::list(&self.crop),
            step: self.step.map(|step| step.get() as usize),
            raw: self.raw.layout(),
            affine: None,
        }
    }
}
