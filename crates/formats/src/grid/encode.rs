//! Helpers for the grid writers.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, SampleType};

pub fn gzipped(out: &mut (dyn Write + Send), write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let mut encoder = GzEncoder::new(out, Compression::new(2));
    write(&mut encoder)?;
    Ok(encoder.try_finish()?)
}

/// Widens `f16` to `f32`, since NumPy's is the only output format with half floats.
pub fn in_common_type(grid: Grid) -> Grid {
    if grid.header.sample_type == SampleType::F16 { grid.map(SampleType::F32, |value| value as f32) } else { grid }
}
