//! A file for each command.

mod contour;
mod info;
mod mesh;

use clap::Subcommand;

use super::console::Console;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Command {
    Mesh(mesh::Mesh),
    Contour(contour::Contour),
    Info(info::Info),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Mesh(command) => command.run(console),
            Self::Contour(command) => command.run(console),
            Self::Info(command) => command.run(console),
        }
    }
}
