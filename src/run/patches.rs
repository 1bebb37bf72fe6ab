//! The surface of a grid, piece by piece.

use glam::DVec3;

use super::Context;
use super::refine::note_change;
use isomarch_core::error::Result;
use isomarch_core::march::{Extraction, SlabTotals};
use isomarch_core::mesh::{Patch, PatchSource};
use isomarch_core::observer::Progress;
use isomarch_ops::refine::SimplifiedStream;

pub enum Patches<'a> {
    AsMeshed(Box<Extraction<'a>>),
    /// With the factor by which placing has changed volumes.
    Simplified(Box<SimplifiedStream<'a>>, f64, &'a Context),
}

impl Patches<'_> {
    /// Keeps one of `count` parts.
    pub fn part(self, index: u32, count: u32) -> Self {
        match self {
            Self::AsMeshed(extraction) => Self::AsMeshed(Box::new(extraction.part(index, count))),
            Self::Simplified(stream, scale, context) => {
                Self::Simplified(Box::new(stream.part(index, count)), scale, context)
            }
        }
    }

    /// Whether this is a part that has been given no layers.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::AsMeshed(extraction) => extraction.is_empty(),
            Self::Simplified(stream, ..) => stream.is_empty(),
        }
    }
}

impl PatchSource for Patches<'_> {
    type Findings = SlabTotals;

    fn middle(&self) -> DVec3 {
        match self {
            Self::AsMeshed(extraction) => extraction.middle(),
            Self::Simplified(stream, ..) => stream.middle(),
        }
    }

    fn run<P: Default + Send>(
        &self,
        prepare: impl Fn(&Patch, &mut P) + Sync,
        mut accept: impl FnMut(&Patch, &mut P) -> Result<()> + Send,
        progress: Progress,
    ) -> Result<SlabTotals> {
        match self {
            Self::AsMeshed(extraction) => extraction.run(prepare, accept, progress),
            Self::Simplified(stream, scale, context) => {
                let mut prepared = P::default();
                let mut take = |patch: &Patch| {
                    prepare(patch, &mut prepared);
                    accept(patch, &mut prepared)
                };
                let (totals, volumes) = stream.run(&mut take, progress)?;
                if let Some(volumes) = volumes {
                    note_change("simplifying", volumes.map(|volume| volume / scale), context);
                }
                Ok(totals)
            }
        }
    }
}
