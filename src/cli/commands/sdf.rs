//! `isomarch sdf`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::flags::values::{self, PerAxis};
use crate::cli::flags::{BinaryOutputFlags, FormulaFlags, ReportFlags};
use crate::cli::grid_file::write_grid;
use crate::cli::model::read_object;
use crate::cli::record::Record;
use crate::distance::SignedDistance;
use crate::error::{InFile, Result, bail};
use crate::formats::grid::write::{WRITERS, Writer};
use crate::formats::mesh::Format;
use crate::formats::{Input, Output, Target};
use crate::geometry::{Bounds, CoordinateSystem, Unit};
use crate::mesh::{Closure, Object};

/// Sample the signed distance to a mesh, or a formula, into a grid: NRRD, NIfTI or .npy
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch sdf leaky.stl --resolution 256 -o part.nrrd
  isomarch sdf --expr 'difference(box(1.5),sphere(0.9))' -o cage.npy")]
pub struct Sdf {
    /// An STL, PLY or OBJ file, or - for standard input
    #[arg(value_name = "MESH", required_unless_present = "expr")]
    path: Option<PathBuf>,
    /// The step between samples
    #[arg(long, value_name = "S|X,Y,Z", value_parser = values::factors, allow_hyphen_values = true)]
    spacing: Option<PerAxis<f64>>,
    /// The positions of the first and the last sample [default: around the mesh; -1:1 for a formula]
    #[arg(long, value_name = "LO:HI", value_parser = values::spans, allow_hyphen_values = true)]
    bounds: Option<PerAxis<[f64; 2]>>,
    /// Leave this much more room around the mesh, for an offset
    #[arg(long, value_name = "D", value_parser = values::not_negative, allow_hyphen_values = true, conflicts_with_all = ["bounds", "expr"])]
    padding: Option<f64>,
    /// The unit of the coordinates, such as mm or um, in place of the file's
    #[arg(long, value_name = "U", value_parser = values::unit)]
    units: Option<Unit>,
    #[command(flatten)]
    formula: FormulaFlags,
    #[command(flatten)]
    output: BinaryOutputFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Sdf {
    pub fn run(&self, console: &Console) -> Result<()> {
        let targets = self.output.files.targets(&Writer::kinds())?;
        Target::check_distinct(targets.iter().map(|(target, _)| target), self.path.as_slice())?;
        let input = self.path.as_deref().map(Input::open).transpose()?;
        let mesh = input.map(|input| read(&input, console).in_file(&input.name)).transpose()?;
        let field = mesh.as_ref().map(|(object, _)| (SignedDistance::new(object), object.surface.bounds()));
        let system = mesh.as_ref().map_or(CoordinateSystem::default(), |(_, system)| *system);

        let (extent, padding) = ((self.spacing.as_ref(), self.bounds.as_ref()), self.padding.unwrap_or(0.0));
        let (mut outputs, mut record) = (Vec::new(), Record::default());
        for (target, writer) in targets.iter().map(|(target, index)| (target, &WRITERS[*index])) {
            // A bare array is in C order, so that `a[i, j, k]` is at (x, y, z) for any reader.
            let axes = if writer.keeps_placement { [0, 1, 2] } else { [2, 1, 0] };
            let mut grid = match &field {
                Some((field, Bounds { min, max })) => self
                    .formula
                    .sampling(extent, Some(Bounds { min: min - padding, max: max + padding }), console)?
                    .grid(field, axes)?,
                None => self.formula.grid(extent, axes, console)?,
            };
            grid.header.placement.system = CoordinateSystem { units: self.units.or(system.units), ..system };
            record = Record::default().grid(&grid.header);
            outputs.push(write_grid(grid, writer, target, console)?);
        }
        Output::commit_all(outputs)?;
        self.report.report(console, self.output.files.takes_stdout()).print(&record)
    }
}

fn read(input: &Input, console: &Console) -> Result<(Object, CoordinateSystem)> {
    let Some(format) = Format::of(input)? else {
        bail!("this is no STL, PLY or OBJ file; `isomarch mesh` makes one of a volume")
    };
    let (object, system) = read_object(format, input, console)?;
    if object.measures().area() == 0.0 {
        bail!("the mesh is empty, so there is nothing to measure a distance to");
    }
    match object.closure {
        Closure::Closed => {}
        Closure::Open => console.note(format!("{}: the mesh is open, so the sign spans its holes", input.name)),
        Closure::MixedWinding => console
            .warn(format!("{}: some triangles face the wrong way, and the sign may be wrong near them", input.name)),
    }
    Ok((object, system))
}
