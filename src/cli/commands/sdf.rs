//! `isomarch sdf`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::console::Console;
use crate::cli::flags::values::{self, PerAxis};
use crate::cli::flags::{BinaryOutputFlags, FormulaFlags, ReportFlags};
use crate::{ReadOptions, Unit};
use isomarch_core::error::Result;

/// Sample the signed distance to a mesh, or a formula, into a grid: NRRD, NIfTI or .npy
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch sdf leaky.stl --resolution 256 -o part.nrrd
  isomarch sdf --expr 'difference(box(1.5),sphere(0.9))' -o cage.npy")]
pub struct Sdf {
    /// An STL, PLY, OBJ, GLB or 3MF file, or - for standard input
    #[arg(value_name = "MESH", required_unless_present = "expr")]
    path: Option<PathBuf>,
    /// The step between samples
    #[arg(long, value_name = "S|X,Y,Z", value_parser = values::factors, allow_hyphen_values = true)]
    spacing: Option<PerAxis<f64>>,
    /// The positions of the first and the last sample, or auto [default: around the mesh; -1:1 for a formula]
    #[arg(long, value_name = "LO:HI", value_parser = values::spans, allow_hyphen_values = true)]
    bounds: Option<PerAxis<[f64; 2]>>,
    /// Leave this much more room around the mesh, for an offset
    #[arg(long, value_name = "D", value_parser = values::not_negative, allow_hyphen_values = true, conflicts_with_all = ["bounds", "expr"])]
    padding: Option<f64>,
    /// The unit of the coordinates, such as mm or um, in place of the file's
    #[arg(long, value_name = "U", value_parser = values::unit)]
    units: Option<Unit>,
    #[command(flatten)]
    formula: FormulaFlags,
    #[command(flatten)]
    output: BinaryOutputFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Sdf {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<()> {
        let read = ReadOptions {
            units: self.units,
            spacing: PerAxis::list(&self.spacing),
            bounds: PerAxis::list(&self.bounds),
            auto_bounds: PerAxis::is_auto(&self.bounds),
            resolution: self.formula.resolution,
            ..ReadOptions::default()
        };
        let source = self.formula.source(self.path.as_slice())?;
        let files = &self.output.files;
        let summary =
            Pipeline { read, ..pipeline }.sample_distances(&source, self.padding.unwrap_or(0.0), &files.targets())?;
        self.report.print(&[summary], console, files.takes_stdout())
    }
}
