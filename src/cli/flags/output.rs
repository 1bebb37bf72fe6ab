//! Where a mesh is written, and in which format.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;

use crate::error::{Error, InFile, Result};
use crate::formats::Target;
use crate::formats::mesh::{FORMATS, Format};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct MeshOutputFlags {
    /// Where to write, or - for standard output; the extension picks the format. May be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Vec<PathBuf>,

    /// The format of standard output, or of a file whose extension names none [default: ply]
    #[arg(long)]
    format: Option<String>,

    /// Write STL and PLY as text
    #[arg(long)]
    pub ascii: bool,
}

impl MeshOutputFlags {
    pub fn takes_stdout(&self) -> bool {
        self.output.iter().any(|path| Target::new(path) == Target::Stdout)
    }

    pub fn targets(&self) -> Result<Vec<(Target, &'static Format)>> {
        let known = || FORMATS.iter().map(|format| format.name).collect::<Vec<_>>().join(", ");
        let named = |name: &str| FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name));
        let asked = match &self.format {
            Some(name) => {
                Some(named(name).ok_or_else(|| Error::usage(format!("--format {name} is none of {}", known())))?)
            }
            None => None,
        };
        let with_format = |target: Target| {
            let by_extension = target.lowercase_name().rsplit_once('.').and_then(|(_, extension)| named(extension));
            let Some(format) = by_extension.or(asked).or(target.is_stream().then_some(&FORMATS[0])) else {
                return Err(Error::usage(format!("the extension is none of {}; change it, or give --format", known())))
                    .in_file(target);
            };
            if target == Target::Stdout && !self.ascii && std::io::stdout().is_terminal() {
                return Err(Error::usage(
                    "binary data is not written to a terminal; pipe it, name a file, or give --ascii",
                ));
            }
            Ok((target, format))
        };
        self.output.iter().map(|path| with_format(Target::new(path))).collect()
    }
}
