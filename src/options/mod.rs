//! Each option of a job, declared once with its type, range, parser and help.
//!
//! The flags, Python's keywords and the names in messages all follow from these declarations. The first paragraph of
//! a field's comment is the help of its flag.

#[macro_use]
mod declaration;

mod edit;
mod measures;
mod output;
mod place;
mod read;
mod refine;
mod scene;
mod surface;
pub mod values;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::declaration::{Declaration, Form, Group};
pub use self::measures::{
    CompareOptions, HULL, IBSI, INTERSECTIONS, MIN_WALL, MetricsOptions, PER_COMPONENT, THICKNESS, VALUES,
};
pub use self::{edit::*, output::*, place::*, read::*, refine::*, scene::*, surface::*};
use isomarch_core::error::Result;
use isomarch_core::observer::Observer;
use isomarch_formats::HiddenFiles;

/// The groups that lead from a source to a model, in the order of the help.
pub const MODEL_GROUPS: [Group; 7] = [
    SurfaceOptions::GROUP,
    ReadOptions::GROUP,
    RawLayout::GROUP,
    EditOptions::GROUP,
    RefineOptions::GROUP,
    SceneOptions::GROUP,
    PlaceOptions::GROUP,
];

/// Whether an option of those groups applies to contours too.
pub fn of_contours(option: &Declaration) -> bool {
    let for_meshes = [
        &[BLOCKY, CONFORMING, MISSING, RELIEF, REPAIR, INFILL, FIT, ON_BED],
        RefineOptions::GROUP.all,
        SceneOptions::GROUP.all,
    ];
    !for_meshes.iter().any(|options| options.contains(option))
}

pub fn groups() -> impl Iterator<Item = Group> {
    MODEL_GROUPS.into_iter().chain([
        WriteOptions::GROUP,
        ContourOptions::GROUP,
        MetricsOptions::GROUP,
        CompareOptions::GROUP,
    ])
}

pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    groups().flat_map(|group| group.all)
}

/// How a [`Source`](crate::Source) becomes meshes. The steps run in the order of the fields, except that
/// [`to_units`](PlaceOptions::to_units) and [`space`](PlaceOptions::space) apply before editing.
///
/// An option means what the `isomarch` command's flag of that name means, and gives the same bytes.
/// Work runs on the current [rayon](https://docs.rs/rayon) pool.
///
/// ```
/// use isomarch::{Pipeline, Source};
///
/// let mut pipeline = Pipeline::default();
/// pipeline.read.bounds = vec![[-1.0, 1.0]];
/// pipeline.place.scale = [10.0; 3];
/// let ball = Source::from_fn(|[x, y, z]| (x * x + y * y + z * z).sqrt() - 0.8);
/// let model = pipeline.mesh(&ball)?;
/// assert!((model.surfaces()[0].volume().unwrap() / 2144.66 - 1.0).abs() < 0.001);
/// # Ok::<(), isomarch::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Pipeline {
    /// Which grid is read, and where it lies.
    pub read: ReadOptions,
    /// Which surface of the grid is meshed.
    pub surface: SurfaceOptions,
    /// What is done to the volume.
    pub edit: EditOptions,
    /// Clean-up, smoothing and simplification.
    pub refine: RefineOptions,
    /// Splitting into bodies, and colours.
    pub scene: SceneOptions,
    /// Where the result is put.
    pub place: PlaceOptions,
    /// Gets the notices and the progress, and can cancel. Without one, notices are dropped.
    pub observer: Option<Arc<dyn Observer>>,
    /// The folder for data that waits to be written or read again. Default: beside the output, else the system's.
    pub temp_dir: Option<PathBuf>,
    /// Set by a command that runs the same options on several inputs.
    pub(crate) shares_options: bool,
    /// For a caller that may end the process while a job runs.
    pub(crate) hidden_files: Option<Arc<HiddenFiles>>,
}

/// All the options of a job.
#[derive(Debug, Clone, Default)]
pub struct JobOptions {
    pub pipeline: Pipeline,
    pub write: WriteOptions,
    pub contour: ContourOptions,
    pub metrics: MetricsOptions,
    pub compare: CompareOptions,
}

impl JobOptions {
    pub(crate) fn of(pipeline: &Pipeline) -> Self {
        Self { pipeline: pipeline.clone(), ..Self::default() }
    }

    /// The first of these options that is given.
    pub(crate) fn first_given<'a>(&self, options: impl IntoIterator<Item = &'a Declaration>) -> Option<Declaration> {
        options.into_iter().find(|option| option.is_given(self)).copied()
    }

    /// Refuses a value that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        declarations().try_for_each(|option| option.check(self))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn names_are_distinct_and_each_option_has_help() {
        for own in groups().skip(MODEL_GROUPS.len()) {
            assert!(
                MODEL_GROUPS.iter().chain([&own]).flat_map(|group| group.all).flat_map(Declaration::names).all_unique()
            );
        }
        assert!(declarations().all(|option| !option.help().is_empty()));
    }

    #[test]
    fn by_default_nothing_is_given() {
        assert_eq!(JobOptions::default().first_given(declarations()), None);
    }

    #[test]
    fn a_bare_flag_and_each_choice_are_values_in_range() {
        for option in declarations() {
            for word in option.syntax.bare.iter().chain(option.syntax.choices) {
                let mut options = JobOptions::default();
                assert_eq!(option.set(&mut options, word.as_ref()), Ok(()), "{option:?}");
                assert!(declarations().all(|other| other == option || !other.is_given(&options)), "{option:?}");
            }
        }
    }

    #[test]
    fn text_and_fields_have_one_range() {
        let mut options = JobOptions::default();
        assert_eq!(SMOOTH.set(&mut options, "10000".as_ref()), Ok(()));
        assert!(options.check().is_ok());
        assert_eq!(SMOOTH.set(&mut options, "10001".as_ref()), Err("it must be 10000 at most".into()));
        options.pipeline.refine.smooth = 10_001;
        assert_eq!(options.check().unwrap_err().to_string(), "`smooth` must be 10000 at most");
    }
}
