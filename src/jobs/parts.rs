//! Meshes a grid in parts, and merges them.

use std::path::PathBuf;

use super::Job;
use crate::options::{ALLOW_EMPTY, EditOptions, JobOptions, LEVEL, Pipeline};
use crate::output::meshes::MeshOutputs;
use crate::output::pattern::Variety;
use crate::output::writing::Writing;
use crate::plan::Goal;
use crate::run::level::open_isosurface;
use crate::run::metrics::Summary;
use crate::run::{Context, Model, Task};
use crate::source::{Origin, Source};
use isomarch_core::error::{Result, bail, empty};
use isomarch_core::march::Missing;
use isomarch_core::mesh::{Identity, Surface, TriangleMesh};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;
use isomarch_formats::mesh::part::{self, PartId, Parts};

impl JobOptions {
    /// Meshes one share of a grid's planes.
    pub(crate) fn mesh_part(self, source: &Source, id: PartId, outputs: &MeshOutputs) -> Result<Summary> {
        let name = name_of_samples(&self.pipeline, source);
        Job::new(self, Goal::Part, source)?.on_grid(|task @ &Task { plan, context, .. }, _| {
            outputs.check(&task.inputs(), Variety::default(), false)?;
            let Some(target) = outputs.only_plain_ply() else {
                bail!(
                    InvalidOptions,
                    "a part is one binary PLY file without normals; choose the format in `isomarch merge`"
                )
            };
            let (isosurface, transform) = open_isosurface(task)?;
            outputs.check_distinct(&task.inputs())?;
            let whole = part::Job {
                source: name,
                header: &isosurface.grid.header,
                settings: isosurface.settings(transform.combined()),
                max_error: plan.refining.max_error(),
                system: transform.system,
                origin: transform.origin,
                crease_angle: isosurface.crease_angle(),
            };
            let patches = isosurface.patches(&transform)?.part(id.index, id.count);
            let mut transaction = context.transaction();
            let (measures, totals) = transaction.write_together(std::slice::from_ref(target), |files| {
                whole.write(&patches, !patches.is_empty(), id, &files[0], &context.progress(Stage::Meshing))
            })?;
            isosurface.note_missing(totals);
            transaction.commit()?;
            Ok(Summary::new(&measures, &isosurface.describe(Surface::default()), transform.system.units))
        })
    }

    /// Joins the parts into the mesh of a single run.
    pub(crate) fn merge(&self, paths: &[PathBuf], outputs: &MeshOutputs) -> Result<Summary> {
        outputs.check(paths, Variety::default(), false)?;
        let parts = Parts::open(paths)?;
        if parts.triangles() == 0 && !self.pipeline.surface.allow_empty {
            let level = exact(parts.level().value);
            return Err(empty(
                format!("level {level} gave no surface in any part"),
                format!("choose another {LEVEL}, or pass {ALLOW_EMPTY}"),
            ));
        }
        let context = Context::new(&self.pipeline);
        let system = parts.system();
        let identity = Identity { level: Some(parts.level()), ..Identity::default() };
        let about =
            Surface { name: "merged".into(), crease_angle: parts.crease_angle(), identity, ..Surface::default() };
        if !outputs.abilities(false).can_stream {
            let (mesh, ()) = TriangleMesh::collect(&parts, &context.progress(Stage::Reading))?;
            let mut surfaces = vec![Surface { mesh, ..about }];
            surfaces[0].move_to(parts.origin());
            let model =
                Model { inputs: paths.into(), input_name: "merged".into(), ..Model::new(surfaces, system, &context) };
            outputs.write(&model)?;
            return Ok(model.summaries().remove(0));
        }
        let mut writing = Writing::new(&context);
        let outputs = outputs.filled(&about, &about.name);
        let measures = outputs.stream(
            &parts,
            (system, parts.origin()),
            about.crease_angle,
            (&context, &mut writing),
            |_, ()| Ok(()),
        )?;
        writing.commit()?;
        Ok(Summary::new(&measures, &about, system.units))
    }
}

/// What tells these samples from others of the same size. Folders are left out, since machines mount them differently.
fn name_of_samples(Pipeline { read, edit, .. }: &Pipeline, source: &Source) -> String {
    let name = if let Origin::Formula { text, .. } = &source.0 { text.clone() } else { source.stem() };
    format!("{name}/{}{}", read.dataset.as_deref().unwrap_or_default().trim_matches('/'), name_of_edits(edit))
}

/// Part files store a hash of this, so it is empty without edits.
fn name_of_edits(edit: &EditOptions) -> String {
    let EditOptions {
        resample,
        median,
        blur,
        range,
        mask,
        close,
        open,
        grow,
        hollow,
        clip,
        missing,
        relief: _,
        repair: _,
        infill: _,
    } = edit;
    if *edit == EditOptions::default() {
        return String::new();
    }
    let planes = clip.iter().flat_map(|(point, normal)| [point, normal]).flatten().copied().collect();
    let lengths = vec![*median as f64, *blur, *close, *open, *grow, *hollow, f64::from(*missing == Missing::Open)];
    let lists: [Vec<f64>; 4] = [resample.clone(), range.iter().flatten().copied().collect(), planes, lengths];
    let lists = lists.map(|list| Vec::from_iter(list.iter().map(|number| number.to_bits().to_string())).join(","));
    let mask = mask.as_deref().and_then(|path| path.file_name()).unwrap_or_default();
    format!("/{}/{}", lists.join("/"), mask.to_string_lossy())
}
