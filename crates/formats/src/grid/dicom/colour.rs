//! The colours of segments.

use dicom_dictionary_std::tags;
use glam::{DMat3, DVec3};

use super::dataset::DataSet;

/// A segment's recommended colour, or else that of its number in the file's palette.
pub fn of_segment(object: &DataSet, segment: &DataSet, number: usize) -> Option<[u8; 3]> {
    let lab = segment.numbers(tags::RECOMMENDED_DISPLAY_CIE_LAB_VALUE).ok()?;
    lab.try_into().ok().map(srgb).or_else(|| of_palette(object, number))
}

fn of_palette(object: &DataSet, index: usize) -> Option<[u8; 3]> {
    let descriptor = object.numbers(tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR).ok()?;
    let [_, first, bits] = descriptor.try_into().ok()?;
    let entry = index.checked_sub(first as usize)?;
    let channel = |tag| object.bytes(tag).get(if bits == 8.0 { entry } else { 2 * entry + 1 }).copied();
    Some([
        channel(tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA)?,
        channel(tags::GREEN_PALETTE_COLOR_LOOKUP_TABLE_DATA)?,
        channel(tags::BLUE_PALETTE_COLOR_LOOKUP_TABLE_DATA)?,
    ])
}

/// From CIELab scaled to 16 bits (PS3.3 C.10.7.1.1). The white point is D65, as the common writers take it.
fn srgb([l, a, b]: [f64; 3]) -> [u8; 3] {
    const WHITE: DVec3 = DVec3::new(0.95047, 1.0, 1.08883);
    const XYZ_TO_RGB: DMat3 =
        DMat3::from_cols_array(&[3.2406, -0.9689, 0.0557, -1.5372, 1.8758, -0.2040, -0.4986, 0.0415, 1.0570]);
    let y = (l / 655.35 + 16.0) / 116.0;
    let roots = DVec3::new(y + (a / 257.0 - 128.0) / 500.0, y, y - (b / 257.0 - 128.0) / 200.0);
    let xyz = roots.map(|root| if root > 6.0 / 29.0 { root.powi(3) } else { (root - 4.0 / 29.0) * 108.0 / 841.0 });
    let encoded = |x: f64| if x > 0.003_130_8 { 1.055 * x.powf(1.0 / 2.4) - 0.055 } else { 12.92 * x };
    (XYZ_TO_RGB * (xyz * WHITE)).to_array().map(|linear| (255.0 * encoded(linear)).round() as u8)
}

#[test]
fn white_black_and_blue() {
    assert_eq!(srgb([65535.0, 32896.0, 32896.0]), [255; 3]);
    assert_eq!(srgb([0.0, 32896.0, 32896.0]), [0; 3]);
    assert_eq!(srgb([32.297 * 655.35, 207.188 * 257.0, 20.14 * 257.0]), [0, 0, 255]);
}
