//! `isomarch mesh`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::destination::Destination;
use crate::cli::flags::{MeshOutputFlags, ReportFlags};
use crate::cli::model::ModelFlags;
use crate::cli::record::Record;
use crate::error::{Error, InFile, Result};
use crate::formats::mesh::part::{Job, PartId};
use crate::formats::{Input, Output, picture};
use crate::render::{Picture, RenderOptions};

/// Turn a volume into a solid mesh, and print its area and volume
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch mesh scan.nii.gz -o head.stl --preview head.png
  isomarch mesh ct/ --level 300 --largest --simplify 10% -o bone.3mf
  isomarch mesh seg.nrrd --labels --smooth -o 'out/{label}-{name}.ply'
  isomarch mesh --expr 'shell(gyroid(10),1)' --bounds 0:40 --border sample -o lattice.stl")]
pub struct Mesh {
    /// The volume, or - for standard input
    #[arg(value_name = "VOLUME", required_unless_present = "expr")]
    path: Option<PathBuf>,

    /// Mesh only share K of N, counted from 0, into a PLY file for `isomarch merge`
    #[arg(long, value_name = "K/N", allow_hyphen_values = true, help_heading = "Output")]
    part: Option<PartId>,
    /// Also draw the mesh, as `isomarch render` would. That holds it in memory
    #[arg(long, value_name = "OUT.png", conflicts_with = "part", help_heading = "Output")]
    preview: Option<PathBuf>,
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
        let input = self.model.grid.input(self.path.as_deref())?;
        let records = self.write(&input, &destination, console).in_file(&input.name)?;
        self.report.report(console, self.output.files.takes_stdout()).print_table(&records)
    }

    fn write(&self, input: &Input, destination: &Destination, console: &Console) -> Result<Vec<Record>> {
        destination.check(&input.opened_files(), self.model.labels.is_on())?;
        if let Some(id) = self.part {
            return self.write_part(id, input, destination, console);
        }
        if self.preview.is_some() || !destination.streams() || self.model.needs_whole_mesh() {
            return self.write_whole(input, destination, console);
        }
        let (volume, transform) = self.model.volume(input, console)?;
        destination.spare(&input.opened_files())?;
        let (outputs, measures, totals) =
            destination.stream(&volume.extraction(transform.whole())?, transform.system)?;
        volume.review(totals, (measures.triangles == 0).then_some("surface"))?;
        Output::commit_all(outputs)?;
        Ok(vec![Record::default().measures(&measures, transform.system.units).level(Some(volume.level))])
    }

    fn write_whole(&self, input: &Input, destination: &Destination, console: &Console) -> Result<Vec<Record>> {
        let preview = self.preview.as_deref().map(Destination::for_picture).transpose()?;
        let mut model = self.model.march(input, console)?;
        model.round(console);
        if let Some(output) = &preview {
            destination.spare_beside(&output.target, &input.opened_files())?;
            let shot = RenderOptions::default();
            let picture = match model.objects.iter().all(|object| object.surface.triangles.is_empty()) {
                true => Picture::white(shot.size),
                false => shot.take(&model.objects, model.system, &console.progress("drawing"))?,
            };
            picture::write(&picture, output)?;
        }
        destination.write(&model.objects, model.system, &input.opened_files())?;
        Output::commit_all(Vec::from_iter(preview))?;
        Ok(model.records())
    }

    fn write_part(
        &self,
        id: PartId,
        input: &Input,
        destination: &Destination,
        console: &Console,
    ) -> Result<Vec<Record>> {
        if self.model.needs_whole_mesh() {
            return Err(Error::usage(
                "labels and refining need the whole mesh, so not --part; merge the parts, then use `isomarch convert`",
            ));
        }
        if !matches!(self.model.level.given(), (Some(_), Some(_))) {
            return Err(Error::usage("parts must not guess differently; give --level and --inside, or --sdf"));
        }
        let output = destination.for_part()?;
        let (volume, transform) = self.model.volume(input, console)?;
        destination.spare(&input.opened_files())?;
        let job = Job {
            source: self.model.grid.source_name(input),
            header: &volume.grid.header,
            settings: volume.settings(transform.whole()),
            system: transform.system,
        };
        let (measures, totals) =
            job.write(volume.extraction(transform.whole())?, id, &output, &console.progress("meshing"))?;
        volume.remark_on_missing(totals);
        Output::commit_all(vec![output])?;
        Ok(vec![Record::default().measures(&measures, transform.system.units).level(Some(volume.level))])
    }
}
