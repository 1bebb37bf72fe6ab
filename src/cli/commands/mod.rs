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

use super::Outcome;
use super::console::Console;
use super::interrupt;
use crate::Pipeline;
use isomarch_core::error::Result;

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
    pub(super) fn run(self, mut pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        if !matches!(self, Self::Stats(_) | Self::Info(_) | Self::Compare(_)) {
            pipeline.hidden_files = Some(interrupt::catch());
        }
        match self {
            Self::Mesh(command) => return command.run(pipeline, console),
            Self::Contour(command) => command.run(pipeline, console)?,
            Self::Stats(command) => return command.run(pipeline, console),
            Self::Info(command) => command.run(pipeline, console)?,
            Self::Blender(command) => command.run(pipeline, console)?,
            Self::Convert(command) => return command.run(pipeline, console),
            Self::Merge(command) => command.run(pipeline, console)?,
            Self::Render(command) => command.run(pipeline)?,
            Self::Sdf(command) => command.run(pipeline, console)?,
            Self::Compare(command) => return command.run(pipeline, console),
        }
        Ok(Outcome::Done)
    }
}
