//! `isomarch render`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::flags::{BinaryOutputFlags, CameraFlags};
use crate::cli::model::ModelFlags;
use crate::error::{InFile, Result};
use crate::formats::{Output, Target, picture};

/// Draw a mesh or a volume's surface as a PNG
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch render scan.nii.gz --view sheet --ortho -o check.png
  isomarch render part.stl --style traced --size 1600x900 -o part.png")]
pub struct Render {
    /// A volume or a mesh, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "expr")]
    path: Option<PathBuf>,
    #[command(flatten)]
    output: BinaryOutputFlags,
    #[command(flatten)]
    camera: CameraFlags,
    #[command(flatten)]
    model: ModelFlags,
}

impl Render {
    pub fn run(&self, console: &Console) -> Result<()> {
        let (shot, targets) = (self.camera.shot()?, self.output.files.targets(&[picture::PNG])?);
        let input = self.model.grid.input(self.path.as_deref())?;
        let outputs = targets.into_iter().map(|(target, _)| Output::create(target)).collect::<Result<Vec<_>>>()?;
        let model = self.model.load(&input, console).in_file(&input.name)?;
        Target::check_distinct(outputs.iter().map(|output| &output.target), &input.opened_files())?;
        let picture = shot.take(&model.objects, model.system, &console.progress("drawing")).in_file(&input.name)?;
        if picture.is_blank {
            console.warn("nothing is in view: the camera looks past the mesh, or is within it; move --eye or --target");
        }
        outputs.iter().try_for_each(|output| picture::write(&picture, output))?;
        Output::commit_all(outputs)
    }
}
