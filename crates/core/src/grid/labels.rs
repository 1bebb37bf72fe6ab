//! The names and colours of labels, and a test that tells a label map from a scan.

use super::{Grid, PlaneBuffer, Sample, with_sample_type};
use crate::error::{Result, bail};
use crate::hint::{LABELS, LEVEL};

/// How far a label may be from a whole number. Writers that scale floats into 16 bits leave errors up to this.
pub const LABEL_TOLERANCE: f64 = 0.05;

/// Refuses samples that are not whole numbers.
#[inline(always)]
pub fn check_labels<T: Sample>(samples: &[T]) -> Result<()> {
    let is_fractional =
        |sample: &T| T::IS_FLOAT && (sample.to_label() as f64 - sample.to_f64()).abs() > LABEL_TOLERANCE;
    if samples.iter().fold(false, |any, sample| any | is_fractional(sample)) {
        let value = samples.iter().find(|sample| is_fractional(sample)).map_or(0.0, |sample| sample.to_f64());
        bail!(
            OptionMismatch,
            "{value} is not a whole number, so this is not a label map; use {LEVEL} in place of {LABELS}"
        );
    }
    Ok(())
}

/// What is known of one value of a label map.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LabelEntry {
    pub value: i128,
    /// The frame that holds this label, in a file that stores overlapping labels in layers.
    pub layer: usize,
    pub name: Option<String>,
    /// In sRGB.
    pub colour: Option<[u8; 3]>,
}

impl Grid<'_> {
    /// Whether integer samples look like intensities, judged on three planes: there are many distinct values,
    /// and neighbours usually differ, but only slightly. Labels form uniform regions, with arbitrary jumps
    /// between them.
    pub fn looks_continuous(&self) -> Result<bool> {
        let [width, _, depth] = self.header.dims;
        let mut planes = PlaneBuffer::default();
        let mut values = foldhash::HashSet::default();
        let mut pairs = 0.0;
        let mut changes = 0.0;
        let mut jumps = 0.0;
        for plane in (1..4).map(|quarter| depth * quarter / 4) {
            self.source.read(plane..plane + 1, &mut planes)?;
            let labels: Vec<i64> = with_sample_type!(self.header.sample_type, T => {
                bytemuck::cast_slice::<u8, T>(planes.bytes()).iter().map(|sample| sample.to_label()).collect()
            });
            for pair in labels.chunks(width).flat_map(|row| row.windows(2)).filter(|pair| !pair.contains(&0)) {
                pairs += 1.0;
                if pair[0] != pair[1] {
                    (changes, jumps) = (changes + 1.0, jumps + pair[0].abs_diff(pair[1]) as f64);
                    values.insert(pair[0]);
                }
            }
        }
        let range = values.iter().max().zip(values.iter().min()).map_or(0.0, |(max, min)| max.abs_diff(*min) as f64);
        // The third test rules out grids in which nearly every sample has a unique value, which are labels too.
        Ok(values.len() > 32
            && changes > 0.6 * pairs
            && changes > 1.5 * values.len() as f64
            && jumps / changes < range / 5.0)
    }
}
