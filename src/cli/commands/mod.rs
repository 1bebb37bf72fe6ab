//! A file for each command.

mod blender;
mod compare;
mod contour;
mod convert;
mod info;
mod merge;
mod mesh;
mod render;
mod sdf;
mod stats;

use clap::Subcommand;

use super::Verdict;
use super::console::Console;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Command {
    Mesh(mesh::Mesh),
    Contour(contour::Contour),
    Stats(stats::Stats),
    Info(info::Info),
    Blender(blender::Blender),
    Convert(convert::Convert),
    Merge(merge::Merge),
    Render(render::Render),
    Sdf(sdf::Sdf),
    Compare(compare::Compare),
}

impl Command {
    pub(super) fn run(self, console: &Console) -> Result<Verdict> {
        match self {
            Self::Mesh(command) => command.run(console)?,
            Self::Contour(command) => command.run(console)?,
            Self::Stats(command) => return command.run(console),
            Self::Info(command) => command.run(console)?,
            Self::Blender(command) => command.run(console)?,
            Self::Convert(command) => command.run(console)?,
            Self::Merge(command) => command.run(console)?,
            Self::Render(command) => command.run(console)?,
            Self::Sdf(command) => command.run(console)?,
            Self::Compare(command) => command.run(console)?,
        }
        Ok(Verdict::Done)
    }
}
