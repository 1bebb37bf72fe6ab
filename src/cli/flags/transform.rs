//! Where the result is put.

use clap::Args;
use glam::{DAffine3, DVec3};

#[derive(Args)]
#[command(next_help_heading = "Placing the result")]
pub struct TransformFlags {
    /// Move the middle of the grid to the origin
    #[arg(long)]
    center: bool,
}

impl TransformFlags {
    pub fn matrix(&self, middle: DVec3) -> DAffine3 {
        DAffine3::from_translation(if self.center { -middle } else { DVec3::ZERO })
    }
}
