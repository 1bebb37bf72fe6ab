//! Headerless samples, whose layout the user describes.

use super::axes::Array;
use super::payload::Payload;
use super::request::{Raw, Request};
use crate::Input;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Grid;
use isomarch_core::hint::{DTYPE, OFFSET, SHAPE};

impl Raw {
    pub(super) fn open(&self, input: &Input, request: &Request) -> Result<Grid<'static>> {
        let array = Array { shape: &self.shape, first_is_fastest: true, sample_type: self.sample_type };
        let (header, frames) = array.header(request, "xyz")?;
        let offset = self.offset.unwrap_or(0);
        let needed = header.bytes().saturating_mul(frames.count as u64);

        // Raw samples can start like gzip by chance. If the file has exactly the size needed, take it as raw.
        let stored = input.clone().undecoded().skip(offset);
        let input = if stored.size_limit() == needed { stored } else { input.clone().skip(offset) };
        // A user who gives an offset knows the layout, and may intend to leave trailing bytes unread.
        let is_exact = self.offset.is_none();
        let held = input.size_limit();
        if is_exact && input.plain_file().is_some() && held > needed {
            bail!(
                OptionMismatch,
                "the samples need {needed} bytes, but the file holds {held}; check {SHAPE} and {DTYPE}, \
                 or skip a header with {OFFSET} {}",
                held - needed
            );
        }
        Payload { is_exact, ..Payload::new(input, self.big_endian, frames) }.open(header)
    }
}
