//! `isomarch merge`

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::Console;
use crate::cli::destination::Destination;
use crate::cli::flags::{MeshOutputFlags, ReportFlags};
use crate::cli::record::{Record, exact};
use crate::error::{Result, bail};
use crate::formats::Output;
use crate::formats::mesh::part::Parts;
use crate::mesh::{Mesh, Object};

/// Join the parts of a split job into the mesh of a single run. Without an output, only measure it
#[derive(Args)]
#[command(mut_arg("output", |output| output.required(false)))]
#[command(after_help = "Examples:
  isomarch mesh scan.zarr --level 300 --inside above --part 0/64 -o parts/0.ply
  isomarch merge parts/*.ply -o whole.stl")]
pub struct Merge {
    /// The files from `isomarch mesh --part`, in any order
    #[arg(value_name = "PART", required = true)]
    paths: Vec<PathBuf>,
    /// Accept parts that are all empty
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    output: MeshOutputFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Merge {
    pub fn run(&self, console: &Console) -> Result<()> {
        let destination = Destination::new(&self.output, console)?;
        destination.check(&self.paths, false)?;
        let parts = Parts::open(&self.paths)?;
        if parts.triangles() == 0 && !self.allow_empty {
            bail!(
                "level {} gave no surface in any part; choose another --level, or pass --allow-empty",
                exact(parts.level().value)
            );
        }
        let measures = if destination.streams() {
            let (outputs, measures, ()) = destination.stream(&parts, parts.system())?;
            Output::commit_all(outputs)?;
            measures
        } else {
            let object = Object::of_mesh("merged".into(), Mesh::collect(&parts, &console.progress("reading"))?.0);
            destination.write(std::slice::from_ref(&object), parts.system(), &self.paths)?;
            object.measures()
        };
        let record = Record::default().measures(&measures, parts.system().units).level(Some(parts.level()));
        self.report.report(console, self.output.files.takes_stdout()).print(&record)
    }
}
