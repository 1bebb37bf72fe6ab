//! Plain copies of a grid that is compressed or piped, for a job that needs it more than once.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use super::payload::{Frames, Payload};
use crate::{Input, spool};
use isomarch_core::error::{InFile, Result};
use isomarch_core::grid::{Access, Grid, Header, SampleStats};
use isomarch_core::observer::Progress;
use isomarch_core::parallel::lock;

/// A copy up to this size is kept in memory.
const MAX_CACHED_BYTES: u64 = 64 << 20;
/// A larger compressed file is inflated twice, since the folder for temporary files may be small, or itself in memory.
const MAX_OPTIONAL_SPOOL_BYTES: u64 = 2 << 30;
const COPY: &str = "the temporary copy of the input";

/// Prepares a grid for several passes. A pipe is spooled, and a small compressed file is decoded into memory.
pub fn rereadable<'a>(grid: Grid<'a>, temp_dir: Option<&Path>) -> Result<Grid<'a>> {
    match grid.source.access() {
        Access::Forward | Access::Once if grid.header.bytes() <= MAX_CACHED_BYTES => grid.load(),
        Access::Once => spooled(&grid, temp_dir),
        _ => Ok(grid),
    }
}

/// The same grid, decoded once and for all.
pub fn decoded(grid: Grid<'static>, temp_dir: Option<&Path>) -> Result<Grid<'static>> {
    match grid.source.is_decoded() {
        true => Ok(grid),
        false if grid.header.bytes() <= MAX_CACHED_BYTES => grid.load(),
        false => spooled(&grid, temp_dir),
    }
}

fn spooled(grid: &Grid, temp_dir: Option<&Path>) -> Result<Grid<'static>> {
    let mut file = spool::file(temp_dir)?;
    grid.copy_samples(|bytes| file.write_all(bytes).in_file(COPY))?;
    of_spool(file, grid.header.clone())
}

fn of_spool(file: File, header: Header) -> Result<Grid<'static>> {
    Payload::new(Input::of_spool(file)?, cfg!(target_endian = "big"), Frames::ONE).open(header)
}

/// The statistics of a grid, and the same grid, fit for another pass. A large compressed file is spooled during the
/// first pass, so that it is inflated only once.
pub fn rereadable_with_stats<'a>(
    grid: Grid<'a>,
    temp_dir: Option<&Path>,
    progress: Progress,
) -> Result<(Grid<'a>, SampleStats)> {
    let is_worth_spooling = grid.source.access() == Access::Forward
        && (MAX_CACHED_BYTES + 1..=MAX_OPTIONAL_SPOOL_BYTES).contains(&grid.header.bytes());
    if !is_worth_spooling {
        let grid = rereadable(grid, temp_dir)?;
        return grid.stats(progress).map(|stats| (grid, stats));
    }
    // The copy only saves time, so the job goes on without it if there is no room.
    let copy = Mutex::new(spool::file(temp_dir).ok());
    let copy_slab = |plane: usize, bytes: &[u8]| {
        let offset = SeekFrom::Start(plane as u64 * grid.header.plane_bytes() as u64);
        lock(&copy).take_if(|file| file.seek(offset).and_then(|_| file.write_all(bytes)).is_err());
    };
    let stats = grid.stats_while_copying(&copy_slab, progress)?;
    let file = lock(&copy).take();
    Ok((if let Some(file) = file { of_spool(file, grid.header)? } else { grid }, stats))
}
