//! Which surfaces are made of an input, and how.

use std::path::PathBuf;

use itertools::Itertools;

use super::refining::clean_ups;
use super::{Edits, Goal, InputKind};
use crate::options::{BY_LABEL, Background, Base, INSIDE, JobOptions, LEVEL, Pipeline, SDF, Threshold};
use isomarch_core::grid::Inside;
use isomarch_core::march::{Border, Missing, Topology};
use isomarch_ops::refine::CleanUp;

#[derive(Debug, Clone, PartialEq)]
pub enum Mesher {
    /// A surface at each level.
    Level {
        faces: Option<Faces>,
    },
    /// A surface around each label.
    Labels {
        choice: LabelChoice,
        faces: Option<Faces>,
    },
    Relief(ReliefPlan),
    /// The objects of a mesh file, or some of its labels.
    MeshFile {
        choice: Option<LabelChoice>,
    },
    /// The labels of a mesh file in which they conform.
    Partition {
        choice: Option<LabelChoice>,
    },
}

/// The surface is made of the voxels' own faces, and not by marching.
#[derive(Debug, Clone, PartialEq)]
pub struct Faces {
    pub is_blocky: bool,
    /// The labels leave no gaps, and keep what they share.
    pub conform: bool,
    /// Of the voxels.
    pub clean_up: CleanUp,
}

/// By default, all labels.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LabelChoice {
    /// Numbers, ranges, names, patterns, unions, and lists of those.
    pub wanted: Vec<String>,
    pub unwanted: Vec<String>,
    pub background: Option<Background>,
    pub table: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ReliefPlan {
    pub base: Base,
    /// These smooth the heights, and not the mesh.
    pub smoothing_passes: usize,
    /// If it has any, the relief is turned into a volume for them.
    pub offsets: Edits,
}

/// What the kernel does at the border, in ambiguous cells, at missing samples and at edges.
#[derive(Debug, Clone, Copy)]
pub struct Marching {
    /// A periodic grid is closed on its samples, and joined afterwards.
    pub border: Border,
    pub is_periodic: bool,
    pub topology: Topology,
    pub missing: Missing,
    pub sharp: Option<f64>,
}

/// A level and its side. What is `None` is to be guessed.
pub type LevelRequest = (Option<f64>, Option<Inside>);

#[derive(Debug, Clone, PartialEq)]
pub struct Levels {
    /// Each once. Without any, one is guessed.
    pub thresholds: Vec<Threshold>,
    /// There are more thresholds than one, or levels at even steps.
    pub are_several: bool,
    pub inside: Option<Inside>,
    /// The user says that the samples are signed distances.
    pub are_distances: bool,
}

impl Levels {
    pub(super) fn new(options: &JobOptions) -> Self {
        let Pipeline { surface, edit, .. } = &options.pipeline;
        let (implied, inside) = match edit.range {
            Some([low, _]) => (Some(low), Some(Inside::Above)),
            None if surface.sdf => (Some(0.0), Some(Inside::Below)),
            None => (None, surface.inside),
        };
        let implied = implied.filter(|_| surface.level.is_empty()).map(Threshold::Value);
        let thresholds: Vec<_> = surface.level.iter().copied().chain(implied).unique_by(Threshold::to_string).collect();
        Self {
            are_several: thresholds.len() > 1 || options.contour.every.is_some(),
            thresholds,
            inside,
            are_distances: surface.sdf,
        }
    }

    /// The levels that are given as numbers.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.thresholds.iter().filter_map(|each| if let Threshold::Value(value) = each { Some(*value) } else { None })
    }

    /// `None` if there are several levels, or one that is given by a rule.
    pub fn only(&self) -> Option<LevelRequest> {
        match self.thresholds[..] {
            [] => Some((None, self.inside)),
            [Threshold::Value(value)] => Some((Some(value), self.inside)),
            _ => None,
        }
    }

    /// Whether a level needs the samples' mean and deviation.
    pub fn has_sigmas(&self) -> bool {
        self.thresholds.iter().any(|threshold| matches!(threshold, Threshold::Sigmas(_)))
    }

    /// The side of a level, as far as it is given or follows from its rule.
    pub fn side_of(&self, threshold: Threshold) -> Option<Inside> {
        self.inside.or(match threshold {
            Threshold::Value(_) => None,
            Threshold::Sigmas(..0.0) => Some(Inside::Below),
            _ => Some(Inside::Above),
        })
    }
}

impl Marching {
    /// How many steps the surface reaches past the last samples.
    pub fn margin(&self) -> f64 {
        if self.border == Border::Voxel { 0.5 } else { 0.0 }
    }
}

impl Mesher {
    /// A relief takes its offsets out of `edits`.
    pub(super) fn new(options: &JobOptions, goal: Goal, input: InputKind, edits: &mut Edits) -> Self {
        let Pipeline { surface, edit, refine, .. } = &options.pipeline;
        let choice = options.first_given(BY_LABEL).map(|_| LabelChoice {
            wanted: surface.label.clone(),
            unwanted: surface.without.clone(),
            background: surface.background,
            table: surface.names.clone(),
        });
        let faces = Faces { is_blocky: surface.blocky, conform: surface.conforming, clean_up: clean_ups(options)[0] };
        let voxel_faces = (surface.blocky || surface.conforming).then_some(faces);
        let keeps_colours = input == InputKind::VoxelArt
            && surface.blocky
            && options.first_given(&[LEVEL, INSIDE, SDF]).is_none()
            && edits.is_empty()
            && !goal.wants_one_surface();
        match (input, choice, edit.relief) {
            (InputKind::Mesh, choice, _) => Self::MeshFile { choice },
            (InputKind::Partition, choice, _) => Self::Partition { choice },
            (_, _, Some(base)) => {
                let (bodies, offsets) = (std::mem::take(&mut edits.bodies), std::mem::take(&mut edits.offsets));
                let offsets = Edits { bodies, offsets, ..Edits::default() };
                Self::Relief(ReliefPlan { base, smoothing_passes: refine.smooth, offsets })
            }
            (_, Some(choice), _) => Self::Labels { choice, faces: voxel_faces },
            _ if keeps_colours => Self::Labels { choice: LabelChoice::default(), faces: voxel_faces },
            _ => Self::Level { faces: voxel_faces },
        }
    }

    /// Whether labels leave no gaps, and keep what they share.
    pub fn conforms(&self) -> bool {
        matches!(self, Self::Labels { faces: Some(Faces { conform: true, .. }), .. } | Self::Partition { .. })
    }

    /// Given if surfaces are made or chosen by label.
    pub fn labels(&self) -> Option<&LabelChoice> {
        match self {
            Self::Labels { choice, .. } => Some(choice),
            Self::MeshFile { choice } | Self::Partition { choice } => choice.as_ref(),
            Self::Level { .. } | Self::Relief(_) => None,
        }
    }
}
