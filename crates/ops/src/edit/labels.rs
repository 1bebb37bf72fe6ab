//! Label maps, and the choice among labels that compete for a sample.

use std::ops::Range;
use std::sync::Arc;

use super::edges::changed_edges;
use super::inside_volume::{Counted, InsideVolume};
use super::region::Region;
use super::volume::{Filter, NewPlane, Slab, Volume, strips};
use isomarch_core::error::Result;
use isomarch_core::grid::{Crossing, Header, Sample, SampleType, check_labels, with_sample_type};
use isomarch_core::parallel;

/// Its samples are `i64`.
#[derive(Clone)]
pub struct Labels<'a>(pub Volume<'a>);

impl<'a> Labels<'a> {
    /// The values must have no slope or intercept.
    pub fn of(values: &Volume<'a>) -> Self {
        Self(cast(values, SampleType::I64))
    }

    pub fn to_values(&self, sample_type: SampleType) -> Volume<'a> {
        cast(&self.0, sample_type)
    }

    pub fn inside_volume(&self) -> Arc<InsideVolume> {
        self.0.inside_volume(|header| InsideVolume::new(header, Counted::Labels))
    }

    /// Samples outside the region become 0.
    pub fn within(&self, region: &Region<'a>) -> Self {
        Self(Volume::new(self.0.header().clone(), &[&self.0, &region.0], Within(self.0.has_crossings())))
    }
}

fn cast<'a>(volume: &Volume<'a>, to: SampleType) -> Volume<'a> {
    let header = Header { sample_type: to, ..volume.header().clone() };
    Volume::new(header, &[volume], Cast { to, gives_crossings: volume.has_crossings() })
}

/// From or to `i64`.
struct Cast {
    to: SampleType,
    gives_crossings: bool,
}

impl Filter for Cast {
    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        let cast = |(z, plane): (isize, &mut NewPlane)| {
            let from = inputs[0].plane(z);
            plane.crossings = from.crossings.clone();
            if self.to == SampleType::I64 {
                return with_sample_type!(inputs[0].header.sample_type, T => {
                    plane.samples_mut().iter_mut().zip(from.samples::<T>()).for_each(|(label, sample)| *label = sample.to_label());
                    check_labels(from.samples::<T>())
                });
            }
            with_sample_type!(self.to, T => {
                for (sample, &label) in plane.samples_mut::<T>().iter_mut().zip(from.samples::<i64>()) {
                    *sample = if T::IS_FLOAT { Sample::from_f64(label as f64) } else { T::from_rank(label.into()) };
                }
            });
            Ok(())
        };
        parallel::map((first..).zip(output), cast).into_iter().collect()
    }

    fn gives_crossings(&self) -> bool {
        self.gives_crossings
    }
}

/// With whether the labels have crossings. An edge that the region cuts has none, and so is cut halfway.
struct Within(bool);

impl Filter for Within {
    fn apply(&self, inputs: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        parallel::for_each((first..).zip(output), |(z, plane)| {
            let (labels, flags) = (inputs[0].plane(z), inputs[1].plane(z).samples::<u8>());
            plane.crossings = labels.crossings.clone();
            for (kept, label, &flag) in itertools::izip!(plane.samples_mut::<i64>(), labels.samples::<i64>(), flags) {
                *kept = label * i64::from(flag);
            }
        });
        Ok(())
    }

    fn gives_crossings(&self) -> bool {
        self.0
    }
}

/// The label with the greatest score at a sample.
#[derive(Clone, Copy, Default)]
pub struct Winner {
    label: i64,
    score: f32,
    second: f32,
}

impl Winner {
    /// Each label is offered once at most. Of equal scores, the first wins.
    #[inline(always)]
    pub fn offer(&mut self, label: i64, score: f32) {
        if score > self.score {
            *self = Self { label, score, second: self.score };
        } else if score > self.second {
            self.second = score;
        }
    }
}

/// Fills planes of labels with the winners that `compete` finds, a strip of so many rows at a time. It gets the rows
/// and the planes of the strip, which has one plane more than the output. Each crossing lies where two scores are
/// equal.
pub fn fill_with_winners(
    dims: [usize; 3],
    first: isize,
    output: &mut [NewPlane],
    rows: usize,
    compete: impl Fn(Range<usize>, Range<usize>, &mut [&mut [Winner]]) + Sync,
) {
    let planes = first as usize..dims[2].min(first as usize + output.len() + 1);
    let mut winners = parallel::map(planes.clone(), |_| vec![Winner::default(); dims[0] * dims[1]]);
    parallel::for_each(strips(winners.iter_mut().map(Vec::as_mut_slice), dims, rows), |(rows, mut winners)| {
        compete(rows, planes.clone(), &mut winners);
    });
    parallel::for_each(output.iter_mut().enumerate(), |(index, plane)| {
        let (here, above) = (&winners[index], winners.get(index + 1).unwrap_or(&winners[index]));
        plane.samples_mut().iter_mut().zip(here).for_each(|(label, winner)| *label = winner.label);
        let edges = changed_edges(plane.samples(), &Vec::from_iter(above.iter().map(|winner| winner.label)), dims[0]);
        plane.crossings = Arc::new([0, 1, 2].map(|axis| {
            let ends = [&here[1..], &here[dims[0]..], above][axis];
            Vec::from_iter(edges[axis].iter().map(|&start| {
                let [from, to] = [here, ends].map(|side| side[start as usize].score - side[start as usize].second);
                Crossing { start, fraction: if from + to > 0.0 { from / (from + to) } else { 0.5 }, gradient: [0.0; 3] }
            }))
        }));
    });
}
