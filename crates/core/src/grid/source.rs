//! Where planes of samples come from.

use std::ops::Range;
use std::sync::Arc;

use glam::DVec3;

use super::{ComputedPlanes, PlaneCrossings};
use crate::error::Result;

pub trait PlaneSource: Send + Sync {
    /// Provides these planes: aligned, in the machine's byte order, and in the header's sample type.
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()>;

    fn access(&self) -> Access {
        Access::Random
    }

    /// Whether `read` also gives the crossings of each plane. Vertices then lie there, and the samples tell only sides.
    fn has_crossings(&self) -> bool {
        false
    }

    /// What the samples are computed from, if that is defined between them too.
    fn function(&self) -> Option<&dyn GridFunction> {
        None
    }

    /// The same samples, if they are computed as they are read.
    fn computed(&self) -> Option<&dyn ComputedPlanes> {
        None
    }

    /// Whether reading again costs no more than a copy.
    fn is_decoded(&self) -> bool {
        false
    }

    /// The same samples, if they are `f32` and most have one value.
    fn sparse(&self) -> Option<&dyn SparsePlanes> {
        None
    }

    /// If planes are kept in blocks of so many, a read within one block needs no copy.
    fn block_planes(&self) -> Option<usize> {
        None
    }

    /// Restricts the source to these ranges, if that avoids reading the rest. Returns whether it did.
    fn narrow(&mut self, _ranges: &[Range<usize>; 3]) -> bool {
        false
    }

    /// If the field goes on beyond the grid, takes in all of it that is not background, and a margin. Returns how many
    /// samples that puts before the first, and the new size.
    fn widen(&mut self, _margin: usize) -> Option<([usize; 3], [usize; 3])> {
        None
    }
}

/// Planes in which most samples are one background value.
pub trait SparsePlanes: Sync {
    fn background(&self) -> f32;

    /// Gives the first column and row, and those within a step of any sample of these planes that is not background.
    fn gather(&self, planes: Range<usize>, into: &mut Gathered);
}

/// The samples in some columns and rows of some planes.
#[derive(Default)]
pub struct Gathered {
    pub columns: Vec<usize>,
    pub rows: Vec<usize>,
    pub samples: Vec<f32>,
}

/// A source that several grids read.
impl PlaneSource for Arc<dyn PlaneSource> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        (**self).read(planes, into)
    }

    fn sparse(&self) -> Option<&dyn SparsePlanes> {
        (**self).sparse()
    }

    fn access(&self) -> Access {
        (**self).access()
    }

    fn is_decoded(&self) -> bool {
        (**self).is_decoded()
    }

    fn block_planes(&self) -> Option<usize> {
        (**self).block_planes()
    }
}

/// A function of fractional indices, in storage order.
pub trait GridFunction: Sync {
    fn values_at(&self, indices: &[DVec3]) -> Vec<f64>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Any planes, from any number of threads.
    Random,
    /// Cheap only when each read starts at or after the last plane of the one before.
    Forward,
    /// Like `Forward`, but there is no going back: a pipe.
    Once,
}

/// The bytes of some planes, either borrowed from their source or copied into a reusable buffer.
#[derive(Default)]
pub struct PlaneBuffer<'a> {
    borrowed: Option<Box<dyn AsRef<[u8]> + Send + Sync + 'a>>,
    /// Stored as `u64`, so that it is aligned for any sample type.
    buffer: Vec<u64>,
    filled: usize,
    /// One for each plane, if the source has crossings.
    pub crossings: Vec<Arc<PlaneCrossings>>,
}

impl<'a> PlaneBuffer<'a> {
    pub fn of<T: bytemuck::Pod + Send + Sync>(samples: Vec<T>) -> Self {
        struct Bytes<T>(Vec<T>);
        impl<T: bytemuck::Pod> AsRef<[u8]> for Bytes<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        Self { borrowed: Some(Box::new(Bytes(samples))), ..Self::default() }
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.borrowed {
            Some(borrowed) => (**borrowed).as_ref(),
            None => &bytemuck::cast_slice(&self.buffer)[..self.filled],
        }
    }

    pub fn lend(&mut self, bytes: impl AsRef<[u8]> + Send + Sync + 'a) {
        self.borrowed = Some(Box::new(bytes));
    }

    /// Resizes the buffer to `bytes`, keeping its contents, and returns it for writing.
    pub fn fill(&mut self, bytes: usize) -> &mut [u8] {
        (self.borrowed, self.filled) = (None, bytes);
        if self.buffer.len() < bytes.div_ceil(8) {
            let more = bytes.div_ceil(8) - self.buffer.len();
            crate::memory::expect::<u64>(more.max(self.buffer.len()));
            self.buffer.resize(bytes.div_ceil(8), 0);
        }
        &mut bytemuck::cast_slice_mut(&mut self.buffer)[..bytes]
    }

    /// Drops any borrowed bytes, since mapped pages count towards the process's memory use.
    pub fn release(&mut self) {
        (self.borrowed, self.filled) = (None, 0);
    }

    pub fn into_owned(mut self) -> PlaneBuffer<'static> {
        if let Some(borrowed) = self.borrowed.take() {
            let bytes = (*borrowed).as_ref();
            self.fill(bytes.len()).copy_from_slice(bytes);
        }
        PlaneBuffer { borrowed: None, buffer: self.buffer, filled: self.filled, crossings: self.crossings }
    }
}

/// Samples that are all in memory.
pub struct Memory<'a> {
    pub samples: PlaneBuffer<'a>,
    pub plane_bytes: usize,
}

impl PlaneSource for Memory<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        into.lend(&self.samples.bytes()[planes.start * self.plane_bytes..planes.end * self.plane_bytes]);
        Ok(())
    }

    fn is_decoded(&self) -> bool {
        true
    }
}

/// Another source's planes, passed through a function.
pub struct Converted<'a, F> {
    pub source: Box<dyn PlaneSource + 'a>,
    pub convert: F,
}

impl<F: Fn(&[u8], &mut PlaneBuffer) -> Result<()> + Send + Sync> PlaneSource for Converted<'_, F> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let mut original = PlaneBuffer::default();
        self.source.read(planes, &mut original)?;
        (self.convert)(original.bytes(), into)
    }

    fn access(&self) -> Access {
        self.source.access()
    }
}
