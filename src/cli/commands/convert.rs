//! `isomarch convert`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::destination::Destination;
use crate::cli::flags::{MeshOutputFlags, ReportFlags, TransformFlags, values};
use crate::cli::model::{Model, read_mesh};
use crate::error::{InFile, Result, bail};
use crate::formats::Input;
use crate::formats::mesh::Format;
use crate::geometry::Unit;

/// Write a mesh in another format, or in another place
#[derive(Args)]
pub struct Convert {
    /// The mesh, or - for standard input
    #[arg(value_name = "IN")]
    path: PathBuf,

    /// The unit of the input's coordinates, such as mm or um, in place of the file's
    #[arg(long, value_name = "U", value_parser = values::unit)]
    units: Option<Unit>,

    #[command(flatten)]
    output: MeshOutputFlags,

    #[command(flatten)]
    transform: TransformFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Convert {
    pub fn run(&self, console: &Console) -> Result<()> {
        let input = Input::open(&self.path)?;
        let model = self.convert_mesh(&input, console).in_file(&input.name)?;
        self.report.report(console, self.output.files.takes_stdout()).print_table(&model.records())
    }

    fn convert_mesh(&self, input: &Input, console: &Console) -> Result<Model> {
        let Some(format) = Format::of(input)? else {
            bail!("this is no STL, PLY or OBJ; `isomarch mesh` turns a volume into one")
        };
        let destination = Destination::new(&self.output, console)?;
        destination.check(input)?;
        let mut model = read_mesh(format, input, self.units, &self.transform, console)?;
        model.round(console);
        destination.write(&model.objects, model.tags)?;
        Ok(model)
    }
}
