//! Measures what is inside as the planes of a volume pass, so that each step can say what it changed.

use std::collections::BTreeMap;
use std::sync::Mutex;

use fearless_simd::{Level, dispatch};

use super::region::Interval;
use super::volume::NewPlane;
use crate::grid::{Header, with_sample_type};
use crate::march::{Classify, SetBits, crossing_fraction};
use crate::parallel::lock;

/// What counts as inside.
#[derive(Clone, Copy)]
pub enum Counted {
    Values(Interval),
    /// Every label but 0.
    Labels,
    /// The samples of a region, as far as its crossings.
    Region,
}

pub struct InsideVolume {
    header: Header,
    counted: Counted,
    /// For each plane that has passed, how many samples' worth is inside.
    amounts: Mutex<Vec<Option<f64>>>,
    /// The volume of each label.
    labels: Mutex<BTreeMap<i64, f64>>,
}

impl InsideVolume {
    pub fn new(header: &Header, counted: Counted) -> Self {
        Self { header: header.clone(), counted, amounts: vec![None; header.dims[2]].into(), labels: Mutex::default() }
    }

    pub(super) fn add(&self, z: usize, plane: &NewPlane) {
        if lock(&self.amounts)[z].is_some() {
            return;
        }
        let header = &self.header;
        let amount = match self.counted {
            Counted::Values(interval) => with_sample_type!(header.sample_type, T => {
                amount_within::<T>(plane.samples(), interval, header)
            }),
            Counted::Labels => self.add_labels(plane.samples(), self.cell(z)),
            Counted::Region => {
                let inside = plane.samples::<u8>();
                // A sample stands for the row as far as the middles of its edges.
                let beyond_middles = plane.crossings[0].iter().map(|crossing| {
                    let outwards = if inside[crossing.start as usize] == 1 { 1.0 } else { -1.0 };
                    outwards * (f64::from(crossing.fraction) - 0.5)
                });
                let count = dispatch!(Level::new(), _ => inside.iter().map(|&flag| u32::from(flag)).sum::<u32>());
                f64::from(count) + beyond_middles.sum::<f64>()
            }
        };
        lock(&self.amounts)[z] = Some(amount);
    }

    fn add_labels(&self, samples: &[i64], cell: f64) -> f64 {
        let mut counts = foldhash::HashMap::<i64, f64>::default();
        for run in samples.chunk_by(|a, b| a == b).filter(|run| run[0] != 0) {
            *counts.entry(run[0]).or_default() += run.len() as f64;
        }
        let labels = &mut *lock(&self.labels);
        counts.iter().for_each(|(&label, count)| *labels.entry(label).or_default() += count * cell);
        counts.values().sum()
    }

    /// What a sample of this plane stands for: a volume, or an area in a flat grid.
    fn cell(&self, z: usize) -> f64 {
        let Header { placement, dims, .. } = &self.header;
        let steps = placement.affine.matrix3;
        let thickness = dims.iter().position(|&side| side == 1).map_or(1.0, |axis| steps.col(axis).length());
        let gap = (placement.plane_origin(z as isize + 1) - placement.plane_origin(z as isize - 1)) / 2.0;
        steps.x_axis.cross(steps.y_axis).dot(gap).abs() / thickness
    }

    /// It is known once every plane has passed.
    pub fn total(&self) -> Option<f64> {
        lock(&self.amounts).iter().enumerate().map(|(z, amount)| Some((*amount)? * self.cell(z))).sum()
    }

    pub fn labels(&self) -> BTreeMap<i64, f64> {
        lock(&self.labels).clone()
    }
}

/// As for a region, with crossings that are interpolated here.
fn amount_within<T: Classify>(samples: &[T], interval: Interval, header: &Header) -> f64 {
    let (range, ends) = (interval.stored_range::<T>(header.rescale), interval.stored_ends(header.rescale));
    let (mut count, mut beyond_middles) = (0, 0.0);
    dispatch!(Level::new(), simd => {
        for row in samples.chunks(header.dims[0]) {
            let mut last_flag = u64::from(range[0] <= row[0] && row[0] <= range[1]);
            for (first, run) in (0..).step_by(64).zip(row.chunks(64)) {
                let within_run = u64::MAX >> (64 - run.len());
                let flags = within_run & match run.as_array() {
                    Some(whole) => T::masks(simd, whole, range).0,
                    None => T::masks(simd, &std::array::from_fn(|lane| run[lane.min(run.len() - 1)]), range).0,
                };
                count += flags.count_ones();
                for bit in SetBits((flags ^ (flags << 1 | last_flag)) & within_run) {
                    let [inner, outer] = if flags >> bit & 1 == 1 { [0, 1] } else { [1, 0] }.map(|back| row[first + bit - back].to_f64());
                    beyond_middles += crossing_fraction(ends[usize::from(outer > ends[0])], inner, outer) - 0.5;
                }
                last_flag = flags >> 63;
            }
        }
    });
    f64::from(count) + beyond_middles
}
