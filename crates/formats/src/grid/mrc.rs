//! MRC2014 and CCP4 maps. Positions are ångströms, with the cell's a along x and b in the xy plane.
//!
//! Modes 0, 1, 2, 6 and 12 are read, in either byte order and with any order of axes. IMOD's flag, the header's range
//! or its version tells whether bytes are signed. Where none does, a note names the choice.
//!
//! The first sample is at ORIGIN where that is set, at its negative where IMOD's flags say so, and otherwise at the
//! start indices. Oblique cells, CCP4's skew transformation, IMOD's rows from the top and Chimera's rotation all apply.

use glam::{DAffine3, DMat3, DVec3};

use super::payload::{Frames, Payload};
use super::{Format, Holds, Request};
use crate::bytes::Fields;
use crate::entries::numbers;
use crate::{Input, text};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Unit, is_singular};
use isomarch_core::grid::{Grid, Header, Placement, SampleType};
use isomarch_core::hint::ORIGIN;

pub(super) const FORMAT: Format = Format {
    name: "mrc",
    holds: Holds::Volume,
    extensions: &["mrc", "map", "ccp4", "mrcs", "rec", "st"],
    recognises: |head| head.get(208..211) == Some(b"MAP") && fields(head).is_some(),
    open,
};

const HEADER_BYTES: usize = 1024;
const IMOD_STAMP: i32 = 1_146_047_817;
const IMOD_SIGNED: i32 = 1;
const IMOD_STANDARD_ORIGIN: i32 = 4;
const IMOD_FOUR_BITS: i32 = 16;

/// The header, in the byte order that gives plausible values. Old files have no machine stamp, or a wrong one.
fn fields(head: &[u8]) -> Option<Fields<'_>> {
    let bytes = head.get(..HEADER_BYTES)?;
    let is_plausible = |fields: &Fields| {
        let is_small = |offset, limit: u32| fields.u32(offset) < limit;
        [0, 4, 8].into_iter().all(|offset| is_small(offset, 1 << 24)) && is_small(12, 256) && is_small(64, 4)
    };
    [bytes[212] == 0x11, bytes[212] != 0x11]
        .map(|big_endian| Fields { bytes, big_endian })
        .into_iter()
        .find(is_plausible)
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let head = input.head()?;
    let Some(fields) = fields(&head) else {
        bail!(Malformed, "there is no complete MRC header; the file is truncated, corrupt or of another format")
    };
    let mut notes = Vec::new();
    let sample_type = match fields.i32(12) {
        mode if mode == 101 || (mode == 0 && imod_flags(fields).is_some_and(|flags| flags & IMOD_FOUR_BITS != 0)) => {
            bail!(Unsupported, "4-bit samples are not read; convert the map to mode 2")
        }
        0 => byte_type(input, fields, &mut notes),
        1 => SampleType::I16,
        2 => SampleType::F32,
        6 => SampleType::U16,
        12 => SampleType::F16,
        3 | 4 => bail!(Unsupported, "complex samples have no level; transform the map back to real space"),
        16 => bail!(Unsupported, "colour samples have no level; convert the map to grey"),
        mode => bail!(Unsupported, "MRC mode {mode} is not read; convert the map to mode 2"),
    };
    let three = |offset: usize| [0, 4, 8].map(|step| fields.i32(offset + step));
    let [nx, ny, mut nz] = three(0).map(|size| size as usize);
    let sampling = three(28);
    let mut frames = 1;
    if (401..=630).contains(&fields.i32(88)) && sampling[2] > 0 && nz.is_multiple_of(sampling[2] as usize) {
        (frames, nz) = (nz / sampling[2] as usize, sampling[2] as usize);
    }
    let mut header = Header { frames, notes, ..Header::new([nx, ny, nz], sample_type)? };

    // Which of the cell's axes the columns, rows and sections run along.
    // IMOD marks rows that are stored from the top with a MAPR of -2.
    let is_top_first = three(64) == [1, -2, 3];
    let order = if three(64) == [0; 3] || is_top_first { [1, 2, 3] } else { three(64) };
    let [Some(x), Some(y), Some(z)] = [1, 2, 3].map(|axis| order.iter().position(|&each| each == axis)) else {
        bail!(
            Malformed,
            "MAPC, MAPR and MAPS are {order:?}, which is not a permutation of 1, 2 and 3; mend the header"
        );
    };
    let named_axes = [x, y, z];
    let sampled =
        |axis: usize| if sampling[axis] > 0 { sampling[axis].into() } else { header.dims[named_axes[axis]] as f64 };
    let steps = fields.vector(40) / DVec3::from([0, 1, 2].map(sampled));
    let has_size = steps.x > 0.0 && steps.y > 0.0;
    let steps = if has_size { steps.with_z(if steps.z > 0.0 { steps.z } else { steps.x }) } else { DVec3::ONE };
    let matrix = cell_directions(fields.vector(52)) * DMat3::from_diagonal(steps);

    let starts = DVec3::from(named_axes.map(|axis| f64::from(three(16)[axis])));
    let origin = fields.vector(196);
    // As in ChimeraX, ORIGIN wins where it is set.
    let has_origin = origin != DVec3::ZERO && origin.is_finite() && head[208..211] == *b"MAP";
    let is_negated = imod_flags(fields).is_some_and(|flags| flags & IMOD_STANDARD_ORIGIN == 0);
    let origin = if is_negated { -origin } else { origin };
    if has_origin && starts != DVec3::ZERO && !origin.abs_diff_eq(matrix * starts, 0.01 * steps.x) {
        header.notes.push(format!("ORIGIN and the start indices disagree; ORIGIN is used, and {ORIGIN} overrides it"));
    }
    let origin = if has_origin { origin } else { matrix * starts };
    let matrix = chimera_rotation(fields).map_or(matrix, |rotation| rotation * matrix);
    header.placement = Placement::new(unskewing(fields) * DAffine3::from_mat3_translation(matrix, origin), named_axes);
    if is_top_first {
        header.placement.flip_rows(ny);
    }
    header.placement.system.units = has_size.then_some(Unit::Angstrom);

    let samples = input.clone().skip(HEADER_BYTES as u64);
    // Some early EMDB entries count symmetry records that they do not have.
    let has_samples_only =
        samples.plain_file().is_some() && samples.size_limit() == header.bytes().saturating_mul(frames as u64);
    let samples =
        samples.skip(if has_samples_only && fields.u32(92).is_multiple_of(80) { 0 } else { fields.u32(92).into() });
    Payload::new(samples, fields.big_endian, Frames::whole(frames, request.frame_of(frames)?)).open(header)
}

/// From the map's frame to the atoms'. CCP4 gives the way there, as S (x − t) with S by rows. Others use those bytes otherwise.
fn unskewing(fields: Fields) -> DAffine3 {
    let skew = DMat3::from_cols(fields.vector(100), fields.vector(112), fields.vector(124)).transpose();
    let is_skewed = fields.i32(96) == 1 && !is_mrc2014(fields) && imod_flags(fields).is_none();
    match is_skewed && skew.is_finite() && !is_singular(skew) {
        true => DAffine3::from_mat3_translation(skew.inverse(), fields.vector(136)),
        false => DAffine3::IDENTITY,
    }
}

fn imod_flags(fields: Fields) -> Option<i32> {
    (fields.i32(152) == IMOD_STAMP).then(|| fields.i32(156))
}

/// NVERSION is ten times the year, plus the revision.
fn is_mrc2014(fields: Fields) -> bool {
    (20_140..21_000).contains(&fields.i32(108))
}

/// Mode 0 is signed in CCP4 and MRC2014, but was unsigned in the older MRC, and many writers keep to that.
fn byte_type(input: &Input, fields: Fields, notes: &mut Vec<String>) -> SampleType {
    let (min, max) = (fields.f32(76), fields.f32(80));
    let is_signed = match imod_flags(fields) {
        Some(flags) => flags & IMOD_SIGNED != 0,
        None if min >= 0.0 && min <= max && max > 127.0 && max <= 255.0 => {
            if is_mrc2014(fields) {
                notes.push(format!("DMAX is {max}, so the bytes are read as unsigned, though MRC2014's are signed"));
            }
            false
        }
        // Up to 127, both readings agree.
        None if is_mrc2014(fields) || (min < max && max <= 127.0) => true,
        None => {
            let is_signed =
                fields.bytes[208..211] == *b"MAP" && !input.has_extension("rec") && !input.has_extension("st");
            let reading = if is_signed { "signed" } else { "unsigned" };
            notes.push(format!(
                "the header does not say whether its bytes are signed, and they are read as {reading}; \
                 if that is wrong, set DMIN and DMAX"
            ));
            is_signed
        }
    };
    if is_signed { SampleType::I8 } else { SampleType::U8 }
}

/// Chimera keeps a map's rotation about its first sample in a label, as an axis and an angle in degrees.
fn chimera_rotation(fields: Fields) -> Option<DMat3> {
    fields.bytes[224..].chunks(80).rev().find_map(|label| {
        let words = text::decode(label.strip_prefix(b"Chimera rotation:")?.split(|&byte| byte == 0).next()?);
        let [x, y, z, degrees] = numbers(&words)?.try_into().ok()?;
        Some(DMat3::from_axis_angle(DVec3::new(x, y, z).try_normalize()?, degrees.to_radians()))
    })
}

/// Unit vectors along a, b and c, from the angles between them. An angle of zero was never set.
fn cell_directions(degrees: DVec3) -> DMat3 {
    let [alpha, beta, gamma] =
        degrees.to_array().map(|angle| if angle == 0.0 || angle == 90.0 { 0.0 } else { angle.to_radians().cos() });
    let b = DVec3::new(gamma, (1.0 - gamma * gamma).sqrt(), 0.0);
    let c_y = (alpha - beta * gamma) / b.y;
    DMat3::from_cols(DVec3::X, b, DVec3::new(beta, c_y, (1.0 - beta * beta - c_y * c_y).sqrt()))
}
