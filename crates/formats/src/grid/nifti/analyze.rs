//! What Analyze 7.5 and SPM keep in the bytes that NIfTI uses for other things.

use glam::{DAffine3, DVec3};

use super::{paired_file, spm_matrix};
use crate::bytes::Fields;
use crate::{Input, text};
use isomarch_core::geometry::{Space, Unit};
use isomarch_core::grid::{Header, Rescale};
use isomarch_core::hint::ROTATE;

const VOX_UNITS: usize = 56;
const CAL_MAX: usize = 124;
const GLMAX: usize = 140;
const ORIENT: usize = 252;
const ORIGINATOR: usize = 253;

/// SPM's x runs from right to left.
const FLIP: DVec3 = DVec3::new(-1.0, 1.0, 1.0);

pub fn unit(fields: Fields) -> Option<Unit> {
    Unit::named(text::decode(&fields.bytes[VOX_UNITS..][..4]).split(['\0', '.']).next()?)
}

/// Without a scale factor, SPM2 and nibabel map the range of the stored values to the calibrated range.
pub fn calibration(fields: Fields, notes: &mut Vec<String>) -> Option<Rescale> {
    let [max, min] = [0, 4].map(|step| f64::from(fields.f32(CAL_MAX + step)));
    let [stored_max, stored_min] = [0, 4].map(|step| f64::from(fields.i32(GLMAX + step)));
    let slope = (max - min) / (stored_max - stored_min);
    if !slope.is_normal() || (max, min) == (stored_max, stored_min) {
        return None;
    }
    notes.push(format!("as in SPM, glmin to glmax ({stored_min} to {stored_max}) is scaled to {min} to {max}"));
    Some(Rescale { slope, intercept: min - slope * stored_min })
}

/// Places the grid as SPM does, if there is a `.mat` file beside it or an origin voxel in its header.
pub fn place(input: &Input, fields: Fields, steps: DVec3, header: &mut Header) {
    let sidecar = paired_file(input, "mat").ok();
    let from_one = match sidecar.as_ref().and_then(matrix) {
        Some(matrix) => {
            header.notes.push("the placement is that of SPM's .mat file".into());
            Some(matrix)
        }
        None => {
            if let Some(file) = sidecar {
                header.notes.push(format!("{} is left out, as no SPM matrix can be read from it", file.name));
            }
            if let orient @ 1..=5 = fields.bytes[ORIENT] {
                header.notes.push(format!("as in SPM, Analyze's orient code {orient} is not used; {ROTATE} turns it"));
            }
            origin_voxel(fields, header.dims).map(|origin| {
                header.notes.push("the origin is SPM's, and x is taken to run from right to left as in SPM".into());
                DAffine3::from_scale(FLIP * steps) * DAffine3::from_translation(-origin)
            })
        }
    };
    if let Some(from_one) = from_one {
        // MATLAB counts voxels from 1.
        header.placement.affine = from_one * DAffine3::from_translation(DVec3::ONE);
        header.placement.system.space = Some(Space::Ras);
    }
}

/// `mat` includes the flip of x, and SPM99's `M` does not.
fn matrix(file: &Input) -> Option<DAffine3> {
    spm_matrix::affine(file, "mat").or_else(|| Some(DAffine3::from_scale(FLIP) * spm_matrix::affine(file, "M")?))
}

/// Other writers keep text in `originator`, which as numbers lies far outside the grid.
fn origin_voxel(fields: Fields, dims: [usize; 3]) -> Option<DVec3> {
    let origin = DVec3::from([0, 2, 4].map(|step| f64::from(fields.i16(ORIGINATOR + step))));
    let dims = DVec3::from(dims.map(|size| size as f64));
    (origin != DVec3::ZERO && origin.cmpgt(-dims).all() && origin.cmplt(2.0 * dims).all()).then_some(origin)
}
