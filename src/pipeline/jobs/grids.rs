//! The jobs whose result is a grid, or facts about one: `info`, `convert` and `sdf`.

use glam::{DAffine3, DMat3, DVec3};

use crate::pipeline::edit::{EditedGrid, Form};
use crate::pipeline::isosurface::Survey;
use crate::pipeline::mesh_file::surface_to_sample;
use crate::pipeline::source::Kind;
use crate::pipeline::{Context, MeshOutputs, Outcomes, Pipeline, Source, first_given};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Space, Unit, rows};
use isomarch_core::grid::{Content, Grid, Header, Level};
use isomarch_core::hint::{ASCII, COLOUR, MATRIX, NORMALS, ORIGIN, SDF, SHARP, SPACING, SPLIT};
use isomarch_core::number::exact;
use isomarch_core::observer::Stage;
use isomarch_formats::grid::write::{WRITERS, Writer, array_axes};
use isomarch_formats::{Target, Targets};
use isomarch_ops::distance::SignedDistance;

/// A grid's size and place. Lists are in the order in which the user names the axes.
pub struct GridSummary {
    pub dims: [usize; 3],
    pub dtype: &'static str,
    pub frames: usize,
    pub spacing: [f64; 3],
    pub affine: [[f64; 4]; 4],
    pub units: Option<Unit>,
    pub space: Option<Space>,
}

pub struct GridInfo {
    pub format: &'static str,
    pub grid: GridSummary,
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

impl GridSummary {
    fn of(header: &Header) -> Self {
        Self {
            dims: header.named_dims(),
            dtype: header.stored_type.name(),
            frames: header.frames,
            spacing: header.placement.spacing().into(),
            affine: rows(header.placement.named_affine()),
            units: header.placement.system.units,
            space: header.placement.system.space,
        }
    }
}

impl Pipeline {
    pub(crate) fn info(&self, source: &Source) -> Result<GridInfo> {
        self.run_at_one_level(source, |pipeline, source, context| {
            let (header, survey, level) = match pipeline.masked_survey(source, context)? {
                Some((header, survey)) => (header, survey, None),
                None => {
                    let EditedGrid { grid, level, changes, .. } = pipeline.edited_grid(source, context)?;
                    let all = grid.stats_with_deviation(&context.progress(Stage::Reading))?;
                    changes.note(context);
                    (grid.header, Survey { all, within_mask: None }, level)
                }
            };
            let stats = survey.within_mask.as_ref().unwrap_or(&survey.all);
            Ok(GridInfo {
                format: header.format,
                grid: GridSummary::of(&header),
                range: stats.finite_range(),
                mean: stats.mean(),
                deviation: stats.deviation(),
                missing: stats.missing,
                level: level.unwrap_or_else(|| survey.choice(&header, pipeline.surface.level_request()).level),
            })
        })
    }

    /// Writes a mesh as a mesh, and a grid as a grid.
    pub(crate) fn convert(&self, source: &Source, targets: &Targets, normals: bool) -> Result<Converted> {
        let inputs = self.inputs_of(source).map_err(|error| error.about(source.name()))?;
        let is_mesh = |source: &Source| {
            let source = source.opened(self.temp_dir.as_deref())?;
            self.read.mesh_file(&source).map(|file| file.is_some()).map_err(|error| error.about(source.name()))
        };
        // Among several, one that cannot be opened gets its error in its turn.
        let kinds = inputs.iter().map(|input| is_mesh(&input.source)).filter(|kind| kind.is_ok() || inputs.len() == 1);
        if !kinds.collect::<Result<Vec<_>>>()?.contains(&false) {
            let outputs = MeshOutputs::of_targets(targets, normals).map_err(|error| error.about(source.name()))?;
            return self.write_outputs(source, &outputs, true).map(Converted::Mesh);
        }
        self.run_at_one_level(source, |pipeline, source, context| {
            let for_meshes = [
                (NORMALS, normals),
                (ASCII, targets.ascii),
                (SHARP, self.surface.sharp.is_some()),
                (SPLIT, self.scene.split),
                (COLOUR, self.scene.has_colours()),
            ];
            if let Some(option) = first_given(&for_meshes) {
                bail!(InvalidOptions, "this is a grid, so {option} does not apply; `isomarch mesh` makes a mesh of it");
            }
            if inputs.len() > 1 {
                bail!(
                    InvalidOptions,
                    "grids are converted one at a time; name one, or make a scene with `isomarch mesh`"
                );
            }
            pipeline.convert_grid(source, targets, context).map(Converted::Grid)
        })
    }

    fn convert_grid(&self, source: &Source, targets: &Targets, context: &Context) -> Result<GridSummary> {
        if let Some(option) = self.place.option_needing_bounds() {
            bail!(InvalidOptions, "{option} goes by the bounds of a mesh; `isomarch mesh` makes one");
        }
        let mut left = self.refine_after_edits();
        if self.edit.offset().is_some() {
            (left.largest, left.min_volume) = (None, None);
        }
        if left.has_steps() {
            bail!(InvalidOptions, "only a mesh can be cleaned up, smoothed or simplified; `isomarch mesh` makes one");
        }
        let files = match grid_files(targets) {
            Err(_) if MeshOutputs::of_targets(targets, false).is_ok() => {
                bail!(InvalidOptions, "this is not a mesh; `isomarch mesh` turns a grid into one")
            }
            files => files?,
        };
        let source = if files.len() > 1 { source.reopenable()? } else { source.clone() };
        let mut changes = None;
        let open = |_: &Writer, context| {
            let EditedGrid { mut grid, transform, changes: own, .. } = self.edited_grid(&source, context)?;
            Target::check_distinct(&targets.all, &self.inputs(&source))?;
            grid.header.placement = grid.header.placement.transformed(transform.in_world().combined());
            grid.header.placement.system = transform.system;
            changes.get_or_insert(own);
            Ok(grid)
        };
        let unobserved = context.unobserved();
        let grids = open_grids(&files, [context, &unobserved], open)?;
        write_grids(&files, grids, context, &|| {
            let Some(changes) = &changes else { return Ok(()) };
            changes.note(context);
            let may_be_empty = self.surface.allow_empty || self.edit.region_step(Form::Samples).is_none();
            if may_be_empty { Ok(()) } else { changes.check_not_emptied() }
        })
    }

    /// Samples a formula, or the signed distance to a mesh file. `padding` is room left around the mesh.
    pub(crate) fn sample_distances(&self, source: &Source, padding: f64, targets: &Targets) -> Result<GridSummary> {
        let files = grid_files(targets)?;
        Target::check_distinct(&targets.all, &source.opened_files())?;
        let context = self.context();
        source.open_shapes(&context)?;
        let source = source.with_temp_dir(self.temp_dir.as_deref());
        let mesh =
            source.input().map(|input| surface_to_sample(input, &context).map_err(|error| error.about(&input.name)));
        let mesh = mesh.transpose()?.map(|(surface, system)| (SignedDistance::new(surface), system));
        let sample = |writer: &Writer, context| {
            // A bare array is in C order, so that `a[i, j, k]` is at (x, y, z) for any reader.
            let axes = if writer.keeps_placement { [0, 1, 2] } else { [2, 1, 0] };
            match (&source.0, &mesh) {
                (Kind::Formula { formula, .. }, _) => self.read.sample_formula(formula, axes, context),
                (Kind::Function(function), _) => self.read.sample(&**function, None, axes, context),
                (_, Some((distance, system))) => {
                    let Bounds { min, max } = distance.bounds();
                    let mut grid = self.read.sample(
                        distance,
                        Some(Bounds { min: min - padding, max: max + padding }),
                        axes,
                        context,
                    )?;
                    grid.header.placement.system =
                        CoordinateSystem { units: self.read.units.or(system.units), ..*system };
                    Ok(grid)
                }
                _ => bail!(Unsupported, "an array has no distances to sample; mesh it first"),
            }
        };
        let unobserved = context.unobserved();
        write_grids(&files, open_grids(&files, [&context, &unobserved], sample)?, &context, &|| Ok(()))
    }
}

fn grid_files(targets: &Targets) -> Result<Vec<(Target, &'static Writer)>> {
    Ok(targets
        .with_types(&Writer::file_types())?
        .into_iter()
        .map(|(target, index)| (target, &WRITERS[index]))
        .collect())
}

/// Writing uses a grid up, so `open` makes one for each file. The first gets the first context, and the others, whose
/// notices would be the same, the second.
fn open_grids<'a, 'c>(
    files: &[(Target, &Writer)],
    contexts: [&'c Context; 2],
    mut open: impl FnMut(&Writer, &'c Context) -> Result<Grid<'a>>,
) -> Result<Vec<Grid<'a>>> {
    let mut grids = Vec::new();
    for (target, writer) in files {
        let grid = open(writer, contexts[grids.len().min(1)])?;
        writer.check(&grid.header)?;
        note_losses(&grid.header, writer, target, contexts[0]);
        grids.push(grid);
    }
    Ok(grids)
}

/// `check` can still refuse the files once the first has been written.
fn write_grids(
    files: &[(Target, &Writer)],
    grids: Vec<Grid>,
    context: &Context,
    check: &dyn Fn() -> Result<()>,
) -> Result<GridSummary> {
    let Some(summary) = grids.last().map(|grid| GridSummary::of(&grid.header)) else {
        bail!(InvalidOptions, "there is no output")
    };
    let mut grids = grids.into_iter();
    context.write_files(&Vec::from_iter(files.iter().map(|(target, _)| target)), |index, out| {
        grids.next().map_or(Ok(()), |grid| files[index].1.write(grid, out))?;
        if index == 0 { check() } else { Ok(()) }
    })?;
    Ok(summary)
}

/// Notes what a format cannot hold of a grid.
fn note_losses(header: &Header, writer: &Writer, target: &Target, context: &Context) {
    if let Some(options) = placing_options(header).filter(|_| !writer.keeps_placement) {
        let sdf = if header.content == Content::Distances { format!(" {SDF}") } else { String::new() };
        context.note(format!("{target} holds no placement; read it with {options}{sdf}"));
    }
    if writer.file_type.name.starts_with("nii") {
        match header.placement.system.space {
            Some(Space::Ras) => {}
            Some(Space::Lps) => context.note(format!("{target} is converted to RAS, which is NIfTI's only frame")),
            _ => context.note(format!("{target} counts as RAS, as all NIfTI does; NRRD needs no anatomical frame")),
        }
    }
}

/// The options that put a bare array where the grid is, if it needs any.
fn placing_options(header: &Header) -> Option<String> {
    let [x, y, z] = array_axes(header).map(|axis| header.placement.affine.matrix3.col(axis));
    let affine = DAffine3::from_cols(x, y, z, header.placement.affine.translation);
    let steps = DVec3::new(x.x, y.y, z.z);
    let list = |numbers: &[f64]| Vec::from_iter(numbers.iter().copied().map(exact)).join(",");
    (affine != DAffine3::IDENTITY).then(|| match affine.matrix3 == DMat3::from_diagonal(steps) {
        true => format!("{SPACING} {} {ORIGIN} {}", list(&steps.to_array()), list(&affine.translation.to_array())),
        false => format!("{MATRIX} {}", list(rows(affine)[..3].as_flattened())),
    })
}
