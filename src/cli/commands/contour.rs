//! `isomarch contour`

use std::path::PathBuf;

use clap::Args;

use crate::Pipeline;
use crate::cli::console::Console;
use crate::cli::flags::{
    ConversionFlags, CutFlags, EditFlags, GridFlags, LevelFlags, OutputFlags, ReportFlags, SharpFlags, values,
};
use crate::pipeline::jobs::ContourOptions;
use isomarch_core::error::Result;

/// Outline a flat grid, or planes through a volume, and print area and perimeter
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch contour dem.asc --every 10 -o map.geojson
  isomarch contour scan.nii.gz --level 300 --plane z=12.5 -o cut.svg")]
pub struct Contour {
    /// The grid, or - for standard input
    #[arg(value_name = "GRID", required_unless_present = "expr")]
    path: Option<PathBuf>,

    /// Take as levels the multiples of STEP within the data's range
    #[arg(long, value_name = "STEP", value_parser = values::positive, allow_hyphen_values = true, conflicts_with = "level")]
    every: Option<f64>,

    /// Outline the regions between consecutive levels
    #[arg(long, conflicts_with_all = ["inside", "sdf"])]
    bands: bool,

    /// Drop points that lie within D of the outline. Rings never come to cross
    #[arg(long, value_name = "D", value_parser = values::not_negative, allow_hyphen_values = true)]
    tolerance: Option<f64>,

    /// Write a solid of this height to the mesh formats
    #[arg(long, value_name = "H", value_parser = values::positive, allow_hyphen_values = true)]
    extrude: Option<f64>,

    /// Print a row for each polygon
    #[arg(long)]
    per_polygon: bool,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    level: LevelFlags,

    #[command(flatten)]
    sharp: SharpFlags,

    #[command(flatten)]
    cut: CutFlags,

    #[command(flatten)]
    grid: GridFlags,

    #[command(flatten)]
    edit: EditFlags,

    #[command(flatten)]
    conversion: ConversionFlags,

    /// Move the middle of the grid to the origin
    #[arg(long, help_heading = "Placing the result, in this order")]
    center: bool,

    #[command(flatten)]
    report: ReportFlags,
}

impl Contour {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<()> {
        let pipeline = Pipeline {
            read: self.grid.options(),
            surface: self.sharp.added_to(self.level.options()),
            edit: self.edit.options(),
            place: self.conversion.options(self.center),
            ..pipeline
        };
        let options = ContourOptions {
            levels: vec![],
            every: self.every,
            bands: self.bands,
            plane: self.cut.plane,
            layers: self.cut.layers,
            tolerance: self.tolerance,
            extrude: self.extrude,
        };
        let source = self.grid.formula.source(self.path.as_slice())?;
        self.report.print(
            &pipeline.contour_summaries(&source, &options, &self.output.targets(), self.per_polygon)?,
            console,
            self.output.takes_stdout(),
        )
    }
}
