//! `isomarch convert`

use std::path::PathBuf;

use clap::Args;
use glam::{DAffine3, DMat3, DVec3};

use crate::cli::console::Console;
use crate::cli::destination::Destination;
use crate::cli::flags::{GridFlags, MeshOutputFlags, RefineFlags, ReportFlags, TransformFlags};
use crate::cli::model::read_mesh;
use crate::cli::record::{Record, exact};
use crate::error::{Error, InFile, Result};
use crate::formats::grid::writers::{WRITERS, array_axes};
use crate::formats::mesh::Format;
use crate::formats::{Input, Output, Target};
use crate::geometry::rows;
use crate::grid::Header;

/// Write a mesh or a grid in another format, or in another place
#[derive(Args)]
pub struct Convert {
    /// A mesh or a grid, or - for standard input
    #[arg(value_name = "IN")]
    path: PathBuf,

    #[command(flatten)]
    output: MeshOutputFlags,

    #[command(flatten)]
    grid: GridFlags,

    #[command(flatten)]
    refine: RefineFlags,

    #[command(flatten)]
    transform: TransformFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Convert {
    pub fn run(&self, console: &Console) -> Result<()> {
        let input = Input::open(&self.path)?;
        let convert = || match self.grid.mesh_format(&input)? {
            Some(format) => self.convert_mesh(format, &input, console),
            None => self.convert_grid(&input, console),
        };
        let records = convert().in_file(&input.name)?;
        self.report.report(console, self.output.files.takes_stdout()).print_table(&records)
    }

    fn convert_mesh(&self, format: &Format, input: &Input, console: &Console) -> Result<Vec<Record>> {
        let destination = Destination::new(&self.output, console)?;
        destination.check(&input.opened_files(), false)?;
        let mut model = read_mesh(format, input, &self.grid, &self.refine, &self.transform, console)?;
        model.round(console);
        destination.write(&model.objects, model.tags, &input.opened_files())?;
        Ok(model.records())
    }

    fn convert_grid(&self, input: &Input, console: &Console) -> Result<Vec<Record>> {
        if self.refine.is_on() {
            return Err(Error::usage(
                "only a mesh can be cleaned up, smoothed or simplified; `isomarch mesh` makes one",
            ));
        }
        let targets = match self.output.files.targets(&Vec::from_iter(WRITERS.iter().map(|writer| writer.kind))) {
            Err(_) if self.output.files.mesh_targets().is_ok() => {
                return Err(Error::usage("this is no mesh; `isomarch mesh` turns a grid into one"));
            }
            targets => targets?,
        };
        // Each output reads the grid anew.
        let input = &if targets.len() > 1 && input.is_pipe() { input.spooled()? } else { input.clone() };
        let (mut outputs, mut records, silent) = (Vec::new(), Vec::new(), Console::new(true));
        for (target, index) in &targets {
            let (_, mut grid) = self.grid.open(input, if outputs.is_empty() { console } else { &silent })?;
            Target::check_distinct(targets.iter().map(|(target, _)| target), &input.opened_files())?;
            let placement = &mut grid.header.placement;
            let transform = self.transform.resolve(placement.bounds(grid.header.dims, 0.0).middle(), placement.tags)?;
            *placement = placement.transformed(transform.whole());
            placement.tags = transform.tags;
            if !WRITERS[*index].keeps_placement {
                placement_flags(&grid.header)
                    .inspect(|flags| console.note(format!("{target} holds no placement; read it with {flags}")));
            }
            records = vec![Record::default().grid(&grid.header)];
            outputs.push(Output::create(target.clone())?);
            WRITERS[*index].write(grid, &outputs[outputs.len() - 1])?;
        }
        Output::commit_all(outputs)?;
        Ok(records)
    }
}

/// The flags that put a bare array where the grid is, if it needs any.
fn placement_flags(header: &Header) -> Option<String> {
    let [x, y, z] = array_axes(header).map(|axis| header.placement.affine.matrix3.col(axis));
    let (affine, steps) =
        (DAffine3::from_cols(x, y, z, header.placement.affine.translation), DVec3::new(x.x, y.y, z.z));
    let list = |numbers: &[f64]| Vec::from_iter(numbers.iter().copied().map(exact)).join(",");
    (affine != DAffine3::IDENTITY).then(|| match affine.matrix3 == DMat3::from_diagonal(steps) {
        true => format!("--spacing {} --origin {}", list(&steps.to_array()), list(&affine.translation.to_array())),
        false => format!("--matrix {}", list(rows(affine)[..3].as_flattened())),
    })
}
