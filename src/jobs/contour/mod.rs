//! Contours of a flat grid, or of planes through a volume.

mod files;
mod levels;
mod planes;
mod solids;
mod summary;
mod tracing;

use std::path::Path;

use self::files::Files;
pub use self::summary::ContourSummary;
use super::Job;
use crate::options::{ContourOptions, JobOptions, Pipeline};
use crate::plan::{Goal, Rounding};
use crate::source::Source;
use isomarch_core::contour::Contour;
use isomarch_core::error::Result;
use isomarch_formats::contour::Drawing;
use isomarch_formats::{Target, Targets};

/// The contour of one level, band or label, on one plane.
#[derive(Debug, Clone)]
pub struct Outline {
    /// In the plane's coordinates.
    pub contour: Contour,
    pub(crate) summary: ContourSummary,
}

impl Pipeline {
    /// Runs marching squares on a flat grid, or on planes through a volume, and writes the result to each of `paths`.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), or if an option is given that is for meshes alone.
    pub fn contours(
        &self,
        source: &Source,
        options: &ContourOptions,
        paths: &[impl AsRef<Path>],
    ) -> Result<Vec<Outline>> {
        let all = paths.iter().map(|path| Target::Path(path.as_ref().into())).collect();
        let drawing = JobOptions { contour: options.clone(), ..JobOptions::of(self) }
            .draw(source, &Targets { all, ..Targets::default() })?;
        let summaries = options.summaries(&drawing, false);
        Ok(drawing
            .figures
            .into_iter()
            .zip(summaries)
            .map(|(figure, summary)| Outline { contour: figure.contour, summary })
            .collect())
    }
}

impl JobOptions {
    pub(crate) fn contour_summaries(
        self,
        source: &Source,
        targets: &Targets,
        per_polygon: bool,
    ) -> Result<Vec<ContourSummary>> {
        Ok(self.contour.clone().summaries(&self.draw(source, targets)?, per_polygon))
    }

    fn draw(self, source: &Source, targets: &Targets) -> Result<Drawing> {
        let files = Files::new(targets, &self.contour)?;
        let rounding = if files.round_in_place() { Rounding::InPlace } else { Rounding::Local };
        Job::new(self, Goal::Contours(rounding), source)?.on_grid(|task, levels| {
            let (mut drawing, extrusion) = match task.plan.mesher.labels() {
                Some(choice) => tracing::labels(task, choice)?,
                None => tracing::levels(task, levels)?,
            };
            drawing.ascii = targets.ascii;
            task.context.start.check()?;
            files.write(&drawing, extrusion, task)?;
            Ok(drawing)
        })
    }
}
