//! The values of a node. Inactive ones may be left out, and the rest compressed.

use std::borrow::Cow;
use std::io::Read;

use half::f16;

use super::blosc;
use super::cursor::Cursor;
use isomarch_core::error::{Result, bail};

const ZIP: u32 = 1;
const ACTIVE_MASK: u32 = 2;
const BLOSC: u32 = 4;

/// How the values of one grid are stored.
#[derive(Clone, Copy)]
pub struct Coding {
    pub compression: u32,
    /// The size in bytes of a value that stands alone.
    pub size: usize,
    /// Whether those in arrays are saved as half floats.
    pub is_halved: bool,
    pub background: f32,
}

/// The values of a node, found but not yet decoded.
pub struct Packed<'a> {
    coding: Coding,
    active: &'a [u8],
    /// `None` if all values are stored. Else the two that an inactive one may have, and the bits that choose.
    inactive: Option<([f32; 2], &'a [u8])>,
    bytes: &'a [u8],
    is_compressed: bool,
    /// Of the bytes, once they are decoded.
    length: usize,
}

pub fn is_set(mask: &[u8], index: usize) -> bool {
    mask.get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 == 1)
}

fn float(bytes: &[u8]) -> f32 {
    match *bytes {
        [a, b] => f16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]),
        _ => f64::from_le_bytes(bytemuck::pod_read_unaligned(bytes)) as f32,
    }
}

impl Coding {
    pub fn value(self, cursor: &mut Cursor) -> Result<f32> {
        cursor.take(self.size).map(float)
    }

    fn stored_size(self) -> usize {
        if self.is_halved { 2 } else { self.size }
    }

    /// `active` has a bit for each value.
    pub fn values<'a>(self, cursor: &mut Cursor<'a>, active: &'a [u8]) -> Result<Packed<'a>> {
        let (kind, background) = (cursor.u8()?, self.background);
        let choices = match kind {
            0 | 6 => [background; 2],
            1 | 3 => [-background, background],
            2 | 4 => [self.value(cursor)?, background],
            5 => [self.value(cursor)?, self.value(cursor)?],
            _ => bail!(Malformed, "a node has the unknown coding {kind}; save the file again"),
        };
        let choice = cursor.take(if (3..=5).contains(&kind) { active.len() } else { 0 })?;
        let inactive = (self.compression & ACTIVE_MASK != 0 && kind != 6).then_some((choices, choice));
        let count = inactive.map_or(8 * active.len(), |_| active.iter().map(|byte| byte.count_ones() as usize).sum());
        let length = count * self.stored_size();
        // A size that is not positive is that of bytes which would not shrink.
        let has_size = self.compression & (ZIP | BLOSC) != 0 && !(self.is_halved && count == 0);
        let size = if has_size { cursor.i64()? } else { -(length as i64) };
        let bytes = cursor.take(size.unsigned_abs() as usize)?;
        Ok(Packed { coding: self, active, inactive, bytes, is_compressed: size > 0, length })
    }
}

impl Packed<'_> {
    pub fn decode(&self) -> Result<Vec<f32>> {
        let mut bytes = Cow::from(self.bytes);
        if self.is_compressed && self.coding.compression & BLOSC != 0 {
            bytes = blosc::decode(self.bytes, self.length)?.into();
        } else if self.is_compressed {
            let mut inflated = Vec::with_capacity(self.length);
            flate2::bufread::ZlibDecoder::new(self.bytes).take(self.length as u64 + 1).read_to_end(&mut inflated)?;
            bytes = inflated.into();
        }
        if bytes.len() != self.length {
            bail!(Malformed, "a node has too many or too few values; save the file again");
        }
        let mut stored = bytes.chunks_exact(self.coding.stored_size()).map(float);
        let Some((choices, choice)) = self.inactive else { return Ok(stored.collect()) };
        let value = |index| match is_set(self.active, index) {
            true => stored.next().unwrap_or_default(),
            false => choices[usize::from(is_set(choice, index))],
        };
        Ok((0..8 * self.active.len()).map(value).collect())
    }
}
