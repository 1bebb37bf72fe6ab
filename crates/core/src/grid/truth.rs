//! Booleans whose true byte is not 1, as Pillow's and some compilers' are.

use std::ops::Range;

use super::{Access, Grid, PlaneBuffer, PlaneSource, SampleType};
use crate::error::Result;

impl Grid<'_> {
    /// The same, with 1 for every boolean that is not 0.
    pub fn with_true_as_one(self) -> Self {
        if self.header.sample_type == SampleType::Bool { Self::new(self.header, Truth(self.source)) } else { self }
    }
}

struct Truth<'a>(Box<dyn PlaneSource + 'a>);

impl PlaneSource for Truth<'_> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        self.0.read(planes, into)?;
        // Most files are sound, and their bytes stay where they are.
        if into.bytes().iter().fold(0, |bits, byte| bits | byte) > 1 {
            *into = PlaneBuffer::of(Vec::from_iter(into.bytes().iter().map(|&byte| byte.min(1))));
        }
        Ok(())
    }

    fn access(&self) -> Access {
        self.0.access()
    }

    fn is_decoded(&self) -> bool {
        self.0.is_decoded()
    }

    fn narrow(&mut self, ranges: &[Range<usize>; 3]) -> bool {
        self.0.narrow(ranges)
    }
}
