//! `isomarch blender`

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::blender::{self, BRIDGE};
use crate::cli::console::Console;
use crate::cli::flags::ReportFlags;
use crate::cli::model::ModelFlags;
use crate::cli::pattern;
use crate::error::{Error, InFile, Result};
use crate::formats::{Output, Target};

/// Open a mesh or a volume's surface in Blender, or save it as a scene
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch blender scan.nii.gz --level 300
  isomarch blender seg.nrrd --labels --smooth -o organs.blend")]
pub struct Blender {
    /// A volume or a mesh, or - for standard input
    #[arg(value_name = "FILE", required_unless_present_any = ["script", "expr"])]
    path: Option<PathBuf>,

    /// Save the scene without opening a window
    #[arg(short, long, value_name = "FILE.blend")]
    output: Option<PathBuf>,

    /// The Blender to run [default: $BLENDER, else the installed one]
    #[arg(long, value_name = "PATH")]
    blender: Option<PathBuf>,

    /// Print the script that loads piped PLY, for `blender --python-expr`
    #[arg(long, conflicts_with_all = ["path", "output"])]
    script: bool,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Blender {
    pub fn run(&self, console: &Console) -> Result<()> {
        if self.script {
            return std::io::stdout().write_all(BRIDGE.as_bytes()).in_file("standard output");
        }
        let output = self.output.as_deref().map(|output| scene_file(output, self.path.as_slice())).transpose()?;
        let blender = blender::Blender::find(self.blender.as_deref())?;
        let input = self.model.grid.input(self.path.as_deref())?;
        let mut model = self.model.load(&input, console).in_file(&input.name)?;
        model.round(console);
        if model.system.units.is_none() {
            console.note("the unit is not known, so numbers go unscaled into Blender, where they count as metres; state it with --units");
        }
        let mut report = self.report.report(console, false);
        match output {
            Some(output) => {
                blender.save(&model.objects, model.system, &output)?;
                Output::commit_all(vec![output])?;
                report.print_table(&model.records())
            }
            None => report.print_table(&model.records()).and(blender.show(&model.objects, model.system)),
        }
    }
}

fn scene_file(path: &Path, inputs: &[PathBuf]) -> Result<Output> {
    let target = Target::new(path);
    if !target.lowercase_name().ends_with(".blend") {
        return Err(Error::usage("a scene's name ends in .blend; `isomarch mesh` and `convert` write mesh files"))
            .in_file(target);
    }
    if pattern::is_pattern(&target) {
        return Err(Error::usage("one scene holds all the labels; name it without a pattern")).in_file(target);
    }
    Target::check_distinct([&target], inputs)?;
    Output::create(target)
}
