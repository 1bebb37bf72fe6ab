//! Numbers at fixed offsets of a binary header.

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

    /// Three consecutive `f32` values.
    pub fn vector(self, offset: usize) -> glam::DVec3 {
        [0, 4, 8].map(|step| f64::from(self.f32(offset + step))).into()
    }
}
