//! One bit a sample: set where the sample is inside.

use fearless_simd::prelude::*;
use half::f16;

use crate::grid::Sample;

/// The layout of a plane of bits with its padding: sample (x, y) is bit x + 1 of row y + 1.
#[derive(Debug, Clone, Copy)]
pub struct BitPlane {
    pub width: usize,
    pub height: usize,
    pub row_words: usize,
}

impl BitPlane {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, height, row_words: (width + 2).div_ceil(64) }
    }

    /// One word more than the rows need, so that every word has a next one to shift bits from.
    pub fn words(self) -> usize {
        self.row_words * (self.height + 2) + 1
    }
}

/// Each bit's neighbour along x.
#[inline(always)]
pub fn shifted(word: u64, next: u64) -> u64 {
    word >> 1 | next << 63
}

pub trait Classify: Sample {
    /// A bit for each sample within the range, and one for each that is NaN.
    fn masks<S: Simd>(simd: S, samples: &[Self; 64], range: [Self; 2]) -> (u64, u64);
}

macro_rules! classify_natively {
    ($($type:ty => $vector:ident),*) => {$(
        impl Classify for $type {
            #[inline(always)]
            fn masks<S: Simd>(simd: S, samples: &[Self; 64], [low, high]: [Self; 2]) -> (u64, u64) {
                let mut inside = 0;
                let mut missing = 0;
                for (run, lanes) in samples.chunks_exact(S::$vector::LEN).enumerate() {
                    let values = S::$vector::from_slice(simd, lanes);
                    inside |= (values.simd_ge(low) & values.simd_le(high)).to_bitmask() << (run * S::$vector::LEN);
                    if Self::IS_FLOAT {
                        missing |= values.simd_ne(values).to_bitmask() << (run * S::$vector::LEN);
                    }
                }
                (inside, missing)
            }
        }
    )*};
}
classify_natively!(u8 => u8s, i8 => i8s, u16 => u16s, i16 => i16s, u32 => u32s, i32 => i32s, u64 => u64s, i64 => i64s);
classify_natively!(f32 => f32s, f64 => f64s);

impl Classify for f16 {
    /// Compares ranks as integers, since few processors compare half floats. NaNs rank beyond the infinities.
    #[inline(always)]
    fn masks<S: Simd>(simd: S, samples: &[Self; 64], range: [Self; 2]) -> (u64, u64) {
        let rank = |value: Self| value.to_bits() as i16 ^ (value.to_bits() as i16 >> 15 & i16::MAX);
        let mut ranks = [0; 64];
        for (slot, &sample) in ranks.iter_mut().zip(samples) {
            *slot = rank(sample);
        }
        let numbers = i16::masks(simd, &ranks, [Self::NEG_INFINITY, Self::INFINITY].map(rank)).0;
        (i16::masks(simd, &ranks, range.map(rank)).0, !numbers)
    }
}

/// Fills in the bits of whole rows of samples, and returns how many samples are missing.
#[inline(always)]
pub fn classify_rows<S: Simd, T: Classify>(
    simd: S,
    samples: &[T],
    range: [T; 2],
    lattice: BitPlane,
    bits: &mut [u64],
) -> u64 {
    let (whole_words, rest) = (lattice.width / 64, lattice.width % 64);
    let mut missing = 0;
    for (row, words) in samples.chunks_exact(lattice.width).zip(bits.chunks_exact_mut(lattice.row_words)) {
        let mut carry = 0;
        for (run, word) in row.as_chunks().0.iter().zip(&mut *words) {
            let (inside, nan) = T::masks(simd, run, range);
            (*word, carry) = (inside << 1 | carry, inside >> 63);
            missing += u64::from(nan.count_ones());
        }
        let mut inside = 0;
        let mut nan = 0;
        if rest > 0 {
            // The row's last 64 samples, of which only the last `rest` are new.
            let mut padded = [T::zeroed(); 64];
            let run = row.last_chunk().unwrap_or_else(|| {
                padded[64 - rest..].copy_from_slice(row);
                &padded
            });
            (inside, nan) = T::masks(simd, run, range);
            (inside, nan) = (inside >> (64 - rest), nan >> (64 - rest));
        }
        words[whole_words] = inside << 1 | carry;
        missing += u64::from(nan.count_ones());
    }
    missing
}

#[cfg(test)]
pub mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::grid::{SampleType, with_sample_type};

    /// Every set of vector instructions that this processor has.
    pub fn vector_levels() -> Vec<Level> {
        let best = Level::new();
        let mut levels = vec![Level::baseline(), best];
        #[cfg(target_arch = "x86_64")]
        levels.extend(best.as_sse4_2().map(Level::Sse4_2).into_iter().chain(best.as_avx2().map(Level::Avx2)));
        levels.dedup_by_key(|level| std::mem::discriminant(level));
        levels
    }

    fn matches_plain_comparison<T: Classify>(level: Level, width: usize, random: &mut fastrand::Rng) {
        let mut samples = vec![T::zeroed(); width * 3];
        random.fill(bytemuck::cast_slice_mut(&mut samples));
        let mut ranks = [0; 2].map(|_| random.i128(T::RANKS.0..=T::RANKS.1));
        ranks.sort();
        let range = ranks.map(T::from_rank);
        (samples[0], samples[width]) = (range[0], range[1]);

        let lattice = BitPlane::new(width, 3);
        let (mut bits, mut expected) = (vec![0; lattice.words()], vec![0; lattice.words()]);
        let missing = dispatch!(level, simd => classify_rows(simd, &samples, range, lattice, &mut bits));
        for (index, sample) in samples.iter().enumerate() {
            let (x, y) = (index % width + 1, index / width);
            expected[y * lattice.row_words + x / 64] |= u64::from((range[0]..=range[1]).contains(sample)) << (x % 64);
        }
        assert_eq!(bits, expected, "{} of width {width} with {level:?}", std::any::type_name::<T>());
        assert_eq!(missing as usize, samples.iter().filter(|sample| sample.to_f64().is_nan()).count());
    }

    #[test]
    fn every_vector_width_matches_plain_comparison() {
        let mut random = fastrand::Rng::with_seed(1);
        for level in vector_levels() {
            for (sample_type, width) in SampleType::all().flat_map(|each| (1..200).map(move |width| (each, width))) {
                with_sample_type!(sample_type, T => matches_plain_comparison::<T>(level, width, &mut random));
            }
        }
    }
}
