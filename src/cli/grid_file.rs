//! The grid files that a command writes.

use glam::{DAffine3, DMat3, DVec3};

use super::console::Console;
use super::record::exact;
use crate::error::Result;
use crate::formats::grid::write::{Writer, array_axes};
use crate::formats::{Output, Target};
use crate::geometry::{Space, rows};
use crate::grid::{Content, Grid, Header};

/// The output is yet to be committed.
pub fn write_grid(grid: Grid, writer: &Writer, target: &Target, console: &Console) -> Result<Output> {
    if let Some(flags) = placement_flags(&grid.header).filter(|_| !writer.keeps_placement) {
        let sdf = if grid.header.content == Content::Distances { " --sdf" } else { "" };
        console.note(format!("{target} holds no placement; read it with {flags}{sdf}"));
    }
    if writer.kind.name.starts_with("nii") {
        match grid.header.placement.system.space {
            Some(Space::Ras) => {}
            Some(Space::Lps) => console.note(format!("{target} is converted to RAS, which is NIfTI's only frame")),
            None => console.note(format!("{target} counts as RAS, as all NIfTI does; NRRD needs no anatomical frame")),
        }
    }
    if writer.keeps_placement && grid.header.content == Content::Bare && grid.header.file_type.kind() == 'f' {
        console.note(format!("{target} is not marked as signed distances; if it holds those, mesh it with --sdf"));
    }
    let output = Output::create(target.clone())?;
    writer.write(grid, &output)?;
    Ok(output)
}

/// The flags that put a bare array where the grid is, if it needs any.
fn placement_flags(header: &Header) -> Option<String> {
    let [x, y, z] = array_axes(header).map(|axis| header.placement.affine.matrix3.col(axis));
    let (affine, steps) =
        (DAffine3::from_cols(x, y, z, header.placement.affine.translation), DVec3::new(x.x, y.y, z.z));
    let list = |numbers: &[f64]| Vec::from_iter(numbers.iter().copied().map(exact)).join(",");
    (affine != DAffine3::IDENTITY).then(|| match affine.matrix3 == DMat3::from_diagonal(steps) {
        true => format!("--spacing {} --origin {}", list(&steps.to_array()), list(&affine.translation.to_array())),
        false => format!("--matrix {}", list(rows(affine)[..3].as_flattened())),
    })
}
