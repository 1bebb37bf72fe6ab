//! Packed and missing values: sections 2.5.1 and 8.1 of the CF conventions.

use std::ops::Range;

use super::{Attribute, Attributes};
use crate::bytes::Fields;
use crate::grid::chunks::Chunked;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Rescale, Sample, SampleType, with_sample_type};

type Decode = Box<dyn Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync>;

pub struct Packing {
    pub stored_type: SampleType,
    pub rescale: Rescale,
    /// These and the valid range are stored values, before the rescale.
    missing: Vec<f64>,
    valid: [f64; 2],
}

/// The samples in these bytes, which need not be aligned.
pub fn numbers(bytes: &[u8], sample_type: SampleType) -> Vec<f64> {
    Fields { bytes, big_endian: cfg!(target_endian = "big") }.numbers(sample_type)
}

pub fn rescale(attributes: &Attributes) -> Result<Rescale> {
    let number = |name, absent| match attributes.numbers(name)[..] {
        _ if !attributes.has(name) => Ok(absent),
        [number] if number.is_finite() && (number != 0.0 || absent == 0.0) => Ok(number),
        _ => bail!(Unsupported, "this {name} is not read, as it is no single usable number; save the values unpacked"),
    };
    Ok(Rescale { slope: number("scale_factor", 1.0)?, intercept: number("add_offset", 0.0)? })
}

impl Packing {
    pub fn of(attributes: &Attributes, declared: SampleType, implied_fill: Option<f64>) -> Result<Self> {
        let kind = match (declared.kind(), &*attributes.text("_Unsigned").to_lowercase()) {
            ('i', "true") => 'u',
            ('u', "false") => 'i',
            (kind, _) => kind,
        };
        let stored_type = SampleType::of_kind(kind, declared.size()).unwrap_or(declared);
        let span = 256f64.powi(declared.size() as i32);
        // Attributes have the declared signedness, and may be more precise than the samples.
        let stored = |value: f64| match (declared.kind(), kind) {
            ('i', 'u') if value < 0.0 => value + span,
            ('u', 'i') if value >= span / 2.0 => value - span,
            ('f', _) => with_sample_type!(declared, T => <T as Sample>::from_f64(value).to_f64()),
            _ => value,
        };
        let fill =
            if attributes.has("_FillValue") { attributes.numbers("_FillValue") } else { Vec::from_iter(implied_fill) };
        let missing = fill.into_iter().chain(attributes.numbers("missing_value")).filter(|value| !value.is_nan());
        let limit = |name| attributes.numbers(name).first().copied();
        let limits = match attributes.numbers("valid_range")[..] {
            [min, max] => [Some(min), Some(max)],
            _ => [limit("valid_min"), limit("valid_max")],
        };
        let rescale = rescale(attributes)?;
        let [mut min, mut max] = limits.map(|limit| limit.filter(|limit| !limit.is_nan()).map(stored));
        // Against the conventions, some archives give the range of packed integers in unpacked values. A limit that
        // is no stored value shows it, and so do floats that pack into the stored type.
        let least = if kind == 'i' { -span / 2.0 } else { 0.0 };
        let is_storable = |value: f64| value.fract() == 0.0 && (least..least + span).contains(&value);
        let are_floats = ["valid_range", "valid_min", "valid_max"]
            .iter()
            .any(|&name| matches!(attributes.0.get(name), Some(Attribute::Floats(_))));
        let is_unpacked = !min.into_iter().chain(max).filter(|limit| limit.is_finite()).all(is_storable)
            || (are_floats && limits.iter().flatten().all(|&limit| is_storable(rescale.undo(limit).round())));
        if !declared.is_float() && rescale != Rescale::default() && is_unpacked {
            [min, max] = limits.map(|limit| limit.map(|limit| rescale.undo(limit).round()));
            if rescale.slope < 0.0 {
                (min, max) = (max, min);
            }
        }
        let valid = [min.unwrap_or(f64::NEG_INFINITY), max.unwrap_or(f64::INFINITY)];
        Ok(Self { stored_type, rescale, missing: missing.map(stored).collect(), valid })
    }

    /// The array with NaN for what is missing. Each chunk is converted as it is decoded, so a crop reads no others.
    pub fn masked(
        self,
        array: Chunked<impl Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync + 'static>,
    ) -> Chunked<Decode> {
        let Chunked { shape, chunk, decode, .. } = array;
        let Self { stored_type, missing, valid: [min, max], .. } = self;
        if missing.is_empty() && min == f64::NEG_INFINITY && max == f64::INFINITY {
            return Chunked { shape, chunk, sample_type: stored_type, decode: Box::new(decode) };
        }
        let is_narrow = stored_type.size() <= 2 || stored_type == SampleType::F32;
        let decode = move |ranges: &[Range<usize>]| {
            let mark = |value| if value < min || value > max || missing.contains(&value) { f64::NAN } else { value };
            let values = numbers(&decode(ranges)?, stored_type).into_iter().map(mark);
            Ok(match is_narrow {
                true => values.flat_map(|value| (value as f32).to_ne_bytes()).collect(),
                false => values.flat_map(f64::to_ne_bytes).collect(),
            })
        };
        let sample_type = if is_narrow { SampleType::F32 } else { SampleType::F64 };
        Chunked { shape, chunk, sample_type, decode: Box::new(decode) }
    }
}
