//! Tells a label map that does not say so by its samples: whole numbers, in patches that end abruptly.
//!
//! It looks at some rows of each slab. In a label map most neighbours are equal, and few samples lie between their two
//! neighbours, as they would on a blurred edge.

use super::{LABEL_TOLERANCE, Rescale, Sample};

/// So many pairs of a slab are enough.
const PAIRS: u64 = 1 << 12;
/// Rows are taken this far apart, a prime, so that a few are spread over the slab.
const STRIDE: usize = 7919;

/// Counts along some rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Patchiness {
    has_fractions: bool,
    /// Neighbours of which neither is 0.
    pairs: u64,
    /// Those of them that differ.
    changes: u64,
    /// Samples that lie strictly between their two neighbours, as on a blurred edge.
    ramps: u64,
    /// The sums of the differences, and of their squares.
    jumps: [f64; 2],
}

impl Patchiness {
    #[inline(always)]
    pub fn of<T: Sample>(samples: &[T], width: usize, rescale: Rescale) -> Self {
        let (mut found, rows) = (Self::default(), samples.len() / width);
        let stride = if rows.is_multiple_of(STRIDE) { 1 } else { STRIDE };
        for row in (0..rows).map(|row| &samples[row * stride % rows * width..][..width]) {
            let is_blank =
                row.iter().fold(rescale.apply(row[0].to_f64()) == 0.0, |is, &sample| is & (sample == row[0]));
            if !is_blank {
                found.add_row(&mut row.iter().map(|sample| rescale.apply(sample.to_f64())));
            }
            if found.pairs >= PAIRS || found.has_fractions {
                break;
            }
        }
        found
    }

    fn add_row(&mut self, values: &mut dyn Iterator<Item = f64>) {
        let [mut first, mut second] = [f64::NAN; 2];
        for value in values {
            let label = value.round();
            // A small value that is not zero is no label, but may be all that a field of small values has.
            self.has_fractions |= (value - label).abs() > if label == 0.0 { 1e-6 } else { LABEL_TOLERANCE };
            if second * label > 0.0 {
                let jump = (label - second).abs();
                (self.pairs, self.changes) = (self.pairs + 1, self.changes + u64::from(jump > 0.0));
                self.jumps = [self.jumps[0] + jump, self.jumps[1] + jump * jump];
            }
            self.ramps += u64::from((second - first) * (label - second) > 0.0);
            [first, second] = [second, label];
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.has_fractions |= other.has_fractions;
        self.pairs += other.pairs;
        self.changes += other.changes;
        self.ramps += other.ramps;
        self.jumps = [0, 1].map(|power| self.jumps[power] + other.jumps[power]);
    }

    /// For samples that run from 0 or 1 up to `max`.
    pub fn is_of_labels(&self, max: f64) -> bool {
        /// With more values than this, small steps are those of a slope that has been rounded.
        const FEW_LABELS: f64 = 16.0;
        let (changes, typical_jump) = (self.changes as f64, self.jumps[1] / self.jumps[0]);
        let changing = changes / self.pairs.max(1) as f64;
        let is_abrupt = self.changes == 0
            || max <= FEW_LABELS
            || typical_jump >= max / 4.0
            || (typical_jump >= 3.0 && changing < 0.15);
        !self.has_fractions && max > 1.5 && changing < 0.4 && self.ramps as f64 <= 0.3 * changes && is_abrupt
    }
}
