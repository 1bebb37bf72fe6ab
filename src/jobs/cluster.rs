//! The steps of a split job, for a front end that hands them to a cluster.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Job;
use super::files::outputs;
use super::merge::MergeShare;
use crate::options::{JobOptions, ReadOptions, WriteOptions};
use crate::output::pattern::Variety;
use crate::plan::Goal;
use crate::run::metrics::Summary;
use crate::run::{Reader, Task};
use crate::source::Source;
use isomarch_core::error::{Error, InFile, Result};
use isomarch_formats::mesh::part::PartId;

impl JobOptions {
    /// Checks a job before it is split, and returns the name of its source and every file that its result depends on.
    pub fn check_split(&self, source: &Source, paths: &[PathBuf]) -> Result<(String, Vec<PathBuf>)> {
        let outputs = outputs(paths, &self.write)?;
        let opened = Job::new(self.clone(), Goal::Part, source)?.on_grid(|task @ &Task { plan, context, .. }, _| {
            task.reader.open(context)?;
            let mut opened = task.inputs();
            if let Some(path) = &plan.edits.mask {
                let mask = Reader::with_options(&Source::open(path)?, ReadOptions::default());
                // One that is not a grid is a single file, or is refused by the first part.
                _ = mask.open(&context.unobserved());
                opened.extend(mask.source.opened_files());
            }
            outputs.check(&opened, Variety { labels: plan.mesher.labels().is_some(), ..Variety::default() }, false)?;
            Ok(opened)
        })?;
        Ok((source.stem(), files_of(&opened.into_iter().collect())?))
    }

    /// As `isomarch mesh --part`.
    pub fn write_part(&self, source: &Source, [index, count]: [u32; 2], path: &Path) -> Result<Summary> {
        let options = Self::of(&self.pipeline);
        options.mesh_part(source, PartId { index, count }, &outputs(&[path], &WriteOptions::default())?)
    }

    /// One share of `isomarch merge`, of as many as there are parts. If they have filled the `draft`, which must start
    /// as an empty file, that is the output, and their summaries add up to its.
    pub fn merge_share(
        &self,
        parts: &[PathBuf],
        paths: &[PathBuf],
        (index, draft, name): (u32, &Path, &str),
    ) -> Result<Vec<Summary>> {
        let share = MergeShare { id: PartId { index, count: parts.len() as u32 }, draft, name };
        self.merge(parts, &outputs(paths, &self.write)?, Some(share))
    }
}

/// A folder stands for all that is below it, unless the reader has named what it opens there.
fn files_of(opened: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
    let is_named_within =
        |path: &PathBuf| opened.range::<PathBuf, _>(path..).nth(1).is_some_and(|next| next.starts_with(path));
    let mut files = Vec::new();
    for path in opened.iter().filter(|path| !is_named_within(path)) {
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| Error::from(std::io::Error::from(error))).in_file(path.display())?;
            files.extend(entry.file_type().is_file().then(|| entry.into_path()));
        }
    }
    Ok(files)
}
