//! The steps that refine a mesh.

use super::{Edits, Mesher, Offset};
use crate::options::{CLIP, JobOptions, MESH_EDITS, PERIODIC, Pipeline, RefineOptions, Simplify};
use isomarch_ops::refine::CleanUp;
use isomarch_ops::remesh::Infill;

#[derive(Debug, Clone, PartialEq)]
pub enum Refining {
    /// Each patch is clipped, and simplified within this error, as it is made.
    Patches { max_error: Option<f64> },
    /// These steps run on the whole mesh, in order.
    Whole(Vec<Refinement>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Refinement {
    CleanUp(CleanUp),
    /// Rounds the positions of a mesh file, since the steps after it judge them as `f32`.
    Round,
    Edit(MeshEdit),
    Smooth(usize),
    /// It comes after smoothing, so that its rim stays sharp.
    Clip,
    Simplify(Simplification),
}

/// A step that goes through the signed distance to a mesh.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MeshEdit {
    Repair {
        is_only_edit: bool,
    },
    Mask,
    /// Only hollowing takes an infill.
    Offset(Offset, Option<Infill>),
}

/// It ends at whichever of the two it meets first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Simplification {
    pub amount: Option<Simplify>,
    pub max_error: Option<f64>,
}

impl Simplification {
    pub(super) fn new(&RefineOptions { simplify: amount, max_error, .. }: &RefineOptions) -> Option<Self> {
        (amount.is_some() || max_error.is_some()).then_some(Self { amount, max_error })
    }
}

/// The clean-up that comes first, and that which follows a clip.
pub(super) fn clean_ups(options: &JobOptions) -> [CleanUp; 2] {
    let Pipeline { edit, refine: RefineOptions { largest, min_volume, fill_cavities, .. }, .. } = &options.pipeline;
    let bodies = CleanUp { largest: *largest, min_volume: *min_volume, fill_cavities: false };
    // Which bodies are the largest is known only after a cut. Hollowing has filled the cavities before it made its own.
    let largest = largest.filter(|_| edit.clip.is_empty());
    [CleanUp { largest, fill_cavities: *fill_cavities && edit.hollow == 0.0, ..bodies }, bodies]
}

impl Refining {
    pub(super) fn new(options: &JobOptions, mesher: &Mesher, edits: &Edits, clips_whole_mesh: bool) -> Self {
        let (refine, is_clipped) = (&options.pipeline.refine, CLIP.is_given(options));
        let ([mut clean_up, bodies], mut passes, simplification) =
            (clean_ups(options), refine.smooth, Simplification::new(refine));
        let is_mesh_file = matches!(mesher, Mesher::MeshFile { .. } | Mesher::Partition { .. });
        let edit = &options.pipeline.edit;
        let edits_mesh = matches!(mesher, Mesher::MeshFile { .. }) && options.first_given(MESH_EDITS).is_some();
        let hollow = (edit.hollow > 0.0 && (edits_mesh || edit.infill.is_some()))
            .then_some(MeshEdit::Offset(Offset::Hollow { wall: edit.hollow, fills_cavities: false }, edit.infill));
        clean_up.fill_cavities |= hollow.is_some() && refine.fill_cavities;
        let is_local = hollow.is_none()
            && [clean_up, bodies] == [CleanUp::default(); 2]
            && passes == 0
            && refine.simplify.is_none()
            && !PERIODIC.is_given(options)
            && !clips_whole_mesh;
        match mesher {
            Mesher::Level { faces: None } if is_local => return Self::Patches { max_error: refine.max_error },
            Mesher::Level { faces: Some(_) } | Mesher::Labels { faces: Some(_), .. } => clean_up = CleanUp::default(),
            Mesher::Relief(_) => passes = 0,
            _ => {}
        }
        let has_faces = matches!(mesher, Mesher::Level { faces: Some(_) } | Mesher::Labels { faces: Some(_), .. });
        let moves_vertices = passes > 0 || simplification.is_some();
        let cleaning = |clean_up: CleanUp, is_due: bool| {
            (is_due && clean_up != CleanUp::default()).then_some(Refinement::CleanUp(clean_up))
        };
        let mut first = vec![];
        if edits_mesh {
            let offsets = edits.offsets.iter().filter(|offset| !matches!(offset, Offset::Hollow { .. }));
            let offsets = Vec::from_iter(offsets.map(|&offset| Refinement::Edit(MeshEdit::Offset(offset, None))));
            let is_only_edit = edits.mask.is_none() && offsets.is_empty() && hollow.is_none();
            first.extend([Refinement::Round, Refinement::Edit(MeshEdit::Repair { is_only_edit })]);
            first.extend(edits.mask.as_ref().map(|_| Refinement::Edit(MeshEdit::Mask)));
            first.extend(cleaning(bodies, !offsets.is_empty()));
            first.extend(offsets);
        }
        let steps = [
            cleaning(clean_up, true),
            (is_mesh_file && !edits_mesh && (moves_vertices || is_clipped)).then_some(Refinement::Round),
            (passes > 0).then_some(Refinement::Smooth(passes)),
            hollow.map(Refinement::Edit),
            is_clipped.then_some(Refinement::Clip),
            cleaning(bodies, is_clipped),
            simplification.map(Refinement::Simplify),
            cleaning(CleanUp { largest: None, ..bodies }, moves_vertices && !has_faces),
        ];
        Self::Whole(first.into_iter().chain(steps.into_iter().flatten()).collect())
    }

    /// Those that run on the whole mesh.
    pub fn steps(&self) -> &[Refinement] {
        if let Self::Whole(steps) = self { steps } else { &[] }
    }

    pub fn smooths(&self) -> bool {
        self.smoothing_passes() > 0
    }

    pub fn smoothing_passes(&self) -> usize {
        self.steps().iter().map(|step| if let Refinement::Smooth(passes) = step { *passes } else { 0 }).sum()
    }

    /// That of a simplification which labels can have as they are made, since no step before it changes their shapes.
    pub fn local_error(&self) -> Option<f64> {
        match self.steps().iter().find(|step| !matches!(step, Refinement::Smooth(_) | Refinement::CleanUp(_)))? {
            Refinement::Simplify(Simplification { amount: None, max_error }) => *max_error,
            _ => None,
        }
    }

    /// That of any step which simplifies the whole mesh.
    pub fn any_error(&self) -> Option<f64> {
        self.steps().iter().find_map(|step| if let Refinement::Simplify(goal) = step { goal.max_error } else { None })
    }

    /// That within which patches are simplified, if they are.
    pub fn max_error(&self) -> Option<f64> {
        if let Self::Patches { max_error } = self { *max_error } else { None }
    }
}
