//! The 4 × 4 matrix that SPM keeps in a MAT-file, of level 4 or 5.

use glam::{DAffine3, DMat4};

use crate::Input;
use crate::bytes::Fields;
use crate::grid::{Request, matlab};
use isomarch_core::grid::SampleType::{F32, F64, I16, I32, U8, U16};

/// The variable of this name, or its first matrix if it has one for each frame.
pub fn affine(file: &Input, name: &str) -> Option<DAffine3> {
    let columns = level_5(file, name).or_else(|| level_4(&file.bytes().ok()?, name))?;
    Some(DAffine3::from_mat4(DMat4::from_cols_array(&columns)))
}

fn level_5(file: &Input, name: &str) -> Option<[f64; 16]> {
    let all = matlab::variables(&file.spooled().ok()?).ok()?;
    let variable = all.iter().find(|variable| variable.name == name && variable.shape.starts_with(&[4, 4]))?;
    variable.open(&Request::default()).ok()?.collect_values(|value| value).ok()?.first_chunk().copied()
}

fn level_4(mut bytes: &[u8], name: &str) -> Option<[f64; 16]> {
    loop {
        let head = bytes.get(..20)?;
        // The digits of the first number give the byte order (thousands) and the type (tens).
        let big_endian = Fields { bytes: head, big_endian: false }.u32(0) >= 1000;
        let [code, rows, columns, is_complex, name_bytes] =
            [0, 4, 8, 12, 16].map(|offset| Fields { bytes: head, big_endian }.u32(offset) as usize);
        let types = [F64, F32, I32, I16, U16, U8];
        let sample_type = *types.get(code / 10 % 10)?;
        let size = sample_type.size();
        let (stored_name, rest) = bytes[20..].split_at_checked(name_bytes)?;
        if stored_name.strip_suffix(&[0]) == Some(name.as_bytes()) && rows == 4 {
            return Fields { bytes: rest.get(..16 * size)?, big_endian }.numbers(sample_type).try_into().ok();
        }
        bytes = rest.get(rows.checked_mul(columns)?.checked_mul(size << is_complex.min(1))?..)?;
    }
}
