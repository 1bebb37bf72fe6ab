//! The `mesh` command's job: whole, or split into parts that are merged later.

use std::path::PathBuf;

use crate::error::{Result, bail, error};
use crate::formats::mesh::part::{Job, PartId, Parts};
use crate::formats::{Target, Targets};
use crate::hint::{ALLOW_EMPTY, INSIDE, LEVEL, PART, SDF};
use crate::mesh::Surface;
use crate::number::exact;
use crate::observer::Stage;
use crate::pipeline::source::Kind;
use crate::pipeline::{Destination, Model, Pipeline, Source, Summary};

impl Pipeline {
    /// As [`Pipeline::write`], but for grids alone, and to any targets.
    pub(crate) fn mesh_grid(
        &self,
        source: &Source,
        targets: &Targets,
        normals: bool,
        preview: Option<Target>,
    ) -> Result<Vec<Summary>> {
        self.write_to(&source.as_grid(), &Destination::of_targets(targets, normals)?.with_preview(preview)?)
    }

    /// Meshes one share of a grid's planes.
    pub(crate) fn mesh_part(&self, source: &Source, id: PartId, targets: &Targets, normals: bool) -> Result<Summary> {
        let destination = Destination::of_targets(targets, normals)?;
        self.run(&source.as_grid(), |source, context| {
            destination.check(&self.inputs(source), self.surface.is_by_label())?;
            if !self.can_stream(source)? {
                bail!(InvalidOptions, "labels and refining need the whole mesh, so not {PART}; merge the parts, then use `isomarch convert`");
            }
            if !matches!(self.surface.given(), (Some(_), Some(_))) {
                bail!(InvalidOptions, "parts must not guess differently; give {LEVEL} and {INSIDE}, or {SDF}");
            }
            let target = destination.only_plain_ply().ok_or_else(|| {
                error!(InvalidOptions, "a part is one binary PLY file without normals; choose the format in `isomarch merge`")
            })?;
            let (isosurface, transform) = self.isosurface(source, context)?;
            destination.check_distinct(&self.inputs(source))?;
            let job = Job {
                source: self.name_of_samples(source),
                header: &isosurface.grid.header,
                settings: isosurface.settings(transform.whole()),
                system: transform.system,
            };
            let extraction = isosurface.extraction(transform.whole())?;
            let mut transaction = context.transaction();
            let (measures, totals) = transaction.write_together(std::slice::from_ref(target), |outputs| {
                job.write(extraction, id, &outputs[0], &context.progress(Stage::Meshing))
            })?;
            isosurface.note_missing(totals);
            transaction.commit()?;
            Ok(Summary::new(&measures, None, transform.system.units, Some(isosurface.level)))
        })
    }

    /// What tells these samples from others of the same size. Folders are left out, since machines mount them differently.
    fn name_of_samples(&self, source: &Source) -> String {
        let name = if let Kind::Field { expr: Some(expr), .. } = &source.0 { expr.clone() } else { source.stem() };
        format!("{name}/{}", self.read.dataset.as_deref().unwrap_or_default().trim_matches('/'))
    }

    /// Joins the parts into the mesh of a single run.
    pub(crate) fn merge(&self, paths: &[PathBuf], targets: &Targets, normals: bool) -> Result<Summary> {
        let destination = Destination::of_targets(targets, normals)?;
        destination.check(paths, false)?;
        let parts = Parts::open(paths)?;
        if parts.triangles() == 0 && !self.surface.allow_empty {
            let level = exact(parts.level().value);
            bail!(Empty, "level {level} gave no surface in any part; choose another {LEVEL}, or pass {ALLOW_EMPTY}");
        }
        let context = self.context();
        let system = parts.system();
        let level = Some(parts.level());
        let measures = if destination.can_stream() {
            destination.stream(&parts, system, &context, |_, ()| Ok(()))?
        } else {
            let (surface, ()) = Surface::collect(&parts, &context.progress(Stage::Reading))?;
            let surfaces = vec![Surface { name: "merged".into(), ..surface }];
            let model = Model { surfaces, system, level, inputs: paths.into(), context };
            destination.write(&model)?;
            model.surfaces[0].measures()
        };
        Ok(Summary::new(&measures, None, system.units, level))
    }
}
