//! The grid files that a job writes.

use glam::{DAffine3, DMat3, DVec3};

use crate::options::{MATRIX, ORIGIN, SDF, SPACING};
use crate::run::Context;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Space, Unit, rows};
use isomarch_core::grid::{Content, Grid, Header};
use isomarch_core::number::exact;
use isomarch_formats::grid::write::{WRITERS, Writer, array_axes};
use isomarch_formats::{Target, Targets};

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

impl GridSummary {
    pub fn of(header: &Header) -> Self {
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

pub fn grid_files(targets: &Targets) -> Result<Vec<(Target, &'static Writer)>> {
    Ok(targets
        .with_types(&Writer::file_types())?
        .into_iter()
        .map(|(target, index)| (target, &WRITERS[index]))
        .collect())
}

/// Writing uses a grid up, so `open` makes one for each file. The first gets the first context, and the others, whose
/// notices would be the same, the second.
pub fn open_grids<'a, 'c>(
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
pub fn write_grids(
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
    let Some(space) = writer.space.filter(|&space| Some(space) != header.placement.system.space).map(Space::name)
    else {
        return;
    };
    context.note(match header.placement.system.space {
        Some(_) => format!("{target} is converted to {space}, which is its format's only frame"),
        None => format!("{target} counts as {space}, which is its format's only frame; NRRD needs none"),
    });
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
