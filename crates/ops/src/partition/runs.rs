//! A label map, held as the runs of equal labels in its rows.

use foldhash::{HashMap, HashSet};
use glam::{DMat3, IVec3};

use isomarch_core::error::Result;
use isomarch_core::geometry::crofton;
use isomarch_core::grid::{Grid, Header, Level, Sample, check_labels, with_sample_type};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

const SLAB_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Run<T = u32> {
    /// The x just past its last sample.
    pub end: u32,
    pub region: T,
}

#[derive(Default)]
pub(super) struct PlaneRuns<T = u32> {
    /// Where each row starts among the runs, and where the last one ends.
    pub rows: Vec<usize>,
    pub runs: Vec<Run<T>>,
}

pub struct Runs {
    pub(super) dims: [usize; 3],
    pub(super) planes: Vec<PlaneRuns>,
    /// The label of each region: 0, and then the rest as they rise.
    pub values: Vec<i128>,
}

impl Runs {
    /// With a level, what is inside has the label 1. Without one, the grid must have no slope or intercept.
    pub fn read(grid: &Grid, level: Option<Level>, progress: Progress) -> Result<Self> {
        let (header, mut slabs) = (&grid.header, grid.slabs(SLAB_BYTES));
        let (mut planes, mut labels) = (Vec::new(), HashSet::from_iter([0]));
        grid.for_each_slab(
            |_: &mut Vec<PlaneRuns<i64>>| slabs.next(),
            |samples, slab| {
                let plane = |bytes| with_sample_type!(header.sample_type, T => plane::<T>(header, bytemuck::cast_slice(bytes), level));
                *slab = samples.bytes().chunks(header.plane_bytes()).map(plane).collect::<Result<_>>()?;
                Ok(())
            },
            |slab| {
                labels.extend(slab.iter().flat_map(|plane| &plane.runs).map(|run| run.region));
                planes.append(slab);
                progress(planes.len() as f64 / header.dims[2] as f64)
            },
        )?;
        let value = |label: i64| header.sample_type.label_value(label);
        let mut labels = Vec::from_iter(labels);
        labels.sort_unstable_by_key(|&label| (label != 0, value(label)));
        let regions = HashMap::from_iter(labels.iter().copied().zip(0..));
        let numbered = |PlaneRuns { rows, runs }: PlaneRuns<i64>| PlaneRuns {
            rows,
            runs: runs.iter().map(|run| Run { end: run.end, region: regions[&run.region] }).collect(),
        };
        Ok(Self {
            dims: header.dims,
            planes: parallel::map(planes, numbered),
            values: labels.into_iter().map(value).collect(),
        })
    }

    pub(super) fn row(&self, y: usize, z: usize) -> &[Run] {
        let PlaneRuns { rows, runs } = &self.planes[z];
        &runs[rows[y]..rows[y + 1]]
    }

    /// How many there are, less one for each row.
    pub fn count(&self) -> usize {
        self.planes.iter().map(|plane| plane.runs.len() + 1 - plane.rows.len()).sum()
    }

    /// How many voxels each region has.
    pub fn voxels(&self) -> Vec<u64> {
        let mut counts = vec![0; self.values.len()];
        for (y, z) in self.rows() {
            let mut start = 0;
            for run in self.row(y, z) {
                counts[run.region as usize] += u64::from(run.end - std::mem::replace(&mut start, run.end));
            }
        }
        counts
    }

    /// The area of each region without the steps of its voxels, by Crofton's formula.
    pub fn smooth_areas(&self, steps: DMat3) -> Vec<f64> {
        let [width, height, depth] = self.dims.map(|side| side as i32);
        let blank = [Run { end: width as u32, region: 0 }];
        let row = |y: i32, z: i32, shift: i32| {
            let is_in_grid = (0..height).contains(&y) && (0..depth).contains(&z);
            let runs = if is_in_grid { self.row(y as usize, z as usize) } else { &blank };
            let runs = runs.iter().map(move |run| (run.end as i32 - shift, run.region));
            [(-shift, 0)].into_iter().chain(runs).chain([(width + 2, 0)]).peekable()
        };
        let along = |(direction, weight): (IVec3, f64)| {
            let mut areas = vec![0.0; self.values.len()];
            for (y, z) in (-1..=depth).flat_map(|z| (-1..=height).map(move |y| (y, z))) {
                let (mut own, mut next, mut x) = (row(y, z, 0), row(y + direction.y, z + direction.z, direction.x), -2);
                while let Some((&(own_end, a), &(next_end, b))) = own.peek().zip(next.peek()) {
                    let end = own_end.min(next_end);
                    if a != b {
                        [a, b].into_iter().for_each(|region| areas[region as usize] += weight * f64::from(end - x));
                    }
                    x = end;
                    [&mut own, &mut next].into_iter().for_each(|runs| _ = runs.next_if(|run| run.0 == end));
                }
            }
            areas
        };
        let all = parallel::map(crofton::directions().zip(crofton::weights(steps)), along);
        (0..self.values.len()).map(|region| all.iter().map(|areas| areas[region]).sum()).collect()
    }

    /// The y and z of each row, in order.
    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [_, height, depth] = self.dims;
        (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)))
    }
}

fn plane<T: Sample>(header: &Header, samples: &[T], level: Option<Level>) -> Result<PlaneRuns<i64>> {
    if let Some(level) = level {
        let label = |sample: &T| i64::from(level.is_inside(header.rescale.apply(sample.to_f64())));
        return Ok(runs_of(samples, header.dims[0], label));
    }
    check_labels(samples)?;
    Ok(runs_of(samples, header.dims[0], |sample| sample.to_label()))
}

fn runs_of<T>(samples: &[T], width: usize, label: impl Fn(&T) -> i64) -> PlaneRuns<i64> {
    let mut plane = PlaneRuns { rows: vec![0], runs: vec![] };
    for row in samples.chunks(width) {
        let mut end = 0;
        while let Some(region) = row.get(end).map(&label) {
            end += row[end..].iter().position(|sample| label(sample) != region).unwrap_or(width - end);
            plane.runs.push(Run { end: end as u32, region });
        }
        plane.rows.push(plane.runs.len());
    }
    plane
}
