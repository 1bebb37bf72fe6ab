//! `isomarch convert`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::destination::Destination;
use crate::cli::flags::{GridFlags, MeshOutputFlags, RefineFlags, ReportFlags, TransformFlags};
use crate::cli::grid_file::write_grid;
use crate::cli::model::read_mesh;
use crate::cli::record::Record;
use crate::error::{Error, InFile, Result};
use crate::formats::grid::write::{WRITERS, Writer};
use crate::formats::mesh::Format;
use crate::formats::{Input, Output, Target};

/// Write a mesh or a grid in another format, or in another place
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch convert ct/ -o ct.nii.gz
  isomarch convert part.obj --units in --to-units mm --simplify 25% -o part.3mf")]
pub struct Convert {
    /// A mesh or a grid, or - for standard input
    #[arg(value_name = "IN", required_unless_present = "expr")]
    path: Option<PathBuf>,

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
        let input = self.grid.input(self.path.as_deref())?;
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
        destination.write(&model.objects, model.system, &input.opened_files())?;
        Ok(model.records())
    }

    fn convert_grid(&self, input: &Input, console: &Console) -> Result<Vec<Record>> {
        if self.refine.is_on() {
            return Err(Error::usage(
                "only a mesh can be cleaned up, smoothed or simplified; `isomarch mesh` makes one",
            ));
        }
        let targets = match self.output.files.targets(&Writer::kinds()) {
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
            let transform =
                self.transform.resolve(placement.bounds(grid.header.dims, 0.0).middle(), placement.system)?;
            *placement = placement.transformed(transform.whole());
            placement.system = transform.system;
            records = vec![Record::default().grid(&grid.header)];
            outputs.push(write_grid(grid, &WRITERS[*index], target, console)?);
        }
        Output::commit_all(outputs)?;
        Ok(records)
    }
}
