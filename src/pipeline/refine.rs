//! Runs clean-up, smoothing and simplification in their order, and says what each did to the volume.

use super::clip::all_clipped;
use super::{Context, Transform, require};
use isomarch_core::error::Result;
use isomarch_core::geometry::f32_spacing;
use isomarch_core::hint::{CLIP, LARGEST, MAX_ERROR, MIN_VOLUME, SIMPLIFY, SMOOTH};
use isomarch_core::mesh::{Measures, Staircase, Surface, VertexSite};
use isomarch_core::number::rounded;
use isomarch_core::observer::Stage;
use isomarch_core::parallel;
use isomarch_ops::edit::Clip;
use isomarch_ops::refine::{
    Caps, CleanUp, Flaws, Floor, Goal, MaskGrid, crossing_triangles, round_apart, simplify, smooth, smooth_masks,
    undo_harmful_moves,
};

/// What is done to a mesh, in the order of the fields. By default, nothing.
///
/// Volumes and distances are in the output's unit, before any scaling. Each step keeps a solid a solid, and
/// makes no triangles cross.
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

impl Simplify {
    /// How many of so many triangles are kept.
    pub(super) fn of(self, triangles: usize) -> usize {
        match self {
            Self::Fraction(fraction) => (fraction * triangles as f64) as usize,
            Self::Triangles(count) => count.min(triangles),
        }
    }
}

/// What refining needs to know of where the surfaces came from. The default is a mesh file.
#[derive(Default)]
pub(super) struct Provenance {
    pub is_grid: bool,
    /// Given for the surfaces of a mask. It is not placed.
    pub mask_grid: Option<MaskGrid>,
    pub caps: Caps,
    /// The clips that have not been made while meshing. They follow smoothing, which so leaves their rims sharp.
    pub clips: Vec<Clip>,
}

pub(super) fn with_clips(caps: Caps, clips: &[Clip]) -> Caps {
    clips.iter().fold(caps, |caps, clip| caps.with_plane(clip.plane, clip.rounding))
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

    /// For surfaces that have been placed.
    pub(super) fn clean_up(&self, transform: &Transform) -> CleanUp {
        let min_volume = self.min_volume.map(|volume| volume * transform.volume_scale());
        CleanUp { largest: self.largest, min_volume, fill_cavities: self.fill_cavities }
    }

    pub(super) fn simplifies(&self) -> bool {
        self.simplify.is_some() || self.max_error.is_some()
    }

    pub(super) fn moves_vertices(&self) -> bool {
        self.smooth > 0 || self.simplifies()
    }

    /// Simplifying to an error alone can be done piece by piece.
    pub(super) fn needs_whole_mesh(&self) -> bool {
        Self { max_error: None, ..self.clone() }.has_steps()
    }

    /// The surfaces are in their final place, since it is there that rounding could make triangles cross.
    pub(super) fn apply(
        &self,
        surfaces: &mut [Surface],
        transform: &Transform,
        provenance: &Provenance,
        allows_empty: bool,
        context: &Context,
    ) -> Result<()> {
        surfaces.iter_mut().for_each(|surface| surface.connectivity = None);
        Surface::expect_work(surfaces, if self.moves_vertices() || !provenance.clips.is_empty() { 200 } else { 40 });
        let scale = transform.volume_scale();
        let volume = |surfaces: &[Surface]| {
            context.wants_notices().then(|| surfaces.iter().map(Surface::volume).sum::<Option<f64>>())?
        };
        let mut last_volume = volume(surfaces);
        let mut note = |step: &str, surfaces: &[Surface]| {
            if let Some(volumes) = std::mem::replace(&mut last_volume, volume(surfaces)).zip(last_volume) {
                note_change(step, [volumes.0 / scale, volumes.1 / scale], context);
            }
        };

        let clean_up = self.clean_up(transform);
        let clean = |surfaces: &mut [Surface], clean_up: CleanUp| {
            let due = surfaces.iter_mut().filter(|_| clean_up != CleanUp::default());
            parallel::map(due, |surface| clean_up.apply(surface)).into_iter().collect::<Result<()>>()
        };
        if clean_up != CleanUp::default() {
            // Which bodies are the largest is known only after a cut.
            clean(surfaces, CleanUp { largest: clean_up.largest.filter(|_| provenance.clips.is_empty()), ..clean_up })?;
            note("clean-up", surfaces);
        }
        if !provenance.is_grid && (self.moves_vertices() || !provenance.clips.is_empty()) {
            surfaces.iter_mut().for_each(round_apart);
        }
        if self.smooth > 0 {
            if provenance.mask_grid.is_none() && !context.skips_metrics {
                surfaces
                    .iter_mut()
                    .filter(|surface| surface.staircase == Staircase::OfMask)
                    .for_each(Surface::keep_smooth_area);
            }
            self.smooth_all(surfaces, transform, provenance, context)?;
            note("smoothing", surfaces);
        }
        if !provenance.clips.is_empty() && surfaces.iter().any(|surface| !surface.triangles.is_empty()) {
            let clip = |surface: &mut Surface| provenance.clips.iter().try_for_each(|clip| clip.apply(surface));
            parallel::map(&mut *surfaces, clip).into_iter().collect::<Result<()>>()?;
            let measured = surfaces.iter_mut().filter(|surface| matches!(surface.staircase, Staircase::Measured(_)));
            measured.for_each(|surface| surface.staircase = Staircase::Lost);
            if surfaces.iter().all(|surface| surface.triangles.is_empty()) && !allows_empty {
                return Err(all_clipped());
            }
            clean(surfaces, CleanUp { fill_cavities: false, ..clean_up })?;
            note(CLIP, surfaces);
        }
        if self.simplifies() {
            parallel::for_each(surfaces.iter_mut().filter(|_| !context.skips_metrics), Surface::keep_smooth_area);
            self.simplify_all(surfaces, transform, provenance, context)?;
            note("simplifying", surfaces);
        }
        if self.moves_vertices() {
            clean(surfaces, CleanUp { min_volume: clean_up.min_volume, ..CleanUp::default() })?;
        }
        Ok(())
    }

    fn smooth_all(
        &self,
        surfaces: &mut [Surface],
        transform: &Transform,
        provenance: &Provenance,
        context: &Context,
    ) -> Result<()> {
        let progress = context.progress(Stage::Smoothing);
        // Triangles whose vertices stay on their grid edges cannot cross.
        let may_cross = |surface: &Surface| provenance.mask_grid.is_none() || surface.sites.contains(&VertexSite::Cell);
        let before =
            Vec::from_iter(surfaces.iter().map(|surface| may_cross(surface).then(|| surface.rounded_vertices())));
        match &provenance.mask_grid {
            Some(grid) => smooth_masks(surfaces, grid, transform.placing, self.smooth, &progress)?,
            None => {
                surfaces.iter_mut().try_for_each(|surface| smooth(surface, &provenance.caps, self.smooth, &progress))?
            }
        }
        let mut moved = surfaces.iter_mut().zip(before).filter_map(|(surface, before)| Some((surface, before?)));
        moved.try_for_each(|(surface, before)| {
            // A mesh that is to be cut, or moved and rounded again, needs some room.
            let needs_room = transform.postponed.is_some() || !provenance.clips.is_empty();
            let least_width = if needs_room { 32.0 * f32_spacing(surface.bounds().max_abs_coordinate()) } else { 0.0 };
            undo_harmful_moves(surface, &before, &Flaws { caps: &provenance.caps, least_width }, &|| progress(1.0))?;
            if !provenance.is_grid && !keeps_size(surface, &before) {
                surface.vertices = before.iter().map(|vertex| vertex.map(f64::from)).collect();
            }
            if !provenance.is_grid && surface.rounded_vertices() == before {
                context.warn(format!(
                    "{SMOOTH} leaves '{}' as it is: its triangles are its shape, and not ripples on it",
                    surface.name
                ));
            }
            Ok(())
        })
    }

    fn simplify_all(
        &self,
        surfaces: &mut [Surface],
        transform: &Transform,
        provenance: &Provenance,
        context: &Context,
    ) -> Result<()> {
        let count = |surfaces: &[Surface]| surfaces.iter().map(|surface| surface.triangles.len()).sum::<usize>();
        let before = count(surfaces);
        let wanted = self.simplify.map(|amount| amount.of(before));
        let floors = wanted.map(|wanted| {
            parallel::map(&*surfaces, |surface| {
                let share = (surface.triangles.len() as u128 * wanted as u128 / before.max(1) as u128) as usize;
                Floor::of(surface, share, if provenance.is_grid { 0 } else { crossing_triangles(surface) })
            })
        });
        let targets = floors.as_ref().map(|floors| Vec::from_iter(floors.iter().map(|floor| floor.triangles)));
        let goal = Goal {
            triangles: targets.as_deref(),
            max_error: self.max_error,
            placing: transform.placing,
            caps: &with_clips(provenance.caps.clone(), &provenance.clips),
        };
        simplify(surfaces, &goal, &context.progress(Stage::Simplifying))?;

        let after = count(surfaces);
        if let Some((wanted, floors)) = wanted.zip(floors).filter(|&(wanted, _)| after > wanted) {
            context.warn(format!(
                "simplifying stopped at {after} triangles and cannot reach {wanted}: {}",
                self.obstacle(&floors, wanted, after)
            ));
        }
        Ok(())
    }

    /// Why simplifying has left more triangles than were wanted, and what would help.
    fn obstacle(&self, floors: &[Floor], wanted: usize, left: usize) -> String {
        let [floor, specks, handles] =
            [|floor: &Floor| floor.triangles, |floor: &Floor| floor.specks, |floor: &Floor| floor.handles]
                .map(|field| floors.iter().map(field).sum::<usize>());
        if self.max_error.is_some() && left > floor.max(wanted) {
            format!("fewer would exceed {MAX_ERROR}, or harm the mesh; allow a larger error")
        } else if floor > wanted && floors.iter().any(|floor| floor.crossing > 0) {
            "the mesh cuts itself, and stays as it is there; mend that first, or ask for more".into()
        } else if floor > wanted && specks > 1 && specks >= handles {
            format!(
                "{specks} small bodies cannot shrink as far, and the rest would be spoilt to make up for them; drop them with {MIN_VOLUME} or {LARGEST}"
            )
        } else if floor > wanted && handles > 0 {
            format!(
                "fewer cannot keep its handles ({handles}) and its shape; ask for more, or choose a level with less noise"
            )
        } else {
            "fewer would make triangles cross, fold or turn over, or break a body, a handle or a border; ask for more"
                .into()
        }
    }
}

/// Whether a surface has about the volume and the size that it had with these positions. Spikes may go.
fn keeps_size(surface: &Surface, before: &[[f32; 3]]) -> bool {
    let (now, then) =
        (surface.measures(), Measures { closure: surface.closure, ..Measures::of(before, &surface.triangles) });
    let [size, earlier] = [&now, &then].map(|measures| measures.bounds.max - measures.bounds.min);
    let keeps_volume =
        now.volume().zip(then.volume()).is_none_or(|(now, then)| (now - then).abs() <= 0.01 * then.abs());
    keeps_volume && (size - earlier).max_element() <= 0.03 * earlier.max_element()
}

/// Notes what a step did to the volume.
pub(super) fn note_change(step: &str, [before, after]: [f64; 2], context: &Context) {
    let percent = (1e5 * (after / before - 1.0)).round() / 1e3;
    if before != 0.0 && percent != 0.0 {
        context.note_on(
            step,
            context.of_member(format!(
                "{step} changed the volume by {percent:+.3}%, from {} to {}",
                rounded(before),
                rounded(after)
            )),
        );
    }
}
