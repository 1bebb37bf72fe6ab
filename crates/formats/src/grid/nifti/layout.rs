//! The fields and codes of the header.

use isomarch_core::grid::SampleType;

pub const TYPES: [(i16, SampleType); 10] = [
    (2, SampleType::U8),
    (4, SampleType::I16),
    (8, SampleType::I32),
    (16, SampleType::F32),
    (64, SampleType::F64),
    (256, SampleType::I8),
    (512, SampleType::U16),
    (768, SampleType::U32),
    (1024, SampleType::I64),
    (1280, SampleType::U64),
];

/// SPM's additions to Analyze's types.
pub const SPM_TYPES: [(i16, SampleType); 3] = [(130, SampleType::I8), (132, SampleType::U16), (136, SampleType::U32)];

/// A field's offset in the headers of version 1 and of version 2.
pub type Field = [usize; 2];
pub const HEADER_BYTES: Field = [348, 540];
pub const MAGIC: Field = [344, 4];
pub const DIM: Field = [40, 16];
pub const INTENT_CODE: Field = [68, 504];
pub const INTENT_NAME: Field = [328, 508];
pub const DATATYPE: Field = [70, 12];
pub const BITPIX: Field = [72, 14];
pub const PIXDIM: Field = [76, 104];
pub const VOX_OFFSET: Field = [108, 168];
pub const SCL_SLOPE: Field = [112, 176];
pub const XYZT_UNITS: Field = [123, 500];
pub const DESCRIP: Field = [148, 240];
pub const QFORM_CODE: Field = [252, 344];
pub const SFORM_CODE: Field = [254, 348];
pub const QUATERN: Field = [256, 352];
pub const SROW: Field = [280, 400];

/// The code of a qform or sform in the scanner's coordinates.
pub const SCANNER_FRAME: i32 = 1;
/// The intent code of a label map.
pub const LABELS: i32 = 1002;
/// The intent name that marks the signed distance fields that isomarch writes.
pub const DISTANCES: &[u8] = b"signed distance";
