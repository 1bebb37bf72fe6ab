//! `isomarch stats`

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::Outcome;
use crate::cli::console::Console;
use crate::cli::flags::{ModelFlags, ReportFlags};
use crate::cli::row::Row;
use crate::error::Result;
use crate::number::rounded;
use crate::{Defect, ErrorKind, Metrics, MetricsOptions, Pipeline, Source};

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

    /// Print the area between each pair of labels. Implies --conforming
    #[arg(long, conflicts_with_all = ["check", "intersections", "per_component", "level", "inside", "sdf"])]
    contacts: bool,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    report: ReportFlags,
}

impl Stats {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        let pipeline = Pipeline { shares_options: self.paths.len() > 1, ..self.model.added_to(pipeline)? };
        let options = MetricsOptions { intersections: self.intersections, per_component: self.per_component };
        let mut report = self.report.report(console, false);
        let mut outcome = Outcome::Done;
        for file in self.paths.iter().map(|path| Some(&**path)).chain(self.paths.is_empty().then_some(None)) {
            let name = file.unwrap_or(Path::new("formula")).to_string_lossy();
            let measure = |source: Source| match self.contacts {
                true => Ok((vec![], pipeline.contacts(&source)?)),
                false => Ok((pipeline.metrics(&source, &options)?, vec![])),
            };
            let (surfaces, contacts) = match self.model.source(file).and_then(measure) {
                Ok(found) => found,
                Err(error) if error.kind() == ErrorKind::InvalidOptions => return Err(error),
                Err(error) => {
                    console.error(&error);
                    outcome = Outcome::Failed;
                    continue;
                }
            };
            let rows = surfaces.iter().flat_map(|metrics| self.rows(&name, metrics));
            let contacts = contacts.iter().map(|contact| Row::default().with("path", &*name).contact(contact));
            match report.print(&Vec::from_iter(rows.chain(contacts))) {
                // Nobody reads the rows any more, but the exit code still has to be true.
                Err(error) if error.kind() == ErrorKind::Io(std::io::ErrorKind::BrokenPipe) => {
                    if !self.check {
                        break;
                    }
                }
                printed => printed?,
            }
            for metrics in surfaces.iter().filter(|metrics| self.check && !metrics.solid) {
                let label = metrics.summary.label.as_ref().map(|label| format!(", label {}", label.value));
                console
                    .say("error", &format!("{name}{}: not a solid: {}", label.unwrap_or_default(), defects(metrics)));
                outcome = outcome.max(Outcome::NotSolid);
            }
        }
        Ok(outcome)
    }

    /// The row of a surface, or those of its components.
    fn rows(&self, path: &str, whole: &Metrics) -> Vec<Row> {
        let summary = &whole.summary;
        let mut start = Row::default().with("path", path).label(summary.label.as_ref());
        // The first row sets the columns of a CSV table, and a later file may have layers, or a level.
        if self.report.csv && self.paths.len() > 1 && summary.label.as_ref().is_some_and(|label| label.layer.is_none())
        {
            start = start.with("layer", ());
        }
        let row = |start: Row, metrics| match summary.level {
            None if self.report.csv => start.metrics(metrics).with("level", ()).with("inside", ()),
            level => start.metrics(metrics).level(level, summary.inside),
        };
        if !self.per_component {
            return vec![row(start, whole)];
        }
        whole
            .per_component
            .iter()
            .enumerate()
            .map(|(index, metrics)| row(start.clone().with("component", index), metrics))
            .collect()
    }
}

fn defects(metrics: &Metrics) -> String {
    let describe = |Defect { name, count, position }: &Defect| {
        let [x, y, z] = (*position)?.map(rounded);
        Some(format!("{count} {}, the first at ({x}, {y}, {z})", name.replace('_', " ")))
    };
    match Vec::from_iter(metrics.defects.iter().filter_map(describe)) {
        defects if defects.is_empty() => "it encloses no volume".into(),
        defects => defects.join("; "),
    }
}
