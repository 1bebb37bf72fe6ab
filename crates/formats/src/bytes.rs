//! Numbers at fixed offsets of a binary header.

use isomarch_core::grid::{Sample, SampleType, with_sample_type};

/// The caller has checked that the header is long enough for the offsets that it asks for.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub bytes: &'a [u8],
    pub big_endian: bool,
}

macro_rules! getters {
    ($($type:ident),*) => {$(
        pub fn $type(self, offset: usize) -> $type {
            let bytes = *self.bytes[offset..].first_chunk().expect("the header's length was checked");
            if self.big_endian { $type::from_be_bytes(bytes) } else { $type::from_le_bytes(bytes) }
        }
    )*};
}

impl Fields<'_> {
    getters!(u16, i16, u32, i32, u64, i64, f32, f64);

    /// All the bytes as samples of one type.
    pub fn numbers(self, sample_type: SampleType) -> Vec<f64> {
        let is_swapped = self.big_endian != cfg!(target_endian = "big");
        with_sample_type!(sample_type, T => Vec::from_iter(self.bytes.chunks_exact(size_of::<T>()).map(|bytes| {
            let mut sample = bytemuck::pod_read_unaligned::<T>(bytes);
            if is_swapped {
                bytemuck::bytes_of_mut(&mut sample).reverse();
            }
            Sample::to_f64(sample)
        })))
    }

    /// Three consecutive `f32` values.
    pub fn vector(self, offset: usize) -> glam::DVec3 {
        [0, 4, 8].map(|step| f64::from(self.f32(offset + step))).into()
    }
}
