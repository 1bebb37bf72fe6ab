//! Where results are written, and in which format.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;

use crate::error::{Error, InFile, Result};
use crate::formats::{Encoding, FileType, Target, mesh};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Where to write, or - for standard output; the extension picks the format. May be repeated
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,

    /// The format of standard output, or of a file whose extension names none [default: ply; nrrd for a grid, png for a picture]
    #[arg(long)]
    format: Option<String>,

    /// Write STL and PLY as text
    #[arg(long)]
    pub ascii: bool,
}

#[derive(Args)]
#[command(mut_arg("output", |output| output.required(true)))]
pub struct MeshOutputFlags {
    #[command(flatten)]
    pub files: OutputFlags,

    /// Write smooth vertex normals, in PLY, OBJ and GLB
    #[arg(long, help_heading = "Output")]
    pub normals: bool,
}

/// For a command that writes one binary kind of file.
#[derive(Args)]
#[command(mut_arg("output", |output| output.required(true)), mut_arg("ascii", |ascii| ascii.hide(true)))]
pub struct BinaryOutputFlags {
    #[command(flatten)]
    pub files: OutputFlags,
}

impl OutputFlags {
    pub fn takes_stdout(&self) -> bool {
        self.output.iter().any(|path| Target::new(path) == Target::Stdout)
    }

    /// Each output with the index of its format. The first format is the default for pipes and devices.
    pub fn targets(&self, kinds: &[FileType]) -> Result<Vec<(Target, usize)>> {
        self.output
            .iter()
            .map(|path| Target::new(path))
            .map(|target| Ok((target.clone(), self.format_of(&target, kinds)?)))
            .collect()
    }

    /// The outputs of a command that writes a mesh.
    pub fn mesh_targets(&self) -> Result<Vec<(Target, &'static mesh::Format)>> {
        let kinds: Vec<_> = mesh::FORMATS.iter().map(|format| format.kind).collect();
        Ok(self.targets(&kinds)?.into_iter().map(|(target, index)| (target, &mesh::FORMATS[index])).collect())
    }

    fn format_of(&self, target: &Target, kinds: &[FileType]) -> Result<usize> {
        let known = std::collections::BTreeSet::from_iter(kinds.iter().map(|kind| kind.name));
        let known = Vec::from_iter(known).join(", ");
        let by_extension = kinds.iter().position(|kind| target.lowercase_name().ends_with(&format!(".{}", kind.name)));
        let index = match (by_extension, &self.format) {
            (Some(index), _) => index,
            (None, Some(name)) => {
                let named = kinds.iter().position(|kind| kind.name.eq_ignore_ascii_case(name));
                named.ok_or_else(|| Error::usage(format!("--format {name} is none of {known}")))?
            }
            (None, None) if target.is_stream() => 0,
            (None, None) => {
                return Err(Error::usage(format!("the extension is none of {known}; change it, or give --format")))
                    .in_file(target);
            }
        };
        let is_text =
            kinds[index].encoding == Encoding::Text || (self.ascii && kinds[index].encoding == Encoding::Either);
        if *target == Target::Stdout && !is_text && std::io::stdout().is_terminal() {
            return Err(Error::usage(
                "binary data is not written to a terminal; pipe it, name a file, or give --ascii",
            ));
        }
        Ok(index)
    }
}
