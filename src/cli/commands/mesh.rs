//! `isomarch mesh`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::destination::Destination;
use crate::cli::flags::{MeshOutputFlags, ReportFlags};
use crate::cli::model::ModelFlags;
use crate::cli::record::Record;
use crate::error::{InFile, Result, bail};
use crate::formats::{Input, Output};

/// Turn a volume into a solid mesh, and print its area and volume
#[derive(Args)]
pub struct Mesh {
    /// The volume, or - for standard input
    #[arg(value_name = "VOLUME")]
    path: PathBuf,

    #[command(flatten)]
    output: MeshOutputFlags,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Mesh {
    pub fn run(&self, console: &Console) -> Result<()> {
        let destination = Destination::new(&self.output, console)?;
        let input = Input::open(&self.path)?;
        let records = self.write(&input, &destination, console).in_file(&input.name)?;
        self.report.report(console, self.output.files.takes_stdout()).print_table(&records)
    }

    fn write(&self, input: &Input, destination: &Destination, console: &Console) -> Result<Vec<Record>> {
        destination.check(input, self.model.labels.is_on())?;
        if !input.is_pipe() && self.model.grid.mesh_format(input)?.is_some() {
            bail!("this is a mesh already; `isomarch convert` changes its format, and `isomarch stats` measures it");
        }
        if !destination.streams() || self.model.labels.is_on() || self.model.refine.is_on() {
            let mut model = self.model.march(input, console)?;
            model.round(console);
            destination.write(&model.objects, model.tags, input)?;
            return Ok(model.records());
        }
        let (volume, transform) = self.model.volume(input, console)?;
        let (outputs, measures, tally) = destination.stream(&volume.extraction(transform.whole())?, transform.tags)?;
        volume.review(tally, (measures.triangles == 0).then_some("surface"))?;
        Output::commit_all(outputs)?;
        Ok(vec![Record::default().measures(&measures, transform.tags.units).level(Some(volume.level))])
    }
}
