//! A formula in place of a file, and how finely a field is sampled.

use std::path::Path;

use clap::Args;

use crate::Source;
use isomarch_core::error::Result;

#[derive(Args)]
#[command(next_help_heading = "Formulas")]
pub struct FormulaFlags {
    /// A formula in x, y and z that is negative inside, in place of a file, such as 'union(sphere(0.5), torus(0.7, 0.1))'
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "path")]
    expr: Option<String>,
    /// How many samples to compute along the longest side [default: 128]
    #[arg(long, value_name = "N", conflicts_with = "spacing", allow_hyphen_values = true, value_parser = clap::value_parser!(u32).range(2..))]
    pub resolution: Option<u32>,
}

impl FormulaFlags {
    /// The files, standard input for `-`, or else the formula.
    pub fn source(&self, paths: &[impl AsRef<Path>]) -> Result<Source<'static>> {
        let is_stdin = |path: &Path| path == Path::new("-");
        let paths = Vec::from_iter(paths.iter().map(AsRef::as_ref));
        match paths[..] {
            [] => Source::from_expr(self.expr.as_deref().unwrap_or_default()),
            [only] if is_stdin(only) => Source::stdin(),
            [only] => Source::open(only),
            // One that is missing fails in its turn, since the others may not depend on it.
            _ => Ok(Source::of_paths(Vec::from_iter(
                paths
                    .into_iter()
                    .map(|path| if is_stdin(path) { isomarch_formats::STDIN_PATH.into() } else { path.into() }),
            ))),
        }
    }
}
