//! Predictors, which store each sample as its difference from the one to its left.

use bytemuck::Pod;

use super::layout::Layout;
use super::page::Page;
use super::tag;
use isomarch_core::error::{Result, bail};

#[derive(Clone, Copy, PartialEq)]
pub enum Predictor {
    None,
    Horizontal,
    FloatingPoint,
}

impl Predictor {
    pub fn of(page: &Page, layout: Layout) -> Result<Self> {
        match page.integer_or(tag::PREDICTOR, 1)? {
            0 | 1 => Ok(Self::None),
            2 if !layout.is_packed() => Ok(Self::Horizontal),
            3 if layout.sample_type.is_float() => Ok(Self::FloatingPoint),
            other => bail!(
                Unsupported,
                "Predictor {other} is not read for these {}-bit samples; save the image without a predictor",
                layout.bits
            ),
        }
    }

    /// Turns a stored row of `stride` samples a pixel into samples in the machine's byte order.
    pub fn undo(self, row: &mut [u8], layout: Layout, stride: usize, big_endian: bool) {
        let size = layout.sample_type.size();
        let mut big_endian = big_endian;
        if self == Self::FloatingPoint {
            // The row holds the top byte of every sample, then the next byte of each, and so on.
            accumulate(row, stride, u8::wrapping_add);
            let planes = row.to_vec();
            for (byte, plane) in planes.chunks_exact(planes.len() / size).enumerate() {
                row.chunks_exact_mut(size).zip(plane).for_each(|(sample, &value)| sample[byte] = value);
            }
            big_endian = true;
        }
        if big_endian != cfg!(target_endian = "big") {
            layout.sample_type.swap_bytes(row);
        }
        match (self, size) {
            (Self::Horizontal, 1) => accumulate(row, stride, u8::wrapping_add),
            (Self::Horizontal, 2) => accumulate(row, stride, u16::wrapping_add),
            (Self::Horizontal, 4) => accumulate(row, stride, u32::wrapping_add),
            (Self::Horizontal, _) => accumulate(row, stride, u64::wrapping_add),
            _ => {}
        }
    }
}

fn accumulate<T: Pod>(row: &mut [u8], stride: usize, add: impl Fn(T, T) -> T) {
    let samples: &mut [T] = bytemuck::cast_slice_mut(row);
    (stride..samples.len()).for_each(|index| samples[index] = add(samples[index], samples[index - stride]));
}
