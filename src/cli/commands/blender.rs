//! `isomarch blender`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::blender::add_on::BRIDGE;
use crate::cli::console::Console;
use crate::cli::flags::declared::ForModels;
use crate::cli::flags::{Declared, ReportFlags, SourceFlags, target};
use crate::jobs::SceneFile;
use isomarch_core::error::{InFile, Result};

/// Open a mesh or a volume's surface in Blender, or save it as a scene
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch blender scan.nii.gz --level 300
  isomarch blender seg.nrrd --labels --smooth -o organs.blend
  isomarch blender heart.nii.gz --frame all -o beat.blend
  isomarch blender --add-on")]
pub struct Blender {
    /// Volumes, meshes or a folder of them, or - for standard input
    #[arg(value_name = "FILE", required_unless_present_any = ["script", "add_on", "expr"])]
    path: Vec<PathBuf>,

    /// Save the scene without opening a window
    #[arg(short, long, value_name = "FILE.blend", help_heading = "Running Blender")]
    output: Option<PathBuf>,

    /// The Blender to run [default: $BLENDER, else the installed one]
    #[arg(long, value_name = "PATH", help_heading = "Running Blender")]
    blender: Option<PathBuf>,

    /// Print the script that loads piped PLY, for `blender --python-expr`
    #[arg(long, conflicts_with_all = ["path", "output"], help_heading = "Running Blender")]
    script: bool,

    /// Install the add-on into Blender, or with -o write it as a zip
    #[arg(long, conflicts_with_all = ["path", "script", "expr"], help_heading = "Running Blender")]
    add_on: bool,

    #[command(flatten)]
    declared: Declared<ForModels>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Blender {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<()> {
        if self.script {
            return std::io::stdout().write_all(BRIDGE.as_bytes()).in_file("standard output");
        }
        let pipeline = self.declared.options(pipeline).pipeline;
        if self.add_on {
            return pipeline.add_on(
                &std::env::current_exe()?,
                self.blender.as_deref(),
                self.output.as_deref().map(target),
            );
        }
        let scene = self.output.as_deref().map(target).map(SceneFile::new).transpose()?;
        let source = self.source.open(&self.path)?;
        let print = |summaries: &[_]| self.report.print(summaries, console, false);
        match scene {
            Some(scene) => print(&pipeline.save_scene(&source, self.blender.as_deref(), &scene)?),
            None => pipeline.show_scene(&source, self.blender.as_deref(), print),
        }
    }
}
