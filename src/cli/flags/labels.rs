//! Which labels of a label map are meshed, and what they are called.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::SurfaceOptions;

#[derive(Args)]
#[command(next_help_heading = "Labels")]
#[group(id = "labelling", multiple = true, conflicts_with_all = ["level", "inside", "sdf"])]
pub struct LabelFlags {
    /// Make a mesh of each label of a label map
    #[arg(long)]
    labels: bool,

    /// The same for these labels only, by number or name; 1+2 joins two
    #[arg(long, value_name = "N,NAME,...", allow_hyphen_values = true)]
    label: Vec<String>,

    /// A table of names and colours: CSV, or that of 3D Slicer, FreeSurfer or ITK-SNAP. Implies --labels
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,

    /// Make labels share their interfaces triangle for triangle, with no gap or overlap. Implies --labels
    #[arg(long)]
    conforming: bool,
}

impl LabelFlags {
    pub fn added_to(&self, options: SurfaceOptions) -> SurfaceOptions {
        let names = self
            .names
            .clone()
            .map(|path| if path == Path::new("-") { isomarch_formats::STDIN_PATH.into() } else { path });
        SurfaceOptions { labels: self.labels, label: self.label.clone(), names, conforming: self.conforming, ..options }
    }
}
