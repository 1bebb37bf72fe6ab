//! Writes NIfTI-1, or NIfTI-2 where a size or a position needs it.

use std::io::Write;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::layout::*;
use crate::grid::encode::in_common_type;
use isomarch_core::error::Result;
use isomarch_core::geometry::{Space, Unit, f32_spacing, rows};
use isomarch_core::grid::{Content, Grid};

struct HeaderWriter {
    bytes: Vec<u8>,
    version: usize,
}

impl HeaderWriter {
    fn put(&mut self, field: Field, bytes: &[u8]) {
        self.bytes[field[self.version]..][..bytes.len()].copy_from_slice(bytes);
    }

    fn reals(&mut self, field: Field, values: &[f64]) {
        let narrow: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        self.put(field, [bytemuck::cast_slice(&narrow), bytemuck::cast_slice(values)][self.version]);
    }

    fn code(&mut self, field: Field, code: i32) {
        self.put(field, [&(code as i16).to_ne_bytes()[..], &code.to_ne_bytes()][self.version]);
    }
}

/// The rotation of the qform. There is none for a shear, which a qform cannot hold.
pub(super) fn qform_rotation(affine: DAffine3) -> Option<DQuat> {
    let steps = DVec3::from([0, 1, 2].map(|axis| affine.matrix3.col(axis).length()));
    let handedness = affine.matrix3.determinant().signum();
    let rotation = affine.matrix3 * DMat3::from_diagonal(DVec3::new(1.0, 1.0, handedness) / steps);
    (rotation.transpose() * rotation).abs_diff_eq(DMat3::IDENTITY, 1e-5).then(|| {
        let rotation = DQuat::from_mat3(&rotation).normalize();
        rotation * rotation.w.signum()
    })
}

pub fn write(grid: Grid, out: &mut (dyn Write + Send)) -> Result<()> {
    let grid = in_common_type(grid);
    let header = &grid.header;
    let system = grid.header.placement.system;
    // NIfTI is always RAS, and its only length units are metres, millimetres and micrometres.
    let (unit_code, unit) = match system.units {
        None => (0, None),
        Some(Unit::Metre | Unit::Kilometre) => (1, Some(Unit::Metre)),
        Some(Unit::Millimetre | Unit::Centimetre | Unit::Inch | Unit::Foot) => (2, Some(Unit::Millimetre)),
        Some(_) => (3, Some(Unit::Micrometre)),
    };
    let flip = if system.space == Some(Space::Lps) { -1.0 } else { 1.0 };
    let scale = system.units.zip(unit).map_or(1.0, |(from, to)| from.in_terms_of(to));
    let placement = header.placement.transformed(DAffine3::from_scale(DVec3::new(flip, flip, 1.0) * scale));
    let affine = placement.affine;
    let is_coarse = f32_spacing(placement.affine.translation.length()) > 0.01 * placement.finest_step();
    let version = usize::from(is_coarse || header.dims.iter().any(|&size| size > i16::MAX as usize));

    let start = HEADER_BYTES[version] + 4;
    let mut writer = HeaderWriter { bytes: vec![0; start], version };
    let sizes = [3, header.dims[0], header.dims[1], header.dims[2], 1, 1, 1, 1];
    writer.put([0, 0], &(HEADER_BYTES[version] as i32).to_ne_bytes());
    writer.put(MAGIC, [&b"n+1\0"[..], b"n+2\0\r\n\x1a\n"][version]);
    writer.put(
        DIM,
        [bytemuck::cast_slice(&sizes.map(|size| size as i16)), bytemuck::cast_slice(&sizes.map(|size| size as i64))]
            [version],
    );
    writer.put(
        DATATYPE,
        &TYPES.iter().find(|(_, each)| *each == header.sample_type).map_or(2, |(code, _)| *code).to_ne_bytes(),
    );
    writer.put(BITPIX, &(8 * header.sample_type.size() as i16).to_ne_bytes());
    writer.put(VOX_OFFSET, [&(start as f32).to_ne_bytes()[..], &(start as i64).to_ne_bytes()][version]);
    writer.put(XYZT_UNITS, [&[unit_code][..], &i32::from(unit_code).to_ne_bytes()][version]);
    writer.reals(SCL_SLOPE, &[header.rescale.slope, header.rescale.intercept]);
    match header.content {
        Content::Labels => writer.code(INTENT_CODE, LABELS),
        Content::Distances => writer.put(INTENT_NAME, DISTANCES),
        Content::Bare | Content::Intensities => {}
    }

    writer.code(SFORM_CODE, SCANNER_FRAME);
    writer.reals(SROW, rows(affine)[..3].as_flattened());
    let steps = DVec3::from([0, 1, 2].map(|axis| affine.matrix3.col(axis).length()));
    let handedness = affine.matrix3.determinant().signum();
    writer.reals(PIXDIM, &[handedness, steps.x, steps.y, steps.z, 1.0, 1.0, 1.0, 1.0]);
    if let Some(rotation) = qform_rotation(affine) {
        let origin = affine.translation;
        writer.code(QFORM_CODE, SCANNER_FRAME);
        writer.reals(QUATERN, &[rotation.x, rotation.y, rotation.z, origin.x, origin.y, origin.z]);
    }
    out.write_all(&writer.bytes)?;
    grid.copy_samples(|bytes| Ok(out.write_all(bytes)?))
}
