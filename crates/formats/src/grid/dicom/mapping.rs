//! What stored values stand for: the Modality LUT module (PS3.3 C.11.1) and real world values (C.7.6.16.2.11).

use std::sync::Arc;

use dicom_dictionary_std::tags;

use super::dataset::DataSet;
use super::format::PixelFormat;
use super::frame::FrameTags;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Rescale;

/// A modality look-up table.
#[derive(PartialEq)]
pub struct Table {
    /// The stored value of the first entry.
    first: f64,
    entries: Vec<u16>,
}

impl Table {
    pub fn of(object: &DataSet, format: PixelFormat) -> Result<Option<Self>> {
        let Some(item) = object.items(tags::MODALITY_LUT_SEQUENCE).first() else { return Ok(None) };
        let [count, first, _] = item.numbers(tags::LUT_DESCRIPTOR)?.try_into().unwrap_or([0.0; 3]);
        let count = match count as i32 as u16 {
            0 => 1 << 16,
            count => usize::from(count),
        };
        let entries = match item.bytes(tags::LUT_DATA) {
            words if words.len() == 2 * count => words.as_chunks().0.iter().map(|&x| u16::from_le_bytes(x)).collect(),
            bytes if bytes.len() == count.next_multiple_of(2) => bytes[..count].iter().map(|&x| x.into()).collect(),
            _ => bail!(Malformed, "LUTDescriptor does not describe the modality's LUTData; export the file again"),
        };
        Ok(Some(Self { first: format.with_sign(first), entries }))
    }
}

#[derive(Clone, PartialEq)]
pub struct Mapping {
    /// Not used if there is a table.
    pub rescale: Rescale,
    pub table: Option<Arc<Table>>,
    pub note: Option<&'static str>,
}

impl Mapping {
    pub fn of(frame: &FrameTags, table: Option<Arc<Table>>) -> Result<Self> {
        let number = |tag| frame.nonzero(tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE, tag);
        let slope = number(tags::DOSE_GRID_SCALING)?.or(number(tags::RESCALE_SLOPE)?).unwrap_or(1.0);
        let rescale = Rescale { slope, intercept: number(tags::RESCALE_INTERCEPT)?.unwrap_or(0.0) };
        let items = frame.items(tags::REAL_WORLD_VALUE_MAPPING_SEQUENCE);
        // A rescale is text of few digits, and the real world values are binary.
        let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-4 * a.abs();
        let agrees = |real: Rescale| is_close(real.slope, slope) && is_close(real.intercept, rescale.intercept);
        let is_identity = table.is_none() && (slope, rescale.intercept) == (1.0, 0.0);
        let (rescale, note) = match items.first().map(linear) {
            None => (rescale, None),
            Some(Some(real)) if agrees(real) => (rescale, None),
            // A parametric map has its scale nowhere else.
            Some(Some(real)) if is_identity && items.len() == 1 => {
                (real, Some("the values are those of the Real World Value Mapping"))
            }
            _ => (rescale, Some("the Real World Value Mapping is not applied, so the values are the modality's own")),
        };
        Ok(Self { rescale, table, note })
    }

    pub fn apply(&self, stored: f64) -> f64 {
        match self.table.as_deref() {
            Some(Table { first, entries }) if !stored.is_nan() => {
                entries[((stored - first) as usize).min(entries.len() - 1)].into()
            }
            _ => self.rescale.apply(stored),
        }
    }
}

/// `None` if the real world values are given by a table.
fn linear(item: &DataSet) -> Option<Rescale> {
    let number = |tag| item.number(tag).ok().flatten().filter(|number| number.is_finite());
    let slope = number(tags::REAL_WORLD_VALUE_SLOPE).filter(|slope| slope.is_normal())?;
    Some(Rescale { slope, intercept: number(tags::REAL_WORLD_VALUE_INTERCEPT)? })
}
