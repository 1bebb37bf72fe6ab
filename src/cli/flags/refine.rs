//! What is done to a mesh before it is placed.

use std::num::NonZeroUsize;

use clap::Args;
use glam::DAffine3;
use rayon::prelude::*;

use super::values::{self, Parsed};
use crate::cli::console::Console;
use crate::cli::record::number;
use crate::error::Result;
use crate::geometry::{f32_spacing, min_singular_value};
use crate::mesh::Object;
use crate::refine::{CleanUp, Goal, MaskGrid, round_apart, simplify, smooth, smooth_masks};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Refining the mesh, in this order")]
pub struct RefineFlags {
    /// Keep only the N largest bodies, with their cavities [default: 1]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    largest: Option<NonZeroUsize>,

    /// Drop bodies of less than this volume
    #[arg(long, value_name = "V", value_parser = values::not_negative, allow_hyphen_values = true)]
    min_volume: Option<f64>,

    /// Fill the cavities, and drop what is in them
    #[arg(long)]
    fill_cavities: bool,

    /// Smooth, and keep the volume [default: 30 passes]
    #[arg(long, value_name = "PASSES", num_args = 0..=1, require_equals = true, default_missing_value = "30")]
    #[arg(value_parser = clap::value_parser!(u16).range(..=10_000))]
    smooth: Option<u16>,

    /// Keep this share of the triangles, or so many
    #[arg(long, value_name = "10%|TRIANGLES", value_parser = amount, allow_hyphen_values = true)]
    simplify: Option<Amount>,

    /// Simplify, but move the surface by no more than this
    #[arg(long, value_name = "DISTANCE", value_parser = values::not_negative, allow_hyphen_values = true)]
    max_error: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Amount {
    Share(f64),
    Triangles(usize),
}

fn amount(text: &str) -> Parsed<Amount> {
    let amount = match text.strip_suffix('%') {
        Some(percent) => Some(values::positive(percent)? / 100.0).filter(|&share| share <= 1.0).map(Amount::Share),
        None => text.parse().ok().filter(|&count| count > 0).map(Amount::Triangles),
    };
    amount.ok_or("give a share such as 10%, or a number of triangles".into())
}

impl RefineFlags {
    pub fn is_on(&self) -> bool {
        *self != Self::default()
    }

    pub fn smooths(&self) -> bool {
        self.smooth > Some(0)
    }

    /// The objects are in their final place, so that they are rounded for it, and `placing` put them there.
    /// `mask_grid` is the grid of a mask, before the placing.
    pub fn apply(
        &self,
        objects: &mut [Object],
        placing: DAffine3,
        mask_grid: Option<&MaskGrid>,
        console: &Console,
    ) -> Result<()> {
        if !self.is_on() {
            return Ok(());
        }
        let reach = objects
            .iter()
            .filter(|object| !object.surface.points.is_empty())
            .map(|object| object.surface.bounds().max_abs_coordinate());
        let rounding = 4.0 * f32_spacing(reach.fold(0.0, f64::max)) / min_singular_value(placing.matrix3);
        for object in objects.iter_mut() {
            object.surface.transform(placing.inverse());
            object.connectivity = None;
        }

        let clean_up = CleanUp {
            largest: self.largest.map(usize::from),
            min_volume: self.min_volume,
            fill_cavities: self.fill_cavities,
        };
        if clean_up != CleanUp::default() {
            step("clean-up", objects, console, |objects| {
                objects
                    .par_iter_mut()
                    .try_for_each(|object| object.clean(|surface, closure| clean_up.apply(surface, closure)))
            })?;
        }
        if let Some(passes) = self.smooth.filter(|_| self.smooths()).map(usize::from) {
            step("smoothing", objects, console, |objects| {
                match mask_grid {
                    Some(mask_grid) => smooth_masks(
                        &mut Vec::from_iter(objects.iter_mut().map(|object| &mut object.surface)),
                        mask_grid,
                        passes,
                    ),
                    None => objects.iter_mut().for_each(|object| smooth(&mut object.surface, passes)),
                }
                Ok(())
            })?;
        }
        let simplifies = self.simplify.is_some() || self.max_error.is_some();
        if simplifies {
            step("simplifying", objects, console, |objects| {
                self.simplify_all(objects, rounding, console);
                Ok(())
            })?;
        }

        objects.par_iter_mut().for_each(|Object { surface, .. }| {
            surface.transform(placing);
            if simplifies || (self.smooths() && mask_grid.is_none()) {
                round_apart(surface);
            } else if mask_grid.is_some() {
                surface.round();
            }
        });
        Ok(())
    }

    /// A number of triangles is shared among the objects as their sizes are.
    fn simplify_all(&self, objects: &mut [Object], rounding: f64, console: &Console) {
        let total = |objects: &[Object]| objects.iter().map(|object| object.surface.triangles.len()).sum::<usize>();
        let before = total(objects);
        let wanted = match self.simplify {
            Some(Amount::Share(share)) => (share * before as f64) as usize,
            Some(Amount::Triangles(count)) => count.min(before),
            None => 0,
        };
        objects.par_iter_mut().for_each(|Object { surface, .. }| {
            let triangles = (surface.triangles.len() as u128 * wanted as u128 / before.max(1) as u128) as usize;
            simplify(surface, Goal { triangles, max_error: self.max_error.map(|error| (error - rounding).max(0.0)) });
        });
        if self.simplify.is_some() && total(objects) > wanted {
            let limit = if self.max_error.is_some() { "--max-error, or " } else { "" };
            console.warn(format!("simplifying stopped at {} triangles and cannot reach {wanted}: fewer would break {limit}a component, a handle or a border", total(objects)));
        }
    }
}

/// Runs a step, and says what it did to the volume.
fn step(
    name: &str,
    objects: &mut [Object],
    console: &Console,
    run: impl FnOnce(&mut [Object]) -> Result<()>,
) -> Result<()> {
    let volume = |objects: &[Object]| {
        objects.iter().map(|object| if console.quiet { None } else { object.measures().volume() }).sum::<Option<f64>>()
    };
    let before = volume(objects);
    run(objects)?;
    if let Some((before, after)) = before.filter(|&before| before != 0.0).zip(volume(objects)) {
        console.note(format!(
            "{name} changed the volume by {:+.3}%, from {} to {}",
            (1e5 * (after / before - 1.0)).round() / 1e3 + 0.0,
            number(before),
            number(after)
        ));
    }
    Ok(())
}
