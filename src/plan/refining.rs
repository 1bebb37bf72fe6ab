//! The steps that refine a mesh.

use super::{Faces, Mesher};
use crate::options::{CLIP, JobOptions, Pipeline, RefineOptions, Simplify};
use isomarch_ops::refine::CleanUp;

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
    Smooth(usize),
    /// It comes after smoothing, so that its rim stays sharp.
    Clip,
    Simplify(Simplification),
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
    pub(super) fn new(options: &JobOptions, mesher: &Mesher, clips_whole_mesh: bool) -> Self {
        let (refine, is_clipped) = (&options.pipeline.refine, CLIP.is_given(options));
        let ([mut clean_up, bodies], mut passes, mut simplification) =
            (clean_ups(options), refine.smooth, Simplification::new(refine));
        let is_mesh_file = matches!(mesher, Mesher::MeshFile { .. } | Mesher::Partition { .. });
        let is_local = [clean_up, bodies] == [CleanUp::default(); 2]
            && passes == 0
            && refine.simplify.is_none()
            && !clips_whole_mesh;
        match mesher {
            Mesher::Level { faces: None } if is_local => return Self::Patches { max_error: refine.max_error },
            Mesher::Labels { faces: Some(Faces { conform: true, .. }), .. } => return Self::Whole(vec![]),
            Mesher::Level { faces: Some(_) } | Mesher::Labels { faces: Some(_), .. } => {
                (clean_up, passes, simplification) = Default::default();
            }
            Mesher::Relief(_) => passes = 0,
            _ => {}
        }
        let moves_vertices = passes > 0 || simplification.is_some();
        let cleaning = |clean_up: CleanUp, is_due: bool| {
            (is_due && clean_up != CleanUp::default()).then_some(Refinement::CleanUp(clean_up))
        };
        let steps = [
            cleaning(clean_up, true),
            (is_mesh_file && (moves_vertices || is_clipped)).then_some(Refinement::Round),
            (passes > 0).then_some(Refinement::Smooth(passes)),
            is_clipped.then_some(Refinement::Clip),
            cleaning(bodies, is_clipped),
            simplification.map(Refinement::Simplify),
            cleaning(CleanUp { largest: None, ..bodies }, moves_vertices),
        ];
        Self::Whole(steps.into_iter().flatten().collect())
    }

    /// Those that run on the whole mesh.
    pub fn steps(&self) -> &[Refinement] {
        if let Self::Whole(steps) = self { steps } else { &[] }
    }

    pub fn smooths(&self) -> bool {
        self.steps().iter().any(|step| matches!(step, Refinement::Smooth(_)))
    }

    /// That within which patches are simplified, if they are.
    pub fn max_error(&self) -> Option<f64> {
        if let Self::Patches { max_error } = self { *max_error } else { None }
    }
}
