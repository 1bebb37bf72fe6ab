//! NumPy's `.npz`: a zip archive of `.npy` files.

use super::{Format, Holds, Request, npy};
use crate::{Input, archive};
use isomarch_core::error::Result;
use isomarch_core::grid::Grid;

pub(super) const FORMAT: Format = Format {
    name: "npz",
    holds: Holds::Volumes,
    extensions: &["npz"],
    recognises: |head| archive::recognises(head) && head.windows(4).take(300).any(|four| four == b".npy"),
    open,
};

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let mut names = Vec::new();
    let mut members = Vec::new();
    for (name, bytes) in archive::members(input)? {
        if let Some(name) = name.strip_suffix(".npy") {
            names.push(name.to_owned());
            members.push(bytes?);
        }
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
