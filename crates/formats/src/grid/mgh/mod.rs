//! FreeSurfer's MGH, and MGZ, which is the same gzipped. Positions are the scanner's RAS.
//!
//! The voxel size, the directions and the centre place the grid, or else FreeSurfer's coronal default does. The label
//! and warp intents are honoured.

mod colours;

use glam::{DAffine3, DMat3, DVec3};

use super::payload::{Frames, Payload};
use super::{Format, Holds, Request};
use crate::Input;
use crate::bytes::Fields;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{CoordinateSystem, Space, Unit};
use isomarch_core::grid::{Content, Grid, Header, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "mgz",
    holds: Holds::Volume,
    extensions: &["mgz", "mgh"],
    recognises: |head| layout(head).is_some(),
    open,
};

const HEADER_BYTES: usize = 284;

const INTENT_LABEL: u32 = 1;
const INTENT_WARPS: [u32; 2] = [3, 4];

/// The three sizes, the number of frames, and the code of the type.
fn layout(head: &[u8]) -> Option<([usize; 4], u32)> {
    let fields = Fields { bytes: head.get(..HEADER_BYTES)?, big_endian: true };
    let sizes = [4, 8, 12, 16].map(|offset| fields.u32(offset) as usize);
    // The version's middle bytes may hold an intent.
    let is_plausible = fields.u32(0) & !0xff_ff00 == 1
        && sizes.iter().all(|size| (1..1 << 24).contains(size))
        && fields.u32(20) < 16
        && (-1..=1).contains(&fields.i16(28));
    is_plausible.then_some((sizes, fields.u32(20)))
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let head = input.head()?;
    let Some(([nx, ny, nz, frames], type_code)) = layout(&head) else {
        bail!(Malformed, "there is no complete MGH header; the file is truncated, corrupt or of another format");
    };
    let sample_type = match type_code {
        0 => SampleType::U8,
        1 => SampleType::I32,
        3 => SampleType::F32,
        4 => SampleType::I16,
        10 => SampleType::U16,
        code => bail!(Unsupported, "MGH data type {code} is not read; convert the file with mri_convert -odt float"),
    };
    let fields = Fields { bytes: &head, big_endian: true };
    let mut header = Header { frames, ..Header::new([nx, ny, nz], sample_type)? };
    let intent = fields.u32(0) >> 8;
    if INTENT_WARPS.contains(&intent) {
        request.component_of(frames)?;
    }
    // The colour table follows the samples, so it costs a pass over them, which a pipe does not allow.
    if (intent == INTENT_LABEL || request.labels) && !input.is_pipe() {
        let footer = input.clone().skip(HEADER_BYTES as u64).skip(header.bytes().saturating_mul(frames as u64));
        header.labels = colours::read(&footer).unwrap_or_default();
    }
    if intent == INTENT_LABEL {
        header.content = Content::Labels;
    }
    let [steps, x, y, z, centre] = match fields.i16(28) {
        1 => [30, 42, 54, 66, 78].map(|offset| fields.vector(offset)),
        flag => {
            header.notes.push("the header gives no orientation, so FreeSurfer's coronal default is used".into());
            // FreeSurfer writes -1 for a volume without an orientation, and its voxel size all the same.
            let steps =
                Some(fields.vector(30)).filter(|steps| flag < 0 && steps.is_finite() && steps.min_element() > 0.0);
            [steps.unwrap_or(DVec3::ONE), DVec3::NEG_X, DVec3::NEG_Z, DVec3::Y, DVec3::ZERO]
        }
    };
    let matrix = DMat3::from_cols(x, y, z) * DMat3::from_diagonal(steps);
    header.placement.affine =
        DAffine3::from_mat3_translation(matrix, centre - matrix * DVec3::new(nx as f64, ny as f64, nz as f64) / 2.0);
    header.placement.system =
        CoordinateSystem { units: Some(Unit::Millimetre), space: Some(Space::Ras), ..Default::default() };
    Payload::new(input.clone().skip(HEADER_BYTES as u64), true, Frames::whole(frames, request.frame_of(frames)?))
        .open(header)
}
