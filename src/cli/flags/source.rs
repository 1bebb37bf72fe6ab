//! Files, or a formula in their place.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::Source;
use isomarch_core::error::{Result, bail};
use isomarch_formats::STDIN_PATH;

#[derive(Args)]
pub struct SourceFlags {
    /// A formula in x, y and z that is negative inside, in place of a file, such as 'union(sphere(0.5), torus(0.7, 0.1))'
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "path",
        help_heading = "Reading the input"
    )]
    expr: Option<String>,
}

impl SourceFlags {
    /// The files, standard input for `-`, or else the formula.
    pub fn open(&self, paths: &[impl AsRef<Path>]) -> Result<Source<'static>> {
        let is_number = |path: &&Path| {
            path.to_str().is_some_and(|text| text.chars().all(|each| "0123456789.x".contains(each))) && !path.exists()
        };
        if let Some(number) = paths.iter().skip(1).map(AsRef::as_ref).find(is_number) {
            bail!(
                InvalidOptions,
                "there is no file '{}'; if it belongs to a flag, write several numbers with commas, as in --spacing 1,1,2",
                number.display()
            );
        }
        match paths {
            [] => Source::from_expr(self.expr.as_deref().unwrap_or_default()),
            [only] if only.as_ref() == "-" => Source::stdin(),
            [only] => Source::open(only),
            // One that is missing fails in its turn, since the others may not depend on it.
            _ => Ok(Source::of_paths(paths.iter().map(|path| input_path(path.as_ref())).collect())),
        }
    }
}

pub fn input_path(path: &Path) -> PathBuf {
    if path == "-" { STDIN_PATH.into() } else { path.into() }
}
