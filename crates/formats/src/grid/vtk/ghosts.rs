//! Blanking: the points and cells that an image's ghost arrays hide.

use std::ops::Range;

use isomarch_core::error::Result;
use isomarch_core::grid::{Access, Grid, Header, PlaneBuffer, PlaneSource, Sample, SampleType, with_sample_type};

pub const GHOSTS: &str = "vtkGhostType";
const HIDDEN_POINT: u8 = 2;
const HIDDEN_CELL: u8 = 32;

/// Makes hidden samples missing. They hold a placeholder, such as 0 where a resampled mesh has no cell.
///
/// `open(in_cells)` gives the ghost array of the cells or of the points, if there is one.
pub fn blanked(
    mut grid: Grid<'static>,
    is_in_cells: bool,
    open: impl Fn(bool) -> Result<Option<Grid<'static>>>,
) -> Result<Grid<'static>> {
    for (in_cells, flag, what) in [(false, HIDDEN_POINT, "points"), (true, HIDDEN_CELL, "cells")] {
        let Some(ghosts) = open(in_cells)? else { continue };
        let hidden = count_hidden(&ghosts, flag)?;
        if hidden == 0 {
            continue;
        }
        if in_cells == is_in_cells && ghosts.header.dims == grid.header.dims {
            grid.header.notes.push(format!("{GHOSTS} hides {hidden} of the samples, which count as missing"));
            grid = without_hidden(grid, ghosts, flag);
        } else {
            grid.header
                .notes
                .push(format!("{GHOSTS} hides {hidden} {what}; the samples are not theirs, so it is not applied"));
        }
    }
    Ok(grid)
}

fn count_hidden(ghosts: &Grid, flag: u8) -> Result<usize> {
    let mut hidden = 0;
    if ghosts.header.sample_type == SampleType::U8 {
        ghosts.copy_samples(|flags| {
            hidden += flags.iter().filter(|&&flags| flags & flag != 0).count();
            Ok(())
        })?;
    }
    Ok(hidden)
}

fn without_hidden(grid: Grid<'static>, ghosts: Grid<'static>, flag: u8) -> Grid<'static> {
    let stored = grid.header.sample_type;
    let sample_type = if stored.size() <= 2 || stored == SampleType::F32 { SampleType::F32 } else { SampleType::F64 };
    let masked = Masked { values: grid.source, ghosts: ghosts.source, flag, stored, sample_type };
    Grid::new(Header { sample_type, ..grid.header }, masked)
}

struct Masked {
    values: Box<dyn PlaneSource>,
    ghosts: Box<dyn PlaneSource>,
    flag: u8,
    stored: SampleType,
    sample_type: SampleType,
}

impl Masked {
    fn convert<From: Sample, To: Sample>(&self, values: &[u8], ghosts: &[u8], into: &mut PlaneBuffer) {
        let slots: &mut [To] = bytemuck::cast_slice_mut(into.fill(ghosts.len() * size_of::<To>()));
        for ((slot, value), flags) in slots.iter_mut().zip(bytemuck::cast_slice::<_, From>(values)).zip(ghosts) {
            *slot = To::from_f64(if flags & self.flag == 0 { value.to_f64() } else { f64::NAN });
        }
    }
}

impl PlaneSource for Masked {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let (mut values, mut ghosts) = (PlaneBuffer::default(), PlaneBuffer::default());
        self.values.read(planes.clone(), &mut values)?;
        self.ghosts.read(planes, &mut ghosts)?;
        with_sample_type!(self.stored, T => match self.sample_type {
            SampleType::F32 => self.convert::<T, f32>(values.bytes(), ghosts.bytes(), into),
            _ => self.convert::<T, f64>(values.bytes(), ghosts.bytes(), into),
        });
        Ok(())
    }

    fn access(&self) -> Access {
        if self.ghosts.access() == Access::Random { self.values.access() } else { self.ghosts.access() }
    }
}
