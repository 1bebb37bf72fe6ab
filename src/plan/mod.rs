//! The options, the kind of input and the goal of a job, resolved into a plan: the mesher, the steps in order, and
//! whether it streams. Nothing here reads a file. The groups of options that need no resolving, such as placing, are
//! carried along as they are.
//!
//! A job checks its options once, and gets a plan for each kind of input. A plan is plain data, and settles all that
//! depends on several options together.

mod edits;
mod goal;
mod mesher;
mod refining;
mod refusals;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use self::edits::{EditedForm, Edits, FilterStep, Offset};
pub use self::goal::{Goal, InputKind, Measuring, Outputs, Rounding, SourceKind};
pub use self::mesher::{Faces, LabelChoice, LevelRequest, Levels, Marching, Mesher, ReliefPlan};
pub use self::refining::{MeshEdit, Refinement, Refining, Simplification};
pub use self::refusals::NEED_WHOLE_MESH;
use crate::options::{
    BY_BOUNDS, CONFORMING, ContourOptions, Declaration, JobOptions, MESH_EDITS, Pipeline, PlaceOptions, RESOLUTION,
    ReadOptions, SPACING, SceneOptions,
};
use isomarch_core::error::Result;
use isomarch_core::geometry::{Plane, direction};
use isomarch_core::grid::Inside;
use isomarch_core::march::Border;

#[derive(Debug, Clone)]
pub struct Plan {
    pub reading: Reading,
    pub levels: Levels,
    pub edits: Edits,
    pub mesher: Mesher,
    pub marching: Marching,
    /// The planes that clip a mesh.
    pub clips: Vec<Plane>,
    pub refining: Refining,
    /// Whether any step moves vertices or cuts triangles. The mesh is then sound only as it was rounded at that step.
    pub is_refined: bool,
    /// Whether several objects are welded into one.
    pub joins_objects: bool,
    pub scene: SceneOptions,
    /// The file whose values are measured within the surfaces, or colour them.
    pub values: Option<PathBuf>,
    /// For the picture of a check of walls.
    pub min_wall: Option<f64>,
    /// The surfaces are only drawn, so their triangles may be split.
    pub is_for_picture: bool,
    pub place: PlaceOptions,
    /// Whether the place depends on the bounds of the whole result.
    pub is_placed_last: bool,
    pub contour: ContourOptions,
    pub rounding: Rounding,
    pub measuring: Measuring,
    pub allows_empty: bool,
    /// Whether the mesh goes to the outputs patch by patch. Otherwise it is held in memory.
    pub streams: bool,
    /// An option that is given, and means nothing for this kind of input.
    pub unused: Option<Declaration>,
}

/// How a source is read.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    pub options: ReadOptions,
    /// The layers of a segmentation are frames. Otherwise they count as one.
    pub separates_layers: bool,
    /// A picture has its first row at the top where y points up.
    pub is_upright: bool,
    /// The samples are heights, so degrees will be turned into metres.
    pub is_of_heights: bool,
    /// Labels are wanted, which some files keep apart from the values.
    pub wants_labels: bool,
    /// The grid is meshed, so a file of outlines may choose a lattice to suit each.
    pub is_for_mesh: bool,
    /// Every step follows columns and rows that are unevenly spaced. Otherwise they are evened out first.
    pub follows_stops: bool,
    /// How many steps the surface reaches past the last samples.
    pub margin: f64,
    /// The grid is described or converted as it is, without the field that goes on beyond it.
    pub is_as_stored: bool,
    /// These spread a field into its background.
    pub filters: Vec<FilterStep>,
    /// The levels that are wanted of a formula, if not just 0. Automatic bounds go around them.
    pub levels: Vec<f64>,
    /// The side of those levels whose walls the samples of a formula should hold, if it is to be meshed.
    pub walls: Option<Inside>,
}

/// Options that have been checked. The inputs of one job can differ in their kind, and each kind gets its own plan.
pub struct Planner {
    options: JobOptions,
    goal: Goal,
}

impl Planner {
    pub fn new(options: JobOptions, goal: Goal, source: SourceKind) -> Result<Self> {
        options.check()?;
        refusals::check(&options, goal, source)?;
        Ok(Self { options, goal })
    }

    pub fn plan(&self, input: InputKind) -> Plan {
        self.resolve(input, self.options.first_given(refusals::CLIP_WHOLE_MESH).is_some())
    }

    /// For a second attempt, after a clip has failed on one patch. A whole mesh can be cut again until the cut is sound.
    pub fn plan_clipping_whole_mesh(&self, input: InputKind) -> Plan {
        self.resolve(input, true)
    }

    fn resolve(&self, input: InputKind, clips_whole_mesh: bool) -> Plan {
        let (options, goal) = (&self.options, self.goal);
        let Pipeline { read, surface, edit, refine, scene, place, .. } = &options.pipeline;
        let is_mesh_file = matches!(input, InputKind::Mesh | InputKind::Partition);
        let clips = Vec::from_iter(
            edit.clip.iter().filter_map(|&(point, normal)| Some(Plane::through(point.into(), direction(normal)?))),
        );
        let levels = Levels::new(options);
        let mut edits = Edits::new(options, goal, &levels, &clips);
        let mesher = Mesher::new(options, goal, input, &mut edits);
        let clips_whole_mesh = clips_whole_mesh && !clips.is_empty();
        let needs_whole_mesh =
            options.first_given(NEED_WHOLE_MESH).is_some() || (goal == Goal::Arrays && refine.max_error.is_some());
        let unused = match input {
            InputKind::Mesh if options.first_given(MESH_EDITS).is_some() => {
                options.first_given(refusals::FOR_GRIDS.iter().chain(&[CONFORMING]))
            }
            InputKind::Mesh => options.first_given(refusals::FOR_GRIDS.iter().chain(&[CONFORMING, SPACING])),
            InputKind::Partition => {
                options.first_given(refusals::FOR_GRIDS.iter().chain(MESH_EDITS).chain(&[SPACING, RESOLUTION]))
            }
            InputKind::Grid | InputKind::VoxelArt => None,
        };
        let is_of_heights = matches!(mesher, Mesher::Relief(_));
        // A level with its side applies to one frame of a file, also if its frames are layers.
        let is_literal = surface.inside.is_some() && !surface.level.is_empty();
        let is_as_stored = matches!(goal, Goal::Grid | Goal::Info) && edits.is_empty();
        let only_marches = matches!(mesher, Mesher::Level { faces: None } | Mesher::Labels { faces: None, .. })
            && edits.is_empty()
            && clips.is_empty()
            && surface.sharp.is_none()
            && refine.smooth == 0;
        let is_periodic = surface.border == Border::Periodic;
        let marching = Marching {
            border: if is_periodic { Border::Sample } else { surface.border },
            is_periodic,
            topology: surface.topology,
            missing: edit.missing,
            sharp: surface.sharp,
        };
        let reading = Reading {
            margin: marching.margin(),
            wants_labels: mesher.labels().is_some(),
            is_for_mesh: !goal.wants_samples(),
            follows_stops: only_marches && !matches!(goal, Goal::Contours(_) | Goal::Grid | Goal::Distances),
            is_as_stored,
            filters: edits.filters.clone(),
            options: read.clone(),
            separates_layers: is_literal || is_of_heights || matches!(goal, Goal::Grid | Goal::Info),
            is_upright: is_of_heights || matches!(goal, Goal::Contours(_)),
            is_of_heights,
            levels: levels.values().chain(edit.range.map(|[_, high]| high)).collect(),
            walls: (matches!(mesher, Mesher::Level { .. })
                && !goal.wants_samples()
                && goal != Goal::Distances
                && edit.range.is_none())
            .then(|| levels.inside.unwrap_or(Inside::Below)),
        };
        Plan {
            reading,
            marching,
            refining: Refining::new(options, &mesher, &edits, clips_whole_mesh),
            is_refined: refine.smooth > 0
                || Simplification::new(refine).is_some()
                || !clips.is_empty()
                || edit.repair
                || edit.infill.is_some(),
            joins_objects: goal.wants_one_surface() && goal != Goal::Metrics && mesher.labels().is_none(),
            scene: scene.clone(),
            values: options.metrics.values.clone().or(scene.colour_file().map(Into::into)),
            min_wall: options.metrics.min_wall.filter(|_| goal == Goal::Picture),
            is_for_picture: goal == Goal::Picture,
            place: place.clone(),
            is_placed_last: options.first_given(BY_BOUNDS).is_some(),
            contour: options.contour.clone(),
            rounding: goal.rounding(),
            measuring: goal.measuring(),
            // In a comparison, a label map that lacks every label has missed each of them.
            allows_empty: surface.allow_empty || (goal == Goal::Comparison && mesher.labels().is_some()),
            unused,
            levels,
            edits,
            mesher,
            clips,
            streams: goal.can_stream() && !(is_mesh_file || needs_whole_mesh || clips_whole_mesh),
        }
    }
}
