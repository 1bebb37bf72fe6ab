//! `isomarch contour`

mod levels;
mod outputs;
mod solids;

use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;

use crate::cli::console::Console;
use crate::cli::flags::{ConversionFlags, CutFlags, GridFlags, LevelFlags, OutputFlags, ReportFlags, values};
use crate::cli::record::Record;
use crate::contour::simplify;
use crate::error::{Error, InFile, Result, bail};
use crate::formats::Input;
use crate::formats::contour::{Drawing, Figure};
use crate::geometry::{Bounds, Plane};
use crate::grid::{Header, Slicer};
use crate::march::{Border, Outline, SlabTotals, clearance, flat_clearance};

const MAX_FIGURES: usize = 1_000_000;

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
    cut: CutFlags,

    #[command(flatten)]
    grid: GridFlags,

    #[command(flatten)]
    conversion: ConversionFlags,

    /// Move the middle of the grid to the origin
    #[arg(long, help_heading = "Placing the result, in this order")]
    center: bool,

    #[command(flatten)]
    report: ReportFlags,
}

impl Contour {
    pub fn run(&self, console: &Console) -> Result<()> {
        if self.level.border() == Border::Open && (self.bands || self.extrude.is_some()) {
            return Err(Error::usage("--bands and --extrude need closed regions; choose --border voxel or sample"));
        }
        let targets = self.targets()?;
        let input = self.grid.input(self.path.as_deref())?;
        let drawing = self.draw(&input, console).in_file(&input.name)?;
        self.write(&drawing, targets, &input)?;
        self.report.report(console, self.output.takes_stdout()).print_table(&self.records(&drawing))
    }

    fn draw(&self, input: &Input, console: &Console) -> Result<Drawing> {
        let mut grid = self.grid.open_upright(input, console)?;
        let margin = if self.level.border() == Border::Voxel { 0.5 } else { 0.0 };
        let header = &mut grid.header;
        let system = self.conversion.applied_to(header.placement.system)?;
        header.placement = header.placement.transformed(header.placement.system.conversion_to(system));
        header.placement.system = system;
        let mut planes = self.cut.planes(header, margin)?;
        if self.center {
            let middle = header.placement.bounds(header.dims, 0.0).middle();
            header.placement.set_origin(header.placement.affine.translation - middle);
            planes.iter_mut().for_each(|plane| plane.offset -= plane.normal.dot(middle));
        }
        let outline = Outline {
            border: self.level.border(),
            topology: self.level.topology(),
            clearance: self.clearance(header)?,
        };

        let (volume, regions) = self.regions(grid, input, console)?;
        if planes.len() * regions.len() > MAX_FIGURES {
            bail!("{} levels on {} layers are past the limit of {MAX_FIGURES} contours", regions.len(), planes.len());
        }
        let slicer = Slicer::new(&volume.grid, &planes, margin)?;
        let on_plane = |(layer, &plane): (usize, &Plane)| {
            let section = slicer.section(plane)?;
            let (mut contours, missing): (Vec<_>, Vec<_>) =
                regions.par_iter().map(|&region| outline.trace(&section, region)).unzip();
            self.tolerance.inspect(|&tolerance| simplify(&mut contours, tolerance));
            let layer = self.cut.layers.map(|_| layer);
            let figures =
                contours.into_iter().zip(&regions).map(|(contour, &region)| Figure { contour, region, plane, layer });
            Ok((Vec::from_iter(figures), Bounds::of(section.corners().map(|corner| corner.extend(0.0))), missing[0]))
        };
        let mut drawing = Drawing {
            figures: vec![],
            page: Bounds::default(),
            system: volume.grid.header.placement.system,
            ascii: self.output.ascii,
        };
        let mut totals = SlabTotals::default();
        for (figures, page, missing) in planes.par_iter().enumerate().map(on_plane).collect::<Result<Vec<_>>>()? {
            drawing.figures.extend(figures);
            drawing.page = drawing.page.union(page);
            // Where an oblique plane leaves the volume, samples are missing that the file does not miss.
            totals.missing += if self.cut.is_given() { 0 } else { missing };
        }
        // A flat grid is cheap to check for an unlucky level; of several levels, some are bound to be.
        totals.crosses_between_samples = self.cut.is_given() || regions.len() > 1 || self.bands;
        volume.review(totals, drawing.figures.iter().all(|figure| figure.contour.is_empty()).then_some("contour"))?;
        Ok(drawing)
    }

    fn clearance(&self, header: &Header) -> Result<f64> {
        match self.extrude {
            // Bands come within half a clearance of themselves.
            Some(_) => clearance(&header.placement, header.dims).map(|clearance| (2.0 * clearance).min(0.25)),
            None => flat_clearance(&header.placement, header.dims),
        }
    }

    fn records(&self, drawing: &Drawing) -> Vec<Record> {
        let (units, mut records) = (drawing.system.units, Vec::new());
        for figure in &drawing.figures {
            let plane = Some(figure.plane).filter(|plane| self.cut.is_given() || plane.normal != glam::DVec3::Z);
            let start = Record::default().figure(figure, plane);
            match self.per_polygon {
                false => records.push(start.outline(&figure.contour.measures(), plane, units)),
                true => records.extend(figure.contour.polygons().enumerate().map(|(index, polygon)| {
                    start.clone().with("polygon", index).outline(&polygon.measures(), plane, units)
                })),
            }
        }
        records
    }
}
