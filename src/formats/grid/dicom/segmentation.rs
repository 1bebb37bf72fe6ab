//! DICOM segmentations, which have a frame for each segment on each plane.

use dicom_dictionary_std::tags;

use super::image::{DataSet, Slice, items, number, text};
use crate::error::{Result, bail};
use crate::formats::grid::{Request, stack};
use crate::grid::{Content, Grid, Header, LabelEntry, SampleType};
use crate::parallel;

pub struct Segments {
    labels: Vec<LabelEntry>,
    is_fractional: bool,
}

impl Segments {
    /// `None` for an image, and for a segmentation that is a plain label map.
    pub fn of(object: &DataSet) -> Option<Self> {
        let kind = text(object, tags::SEGMENTATION_TYPE).filter(|kind| kind != "LABELMAP")?;
        let label = |segment: &DataSet| {
            Some(LabelEntry {
                value: number(segment, tags::SEGMENT_NUMBER)? as i128,
                layer: 0,
                name: text(segment, tags::SEGMENT_LABEL),
                colour: None,
            })
        };
        Some(Self {
            labels: items(object, tags::SEGMENT_SEQUENCE).iter().filter_map(label).collect(),
            is_fractional: kind == "FRACTIONAL",
        })
    }

    /// Gives one label map if no segments overlap, and otherwise one layer per segment.
    pub fn open(mut self, header: Header, planes: Vec<Vec<Slice>>, request: &Request) -> Result<Grid<'static>> {
        let is_known = |slice: &Slice| self.labels.iter().any(|label| label.value == slice.segment as i128);
        if header.sample_type != SampleType::U8 || !planes.iter().flatten().all(is_known) {
            bail!(Malformed, "a frame is not of bits or bytes, or belongs to no segment; the file is corrupt");
        }
        let samples = header.plane_samples();
        let overlaps = |slices: &Vec<Slice>| paint(slices.iter(), &mut vec![0; samples], false);
        let overlaps = parallel::map(planes.iter().filter(|slices| slices.len() > 1), overlaps)
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let is_layered = self.is_fractional || overlaps.contains(&true);
        if is_layered {
            self.labels.iter_mut().enumerate().for_each(|(layer, label)| label.layer = layer);
        }
        let frames = if is_layered { self.labels.len() } else { 1 };
        let only = Some(self.labels[request.frame_of(frames)?].value as usize).filter(|_| is_layered);
        let content = if self.is_fractional { Content::Intensities } else { Content::Labels };
        let header = Header { sample_type: SampleType::U16, frames, content, labels: self.labels, ..header };
        Ok(stack::of_planes(header, move |plane, bytes| {
            let slices = planes[plane].iter().filter(|slice| only.is_none_or(|segment| slice.segment == segment));
            paint(slices, bytemuck::cast_slice_mut(bytes), self.is_fractional).map(drop)
        }))
    }
}

/// Paints the frames into one plane, as segment numbers or, with `keeps_values`, as their own values. Returns
/// whether any overlap.
fn paint<'a>(slices: impl Iterator<Item = &'a Slice>, plane: &mut [u16], keeps_values: bool) -> Result<bool> {
    let mut mask = vec![0; plane.len()];
    let mut overlaps = false;
    plane.fill(0);
    for slice in slices {
        slice.read(&mut mask)?;
        for (sample, &value) in plane.iter_mut().zip(&mask).filter(|(_, value)| **value != 0) {
            overlaps |= *sample != 0;
            *sample = if keeps_values { value.into() } else { slice.segment as u16 };
        }
    }
    Ok(overlaps)
}
