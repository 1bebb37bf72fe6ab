//! As much of MATLAB's MAT-file, levels 4 and 5, as finds a 4 × 4 matrix.

use std::io::Read;

use glam::{DAffine3, DMat4};

use crate::grid::bytes::Fields;

const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// Enough of a compressed variable for its name and its first matrix.
const MAX_INFLATED: u64 = 1 << 20;

/// The variable of this name, or its first matrix if it has one for each frame.
pub fn affine(bytes: &[u8], name: &str) -> Option<DAffine3> {
    let columns = match bytes.get(126..128) {
        Some(order @ (b"IM" | b"MI")) if !bytes[..4].contains(&0) => {
            level_5(Fields { bytes: &bytes[128..], big_endian: order == b"MI" }, name)
        }
        _ => level_4(bytes, name),
    };
    Some(DAffine3::from_mat4(DMat4::from_cols_array(&columns?)))
}

fn level_4(mut bytes: &[u8], name: &str) -> Option<[f64; 16]> {
    loop {
        let head = bytes.get(..20)?;
        // The digits of the first number give the byte order (thousands) and the type (tens).
        let big_endian = Fields { bytes: head, big_endian: false }.u32(0) >= 1000;
        let [code, rows, columns, is_complex, name_bytes] =
            [0, 4, 8, 12, 16].map(|offset| Fields { bytes: head, big_endian }.u32(offset) as usize);
        let (kind, size) = *[(9, 8), (7, 4), (5, 4), (3, 2), (4, 2), (2, 1)].get(code / 10 % 10)?;
        let (stored_name, rest) = bytes[20..].split_at_checked(name_bytes)?;
        if stored_name.strip_suffix(&[0]) == Some(name.as_bytes()) && rows == 4 {
            return numbers(kind, Fields { bytes: rest, big_endian });
        }
        bytes = rest.get(rows.checked_mul(columns)?.checked_mul(size << is_complex.min(1))?..)?;
    }
}

fn level_5(mut elements: Fields, name: &str) -> Option<[f64; 16]> {
    loop {
        let mut inflated = Vec::new();
        let (mut kind, mut variable) = next_element(&mut elements)?;
        if kind == COMPRESSED {
            flate2::bufread::ZlibDecoder::new(variable.bytes).take(MAX_INFLATED).read_to_end(&mut inflated).ok()?;
            (kind, variable) = next_element(&mut Fields { bytes: &inflated, ..variable })?;
        }
        let [_flags, _sizes, stored_name, values] = [(); 4].map(|()| next_element(&mut variable));
        if kind == MATRIX && stored_name.is_some_and(|(_, stored)| stored.bytes == name.as_bytes()) {
            return values.and_then(|(kind, values)| numbers(kind, values));
        }
    }
}

/// The type and the content of the next data element.
fn next_element<'a>(elements: &mut Fields<'a>) -> Option<(u32, Fields<'a>)> {
    let bytes = elements.bytes;
    let tag = Fields { bytes: bytes.get(..8)?, ..*elements };
    // Up to four bytes are packed into the tag.
    let (kind, start, length) = match tag.u32(0) {
        small @ 0x10000.. => (small & 0xffff, 4, small >> 16),
        kind => (kind, 8, tag.u32(4)),
    };
    let (content, _) = bytes[start..].split_at_checked(length as usize).unwrap_or((&bytes[start..], &[]));
    let end = (start + content.len()).next_multiple_of(if kind == COMPRESSED { 1 } else { 8 });
    elements.bytes = bytes.get(end..).unwrap_or_default();
    Some((kind, Fields { bytes: content, ..tag }))
}

/// MATLAB stores doubles that are whole in the smallest type that holds them.
fn numbers(kind: u32, values: Fields) -> Option<[f64; 16]> {
    let (size, read): (usize, fn(Fields, usize) -> f64) = match kind {
        1 => (1, |values, at| values.bytes[at].cast_signed().into()),
        2 => (1, |values, at| values.bytes[at].into()),
        3 => (2, |values, at| values.i16(at).into()),
        4 => (2, |values, at| values.u16(at).into()),
        5 => (4, |values, at| values.i32(at).into()),
        7 => (4, |values, at| values.f32(at).into()),
        9 => (8, |values, at| values.f64(at)),
        _ => return None,
    };
    (values.bytes.len() >= 16 * size).then(|| std::array::from_fn(|index| read(values, index * size)))
}
