//! `isomarch stats`

use std::path::{Path, PathBuf};

use clap::Args;
use rayon::prelude::*;

use crate::cli::Verdict;
use crate::cli::console::Console;
use crate::cli::flags::ReportFlags;
use crate::cli::model::{Model, ModelFlags};
use crate::cli::record::{Record, number};
use crate::error::{InFile, Kind, Result};
use crate::formats::Input;
use crate::mesh::{Defect, Inspection, Object, Shells, Surface, Topology};

/// Measure mesh files, or the surfaces of volumes, and check that they are solids
#[derive(Args)]
pub struct Stats {
    /// STL, PLY or OBJ files or volumes, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,

    /// Exit with 3 unless every mesh is a solid, and say what is wrong and where
    #[arg(long)]
    check: bool,

    /// Print a row for each connected surface
    #[arg(long)]
    per_component: bool,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Stats {
    pub fn run(&self, console: &Console) -> Result<Verdict> {
        let (mut report, mut verdict) = (self.report.report(console, false), Verdict::Done);
        for path in &self.paths {
            let model = match Input::open(path).and_then(|input| self.model.load(&input, console).in_file(&input.name))
            {
                Ok(model) => model,
                Err(error) if error.kind() == Kind::Usage => return Err(error),
                Err(error) => {
                    console.error(error);
                    verdict = Verdict::Failed;
                    continue;
                }
            };
            let inspections: Vec<_> = model.objects.par_iter().map(Object::inspect).collect();
            let records = model
                .objects
                .iter()
                .zip(&inspections)
                .flat_map(|(object, whole)| self.records(path, &model, object, whole));
            report.print_table(&Vec::from_iter(records))?;
            for (object, inspection) in
                model.objects.iter().zip(&inspections).filter(|(_, inspection)| self.check && !inspection.is_solid())
            {
                let label = object.label.as_ref().map(|label| format!(", label {}", label.value)).unwrap_or_default();
                console.error(format!("{}{label}: not a solid: {}", path.display(), faults(inspection)));
                verdict = verdict.max(Verdict::NotSolid);
            }
        }
        Ok(verdict)
    }

    fn records(&self, path: &Path, model: &Model, object: &Object, whole: &Inspection) -> Vec<Record> {
        let start = Record::default().with("path", path.to_string_lossy()).label(object);
        let finish = |record: Record, inspection: &Inspection| {
            let record = record.measures(&inspection.measures, model.tags.units).inspection(inspection);
            // A table has the same columns for meshes as for volumes.
            match model.level {
                None if self.report.csv => record.with("level", ()).with("inside", ()),
                level => record.level(level),
            }
        };
        if !self.per_component {
            return vec![finish(start, whole)];
        }
        let inspect =
            |shell: Surface| Inspection::of(&shell, &Topology::of(shell.points.len(), &shell.triangles), false);
        let mut shells: Vec<_> =
            Shells::of(&object.surface).split(&object.surface).into_par_iter().map(inspect).collect();
        shells.sort_by(|a, b| b.measures.area().total_cmp(&a.measures.area()));
        shells.iter().enumerate().map(|(index, shell)| finish(start.clone().with("component", index), shell)).collect()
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
