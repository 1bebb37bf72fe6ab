//! What a raw file cannot say of itself.

use crate::pipeline::require;
use isomarch_core::error::{Result, error};
use isomarch_core::grid::SampleType;
use isomarch_core::hint::{DTYPE, SHAPE};
use isomarch_formats::grid::Raw;

/// The layout of a file that holds samples alone.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RawLayout {
    /// Two to four sizes: x, which runs fastest, then y, z and frames.
    pub shape: Vec<usize>,
    /// The sample type by its NumPy name, such as `uint8`, `int16` or `float32`.
    pub dtype: String,
    /// The samples are big-endian.
    pub big_endian: bool,
    /// How many bytes come before the samples. Without it, the file must hold nothing else.
    pub offset: Option<u64>,
}

impl RawLayout {
    /// Little-endian samples that fill the file.
    pub fn new(shape: &[usize], dtype: &str) -> Self {
        Self { shape: shape.into(), dtype: dtype.into(), big_endian: false, offset: None }
    }

    pub(super) fn resolved(&self) -> Result<Raw> {
        require((2..=4).contains(&self.shape.len()) && !self.shape.contains(&0), SHAPE, "two to four sizes")?;
        let sample_type = SampleType::named(&self.dtype).map_err(|known| error!(InvalidOptions, "{DTYPE}: {known}"))?;
        Ok(Raw { shape: self.shape.clone(), sample_type, big_endian: self.big_endian, offset: self.offset })
    }
}
