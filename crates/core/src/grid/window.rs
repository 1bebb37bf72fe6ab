//! Cropping and subsampling of a grid.

use std::ops::Range;

use glam::DVec3;

use super::{Access, Grid, GridFunction, PlaneBuffer, PlaneSource};
use crate::error::Result;

struct Window<'a> {
    grid: Grid<'a>,
    ranges: [Range<usize>; 3],
    step: usize,
}

impl Grid<'_> {
    /// Takes in the rest of a field that goes on beyond its grid, and so many samples of its background around that.
    pub fn widened(mut self, margin: usize) -> Result<Self> {
        if let Some((before, dims)) = self.source.widen(margin) {
            super::check_size(dims)?;
            self.header.placement.affine.translation =
                self.header.placement.position(-DVec3::from(before.map(|count| count as f64)));
            self.header.dims = dims;
        }
        Ok(self)
    }

    /// In memory, with the first samples along each axis repeated after so many.
    pub fn wrapped(&self, period: [usize; 3]) -> Result<Grid<'static>> {
        let (mut header, mut stored, mut wrapped) =
            (self.header.clone(), PlaneBuffer::default(), PlaneBuffer::default());
        header.dims = period.map(|side| side + 1);
        self.source.read(0..self.header.dims[2], &mut stored)?;
        let (size, [width, height, _]) = (header.sample_type.size(), self.header.dims);
        let rows = wrapped.fill(header.bytes() as usize).chunks_mut(header.dims[0] * size);
        for (index, row) in rows.enumerate() {
            let (y, z) = (index % header.dims[1] % period[1], index / header.dims[1] % period[2]);
            row[..period[0] * size]
                .copy_from_slice(&stored.bytes()[(z * height + y) * width * size..][..period[0] * size]);
            row.copy_within(..size, period[0] * size);
        }
        let plane_bytes = header.plane_bytes();
        Ok(Grid::new(header, super::source::Memory { samples: wrapped, plane_bytes }))
    }

    /// Crops to `ranges` and keeps every `step`th sample, without moving any in the world. The ranges must be
    /// in storage order, within the grid and not empty.
    pub fn window(mut self, mut ranges: [Range<usize>; 3], step: usize) -> Result<Self> {
        let mut header = self.header.clone();
        header.dims = ranges.clone().map(|range| range.len().div_ceil(step));
        let steps = ranges.each_ref().map(|range| window_step(range, step));
        header.repeats_ends &= header.dims == self.header.dims;
        header.placement.select(ranges.clone().map(|range| range.start), steps, header.dims);
        if self.source.narrow(&ranges) {
            self.header.dims = ranges.map(|range| range.len());
            ranges = self.header.dims.map(|size| 0..size);
        }
        super::check_size(self.header.dims)?;
        Ok(match header.dims == self.header.dims {
            true => Self { header, source: self.source },
            false => Self::new(header, Window { grid: self, ranges, step }),
        })
    }
}

impl PlaneSource for Window<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let header = &self.grid.header;
        let [columns, rows, depths] = &self.ranges;
        let size = header.sample_type.size();
        let row_bytes = columns.len().div_ceil(self.step) * size;
        let plane_bytes = row_bytes * rows.len().div_ceil(self.step);
        let mut whole = PlaneBuffer::default();
        for (index, plane) in planes.map(|plane| depths.start + plane * self.step).enumerate() {
            self.grid.source.read(plane..plane + 1, &mut whole)?;
            let slots = into.fill((index + 1) * plane_bytes)[index * plane_bytes..].chunks_mut(row_bytes);
            for (slot, y) in slots.zip(rows.clone().step_by(self.step)) {
                let row = &whole.bytes()[(y * header.dims[0] + columns.start) * size..][..columns.len() * size];
                match self.step {
                    1 => slot.copy_from_slice(row),
                    step => slot
                        .chunks_mut(size)
                        .zip(row.chunks(size).step_by(step))
                        .for_each(|(to, from)| to.copy_from_slice(from)),
                }
            }
        }
        Ok(())
    }

    fn access(&self) -> Access {
        self.grid.source.access()
    }

    fn function(&self) -> Option<&dyn GridFunction> {
        self.grid.source.function().map(|_| self as _)
    }
}

impl GridFunction for Window<'_> {
    fn values_at(&self, indices: &[DVec3]) -> Vec<f64> {
        let first = DVec3::from(self.ranges.each_ref().map(|range| range.start as f64));
        let steps = DVec3::from(self.ranges.each_ref().map(|range| window_step(range, self.step) as f64));
        let indices = Vec::from_iter(indices.iter().map(|&indices| first + steps * indices));
        self.grid.source.function().map_or_else(Vec::new, |function| function.values_at(&indices))
    }
}

/// An axis of one sample keeps its spacing, so that a flat grid keeps its thickness.
fn window_step(range: &Range<usize>, step: usize) -> usize {
    if range.len() == 1 { 1 } else { step }
}
