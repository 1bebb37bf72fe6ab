//! FreeSurfer's MGH, and MGZ, which is the same gzipped. Positions are the scanner's RAS.

use glam::{DAffine3, DMat3, DVec3};

use super::bytes::Fields;
use super::payload::{Frames, Payload};
use super::{Format, Request};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::geometry::{CoordinateSystem, Space, Unit};
use crate::grid::{Grid, Header, SampleType};

pub(super) const FORMAT: Format =
    Format { name: "mgz", extensions: &["mgz", "mgh"], recognises: |head| layout(head).is_some(), open };

const HEADER_BYTES: usize = 284;

/// The three sizes, the number of frames, and the type.
fn layout(head: &[u8]) -> Option<([usize; 4], SampleType)> {
    let fields = Fields { bytes: head.get(..HEADER_BYTES)?, big_endian: true };
    let sizes = [4, 8, 12, 16].map(|offset| fields.u32(offset) as usize);
    let types =
        [(0, SampleType::U8), (1, SampleType::I32), (3, SampleType::F32), (4, SampleType::I16), (10, SampleType::U16)];
    let (_, sample_type) = types.into_iter().find(|&(code, _)| code == fields.i32(20))?;
    // The version's second byte may hold an intent.
    let is_plausible =
        fields.u32(0) & !0xff00 == 1 && sizes.iter().all(|size| (1..1 << 24).contains(size)) && fields.u16(28) <= 1;
    is_plausible.then_some((sizes, sample_type))
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let head = input.head()?;
    let Some(([nx, ny, nz, frames], sample_type)) = layout(&head) else {
        bail!(Malformed, "there is no complete MGH header; the file is truncated, corrupt or of another format");
    };
    let fields = Fields { bytes: &head, big_endian: true };
    let mut header = Header { frames, ..Header::new([nx, ny, nz], sample_type)? };
    let [steps, x, y, z, centre] = match fields.u16(28) {
        1 => [30, 42, 54, 66, 78].map(|offset| fields.vector(offset)),
        _ => {
            header.notes.push("the header gives no orientation, so FreeSurfer's coronal default is used".into());
            [DVec3::ONE, DVec3::NEG_X, DVec3::NEG_Z, DVec3::Y, DVec3::ZERO]
        }
    };
    let matrix = DMat3::from_cols(x, y, z) * DMat3::from_diagonal(steps);
    header.placement.affine =
        DAffine3::from_mat3_translation(matrix, centre - matrix * DVec3::new(nx as f64, ny as f64, nz as f64) / 2.0);
    header.placement.system = CoordinateSystem { units: Some(Unit::Millimetre), space: Some(Space::Ras), epsg: None };
    Payload::new(input.clone().skip(HEADER_BYTES as u64), true, Frames::whole(frames, request.frame_of(frames)?))
        .open(header)
}
