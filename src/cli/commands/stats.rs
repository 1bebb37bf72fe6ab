//! `isomarch stats`

use std::path::{Path, PathBuf};

use clap::Args;
use rayon::prelude::*;

use crate::cli::Verdict;
use crate::cli::console::Console;
use crate::cli::flags::ReportFlags;
use crate::cli::model::{Model, ModelFlags};
use crate::cli::record::{Record, number};
use crate::distance::self_intersections;
use crate::error::{InFile, Kind, Result};
use crate::formats::Input;
use crate::geometry::CoordinateSystem;
use crate::grid::Level;
use crate::mesh::{Connectivity, Defect, Inspection, Shells, Surface};

/// Measure mesh files, or the surfaces of volumes, and check that they are solids
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch stats part.stl --check --intersections
  isomarch stats cells.tif --labels --smooth --csv")]
pub struct Stats {
    /// STL, PLY or OBJ files or volumes, or - for standard input
    #[arg(id = "path", value_name = "FILE", required_unless_present = "expr")]
    paths: Vec<PathBuf>,

    /// Exit with 3 unless every mesh is a solid, and say what is wrong and where
    #[arg(long)]
    check: bool,

    /// Also count the triangles that cut or touch others, and have --check cover them
    #[arg(long)]
    intersections: bool,
    /// Print a row for each connected surface
    #[arg(long)]
    per_component: bool,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    report: ReportFlags,
}

/// What was found in one file.
struct Findings {
    records: Vec<Record>,
    /// Each mesh, with the number of its label.
    wholes: Vec<(Option<i128>, Inspection)>,
}

impl Stats {
    pub fn run(&self, console: &Console) -> Result<Verdict> {
        let (mut report, mut verdict) = (self.report.report(console, false), Verdict::Done);
        for file in self.paths.iter().map(|path| Some(&**path)).chain(self.paths.is_empty().then_some(None)) {
            let path = file.unwrap_or(Path::new("formula"));
            let Findings { records, wholes } = match self
                .model
                .grid
                .input(file)
                .and_then(|input| self.inspect(path, &input, console).in_file(&input.name))
            {
                Ok(findings) => findings,
                Err(error) if error.kind() == Kind::Usage => return Err(error),
                Err(error) => {
                    console.error(error);
                    verdict = Verdict::Failed;
                    continue;
                }
            };
            report.print_table(&records)?;
            for (label, inspection) in wholes.iter().filter(|(_, inspection)| self.check && !inspection.is_solid()) {
                let label = label.map(|label| format!(", label {label}")).unwrap_or_default();
                console.error(format!("{}{label}: not a solid: {}", path.display(), faults(inspection)));
                verdict = verdict.max(Verdict::NotSolid);
            }
        }
        Ok(verdict)
    }

    fn inspect(&self, path: &Path, input: &Input, console: &Console) -> Result<Findings> {
        let start = Record::default().with("path", path.to_string_lossy());
        let streams = !self.per_component && !self.intersections && !self.model.needs_whole_mesh();
        if streams && self.model.grid.mesh_format(input)?.is_none() {
            let (volume, transform) = self.model.volume(input, console)?;
            let (whole, totals) =
                Inspection::of_patches(&volume.extraction(transform.whole())?, &console.progress("meshing"))?;
            volume.review(totals, (whole.measures.triangles == 0).then_some("surface"))?;
            return Ok(Findings {
                records: vec![self.record(start, &whole, transform.system, Some(volume.level))],
                wholes: vec![(None, whole)],
            });
        }
        let Model { objects, system, level } = self.model.load(input, console)?;
        let wholes: Vec<_> = objects
            .par_iter()
            .map(|object| {
                (object.label.as_ref().map(|label| label.value), self.completed(object.inspect(), &object.surface))
            })
            .collect();
        let mut records = Vec::new();
        for (object, (_, whole)) in objects.iter().zip(&wholes) {
            let mut start = start.clone().label(object);
            // The first row sets the columns, and a later file may have layers.
            if self.report.csv
                && self.paths.len() > 1
                && object.label.as_ref().is_some_and(|label| label.layer.is_none())
            {
                start = start.with("layer", ());
            }
            if !self.per_component {
                records.push(self.record(start, whole, system, level));
                continue;
            }
            let shells = self.shells(&object.surface).into_iter().enumerate();
            records.extend(
                shells.map(|(index, shell)| self.record(start.clone().with("component", index), &shell, system, level)),
            );
        }
        Ok(Findings { records, wholes })
    }

    fn completed(&self, mut inspection: Inspection, surface: &Surface) -> Inspection {
        inspection.defects.extend(self.intersections.then(|| self_intersections(surface)));
        inspection
    }

    /// The largest first.
    fn shells(&self, surface: &Surface) -> Vec<Inspection> {
        let inspect = |shell: Surface| {
            self.completed(
                Inspection::of(&shell, &Connectivity::of(shell.points.len(), &shell.triangles), false),
                &shell,
            )
        };
        let mut shells: Vec<_> = Shells::of(surface).split(surface).into_par_iter().map(inspect).collect();
        shells.sort_by(|a, b| b.measures.area().total_cmp(&a.measures.area()));
        shells
    }

    fn record(&self, start: Record, inspection: &Inspection, system: CoordinateSystem, level: Option<Level>) -> Record {
        let record = start.measures(&inspection.measures, system.units).inspection(inspection);
        // A table has the same columns for meshes as for volumes.
        match level {
            None if self.report.csv => record.with("level", ()).with("inside", ()),
            level => record.level(level),
        }
    }
}

fn faults(inspection: &Inspection) -> String {
    let describe = |Defect { key, count, place }: &Defect| {
        let [x, y, z] = (*place)?.to_array().map(number);
        Some(format!("{count} {}, the first at ({x}, {y}, {z})", key.replace('_', " ")))
    };
    match Vec::from_iter(inspection.defects.iter().filter_map(describe)) {
        faults if faults.is_empty() => "it encloses no volume".into(),
        faults => faults.join("; "),
    }
}
