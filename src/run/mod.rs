//! Carries out a plan for one input, at one frame and one level. Each mesher and each kind of step has a file.
//!
//! ```text
//! Reader ─ level ─ edits ─ march ─ patches ─┬─ STL, PLY, parts, metrics   (streams)
//!                                           └─ Model ─ refine ─ files, metrics, pictures
//! ```

pub mod caps;
pub mod clip;
pub mod comparison;
pub mod context;
pub mod edit;
pub mod isosurface;
pub mod label_map;
pub mod labels;
pub mod level;
pub mod measuring;
pub mod mesh_file;
pub mod metrics;
pub mod model;
pub mod patches;
mod periodic;
pub mod place;
pub mod read;
pub mod refine;
pub mod relief;
mod remesh;
pub mod rounding;
pub mod selection;
mod sharing;
pub mod value_file;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::context::Context;
use self::isosurface::Survey;
pub use self::model::Model;
pub use self::place::Transform;
pub use self::read::Reader;
use self::refine::{Provenance, Refiner};
use self::value_file::InputLayout;
use crate::plan::{LevelRequest, Mesher, Plan};
use crate::source::Source;
use isomarch_core::error::Result;
use isomarch_core::mesh::Surface;

/// One run of a plan.
#[derive(Clone)]
pub struct Task<'t> {
    pub plan: &'t Plan,
    pub reader: &'t Reader<'t>,
    pub level: LevelRequest,
    /// Of the samples, if that has been made already for this level.
    pub survey: Option<Arc<Survey>>,
    pub context: &'t Context,
}

/// Surfaces in their final place, but for the transform's origin, with what refining needs to know of where they came from.
pub struct Unrefined {
    surfaces: Vec<Surface>,
    transform: Transform,
    /// `None` if the mesher has refined them.
    provenance: Option<Provenance>,
}

impl<'t> Task<'t> {
    /// With the level still to be guessed.
    pub fn new(plan: &'t Plan, reader: &'t Reader<'t>, context: &'t Context) -> Self {
        Self { plan, reader, level: (None, plan.levels.inside), survey: None, context }
    }

    /// The refined and placed surfaces, in full precision.
    pub fn model(&self) -> Result<Model> {
        let Self { plan, context, .. } = *self;
        let Unrefined { surfaces, transform, provenance } = match &plan.mesher {
            Mesher::Level { faces } => level::mesh(self, faces.as_ref())?,
            Mesher::Labels { choice, faces } => labels::mesh(self, choice, faces.as_ref())?,
            Mesher::Relief(relief) => relief::mesh(self, relief)?,
            Mesher::MeshFile { choice } => mesh_file::read(self, choice.as_ref())?,
            Mesher::Partition { choice } => mesh_file::read_partition(self, choice.as_ref())?,
        };
        let mut model = Model {
            transform: Some(transform.in_world()),
            layout: InputLayout::of(plan, &transform),
            inputs: self.inputs(),
            ..Model::new(surfaces, transform.system, context)
        };
        if let Some(provenance) = provenance {
            Refiner { plan, transform: &transform, provenance: &provenance, context }.run(&mut model.surfaces)?;
        }
        if !plan.refining.steps().is_empty() && !plan.allows_empty {
            model.drop_empty_surfaces()?;
        }
        for surface in &mut model.surfaces {
            surface.is_clipped = !plan.clips.is_empty();
            surface.cuts = caps::cuts_of(surface, plan, &transform);
            surface.move_to(transform.origin);
        }
        Ok(model)
    }

    /// The files that have been read so far, which no output may replace.
    pub fn inputs(&self) -> Vec<PathBuf> {
        files_read(self.plan, &self.reader.source)
    }
}

pub fn files_read(plan: &Plan, source: &Source) -> Vec<PathBuf> {
    let table = plan.mesher.labels().and_then(|choice| choice.table.as_ref());
    let others = [table, plan.edits.mask.as_ref(), plan.values.as_ref()];
    source.opened_files().into_iter().chain(others.into_iter().flatten().cloned()).collect()
}
