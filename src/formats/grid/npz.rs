//! NumPy's `.npz`: a zip archive of `.npy` files.

use zip::{CompressionMethod, ZipArchive};

use super::{Format, Request, npy};
use crate::error::{Result, bail, error};
use crate::formats::Input;
use crate::formats::input::Codec;
use crate::grid::Grid;

pub(super) const FORMAT: Format = Format {
    name: "npz",
    extensions: &["npz"],
    recognises: |head| head.starts_with(b"PK\x03\x04") && head.windows(4).take(300).any(|four| four == b".npy"),
    open,
};

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let input = input.spooled()?;
    let corrupt = |error| error!(Malformed, "the archive is truncated or corrupt ({error}); save it again");
    let mut archive = ZipArchive::new(input.seekable()).map_err(corrupt)?;
    let mut names = Vec::new();
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(corrupt)?;
        let Some(name) = String::from_utf8_lossy(member.name_raw()).strip_suffix(".npy").map(str::to_owned) else {
            continue;
        };
        let bytes = input.clone().skip(member.data_start().unwrap_or_default());
        let bytes = match member.compression() {
            CompressionMethod::Stored => bytes,
            CompressionMethod::Deflated => bytes.decoded(Codec::Deflate),
            other => {
                bail!(Unsupported, "the compression {other} is not read; write the file with numpy.savez_compressed")
            }
        };
        names.push(name);
        members.push(bytes.decoded(Codec::Checked { length: member.size(), crc: member.crc32() }));
    }
    // Tiny arrays, such as a spacing stored beside the grid, are not candidates for the default.
    let is_grid = |&index: &usize| {
        (npy::FORMAT.open)(&members[index], &Request { frame: None, ..request.clone() })
            .is_ok_and(|grid| grid.header.samples() > 16)
    };
    let grids: Vec<_> = (0..members.len()).filter(is_grid).collect();
    let (chosen, note) = request.dataset_of(&names, if let [only] = grids[..] { Some(only) } else { None })?;
    let mut grid = (npy::FORMAT.open)(&members[chosen], request)?;
    grid.header.notes.extend(note);
    Ok(grid)
}
