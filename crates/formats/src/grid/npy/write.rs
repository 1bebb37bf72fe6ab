//! Writes `.npy`, keeping the samples in storage order.

use std::io::Write;

use super::MAGIC;
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header};

/// The storage axes that become the array's first, second and third.
pub fn array_axes(header: &Header) -> [usize; 3] {
    let named = header.placement.named_axes;
    let long_axes = named.into_iter().filter(|&axis| header.dims[axis] > 1);
    if long_axes.clone().is_sorted() || long_axes.rev().is_sorted() { named } else { [0, 1, 2] }
}

pub fn write(grid: Grid, out: &mut (dyn Write + Send)) -> Result<()> {
    let grid = grid.rescaled();
    let header = &grid.header;
    let axes = array_axes(&grid.header);
    let order = if axes.into_iter().filter(|&axis| header.dims[axis] > 1).is_sorted() { "True" } else { "False" };
    let shape = match axes.map(|axis| header.dims[axis]) {
        [nx, ny, 1] => format!("{nx}, {ny}"),
        [nx, ny, nz] => format!("{nx}, {ny}, {nz}"),
    };
    let endian = if cfg!(target_endian = "big") { '>' } else { '<' };
    let kind = header.sample_type.kind();
    let text = format!(
        "{{'descr': '{endian}{kind}{}', 'fortran_order': {order}, 'shape': ({shape}), }}",
        header.sample_type.size()
    );
    // Pad the header to 128 bytes, since the samples should start at a multiple of 64.
    out.write_all(&[MAGIC, &[1, 0, 118, 0], format!("{text:117}\n").as_bytes()].concat())?;
    grid.copy_samples(|bytes| Ok(out.write_all(bytes)?))
}
