//! The contour of each label of a section.

use std::collections::BTreeMap;

use glam::{DAffine2, DVec2};

use super::{ContourSettings, Region};
use crate::contour::Contour;
use crate::error::Result;
use crate::grid::{Level, PlaneBuffer, Sample, SampleType, Section, check_labels, with_sample_type};
use crate::parallel;

impl ContourSettings {
    /// In the section's indices, by rising value. Each is the contour that the label's mask would have.
    pub fn trace_labels(
        self,
        section: &Section,
        is_wanted: &(dyn Fn(i128) -> bool + Sync),
    ) -> Result<Vec<(i128, Contour)>> {
        let labels: Vec<i64> = with_sample_type!(section.sample_type, T => {
            let samples: &[T] = bytemuck::cast_slice(section.samples.bytes());
            check_labels(samples)?;
            samples.iter().map(|sample| sample.to_label()).collect()
        });
        let value = |label: i64| section.sample_type.label_value(label);
        let boxes =
            boxes(&labels, section.dims).into_iter().filter(|&(label, _)| label != 0 && is_wanted(value(label)));
        let mut contours = parallel::map(boxes, |(label, [[left, bottom], [right, top]])| {
            let rows = labels.chunks(section.dims[0]).take(top).skip(bottom);
            let flags = rows.flat_map(|row| &row[left..right]).map(|&each| u8::from(each == label));
            let (samples, dims) = (PlaneBuffer::of(Vec::from_iter(flags)), [right - left, top - bottom]);
            let mask = Section { samples, sample_type: SampleType::U8, dims, function: None, ..*section };
            let (mut contour, _) = self.trace(&mask, Region::Inside(Level::OF_LABELS));
            contour.transform(DAffine2::from_translation(DVec2::new(left as f64, bottom as f64)));
            (value(label), contour)
        });
        contours.sort_by_key(|&(value, _)| value);
        Ok(contours)
    }
}

/// For each label, the first column and row and those just past the last, with a sample to spare where there is one.
fn boxes(labels: &[i64], [width, height]: [usize; 2]) -> BTreeMap<i64, [[usize; 2]; 2]> {
    let mut boxes = BTreeMap::new();
    for (y, row) in labels.chunks(width).enumerate() {
        let mut x = 0usize;
        for run in row.chunk_by(|a, b| a == b) {
            let own @ [first, end] =
                [[x.saturating_sub(1), y.saturating_sub(1)], [width.min(x + run.len() + 1), height.min(y + 2)]];
            let [[left, _], [right, top]] = boxes.entry(run[0]).or_insert(own);
            (*left, *right, *top) = (first[0].min(*left), end[0].max(*right), end[1]);
            x += run.len();
        }
    }
    boxes
}
