//! Meshes a grid, whole or in parts that are merged later.

use std::path::PathBuf;

use crate::pipeline::scene::Variety;
use crate::pipeline::source::Kind;
use crate::pipeline::{Context, MeshOutputs, Model, Outcomes, Pipeline, Source, Summary, Writing};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::hint::{ALLOW_EMPTY, CLIP, INSIDE, LEVEL, MAX_ERROR, PART, RELIEF, SDF};
use isomarch_core::mesh::{Identity, Surface};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;
use isomarch_formats::mesh::part::{Job, PartId, Parts};
use isomarch_formats::{Target, Targets};

impl Pipeline {
    /// As [`Pipeline::write_batch`], but for grids alone, and to any targets.
    pub(crate) fn mesh_grid(
        &self,
        source: &Source,
        targets: &Targets,
        normals: bool,
        preview: Option<Target>,
    ) -> Result<Outcomes> {
        self.write_outputs(
            &source.grid_only(),
            &MeshOutputs::of_targets(targets, normals)?.with_preview(preview)?,
            true,
        )
    }

    /// Meshes one share of a grid's planes.
    pub(crate) fn mesh_part(&self, source: &Source, id: PartId, targets: &Targets, normals: bool) -> Result<Summary> {
        let outputs = MeshOutputs::of_targets(targets, normals)?;
        self.run_at_one_level(&source.grid_only(), |pipeline, source, context| {
            pipeline.write_part(source, id, &outputs, context)
        })
    }

    fn write_part(&self, source: &Source, id: PartId, outputs: &MeshOutputs, context: &Context) -> Result<Summary> {
        outputs.check(
            &self.inputs(source),
            Variety { labels: self.surface.is_by_label(), ..Variety::default() },
            false,
        )?;
        if let Some(option) =
            self.place.option_needing_bounds().or(self.edit.relief.map(|_| RELIEF)).or(self.surface.partition_option())
        {
            bail!(InvalidOptions, "{option} needs the whole mesh, so it cannot be used with {PART}");
        }
        if let Some(option) = self.option_clipping_whole_mesh() {
            bail!(
                InvalidOptions,
                "with {option}, {CLIP} needs the whole mesh; merge the parts, then use `isomarch convert`"
            );
        }
        if !self.can_stream(source)? {
            bail!(
                InvalidOptions,
                "labels, bodies, colours and all refining but {MAX_ERROR}, need the whole mesh, so they cannot be used with {PART}; merge the parts, then use `isomarch convert`"
            );
        }
        if self.edit.range.is_none() && !matches!(self.surface.level_request(), (Some(_), Some(_))) {
            bail!(InvalidOptions, "parts must not guess differently; give {LEVEL} and {INSIDE}, or {SDF}");
        }
        let target = outputs.only_plain_ply().ok_or_else(|| {
            error!(
                InvalidOptions,
                "a part is one binary PLY file without normals; choose the format in `isomarch merge`"
            )
        })?;
        let (isosurface, transform) = self.isosurface(source, context)?;
        outputs.check_distinct(&self.inputs(source))?;
        let job = Job {
            source: self.name_of_samples(source),
            header: &isosurface.grid.header,
            settings: isosurface.settings(transform.combined()),
            max_error: self.refine.max_error,
            system: transform.system,
            origin: transform.origin,
            crease_angle: isosurface.crease_angle(),
        };
        let patches = isosurface.patches(&transform, self.refine.max_error)?.part(id.index, id.count);
        let mut transaction = context.transaction();
        let (measures, totals) = transaction.write_together(std::slice::from_ref(target), |files| {
            job.write(&patches, !patches.is_empty(), id, &files[0], &context.progress(Stage::Meshing))
        })?;
        isosurface.note_missing(totals);
        transaction.commit()?;
        Ok(Summary::new(&measures, &isosurface.describe(Surface::default()), transform.system.units))
    }

    /// What tells these samples from others of the same size. Folders are left out, since machines mount them
    /// differently.
    fn name_of_samples(&self, source: &Source) -> String {
        let name = if let Kind::Formula { text, .. } = &source.0 { text.clone() } else { source.stem() };
        format!(
            "{name}/{}{}",
            self.read.dataset.as_deref().unwrap_or_default().trim_matches('/'),
            self.edit.description()
        )
    }

    /// Joins the parts into the mesh of a single run.
    pub(crate) fn merge(&self, paths: &[PathBuf], targets: &Targets, normals: bool) -> Result<Summary> {
        let outputs = MeshOutputs::of_targets(targets, normals)?;
        outputs.check(paths, Variety::default(), false)?;
        let parts = Parts::open(paths)?;
        if parts.triangles() == 0 && !self.surface.allow_empty {
            let level = exact(parts.level().value);
            bail!(Empty, "level {level} gave no surface in any part; choose another {LEVEL}, or pass {ALLOW_EMPTY}");
        }
        let context = self.context();
        let system = parts.system();
        let identity = Identity { level: Some(parts.level()), ..Identity::default() };
        let about =
            Surface { name: "merged".into(), crease_angle: parts.crease_angle(), identity, ..Surface::default() };
        if !outputs.can_stream() {
            let (Surface { vertices, triangles, closure, deviation, .. }, ()) =
                Surface::collect(&parts, &context.progress(Stage::Reading))?;
            let mut surfaces = vec![Surface { vertices, triangles, closure, deviation, ..about }];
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
