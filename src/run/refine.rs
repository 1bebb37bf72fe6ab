//! Runs the steps that refine a whole mesh, and says what each did to the volume.

use super::clip::all_clipped;
use super::{Context, Transform};
use crate::options::{CLIP, LARGEST, MAX_ERROR, MIN_VOLUME, SMOOTH};
use crate::plan::{Measuring, Plan, Refinement, Simplification};
use isomarch_core::error::Result;
use isomarch_core::geometry::f32_spacing;
use isomarch_core::mesh::{Measures, Partition, Staircase, Surface, VertexSite};
use isomarch_core::number::rounded;
use isomarch_core::observer::Stage;
use isomarch_core::parallel;
use isomarch_ops::distance::keeping_vertex_colours;
use isomarch_ops::edit::Clip;
use isomarch_ops::refine::{
    Caps, CleanUp, Flaws, Floor, Joined, Kept, Limits, MaskGrid, intersecting_triangles, round_apart, simplify, smooth,
    smooth_mask, undo_harmful_moves,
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
    /// The mesher has made these steps on the way.
    pub is_smoothed: bool,
    pub is_simplified: bool,
    /// How far labels have left their own masks to keep from overlapping. It counts towards the greatest error.
    pub given_way: f64,
}

impl Provenance {
    pub fn steps_due(&self, plan: &Plan) -> impl Iterator<Item = Refinement> {
        plan.refining.steps().iter().copied().filter(|step| match step {
            Refinement::Smooth(_) => !self.is_smoothed,
            Refinement::Simplify(_) => !self.is_simplified,
            _ => true,
        })
    }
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
    /// Labels that touch are refined together. Afterwards only those that conform still know what they share.
    pub fn run(&self, surfaces: &mut Vec<Surface>) -> Result<()> {
        if self.provenance.steps_due(self.plan).next().is_some() {
            keeping_vertex_colours(surfaces, |surfaces| self.run_steps(surfaces))?;
        }
        surfaces.iter_mut().filter(|_| !self.plan.mesher.conforms()).for_each(|surface| surface.shared = None);
        Ok(())
    }

    fn run_steps(&self, surfaces: &mut [Surface]) -> Result<()> {
        let Self { plan, transform, provenance, context } = *self;
        surfaces.iter_mut().for_each(|surface| surface.connectivity = None);
        Surface::expect_work(surfaces, if plan.is_refined { 200 } else { 40 });
        let volume = |surfaces: &[Surface]| {
            context.wants_notices().then(|| surfaces.iter().map(|surface| surface.volume()).sum::<Option<f64>>())?
        };
        let mut before = volume(surfaces);
        for step in provenance.steps_due(plan) {
            let name = match step {
                Refinement::CleanUp(clean_up) => {
                    clean(surfaces, transform.scaled(clean_up)).map(|()| "clean-up".into())
                }
                Refinement::Round => {
                    keeping_shared(surfaces, |surface| {
                        round_apart(surface);
                        Ok(())
                    })?;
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
        let cut = |set: &mut [Surface], clip: &Clip| {
            // The labels of a file may cut each other already, and then no cut of them all is sound.
            let together = (set.len() > 1).then(|| clip.apply_to_shared(set));
            match together {
                Some(outcome) if outcome.is_ok() || self.plan.mesher.conforms() => outcome,
                _ => keeping_shared(set, |surface| clip.apply(surface)),
            }
        };
        self.find_shared(surfaces);
        clipping(surfaces, self.plan, |surfaces| {
            let clip = |set: &mut [Surface]| self.provenance.clips.iter().try_for_each(|clip| cut(set, clip));
            parallel::map(Partition::sets(surfaces), clip).into_iter().collect()
        })
    }

    /// Finds what the labels of a mesh file, or labels that have been offset, have in common. Those that overlap on
    /// purpose have nothing.
    fn find_shared(&self, surfaces: &mut [Surface]) {
        let key = |Surface { label, identity, shared, .. }: &Surface| {
            let label = label.as_ref().filter(|label| label.joined.is_empty() && shared.is_none());
            label.map(|label| (label.layer, identity.input.clone(), identity.frame))
        };
        let sets = surfaces.chunk_by_mut(|a, b| key(a).is_some() && key(a) == key(b));
        for set in sets.filter(|set| set.len() > 1 && self.plan.edits.widest().is_none()) {
            if Partition::share(set).is_none_or(|count| count == 0) {
                set.iter_mut().for_each(|surface| surface.shared = None);
            }
        }
    }

    fn smooth(&self, surfaces: &mut [Surface], passes: usize) -> Result<()> {
        self.find_shared(surfaces);
        let joined = Vec::from_iter(Partition::sets(surfaces).map(|set| (set.len() > 1).then(|| Joined::of(set))));
        self.smooth_each(surfaces, passes)?;
        let progress = self.context.progress(Stage::Smoothing);
        Partition::sets(surfaces).zip(joined).try_for_each(|(set, joined)| {
            let flaws = self.flaws(set);
            joined.map_or(Ok(()), |joined| joined.rejoin(set, &flaws, &|| progress(1.0)))
        })
    }

    /// A mesh that is to be cut, or moved and rounded again, needs some room.
    fn flaws(&self, surfaces: &[Surface]) -> Flaws<'_> {
        let needs_room = self.transform.postponed.is_some() || !self.provenance.clips.is_empty();
        let room = |surface: &Surface| 32.0 * f32_spacing(surface.bounds().max_abs_coordinate());
        Flaws {
            caps: &self.provenance.caps,
            least_width: surfaces.iter().filter(|_| needs_room).map(room).fold(0.0, f64::max),
        }
    }

    fn smooth_each(&self, surfaces: &mut [Surface], passes: usize) -> Result<()> {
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
            Some(grid) => surfaces
                .iter_mut()
                .try_for_each(|mask| smooth_mask(mask, grid, transform.placing, passes, &progress))?,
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
            let flaws = self.flaws(std::slice::from_ref(surface));
            undo_harmful_moves(surface, (&before, &[]), &flaws, &|| progress(1.0))?;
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
        self.find_shared(surfaces);
        let (conform, before) =
            (plan.mesher.conforms(), surfaces.iter().map(|surface| surface.triangles.len()).sum::<usize>());
        let count = |surfaces: &[Surface]| match conform {
            true => Partition::count(surfaces),
            false => surfaces.iter().map(|surface| surface.triangles.len()).sum(),
        };
        let wanted = amount.map(|amount| amount.of(count(surfaces)));
        let floors = wanted.map(|wanted| {
            parallel::map(&*surfaces, |surface| {
                let share = (surface.triangles.len() as u128 * wanted as u128 / before.max(1) as u128) as usize;
                Floor::of(surface, share, if provenance.is_grid { 0 } else { intersecting_triangles(surface) })
            })
        });
        let targets = floors.as_ref().map(|floors| Vec::from_iter(floors.iter().map(|floor| floor.triangles)));
        let goal = Limits {
            triangles: targets.as_deref(),
            max_error: max_error.map(|max_error| max_error - provenance.given_way),
            placing: transform.placing,
            may_overlap: !Partition::holds(surfaces),
            conform,
            caps: &with_clips(provenance.caps.clone(), &provenance.clips),
        };
        simplify(surfaces, &goal, &context.progress(Stage::Simplifying))?;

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

/// Runs a step on each surface by itself, and finds again what labels share if it has changed their triangles.
fn keeping_shared(surfaces: &mut [Surface], step: impl Fn(&mut Surface) -> Result<()> + Sync) -> Result<()> {
    let has_changed = |surface: &mut Surface| {
        let before = (surface.vertices.len(), surface.triangles.len());
        step(surface).map(|()| before != (surface.vertices.len(), surface.triangles.len()))
    };
    let mut changed = parallel::map(&mut *surfaces, has_changed).into_iter().collect::<Result<Vec<_>>>()?.into_iter();
    for set in Partition::sets(surfaces) {
        if changed.by_ref().take(set.len()).fold(false, |any, own| any | own) && set[0].shared.is_some() {
            Partition::share(set);
        }
    }
    Ok(())
}

pub fn clean(surfaces: &mut [Surface], clean_up: CleanUp) -> Result<()> {
    keeping_shared(surfaces, |surface| {
        let before = surface.triangles.len();
        clean_up.apply(surface)?;
        if surface.triangles.len() < before && matches!(surface.staircase, Staircase::Measured(_)) {
            surface.staircase = Staircase::Lost;
        }
        Ok(())
    })
}

/// Runs a cut, and refuses one that leaves nothing.
fn clipping(surfaces: &mut [Surface], plan: &Plan, cut: impl FnOnce(&mut [Surface]) -> Result<()>) -> Result<()> {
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
