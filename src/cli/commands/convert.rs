//! `isomarch convert`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::Outcome;
use crate::cli::console::Console;
use crate::cli::flags::{MeshOutputFlags, PlaceFlags, RefineFlags, ReportFlags, SampleFlags, SceneFlags, SharpFlags};
use crate::pipeline::jobs::Converted;
use isomarch_core::error::Result;

/// Write a mesh or a grid in another format, or in another place
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch convert ct/ -o ct.nii.gz
  isomarch convert part.obj --units in --to-units mm --simplify 25% -o part.3mf")]
pub struct Convert {
    /// A grid, or meshes, or - for standard input
    #[arg(value_name = "IN", required_unless_present = "expr")]
    path: Vec<PathBuf>,

    #[command(flatten)]
    output: MeshOutputFlags,

    #[command(flatten)]
    samples: SampleFlags,

    #[command(flatten)]
    sharp: SharpFlags,

    #[command(flatten)]
    refine: RefineFlags,

    #[command(flatten)]
    scene: SceneFlags,

    #[command(flatten)]
    place: PlaceFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Convert {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        let mut pipeline = Pipeline {
            refine: self.refine.options(),
            scene: self.scene.options(),
            place: self.place.options(),
            ..self.samples.added_to(pipeline)
        };
        pipeline.surface = self.sharp.added_to(pipeline.surface);
        let source = self.samples.grid.formula.source(&self.path)?;
        let files = &self.output.files;
        match pipeline.convert(&source, &files.targets(), self.output.normals)? {
            Converted::Mesh(summaries) => self.report.print_batch(&summaries, console, files.takes_stdout()),
            Converted::Grid(summary) => {
                self.report.print(&[summary], console, files.takes_stdout()).map(|()| Outcome::Done)
            }
        }
    }
}
