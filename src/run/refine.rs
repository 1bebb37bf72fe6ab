//! Runs the steps that refine a whole mesh, and says what each did to the volume.

use super::clip::all_clipped;
use super::{Context, Transform};
use crate::options::{CLIP, LARGEST, MAX_ERROR, MIN_VOLUME, SMOOTH};
use crate::plan::{Measuring, Plan, Refinement, Simplification};
use isomarch_core::error::Result;
use isomarch_core::geometry::f32_spacing;
use isomarch_core::mesh::{Measures, Staircase, Surface, TriangleMesh, VertexSite};
use isomarch_core::number::rounded;
use isomarch_core::observer::Stage;
use isomarch_core::parallel;
use isomarch_ops::edit::Clip;
use isomarch_ops::refine::{
    Caps, CleanUp, Flaws, Floor, Kept, Limits, MaskGrid, intersecting_triangles, round_apart, simplify, smooth,
    smooth_masks, undo_harmful_moves,
};

/// What refining needs to know of where the surfaces came from. The default is a mesh file.
#[derive(Default)]
pub(crate) struct Provenance {
    pub is_grid: bool,
    /// Given for the surfaces of a mask. It is not placed.
    pub mask_grid: Option<MaskGrid>,
    pub caps: Caps,
    /// The clips that have not been made while meshing. They come after smoothing, so that their rims stay sharp.
    pub clips: Vec<Clip>,
}

pub(crate) fn with_clips(caps: Caps, clips: &[Clip]) -> Caps {
    clips.iter().fold(caps, |caps, clip| caps.with_plane(clip.plane, clip.rounding))
}

/// The surfaces are in their final place, since it is there that rounding could make triangles cross.
pub struct Refiner<'r> {
    pub plan: &'r Plan,
    pub transform: &'r Transform,
    pub provenance: &'r Provenance,
    pub context: &'r Context,
}

impl Refiner<'_> {
    pub fn run(&self, surfaces: &mut [Surface]) -> Result<()> {
        let Self { plan, transform, context, .. } = *self;
        surfaces.iter_mut().for_each(|surface| surface.connectivity = None);
        Surface::expect_work(surfaces, if plan.is_refined { 200 } else { 40 });
        let volume = |surfaces: &[Surface]| {
            context.wants_notices().then(|| surfaces.iter().map(|surface| surface.volume()).sum::<Option<f64>>())?
        };
        let mut before = volume(surfaces);
        for &step in plan.refining.steps() {
            let name = match step {
                Refinement::CleanUp(clean_up) => {
                    clean(surfaces, transform.scaled(clean_up)).map(|()| "clean-up".into())
                }
                Refinement::Round => {
                    surfaces.iter_mut().for_each(|surface| round_apart(surface));
                    continue;
                }
                Refinement::Smooth(passes) => self.smooth(surfaces, passes).map(|()| "smoothing".into()),
                Refinement::Edit(edit) => self.remesh(surfaces, edit),
                Refinement::Clip => self.clip(surfaces).map(|()| CLIP.to_string()),
                Refinement::Simplify(goal) => self.simplify(surfaces, goal).map(|()| "simplifying".into()),
            }?;
            let after = volume(surfaces);
            if let Some(volumes) = std::mem::replace(&mut before, after).zip(after) {
                note_change(&name, [volumes.0, volumes.1].map(|volume| volume / transform.volume_scale()), context);
            }
        }
        Ok(())
    }

    fn clip(&self, surfaces: &mut [Surface]) -> Result<()> {
        let clip = |surface: &mut Surface| self.provenance.clips.iter().try_for_each(|clip| clip.apply(surface));
        clipping(surfaces, self.plan, |surfaces| parallel::map(surfaces, clip).into_iter().collect())
    }

    fn smooth(&self, surfaces: &mut [Surface], passes: usize) -> Result<()> {
        let Self { plan, transform, provenance, context } = *self;
        if provenance.mask_grid.is_none() && plan.measuring != Measuring::Never {
            let stepped = surfaces.iter_mut().filter(|surface| surface.staircase == Staircase::OfMask);
            stepped.for_each(Surface::keep_smooth_area);
        }
        let progress = context.progress(Stage::Smoothing);
        // Triangles whose vertices stay on their grid edges cannot cross.
        let may_cross = |surface: &Surface| provenance.mask_grid.is_none() || surface.sites.contains(&VertexSite::Cell);
        let before =
            Vec::from_iter(surfaces.iter().map(|surface| may_cross(surface).then(|| surface.rounded_vertices())));
        match &provenance.mask_grid {
            Some(grid) => {
                let (count, mut done) = (surfaces.len() as f64, 0.0);
                for layer in surfaces.chunk_by_mut(|a, b| a.layer() == b.layer()) {
                    let share = layer.len() as f64;
                    smooth_masks(&mut meshes(layer), grid, transform.placing, passes, &|fraction| {
                        progress((done + share * fraction) / count)
                    })?;
                    done += share;
                }
            }
            None => surfaces.iter_mut().try_for_each(|surface| {
                let kept = Kept {
                    caps: &provenance.caps,
                    crease_angle: surface.crease_angle,
                    long_edges: !provenance.is_grid,
                };
                smooth(surface, kept, passes, &progress)
            })?,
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
                    "{SMOOTH} leaves {} as it is: its triangles are its shape, and not ripples on it",
                    surface.in_words()
                ));
            }
            Ok(())
        })
    }

    fn simplify(&self, surfaces: &mut [Surface], Simplification { amount, max_error }: Simplification) -> Result<()> {
        let Self { plan, transform, provenance, context } = *self;
        parallel::for_each(
            surfaces.iter_mut().filter(|_| plan.measuring != Measuring::Never),
            Surface::keep_smooth_area,
        );
        let count = |surfaces: &[Surface]| surfaces.iter().map(|surface| surface.triangles.len()).sum::<usize>();
        let before = count(surfaces);
        let wanted = amount.map(|amount| amount.of(before));
        let floors = wanted.map(|wanted| {
            parallel::map(&*surfaces, |surface| {
                let share = (surface.triangles.len() as u128 * wanted as u128 / before.max(1) as u128) as usize;
                Floor::of(surface, share, if provenance.is_grid { 0 } else { intersecting_triangles(surface) })
            })
        });
        let targets = floors.as_ref().map(|floors| Vec::from_iter(floors.iter().map(|floor| floor.triangles)));
        let goal = Limits {
            triangles: targets.as_deref(),
            max_error,
            placing: transform.placing,
            may_overlap: surfaces.iter().any(|surface| surface.layer().is_some()),
            caps: &with_clips(provenance.caps.clone(), &provenance.clips),
        };
        simplify(&mut meshes(surfaces), &goal, &context.progress(Stage::Simplifying))?;

        let after = count(surfaces);
        if let Some((wanted, floors)) = wanted.zip(floors).filter(|&(wanted, _)| after > wanted) {
            context.warn(format!(
                "simplifying stopped at {after} triangles and cannot reach {wanted}: {}",
                why_stopped(&floors, max_error.is_some(), wanted, after)
            ));
        }
        Ok(())
    }
}

fn meshes(surfaces: &mut [Surface]) -> Vec<&mut TriangleMesh> {
    surfaces.iter_mut().map(|surface| &mut surface.mesh).collect()
}

pub fn clean(surfaces: &mut [Surface], clean_up: CleanUp) -> Result<()> {
    parallel::map(surfaces, |surface| clean_up.apply(surface)).into_iter().collect()
}

/// Runs a cut, and refuses one that leaves nothing.
pub fn clipping(surfaces: &mut [Surface], plan: &Plan, cut: impl FnOnce(&mut [Surface]) -> Result<()>) -> Result<()> {
    let are_empty = |surfaces: &[Surface]| surfaces.iter().all(|surface| surface.triangles.is_empty());
    if are_empty(surfaces) {
        return Ok(());
    }
    cut(surfaces)?;
    let measured = surfaces.iter_mut().filter(|surface| matches!(surface.staircase, Staircase::Measured(_)));
    measured.for_each(|surface| surface.staircase = Staircase::Lost);
    if are_empty(surfaces) && !plan.allows_empty { Err(all_clipped()) } else { Ok(()) }
}

/// Why simplifying has left more triangles than were wanted, and what would help.
fn why_stopped(floors: &[Floor], has_max_error: bool, wanted: usize, left: usize) -> String {
    let [floor, specks, handles] =
        [|floor: &Floor| floor.triangles, |floor: &Floor| floor.specks, |floor: &Floor| floor.handles]
            .map(|field| floors.iter().map(field).sum::<usize>());
    if has_max_error && left > floor.max(wanted) {
        format!("fewer would exceed {MAX_ERROR}, or harm the mesh; allow a larger error")
    } else if floor > wanted && floors.iter().any(|floor| floor.intersecting > 0) {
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
pub(crate) fn note_change(step: &str, [before, after]: [f64; 2], context: &Context) {
    let percent = (1e5 * (after / before - 1.0)).round() / 1e3;
    if before < 0.0 && after > 0.0 {
        context.note(context.of_member(format!("the mesh was inside out, and {step} has turned it")));
    } else if before != 0.0 && percent != 0.0 {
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
