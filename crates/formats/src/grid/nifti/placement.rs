//! Where a NIfTI's samples lie, and in which unit.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::layout::*;
use super::{Kind, Nifti, analyze};
use crate::Input;
use isomarch_core::geometry::{Space, Unit, is_singular};
use isomarch_core::grid::Header;
use isomarch_core::hint::SPACING;

impl Nifti<'_> {
    pub(super) fn place(self, input: &Input, header: &mut Header) {
        let [_, stated @ ..]: [f64; 4] = self.reals(PIXDIM);
        let is_missing = |axis: usize| stated[axis] == 0.0 || !stated[axis].is_finite();
        let steps = DVec3::from([0, 1, 2].map(|axis| if is_missing(axis) { 1.0 } else { stated[axis] }));
        let qform = self.qform(steps).filter(DAffine3::is_finite);
        let mut sform = self.sform(header.dims);
        // Some writers set the code and leave the rows empty.
        let is_unusable = |sform: &mut DAffine3| {
            sform.matrix3 == DMat3::ZERO || (qform.is_some() && (!sform.is_finite() || is_singular(sform.matrix3)))
        };
        if sform.take_if(is_unusable).is_some() {
            let instead = if qform.is_some() { "the qform" } else { "pixdim" };
            header.notes.push(format!("the sform is empty or singular, so {instead} is used"));
        }
        // Writers leave zero for an axis that the image does not have.
        if sform.is_none() && (0..3).any(|axis| is_missing(axis) && header.dims[axis] > 1) {
            header.notes.push(format!("pixdim lacks a step, so 1 is used; {SPACING} gives the true ones"));
        }

        let oriented = sform.or(qform);
        header.placement.affine = oriented.unwrap_or(DAffine3::from_scale(steps));
        header.placement.system.space = oriented.map(|_| Space::Ras);
        header.placement.system.units = self.unit();
        if self.kind() == Kind::Analyze {
            analyze::place(input, self.fields, steps, header);
        }
        if header.placement.system.space.is_none() {
            header.notes.push("the header gives no orientation, so left and right may be swapped".into());
        }
    }

    /// Most writers leave the unit unset, and mean millimetres.
    fn unit(self) -> Option<Unit> {
        match self.code(XYZT_UNITS) & 7 {
            _ if self.kind() == Kind::Analyze => analyze::unit(self.fields).or(Some(Unit::Millimetre)),
            1 => Some(Unit::Metre),
            3 => Some(Unit::Micrometre),
            0 if self.is_own() => None,
            _ => Some(Unit::Millimetre),
        }
    }

    /// Whether the header is as `write` leaves it, which omits the unit only if there is none. NIfTI has no code
    /// to say so, and files that were written without a mark must keep their meaning.
    fn is_own(self) -> bool {
        let is_blank = |field, length| self.fields.bytes[self.at(field)..][..length].iter().all(|&byte| byte == 0);
        let has_qform = self.sform([0; 3]).is_some_and(|sform| super::write::qform_rotation(sform).is_some());
        self.kind() == Kind::Single
            && [XYZT_UNITS, SFORM_CODE, QFORM_CODE].map(|field| self.code(field))
                == [0, SCANNER_FRAME, if has_qform { SCANNER_FRAME } else { 0 }]
            && self.dim()[0] == 3
            && self.reals::<8>(PIXDIM)[4..] == [1.0; 4]
            && self.samples_offset().is_ok_and(|offset| offset == self.at(HEADER_BYTES) as u64 + 4)
            && is_blank(DESCRIP, 80)
            // Analyze's fields up to `dim`, of which most writers set `regular`.
            && (self.version == 1 || is_blank([4, 4], 36))
    }

    /// The sform, if set. It takes precedence over the qform, which cannot hold a shear.
    fn sform(self, dims: [usize; 3]) -> Option<DAffine3> {
        let rows: [f64; 12] = self.reals(SROW);
        let [x, y, z, origin] = [0, 1, 2, 3].map(|column| DVec3::new(rows[column], rows[4 + column], rows[8 + column]));
        let z = if dims[2] == 1 && z == DVec3::ZERO { x.cross(y).normalize_or_zero() } else { z };
        (self.code(SFORM_CODE) > 0).then(|| DAffine3::from_cols(x, y, z, origin))
    }

    fn qform(self, steps: DVec3) -> Option<DAffine3> {
        let [b, c, d, origin @ ..]: [f64; 6] = self.reals(QUATERN);
        // A remainder below the precision of the stored b, c and d is rounding error: the rotation is by 180°.
        let rest = 1.0 - (b * b + c * c + d * d);
        let rotation = DQuat::from_xyzw(b, c, d, if rest < 1e-7 { 0.0 } else { rest.sqrt() }).normalize();
        let handedness = if self.reals::<1>(PIXDIM)[0] < 0.0 { -1.0 } else { 1.0 };
        let matrix = DMat3::from_quat(rotation) * DMat3::from_diagonal(steps.abs() * DVec3::new(1.0, 1.0, handedness));
        (self.code(QFORM_CODE) > 0).then(|| DAffine3::from_mat3_translation(matrix, origin.into()))
    }
}
