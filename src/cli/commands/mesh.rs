//! `isomarch mesh`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::Outcome;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForMeshFiles;
use crate::cli::flags::{Declared, ReportFlags, RequiredOutputFlags, SourceFlags, target};
use isomarch_core::error::Result;
use isomarch_formats::mesh::part::PartId;

/// Turn a volume into a solid mesh, and print its area and volume
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch mesh scan.nii.gz -o head.stl --preview head.png
  isomarch mesh ct/ --level 300 --largest --simplify 10% -o bone.3mf
  isomarch mesh seg.nrrd --labels --smooth -o 'out/{label}-{name}.ply'
  isomarch mesh masks/ --smooth -o organs.glb
  isomarch mesh --expr 'shell(gyroid(10),1)' --bounds 0:40 --border sample -o lattice.stl")]
pub struct Mesh {
    /// Volumes, meshes or a folder of them, or - for standard input
    #[arg(value_name = "VOLUME", required_unless_present = "expr")]
    path: Vec<PathBuf>,

    /// Mesh only part K of N, counted from 0, into a PLY file for `isomarch merge`
    #[arg(long, value_name = "K/N", allow_hyphen_values = true, help_heading = "Writing files")]
    part: Option<PartId>,
    /// Also draw the mesh, as `isomarch render` would. This holds the whole mesh in memory
    #[arg(long, value_name = "OUT.png", conflicts_with = "part", help_heading = "Writing files")]
    preview: Option<PathBuf>,
    #[command(flatten)]
    output: RequiredOutputFlags,
    #[command(flatten)]
    declared: Declared<ForMeshFiles>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Mesh {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        let options = self.declared.options(pipeline);
        let (source, outputs) = (self.source.open(&self.path)?, self.output.files.meshes(&options)?);
        let summaries = match self.part {
            Some(id) => vec![Ok(options.mesh_part(&source, id, &outputs)?)],
            None => options.write_meshes(&source, &outputs.with_preview(self.preview.as_deref().map(target))?, true)?,
        };
        self.report.print_batch(&summaries, console, self.output.files.takes_stdout())
    }
}
