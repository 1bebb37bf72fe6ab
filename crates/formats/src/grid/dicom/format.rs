//! How an image stores its samples: the Image Pixel module (PS3.3 C.7.6.3).

use dicom_dictionary_std::tags;

use super::dataset::DataSet;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::SampleType;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PixelFormat {
    pub dims: [usize; 2],
    pub sample_type: SampleType,
    pub bits: usize,
    pub stored_bits: usize,
    /// The least and the greatest stored value that is padding, and not image.
    pub padding: Option<[f64; 2]>,
    /// MONOCHROME1: the least value is shown as white.
    pub is_inverted: bool,
}

/// The palette of a label map only colours its labels.
pub fn is_colour(object: &DataSet) -> bool {
    object.count(tags::SAMPLES_PER_PIXEL).is_ok_and(|count| count > Some(1))
        || (object.has_term(tags::PHOTOMETRIC_INTERPRETATION, "PALETTE COLOR")
            && object.text(tags::SEGMENTATION_TYPE).is_empty())
}

impl PixelFormat {
    pub fn of(object: &DataSet, is_float: bool) -> Result<Self> {
        // Siemens and United Imaging each have a term for slices that are tiled into one picture.
        if ["MOSAIC", "VFRAME"].iter().any(|term| object.has_term(tags::IMAGE_TYPE, term)) {
            bail!(Unsupported, "a mosaic of slices is not read; convert it to NIfTI with dcm2niix");
        }
        if is_colour(object) {
            let model = object.text(tags::PHOTOMETRIC_INTERPRETATION);
            bail!(Unsupported, "colour DICOM ({model}) has no level, and is not read; export the grey series");
        }
        let bits = object.count(tags::BITS_ALLOCATED)?.unwrap_or(0);
        let kind = match object.count(tags::PIXEL_REPRESENTATION)? {
            _ if is_float => 'f',
            None if bits >= 32 => 'f',
            Some(1) if bits > 1 => 'i',
            _ => 'u',
        };
        let Some(sample_type) =
            SampleType::of_kind(kind, bits.div_ceil(8)).filter(|_| bits == 1 || bits.is_multiple_of(8))
        else {
            bail!(Unsupported, "samples of {bits} bits are not read; convert the series to NIfTI");
        };
        let stored_bits =
            object.count(tags::BITS_STORED)?.filter(|stored| kind != 'f' && (1..bits).contains(stored)).unwrap_or(bits);
        if stored_bits < bits && object.count(tags::HIGH_BIT)?.is_some_and(|high| high >= stored_bits) {
            bail!(Unsupported, "samples that do not start at the lowest bit are not read; convert the series to NIfTI");
        }
        let dims = [object.count(tags::COLUMNS)?.unwrap_or(0), object.count(tags::ROWS)?.unwrap_or(0)];
        if !dims.iter().all(|side| (1..1 << 16).contains(side)) {
            bail!(Malformed, "Rows or Columns is missing or out of range; export the file again");
        }
        let format = Self {
            dims,
            sample_type,
            bits,
            stored_bits,
            padding: None,
            is_inverted: object.has_term(tags::PHOTOMETRIC_INTERPRETATION, "MONOCHROME1"),
        };
        Ok(Self { padding: padding(object, format)?, ..format })
    }

    /// A stored value that an attribute names. Its sign follows Pixel Representation, whichever of US and SS the
    /// writer chose.
    pub fn with_sign(self, number: f64) -> f64 {
        match self.sample_type.kind() {
            'i' => f64::from(number as i32 as i16),
            'u' => f64::from(number as i32 as u16),
            _ => number,
        }
    }

    pub fn samples(self) -> usize {
        self.dims[0] * self.dims[1]
    }

    /// Zero- or sign-extends each sample from Bits Stored, since the higher bits may hold anything.
    pub fn extend_stored_bits(self, samples: &mut [u8]) {
        let unused_bits = self.bits - self.stored_bits;
        macro_rules! shift {
            ($type:ty) => {
                bytemuck::cast_slice_mut::<u8, $type>(samples)
                    .iter_mut()
                    .for_each(|sample| *sample = *sample << unused_bits >> unused_bits)
            };
        }
        match self.sample_type {
            _ if unused_bits == 0 => {}
            SampleType::U8 => shift!(u8),
            SampleType::I8 => shift!(i8),
            SampleType::U16 => shift!(u16),
            SampleType::I16 => shift!(i16),
            SampleType::U32 => shift!(u32),
            SampleType::I32 => shift!(i32),
            SampleType::U64 => shift!(u64),
            SampleType::I64 => shift!(i64),
            _ => {}
        }
    }
}

fn padding(object: &DataSet, format: PixelFormat) -> Result<Option<[f64; 2]>> {
    let [value, limit] = match format.sample_type {
        SampleType::F32 => [tags::FLOAT_PIXEL_PADDING_VALUE, tags::FLOAT_PIXEL_PADDING_RANGE_LIMIT],
        SampleType::F64 => [tags::DOUBLE_FLOAT_PIXEL_PADDING_VALUE, tags::DOUBLE_FLOAT_PIXEL_PADDING_RANGE_LIMIT],
        _ => [tags::PIXEL_PADDING_VALUE, tags::PIXEL_PADDING_RANGE_LIMIT],
    };
    let stored = |number| format.with_sign(number);
    let Some(value) = object.number(value)?.map(stored).filter(|value| !value.is_nan()) else { return Ok(None) };
    let limit = object.number(limit)?.map_or(value, stored);
    Ok(Some([value.min(limit), value.max(limit)]))
}
