//! What a label map says of its values, and how it differs from a scan.

use super::{Grid, PlaneBuffer, Sample, with_sample_type};
use crate::error::Result;

/// What is known of one value of a label map.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LabelEntry {
    pub value: i128,
    /// The frame that has it, where labels overlap.
    pub layer: usize,
    pub name: Option<String>,
    /// In sRGB.
    pub colour: Option<[u8; 3]>,
}

impl Grid<'_> {
    /// Whether whole numbers behave like intensities on a few planes: there are many, neighbours mostly
    /// differ, and they differ by little. Labels come in patches, and jump by any amount.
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
        // Where every sample has a number of its own, they are labels too.
        Ok(values.len() > 32
            && changes > 0.6 * pairs
            && changes > 1.5 * values.len() as f64
            && jumps / changes < range / 5.0)
    }
}
