//! A file for each command.

mod blender;
mod contour;
mod convert;
mod info;
mod merge;
mod mesh;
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
        }
        Ok(Verdict::Done)
    }
}
