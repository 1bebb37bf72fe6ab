//! Meshes a grid, whole or in parts that are merged later.

use std::path::PathBuf;

use crate::error::{Result, bail, error};
use crate::formats::mesh::part::{Job, PartId, Parts};
use crate::formats::{Target, Targets};
use crate::hint::{ALLOW_EMPTY, CLIP, INSIDE, LEVEL, MAX_ERROR, PART, RELIEF, SDF};
use crate::mesh::Surface;
use crate::number::exact;
use crate::observer::Stage;
use crate::pipeline::source::Kind;
use crate::pipeline::{MeshOutputs, Model, Pipeline, Source, Summary};

impl Pipeline {
    /// As [`Pipeline::write`], but for grids alone, and to any targets.
    pub(crate) fn mesh_grid(
        &self,
        source: &Source,
        targets: &Targets,
        normals: bool,
        preview: Option<Target>,
    ) -> Result<Vec<Summary>> {
        self.write_outputs(&source.grid_only(), &MeshOutputs::of_targets(targets, normals)?.with_preview(preview)?)
    }

    /// Meshes one share of a grid's planes.
    pub(crate) fn mesh_part(&self, source: &Source, id: PartId, targets: &Targets, normals: bool) -> Result<Summary> {
        let outputs = MeshOutputs::of_targets(targets, normals)?;
        self.run(&source.grid_only(), |source, context| {
            outputs.check(&self.inputs(source), self.surface.is_by_label())?;
            if let Some(option) = self.place.option_needing_bounds().or(self.edit.relief.map(|_| RELIEF)).or(self.surface.partition_option()) {
                bail!(InvalidOptions, "{option} needs the whole mesh, so it cannot be used with {PART}");
            }
            if let Some(option) = self.option_clipping_whole_mesh() {
                bail!(InvalidOptions, "with {option}, {CLIP} needs the whole mesh; merge the parts, then use `isomarch convert`");
            }
            if !self.can_stream(source)? {
                bail!(InvalidOptions, "labels, and all refining but {MAX_ERROR}, need the whole mesh, so they cannot be used with {PART}; merge the parts, then use `isomarch convert`");
            }
            if self.edit.range.is_none() && !matches!(self.surface.level_request(), (Some(_), Some(_))) {
                bail!(InvalidOptions, "parts must not guess differently; give {LEVEL} and {INSIDE}, or {SDF}");
            }
            let target = outputs.only_plain_ply().ok_or_else(|| {
                error!(InvalidOptions, "a part is one binary PLY file without normals; choose the format in `isomarch merge`")
            })?;
            let (isosurface, transform) = self.isosurface(source, context)?;
            outputs.check_distinct(&self.inputs(source))?;
            let job = Job {
                source: self.name_of_samples(source),
                header: &isosurface.grid.header,
                settings: isosurface.settings(transform.combined()),
                max_error: self.refine.max_error,
                system: transform.system,
                crease_angle: isosurface.crease_angle(),
            };
            let patches = isosurface.patches(&transform, self.refine.max_error)?.part(id.index, id.count);
            let mut transaction = context.transaction();
            let (measures, totals) = transaction.write_together(std::slice::from_ref(target), |files| {
                job.write(&patches, !patches.is_empty(), id, &files[0], &context.progress(Stage::Meshing))
            })?;
            isosurface.note_missing(totals);
            transaction.commit()?;
            Ok(Summary::new(&measures, None, transform.system.units, Some(isosurface.level)))
        })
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
        outputs.check(paths, false)?;
        let parts = Parts::open(paths)?;
        if parts.triangles() == 0 && !self.surface.allow_empty {
            let level = exact(parts.level().value);
            bail!(Empty, "level {level} gave no surface in any part; choose another {LEVEL}, or pass {ALLOW_EMPTY}");
        }
        let context = self.context();
        let system = parts.system();
        let (level, crease_angle) = (Some(parts.level()), parts.crease_angle());
        let measures = if outputs.can_stream() {
            outputs.stream(&parts, system, crease_angle, &context, |_, ()| Ok(()))?
        } else {
            let (surface, ()) = Surface::collect(&parts, &context.progress(Stage::Reading))?;
            let surfaces = vec![Surface { name: "merged".into(), crease_angle, ..surface }];
            let model = Model { surfaces, system, level, inputs: paths.into(), context };
            outputs.write(&model)?;
            model.surfaces[0].measures()
        };
        Ok(Summary::new(&measures, None, system.units, level))
    }
}
