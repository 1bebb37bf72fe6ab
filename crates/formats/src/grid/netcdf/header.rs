//! The variables of a classic NetCDF file, in versions 1, 2 and 5, and where their samples lie.

use netcdf_reader::classic::{data::compute_record_stride, header::parse_header};
use netcdf_reader::{NcAttrValue, NcAttribute, NcFormat, NcType, NcVariable};

use crate::Input;
use crate::grid::cf::{Attribute, Attributes};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::SampleType::{self, *};
use isomarch_core::grid::with_sample_type;

const TYPES: [(NcType, SampleType); 10] = [
    (NcType::Byte, I8),
    (NcType::Short, I16),
    (NcType::Int, I32),
    (NcType::Int64, I64),
    (NcType::UByte, U8),
    (NcType::UShort, U16),
    (NcType::UInt, U32),
    (NcType::UInt64, U64),
    (NcType::Float, F32),
    (NcType::Double, F64),
];
/// A header does not state its length. Nearly all fit in the first of these, and the second is the limit.
const HEADER_BYTES: [u64; 2] = [1 << 16, 16 << 20];

/// A variable, and where its samples are.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub attributes: Attributes,
    pub dimensions: Vec<String>,
    pub shape: Vec<usize>,
    /// `None` for text.
    pub sample_type: Option<SampleType>,
    pub begin: u64,
    /// The bytes from one sample to the next, along each axis.
    pub strides: Vec<u64>,
    /// Whether the first axis is the unlimited one. The records of all such variables are interleaved.
    pub has_records: bool,
}

impl Entry {
    /// The bytes of one record, or of the whole if it has none.
    fn slab_bytes(&self) -> u64 {
        let sides = &self.shape[usize::from(self.has_records)..];
        sides.iter().fold(size_of_type(self.sample_type), |bytes, &side| bytes.saturating_mul(side as u64))
    }

    /// The offset just past the last sample.
    pub fn end(&self) -> u64 {
        let before = match self.has_records {
            true => self.strides[0].saturating_mul((self.shape[0] as u64).saturating_sub(1)),
            false => 0,
        };
        self.begin.saturating_add(before).saturating_add(self.slab_bytes())
    }
}

/// The bytes need not be aligned.
pub fn from_big_endian(bytes: &mut [u8], sample_type: SampleType) {
    with_sample_type!(sample_type, T => bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse));
}

fn size_of_type(sample_type: Option<SampleType>) -> u64 {
    sample_type.map_or(1, |known| known.size() as u64)
}

pub fn read(input: &Input) -> Result<Vec<Entry>> {
    let head = input.first_bytes(HEADER_BYTES[0])?;
    let format = match head[3] {
        1 => NcFormat::Classic,
        2 => NcFormat::Offset64,
        _ => NcFormat::Cdf5,
    };
    let corrupt =
        |cause| error!(Malformed, "the header is truncated or corrupt ({cause}); copy or save the file again");
    let header = match parse_header(&head, format) {
        Err(_) => parse_header(&input.first_bytes(HEADER_BYTES[1])?, format).map_err(corrupt)?,
        Ok(header) => header,
    };
    let record_bytes = compute_record_stride(&header.variables).map_err(corrupt)?;
    // A writer that cannot seek leaves the count of records at all ones.
    let records = match header.variables.iter().find(|variable| variable.is_record_var) {
        Some(first) if head[4..8] == [0xff; 4] => {
            input.size_limit().saturating_sub(first.data_offset) / record_bytes.max(1)
        }
        _ => header.numrecs,
    };
    header.variables.into_iter().map(|variable| entry(variable, records, record_bytes)).collect()
}

fn entry(
    NcVariable { name, dimensions, dtype, attributes, data_offset, is_record_var, .. }: NcVariable,
    records: u64,
    record_bytes: u64,
) -> Result<Entry> {
    if dimensions.iter().skip(1).any(|dimension| dimension.is_unlimited) {
        bail!(Malformed, "the unlimited dimension of '{name}' is not its first; copy or save the file again");
    }
    let (dimensions, mut shape): (Vec<_>, Vec<_>) =
        dimensions.into_iter().map(|each| (each.name, each.size as usize)).unzip();
    let sample_type = TYPES.into_iter().find(|(known, _)| *known == dtype).map(|(_, sample_type)| sample_type);
    let mut strides = vec![size_of_type(sample_type); shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis] as u64);
    }
    if is_record_var {
        (shape[0], strides[0]) = (records as usize, record_bytes);
    }
    let attributes = Attributes(attributes.into_iter().map(attribute).collect());
    Ok(Entry {
        name,
        attributes,
        dimensions,
        shape,
        sample_type,
        begin: data_offset,
        strides,
        has_records: is_record_var,
    })
}

fn attribute(NcAttribute { name, value }: NcAttribute) -> (String, Attribute) {
    let numbers = value.as_f64_vec().unwrap_or_default();
    match value {
        NcAttrValue::Chars(text) => (name, Attribute::Text(text.trim_end_matches('\0').into())),
        NcAttrValue::Floats(_) | NcAttrValue::Doubles(_) => (name, Attribute::Floats(numbers)),
        _ => (name, Attribute::Integers(numbers)),
    }
}
