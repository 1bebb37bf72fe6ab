//! Readers of grids. A new format is one file here, and one line in `FORMATS`.

mod axes;
mod bytes;
mod esri;
mod nifti;
mod npy;
mod payload;
mod pixels;
mod png;
mod raw;
mod table;
mod tiff;

pub use axes::Axes;
pub use payload::rereadable;
pub use raw::Raw;

use super::Input;
use crate::error::{InFile, Result, bail};
use crate::grid::Grid;

struct Format {
    name: &'static str,
    extensions: &'static [&'static str],
    /// Whether a file that starts so is of this format.
    recognises: fn(&[u8]) -> bool,
    open: fn(&Input, &Request) -> Result<Grid<'static>>,
}

const FORMATS: &[Format] = &[npy::FORMAT, nifti::FORMAT, png::FORMAT, tiff::FORMAT, esri::FORMAT, table::FORMAT];

/// Which grid of a file the user wants, and what the file cannot say about it.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub frame: Option<usize>,
    pub axes: Option<Axes>,
    pub raw: Option<Raw>,
}

impl Request {
    /// The chosen one of a file's frames.
    fn frame_of(&self, frames: usize) -> Result<usize> {
        match self.frame.unwrap_or(0) {
            frame if frame < frames => Ok(frame),
            frame => bail!("there is no frame {frame}: the file has {frames}, and --frame counts from 0"),
        }
    }
}

/// Whether a file that starts so is plainly a grid.
pub fn recognises(head: &[u8]) -> bool {
    FORMATS.iter().any(|format| (format.recognises)(head))
}

/// Opens a grid, and names its format. The content decides first, and the extension second.
pub fn open(input: &Input, request: &Request) -> Result<(&'static str, Grid<'static>)> {
    let open = || {
        if let Some(raw) = &request.raw {
            return Ok(("raw", raw.open(input, request)?));
        }
        let head = input.head()?;
        let by_content = FORMATS.iter().find(|format| (format.recognises)(&head));
        let by_name = || FORMATS.iter().find(|format| format.extensions.iter().any(|end| input.has_extension(end)));
        // A table has no signature, so it is the last resort.
        match by_content.or_else(by_name).or_else(|| table::is_likely(&head).then_some(&table::FORMAT)) {
            _ if head.is_empty() => bail!("the file is empty"),
            Some(format) => {
                let grid = (format.open)(input, request)?;
                request.frame_of(grid.header.frames)?;
                Ok((format.name, grid))
            }
            None => {
                let known: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
                bail!(
                    "not a grid in a known format ({}); describe a raw file with --shape NX,NY,NZ --dtype TYPE",
                    known.join(", ")
                )
            }
        }
    };
    open().in_file(&input.name)
}
