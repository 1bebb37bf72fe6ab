//! A label map, held as the runs of equal labels in its rows.

use std::collections::BTreeMap;
use std::ops::Range;

use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Level, Sample, check_labels, with_sample_type};
use isomarch_core::memory::expect;
use isomarch_core::observer::Progress;

const SLAB_BYTES: usize = 1 << 20;

/// The labels of a grid. 0 is the background.
#[derive(Clone, Copy)]
pub struct Voxels<'a> {
    pub grid: &'a Grid<'a>,
    /// What is inside it has the label 1. Without one, the grid must have no slope or intercept.
    pub level: Option<Level>,
    /// Any other label is background.
    pub is_wanted: &'a (dyn Fn(i64) -> bool + Sync),
}

#[derive(Debug, Clone, Copy)]
pub struct Run {
    /// The x just past its last sample.
    pub end: u32,
    pub label: i64,
}

#[derive(Default)]
pub(super) struct PlaneRuns {
    /// Where each row starts among the runs, and where the last one ends.
    pub rows: Vec<usize>,
    pub runs: Vec<Run>,
}

/// Those of some planes.
pub struct Runs<'a> {
    pub(super) voxels: Voxels<'a>,
    pub(super) first: usize,
    pub(super) planes: Vec<PlaneRuns>,
}

impl<'a> Runs<'a> {
    pub fn new(voxels: Voxels<'a>) -> Self {
        Self { voxels, first: 0, planes: vec![] }
    }

    /// Forgets the planes before these, and reads those that it lacks. They must not start before any that it has had.
    pub fn read(&mut self, planes: Range<usize>, progress: Progress) -> Result<()> {
        let (voxels @ Voxels { grid, .. }, passed) = (self.voxels, planes.start - self.first);
        self.planes.drain(..passed.min(self.planes.len()));
        self.first = planes.start;
        let (header, step) = (&grid.header, (SLAB_BYTES / grid.header.plane_bytes()).max(1));
        let mut starts = (self.first + self.planes.len()..planes.end).step_by(step);
        grid.for_each_slab(
            |_: &mut Vec<PlaneRuns>| starts.next().map(|start| start..planes.end.min(start + step)),
            |samples, slab| {
                let plane =
                    |bytes| with_sample_type!(header.sample_type, T => voxels.plane::<T>(bytemuck::cast_slice(bytes)));
                *slab = samples.bytes().chunks(header.plane_bytes()).map(plane).collect::<Result<_>>()?;
                Ok(())
            },
            |slab| {
                expect::<Run>(slab.iter().map(|plane| plane.runs.len()).sum());
                self.planes.append(slab);
                progress(self.planes.len() as f64 / planes.len() as f64)
            },
        )
    }

    /// How many voxels each label has, the background too.
    pub fn counts(&self) -> BTreeMap<i64, u64> {
        let mut counts = BTreeMap::new();
        for plane in &self.planes {
            plane.for_each_run(|index, xs| *counts.entry(plane.runs[index].label).or_default() += xs.len() as u64);
        }
        counts
    }
}

impl PlaneRuns {
    /// Visits the index of each run, with its columns.
    pub fn for_each_run(&self, mut visit: impl FnMut(usize, Range<u32>)) {
        for row in self.rows.windows(2) {
            let mut start = 0;
            for (index, run) in (row[0]..).zip(&self.runs[row[0]..row[1]]) {
                visit(index, std::mem::replace(&mut start, run.end)..run.end);
            }
        }
    }
}

impl Voxels<'_> {
    fn plane<T: Sample>(&self, samples: &[T]) -> Result<PlaneRuns> {
        let header = &self.grid.header;
        if let Some(level) = self.level {
            let label = |sample: T| i64::from(level.is_inside(header.rescale.apply(sample.to_f64())));
            return Ok(runs_of(samples, header.dims[0], label));
        }
        check_labels(samples)?;
        let label =
            |sample: T| Some(sample.to_label()).filter(|&label| label != 0 && (self.is_wanted)(label)).unwrap_or(0);
        Ok(runs_of(samples, header.dims[0], label))
    }
}

fn runs_of<T: Sample>(samples: &[T], width: usize, label_of: impl Fn(T) -> i64) -> PlaneRuns {
    let mut plane = PlaneRuns { rows: vec![0], runs: vec![] };
    for row in samples.chunks(width) {
        let (mut latest, mut label) = (row[0], label_of(row[0]));
        for (first, chunk) in (0..).step_by(16).zip(row.chunks(16)) {
            if <&[T; 16]>::try_from(chunk).is_ok_and(|all| all.iter().fold(true, |same, &each| same & (each == latest)))
            {
                continue;
            }
            for (end, &sample) in (first..).zip(chunk) {
                if sample != std::mem::replace(&mut latest, sample) {
                    let before = std::mem::replace(&mut label, label_of(sample));
                    plane.runs.extend((label != before).then_some(Run { end, label: before }));
                }
            }
        }
        plane.runs.push(Run { end: width as u32, label });
        plane.rows.push(plane.runs.len());
    }
    plane
}
