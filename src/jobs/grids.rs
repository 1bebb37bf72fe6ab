//! The jobs whose result is a grid, or facts about one: `info`, `convert` and `sdf`.

use std::path::Path;

use super::Job;
use super::files::Outcomes;
use crate::options::JobOptions;
use crate::output::grids::{GridSummary, grid_files, open_grids, write_grids};
use crate::output::meshes::MeshOutputs;
use crate::plan::Goal;
use crate::run::edit::{EditedGrid, masked_survey};
use crate::run::isosurface::Survey;
use crate::run::mesh_file::surface_to_sample;
use crate::run::metrics::Summary;
use crate::run::{Context, Task};
use crate::scene::inputs_of;
use crate::source::{Origin, Source};
use isomarch_core::error::{Error, InFile, Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem};
use isomarch_core::grid::Level;
use isomarch_core::observer::Stage;
use isomarch_formats::grid::write::Writer;
use isomarch_formats::{Target, Targets};
use isomarch_ops::distance::{Formula, SignedDistance};

pub struct GridInfo {
    pub format: &'static str,
    pub grid: GridSummary,
    /// The box of the samples in the world.
    pub bounds: Bounds,
    /// The least and the greatest finite sample.
    pub range: Option<[f64; 2]>,
    pub mean: Option<f64>,
    pub deviation: Option<f64>,
    pub missing: u64,
    /// The level that would be guessed.
    pub level: Level,
}

pub enum Converted {
    Mesh(Outcomes),
    Grid(GridSummary),
}

impl JobOptions {
    pub(crate) fn info(self, source: &Source) -> Result<GridInfo> {
        Job::new(self, Goal::Info, source)?.on_grid(|task, _| {
            let (header, survey, level) = match masked_survey(task)? {
                Some((header, survey)) => (header, survey, None),
                None => {
                    let EditedGrid { grid, level, changes, .. } = EditedGrid::of(task)?;
                    let all = grid.stats_with_deviation(&task.context.progress(Stage::Reading))?;
                    changes.note(task.context);
                    (grid.header, Survey { all, within_mask: None }, level)
                }
            };
            let stats = survey.stats();
            Ok(GridInfo {
                format: header.format,
                grid: GridSummary::of(&header),
                bounds: header.placement.bounds(header.dims, 0.0),
                range: stats.finite_range(),
                mean: stats.mean(),
                deviation: stats.deviation(),
                missing: stats.missing,
                level: level.unwrap_or_else(|| survey.choice(&header, task.level).level),
            })
        })
    }

    /// Writes meshes or a grid, as the targets ask. A pipe gets the kind that the input is.
    pub(crate) fn convert(self, source: &Source, targets: &Targets) -> Result<Converted> {
        if let Some(like) = self.write.like.clone() {
            return self.write_masks(source, &like, targets).map(|(grid, _)| Converted::Grid(grid));
        }
        let (files, meshes) = (grid_files(targets), MeshOutputs::of_targets(targets, self.write.normals));
        if (files.is_err() && meshes.is_ok()) || !self.has_grid(source).in_file(source.name())? {
            return self.write_meshes(source, &meshes.in_file(source.name())?, true).map(Converted::Mesh);
        }
        let with_meshes = |error: Error| {
            if meshes.is_err() {
                error.advising("a mesh format, such as ply or stl, gives the grid's surface")
            } else {
                error
            }
        };
        let (files, job) = (files.map_err(with_meshes)?, Job::new(self, Goal::Grid, source)?);
        if job.on_scene(|scene| Ok(scene.variety().inputs))? {
            bail!(InvalidOptions, "grids are converted one at a time; name one, or write a mesh format");
        }
        job.on_grid(|task, _| convert_grid(task, &files)).map(Converted::Grid)
    }

    /// Writes the objects of a source as a mask on another grid.
    pub(super) fn write_masks(
        self,
        source: &Source,
        like: &Path,
        targets: &Targets,
    ) -> Result<(GridSummary, Vec<Summary>)> {
        grid_files(targets)?;
        let allows_empty = self.pipeline.surface.allow_empty;
        Job::new(self, Goal::Model, source)?.on_scene(|scene| {
            let model = scene.model()?;
            Ok((model.write_masks(like, targets, allows_empty)?, model.summaries()))
        })
    }

    fn has_grid(&self, source: &Source) -> Result<bool> {
        let inputs = inputs_of(source, &self.pipeline.read, &Context::new(&self.pipeline))?;
        let is_mesh = |source: &Source| self.is_mesh_file(&source.opened(self.pipeline.temp_dir.as_deref())?);
        // Among several, one that cannot be opened gets its error in its turn.
        let kinds = inputs.iter().map(|input| is_mesh(&input.source)).filter(|kind| kind.is_ok() || inputs.len() == 1);
        Ok(kinds.collect::<Result<Vec<_>>>()?.contains(&false))
    }

    /// Samples a formula, or the signed distance to a mesh file. `padding` is room left around the mesh.
    pub(crate) fn sample_distances(self, source: &Source, padding: f64, targets: &Targets) -> Result<GridSummary> {
        let files = grid_files(targets)?;
        Target::check_distinct(&targets.all, &source.opened_files())?;
        Job::new(self, Goal::Distances, source)?.on_grid(|&Task { reader, context, .. }, _| {
            let mesh = reader.source.input().map(|input| surface_to_sample(input, context)).transpose()?;
            let mesh = mesh.map(|(surface, system)| {
                let bounds = surface.bounds();
                (Formula::of_shapes("file('mesh')", &[&SignedDistance::new(surface).into()]), bounds, system)
            });
            let sample = |writer: &Writer, context: &Context| {
                // A bare array is in C order, so that `a[i, j, k]` is at (x, y, z) for any reader.
                let axes = if writer.keeps_placement { [0, 1, 2] } else { [2, 1, 0] };
                match (&reader.source.0, &mesh) {
                    (Origin::Formula { formula, .. }, _) => reader.sample_formula(formula, None, axes, context),
                    (_, Some((distance, Bounds { min, max }, system))) => {
                        let room = Bounds { min: min - padding, max: max + padding };
                        let mut grid = reader.sample_formula(distance, Some(room), axes, context)?;
                        let own = &mut grid.header.placement.system;
                        *own = CoordinateSystem { units: own.units.or(system.units), ..*system };
                        Ok(grid)
                    }
                    _ => bail!(Unsupported, "only one mesh file or a formula has distances to sample"),
                }
            };
            write_grids(&files, open_grids(&files, [context, &context.unobserved()], sample)?, context, &|| Ok(()))
        })
    }
}

fn convert_grid(task @ &Task { plan, context, .. }: &Task, files: &[(Target, &Writer)]) -> Result<GridSummary> {
    let reader = &if files.len() > 1 { task.reader.reopenable()? } else { task.reader.clone() };
    let unobserved = &context.unobserved();
    let mut changes = None;
    let open = |_: &Writer, context| {
        let task = Task { reader, context, ..task.clone() };
        let EditedGrid { mut grid, transform, changes: own, .. } = EditedGrid::of(&task)?;
        Target::check_distinct(files.iter().map(|(target, _)| target), &task.inputs())?;
        grid.header.placement = grid.header.placement.transformed(transform.in_world().combined());
        grid.header.placement.system = transform.system;
        changes.get_or_insert(own);
        Ok(grid)
    };
    let grids = open_grids(files, [context, unobserved], open)?;
    write_grids(files, grids, context, &|| {
        let Some(changes) = &changes else { return Ok(()) };
        changes.note(context);
        if plan.allows_empty || !plan.edits.shapes_inside() { Ok(()) } else { changes.check_not_emptied() }
    })
}
