//! Measures what is inside as the planes of a volume pass, to tell which step has left nothing of it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use fearless_simd::{Level, dispatch};

use super::region::Interval;
use super::volume::NewPlane;
use isomarch_core::grid::{Header, Sample, with_sample_type};
use isomarch_core::parallel::lock;

/// What counts as inside.
#[derive(Clone, Copy)]
pub enum Counted {
    Values(Interval),
    /// Every label but 0.
    Labels,
    Region,
}

pub struct InsideVolume {
    header: Header,
    counted: Counted,
    /// For each plane that has passed, how many samples are inside.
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
                count_within::<T>(plane.samples(), interval, header)
            }),
            Counted::Labels => self.add_labels(plane.samples(), self.cell(z)),
            Counted::Region => {
                dispatch!(Level::new(), _ => plane.samples::<u8>().iter().map(|&flag| u32::from(flag)).sum::<u32>())
                    .into()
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

    /// The volume that a sample of this plane stands for.
    fn cell(&self, z: usize) -> f64 {
        let placement = &self.header.placement;
        let gap = (placement.plane_origin(z as isize + 1) - placement.plane_origin(z as isize - 1)) / 2.0;
        placement.affine.matrix3.x_axis.cross(placement.affine.matrix3.y_axis).dot(gap).abs()
    }

    /// It is known once every plane has passed.
    pub fn total(&self) -> Option<f64> {
        lock(&self.amounts).iter().enumerate().map(|(z, amount)| Some((*amount)? * self.cell(z))).sum()
    }

    pub fn labels(&self) -> BTreeMap<i64, f64> {
        lock(&self.labels).clone()
    }
}

fn count_within<T: Sample>(samples: &[T], interval: Interval, header: &Header) -> f64 {
    let [low, high] = interval.stored_range::<T>(header.rescale);
    dispatch!(Level::new(), _ => samples.iter().map(|&sample| u32::from((low <= sample) & (sample <= high))).sum::<u32>()).into()
}
