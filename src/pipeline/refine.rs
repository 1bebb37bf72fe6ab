//! Runs clean-up, smoothing and simplification in their order, and says what each did to the volume.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::DAffine3;

use super::{Context, require};
use crate::error::Result;
use crate::geometry::{f32_spacing, min_singular_value};
use crate::hint::{LARGEST, MAX_ERROR, MIN_VOLUME, SIMPLIFY};
use crate::mesh::Surface;
use crate::number::rounded;
use crate::observer::Stage;
use crate::parallel;
use crate::refine::{CleanUp, Goal, MaskGrid, round_apart, simplify, smooth, smooth_masks};

/// What is done to a mesh, in the order of the fields. By default, nothing.
///
/// Volumes and distances are in the output's unit, before any scaling. Each step keeps a solid a solid.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct RefineOptions {
    /// Keeps only this many of the largest bodies, with their cavities.
    pub largest: Option<usize>,
    /// Drops bodies of less than this volume.
    pub min_volume: Option<f64>,
    /// Fills the cavities, and drops what is in them.
    pub fill_cavities: bool,
    /// The passes of smoothing, which keeps the volume. The command's `--smooth` makes 30.
    pub smooth: usize,
    /// How much of the mesh is kept.
    pub simplify: Option<Simplify>,
    /// Simplifies, but moves the surface by no more than this.
    pub max_error: Option<f64>,
}

/// How much of a mesh simplification keeps. Labels share it in proportion to their sizes.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Simplify {
    /// This fraction of the triangles, above 0 and up to 1.
    Fraction(f64),
    /// This many triangles.
    Triangles(usize),
}

impl RefineOptions {
    pub(super) fn check(&self) -> Result<()> {
        let is_size = |size: Option<f64>| size.is_none_or(|size| size.is_finite() && size >= 0.0);
        let keeps_some = self.simplify.is_none_or(|amount| match amount {
            Simplify::Fraction(fraction) => fraction > 0.0 && fraction <= 1.0,
            Simplify::Triangles(count) => count > 0,
        });
        require(self.largest != Some(0), LARGEST, "1 or more")?;
        require(is_size(self.min_volume), MIN_VOLUME, "finite and not negative")?;
        require(keeps_some, SIMPLIFY, "a fraction above 0 and up to 1, or 1 triangle or more")?;
        require(is_size(self.max_error), MAX_ERROR, "finite and not negative")
    }

    pub(super) fn has_steps(&self) -> bool {
        *self != Self::default()
    }

    /// The surfaces are in output coordinates on entry and on return. `placing` is undone while refining.
    /// `mask_grid` is given for the surfaces of a mask, and is not placed.
    pub(super) fn apply(
        &self,
        surfaces: &mut [Surface],
        placing: DAffine3,
        mask_grid: Option<&MaskGrid>,
        context: &Context,
    ) -> Result<()> {
        let extents = surfaces
            .iter()
            .filter(|surface| !surface.vertices.is_empty())
            .map(|surface| surface.bounds().max_abs_coordinate());
        let rounding_error = 4.0 * f32_spacing(extents.fold(0.0, f64::max)) / min_singular_value(placing.matrix3);
        for surface in surfaces.iter_mut() {
            surface.transform(placing.inverse());
            surface.connectivity = None;
        }

        let clean_up =
            CleanUp { largest: self.largest, min_volume: self.min_volume, fill_cavities: self.fill_cavities };
        if clean_up != CleanUp::default() {
            step("clean-up", surfaces, context, |surfaces| {
                parallel::map(surfaces, |surface| clean_up.apply(surface)).into_iter().collect()
            })?;
        }
        if self.smooth > 0 {
            let progress = context.progress(Stage::Smoothing);
            step("smoothing", surfaces, context, |surfaces| match mask_grid {
                Some(grid) => smooth_masks(surfaces, grid, self.smooth, &progress),
                None => surfaces.iter_mut().try_for_each(|surface| smooth(surface, self.smooth, &progress)),
            })?;
        }
        let simplifies = self.simplify.is_some() || self.max_error.is_some();
        if simplifies {
            step("simplifying", surfaces, context, |surfaces| self.simplify_all(surfaces, rounding_error, context))?;
        }

        // A mask's vertices stay on their grid edges, which keeps them apart. Any others may have come to meet.
        let moved_freely = simplifies || (self.smooth > 0 && mask_grid.is_none());
        parallel::for_each(surfaces, |surface| {
            surface.transform(placing);
            if moved_freely {
                round_apart(surface);
            } else if mask_grid.is_some() {
                surface.round();
            }
        });
        Ok(())
    }

    fn simplify_all(&self, surfaces: &mut [Surface], rounding_error: f64, context: &Context) -> Result<()> {
        let count = |surfaces: &[Surface]| surfaces.iter().map(|surface| surface.triangles.len()).sum::<usize>();
        let before = count(surfaces);
        let wanted = match self.simplify {
            Some(Simplify::Fraction(fraction)) => (fraction * before as f64) as usize,
            Some(Simplify::Triangles(count)) => count.min(before),
            None => 0,
        };
        let max_error = self.max_error.map(|error| (error - rounding_error).max(0.0));
        let progress = context.progress(Stage::Simplifying);
        let removed = AtomicUsize::new(0);
        let on_round =
            |more| progress(((removed.fetch_add(more, Relaxed) + more) as f64 / (before - wanted) as f64).min(1.0));
        let outcomes = parallel::map(&mut *surfaces, |surface| {
            let triangles = (surface.triangles.len() as u128 * wanted as u128 / before.max(1) as u128) as usize;
            simplify(surface, Goal { triangles, max_error }, &on_round)
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        progress(1.0)?;

        let after = count(surfaces);
        if self.simplify.is_some() && after > wanted {
            let limit = self.max_error.map(|_| format!("{MAX_ERROR}, or ")).unwrap_or_default();
            context.warn(format!(
                "simplifying stopped at {after} triangles and cannot reach {wanted}: fewer would break {limit}a component, a handle or a border"
            ));
        }
        Ok(())
    }
}

/// Runs a step, and notes what it did to the volume.
fn step(
    name: &str,
    surfaces: &mut [Surface],
    context: &Context,
    run: impl FnOnce(&mut [Surface]) -> Result<()>,
) -> Result<()> {
    let volume = |surfaces: &[Surface]| {
        context.wants_notices().then(|| surfaces.iter().map(Surface::volume).sum::<Option<f64>>())?
    };
    let before = volume(surfaces);
    run(surfaces)?;
    if let Some((before, after)) = before.filter(|&before| before != 0.0).zip(volume(surfaces)) {
        // Adding zero turns −0 into 0.
        let percent = (1e5 * (after / before - 1.0)).round() / 1e3 + 0.0;
        context.note(format!(
            "{name} changed the volume by {percent:+.3}%, from {} to {}",
            rounded(before),
            rounded(after)
        ));
    }
    Ok(())
}
