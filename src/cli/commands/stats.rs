//! `isomarch stats`

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::Outcome;
use crate::cli::console::{Console, as_flag};
use crate::cli::flags::declared::ForMetrics;
use crate::cli::flags::{ColumnFlags, Declared, ReportFlags, SourceFlags, target};
use crate::options::JobOptions;
use crate::report::Row;
use crate::scene::SeparateInput;
use crate::{Defect, ErrorKind, Metrics, Pipeline, Source, Summary};
use isomarch_core::error::{Result, bail};
use isomarch_core::number::rounded;

/// Measure mesh files, or the surfaces of volumes, and check that they are solids
#[derive(Args)]
#[command(after_help = "Examples:
  isomarch stats part.stl --check
  isomarch stats cells.tif --labels --smooth --csv
  isomarch stats rtstruct.dcm --labels --values ct/ --ibsi --csv
  isomarch stats bone.tif --level 14000 --columns volume_fraction,thickness_mean
  isomarch stats part.stl --min-wall 1.2 --preview walls.png")]
pub struct Stats {
    /// Meshes, volumes or a folder of them, or - for standard input
    #[arg(id = "path", value_name = "FILE", required_unless_present = "expr")]
    paths: Vec<PathBuf>,

    /// Exit with 3 unless every mesh is a solid that does not cut itself, and say what is wrong and where
    #[arg(long, help_heading = "Measuring")]
    check: bool,

    /// Print the area between each pair of labels. Implies --conforming
    #[arg(long, conflicts_with_all = ["check", "intersections", "per_component", "hull", "thickness", "min_wall", "values", "ibsi"], help_heading = "Measuring")]
    contacts: bool,

    /// Also draw what is measured, coloured by thickness with --thickness or --min-wall
    #[arg(long, value_name = "OUT.png", help_heading = "Measuring")]
    preview: Option<PathBuf>,
    #[command(flatten)]
    declared: Declared<ForMetrics>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    columns: ColumnFlags,
}

impl Stats {
    pub fn run(&self, pipeline: Pipeline, console: &Console) -> Result<Outcome> {
        let (mut job, mut report) = (self.declared.options(pipeline), self.report.report(console, false));
        report.chosen = self.columns.columns();
        if self.contacts { report.chosen.check_contacts() } else { report.chosen.ask_for(&mut job) }?;
        let JobOptions { pipeline, metrics: options, .. } = job.clone();
        let (checks, is_text) = (self.check || options.min_wall.is_some(), !self.report.json && !self.report.csv);
        let mut outcome = Outcome::Done;
        let inputs = pipeline.separate_inputs(&self.paths);
        if self.preview.is_some() && inputs.len() > 1 {
            bail!(InvalidOptions, "--preview draws one input; `isomarch render` draws several");
        }
        let has_folder = inputs.iter().any(|input| input.is_in_folder);
        // A table can have all its columns only once all its rows are known.
        let (is_one_table, mut table) = (inputs.len() > 1 && !self.report.json, Vec::new());
        let names_inputs = inputs.len() > 1 && (self.report.json || has_folder);
        let pipeline = Pipeline { shares_options: inputs.len() > 1, ..pipeline };
        for SeparateInput { name: input, paths, is_in_folder } in inputs {
            let name = paths.first().map_or(Path::new("formula"), |path| path).to_string_lossy();
            let measure = |source: Source| {
                let source = if self.preview.is_some() { source.reopenable()? } else { source };
                // What a grid gives never cuts itself, and need not be held in memory to show that.
                let mut options = options.clone();
                options.intersections |= self.check && job.is_mesh_file(&source)?;
                let found = match self.contacts {
                    true => (vec![], pipeline.contacts(&source)?),
                    false => (pipeline.metrics(&source, &options)?, vec![]),
                };
                self.preview
                    .iter()
                    .try_for_each(|path| job.clone().render_measured(&source, target(path), &found.0))?;
                Ok(found)
            };
            let start = Row::default().with("path", &*name).optional("input", names_inputs.then_some(input));
            let (surfaces, contacts) = match self.source.open(&paths).and_then(measure) {
                Ok(found) => found,
                Err(error) if error.kind() == ErrorKind::InvalidOptions => return Err(error),
                Err(error) => {
                    if error.kind() == ErrorKind::Empty && is_in_folder {
                        console.warn(&format!("{name}: {}", error.cause()));
                    } else {
                        console.error(&error);
                        outcome = Outcome::Failed;
                    }
                    table.extend(pipeline.shares_options.then(|| start.clone().with("error", error.spelled(as_flag))));
                    (vec![], vec![])
                }
            };
            let rows =
                Vec::from_iter(surfaces.iter().flat_map(|metrics| self.rows(&start, metrics, options.per_component)));
            let (is_read, is_in_table) = (is_text && report.chosen.is_empty(), is_one_table || rows.len() > 1);
            table.extend(
                rows.into_iter()
                    .map(|(row, metrics)| if is_read { row.for_reading(metrics, is_in_table) } else { row }),
            );
            table.extend(contacts.iter().map(|contact| start.clone().contact(contact)));
            match if is_one_table { Ok(()) } else { report.print(&std::mem::take(&mut table)) } {
                // Nobody reads the rows any more, but the exit code still has to be true.
                Err(error) if error.kind() == ErrorKind::Io(std::io::ErrorKind::BrokenPipe) => {
                    if !checks {
                        break;
                    }
                }
                printed => printed?,
            }
            for (metrics, fault) in surfaces
                .iter()
                .filter(|_| checks)
                .flat_map(|metrics| faults(metrics).map(move |fault| (metrics, fault)))
            {
                console.say("error", &format!("{name}{}: {fault}", object(&metrics.summary)));
                outcome = outcome.max(Outcome::NotSolid);
            }
        }
        match report.print(&table) {
            Err(error) if error.kind() != ErrorKind::Io(std::io::ErrorKind::BrokenPipe) => Err(error),
            _ => Ok(outcome),
        }
    }

    /// The row of a surface, or those of its components.
    fn rows<'m>(&self, start: &Row, whole: &'m Metrics, per_component: bool) -> Vec<(Row, &'m Metrics)> {
        let summary = &whole.summary;
        let mut start = start.clone().object(summary);
        // A CSV table of several files has the same columns, whether or not they have layers or a level.
        if self.report.csv && self.paths.len() > 1 && summary.label.as_ref().is_some_and(|label| label.layer.is_none())
        {
            start = start.with("layer", ());
        }
        let row = |start: Row, metrics| match summary.level {
            None if self.report.csv => start.metrics(metrics).with("level", ()).with("inside", ()).shape(metrics),
            level => start.metrics(metrics).level(level, summary.inside).shape(metrics),
        };
        if !per_component {
            return vec![(row(start, whole), whole)];
        }
        whole
            .per_component
            .iter()
            .enumerate()
            .map(|(index, metrics)| (row(start.clone().with("component", index), metrics), metrics))
            .collect()
    }
}

/// Which of a file's surfaces this is, as the end of its name.
fn object(Summary { name, label, frame, body, .. }: &Summary) -> String {
    let counts = [
        ("frame", frame.map(|frame| frame as i128)),
        ("label", label.as_ref().map(|label| label.value)),
        ("body", body.map(|body| body as i128)),
    ];
    let counts = counts.into_iter().filter_map(|(key, count)| Some(format!(", {key} {}", count?)));
    name.iter().map(|name| format!(", {name}")).chain(counts).collect()
}

/// Why a surface fails the check.
fn faults(metrics: &Metrics) -> impl Iterator<Item = String> {
    let thin = metrics.thinnest_wall.filter(|_| metrics.is_too_thin()).map(|wall| {
        let [x, y, z] = wall.position.map(rounded);
        format!("a wall is only {} thick, at ({x}, {y}, {z})", rounded(wall.thickness))
    });
    (!metrics.solid).then(|| format!("not a solid: {}", defects(metrics))).into_iter().chain(thin)
}

fn defects(metrics: &Metrics) -> String {
    let describe = |Defect { name, count, position, .. }: &Defect| {
        let [x, y, z] = (*position)?.map(rounded);
        Some(format!("{count} {}, the first at ({x}, {y}, {z})", name.replace('_', " ")))
    };
    match Vec::from_iter(metrics.defects.iter().filter_map(describe)) {
        defects if defects.is_empty() => "it encloses no volume".into(),
        defects => defects.join("; "),
    }
}
