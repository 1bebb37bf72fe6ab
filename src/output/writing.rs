//! The files of a job that have been written, and appear together at its end.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::run::Context;
use isomarch_core::error::Result;
use isomarch_formats::{Target, Transaction};

pub struct Writing<'c> {
    pub transaction: Transaction<'c>,
    /// The files that have been read, which no output may replace.
    pub inputs: Vec<PathBuf>,
    targets: Vec<Target>,
    /// In lower case, since some file systems do not tell the cases apart.
    filled_names: HashSet<String>,
}

impl<'c> Writing<'c> {
    pub fn new(context: &'c Context) -> Self {
        Self { transaction: context.transaction(), inputs: vec![], targets: vec![], filled_names: HashSet::new() }
    }

    /// Refuses a name that a pattern has given before.
    pub fn claim(&mut self, target: &Target, is_of_pattern: bool) -> Result<()> {
        if is_of_pattern && !self.filled_names.insert(target.to_string().to_lowercase()) {
            return Err(target.refusal(
                "two objects would collide here; put {label} in the name, {layer} for layers, or {input}, {level} or {frame}",
            ));
        }
        self.targets.push(target.clone());
        Ok(())
    }

    /// Writes some small files, none of which another member of the job may have written.
    pub fn add_texts(&mut self, files: impl IntoIterator<Item = (Target, String)>) -> Result<()> {
        files.into_iter().try_for_each(|(target, text)| {
            self.claim(&target, true)?;
            self.transaction.write(&target, &|| Ok(()), |out| Ok(out.write_all(text.as_bytes())?))
        })
    }

    pub fn commit(self) -> Result<()> {
        Target::check_distinct(&self.targets, &self.inputs)?;
        self.transaction.commit()
    }
}
