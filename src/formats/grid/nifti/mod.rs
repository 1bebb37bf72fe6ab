//! NIfTI-1 and NIfTI-2, as one file or as a pair, and the Analyze 7.5 header that they grew from.

mod layout;
pub mod write;

use std::io;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use self::layout::*;
use super::bytes::Fields;
use super::payload::{Frames, Payload};
use super::{Format, Request};
use crate::error::{Result, bail};
use crate::formats::Input;
use crate::geometry::{CoordinateSystem, Space, Unit};
use crate::grid::{Content, Grid, Header, Placement, Rescale, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "nifti",
    extensions: &["nii", "hdr", "img"],
    recognises: |head| Nifti::new(head).is_some_and(|nifti| nifti.kind() != Kind::Analyze),
    open,
};

#[derive(PartialEq)]
enum Kind {
    Single,
    Pair,
    Analyze,
}

#[derive(Clone, Copy)]
struct Nifti<'a> {
    fields: Fields<'a>,
    /// 0 for NIfTI-1, and 1 for NIfTI-2.
    version: usize,
}

fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let is_header = Nifti::new(&input.head()?).is_some_and(|nifti| nifti.kind() != Kind::Analyze);
    let is_image = input.has_extension("img") && !is_header;
    let head = if is_image { paired_file(input, "hdr")?.head()? } else { input.head()? };
    let Some(nifti) = Nifti::new(&head) else {
        bail!(Malformed, "there is no complete NIfTI header; the file is truncated, corrupt or of another format");
    };
    let header = nifti.header()?;
    // The intent codes of matrices, displacements and vectors.
    if let 1004..=1007 = nifti.code(INTENT_CODE) {
        request.component_of(header.frames)?;
    }
    let frames = Frames::whole(header.frames, request.frame_of(header.frames)?);
    let samples = match nifti.kind() {
        Kind::Pair | Kind::Analyze if !is_image => paired_file(input, "img")?,
        _ => input.clone(),
    };
    Payload::new(samples.skip(nifti.samples_offset()?), nifti.fields.big_endian, frames).open(header)
}

/// Opens the other file of a `.hdr`/`.img` pair, gzipped or not.
fn paired_file(input: &Input, extension: &str) -> Result<Input> {
    let Some(path) = input.path() else { return input.companion(extension) };
    let is_gzipped = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
    let stem = if is_gzipped { path.with_extension("") } else { path.to_owned() };
    let mut ends = [extension.into(), format!("{extension}.gz")];
    ends.rotate_left(usize::from(is_gzipped));
    let names = ends.iter().flat_map(|end| [end.clone(), end.to_uppercase(), end.to_uppercase().replace("GZ", "gz")]);
    match names.map(|end| stem.with_extension(end)).find(|path| path.exists()) {
        Some(found) => input.companion(found.file_name().unwrap_or_default()),
        None => bail!(
            Io(io::ErrorKind::NotFound),
            "the other half of the pair, {}, is missing",
            stem.with_extension(extension).display()
        ),
    }
}

impl<'a> Nifti<'a> {
    /// Detects the version and byte order from the first field, `sizeof_hdr`.
    fn new(bytes: &'a [u8]) -> Option<Self> {
        let candidates = [(0, false), (0, true), (1, false), (1, true)];
        candidates
            .into_iter()
            .map(|(version, big_endian)| Self { fields: Fields { bytes, big_endian }, version })
            .find(|nifti| bytes.len() >= nifti.at(HEADER_BYTES) && nifti.fields.i32(0) == nifti.at(HEADER_BYTES) as i32)
    }

    fn at(self, field: Field) -> usize {
        field[self.version]
    }

    fn kind(self) -> Kind {
        match &self.fields.bytes[self.at(MAGIC)..][..3] {
            b"n+1" | b"n+2" => Kind::Single,
            b"ni1" | b"ni2" => Kind::Pair,
            _ => Kind::Analyze,
        }
    }

    fn reals<const N: usize>(self, field: Field) -> [f64; N] {
        std::array::from_fn(|index| match self.version {
            0 => self.fields.f32(self.at(field) + 4 * index).into(),
            _ => self.fields.f64(self.at(field) + 8 * index),
        })
    }

    /// Reads a code field. Always 0 for Analyze, which uses those bytes for other things.
    fn code(self, field: Field) -> i32 {
        match self.version {
            _ if self.kind() == Kind::Analyze => 0,
            0 if field == XYZT_UNITS => self.fields.bytes[self.at(field)].into(),
            0 => self.fields.i16(self.at(field)).into(),
            _ => self.fields.i32(self.at(field)),
        }
    }

    /// The seven sizes, with 1 for each unused axis.
    fn sizes(self) -> Result<[usize; 7]> {
        let [rank, sizes @ ..]: [i64; 8] = std::array::from_fn(|index| match self.version {
            0 => self.fields.i16(self.at(DIM) + 2 * index).into(),
            _ => self.fields.i64(self.at(DIM) + 8 * index),
        });
        if !(1..=7).contains(&rank) || sizes[..rank as usize].iter().any(|&size| size < 1) {
            bail!(
                Malformed,
                "the header gives {rank} axes of sizes {sizes:?}; it is corrupt, so export the file again"
            );
        }
        Ok(std::array::from_fn(|axis| if axis < rank as usize { sizes[axis] as usize } else { 1 }))
    }

    fn sample_type(self) -> Result<SampleType> {
        let code = self.fields.i16(self.at(DATATYPE));
        match TYPES.iter().find(|&&(known, _)| known == code) {
            Some(&(_, sample_type)) => Ok(sample_type),
            None => match code {
                32 | 1792 | 2048 => bail!(Unsupported, "complex samples have no level; save their magnitude"),
                128 | 2304 => bail!(Unsupported, "colour samples have no level; save one channel, or convert to grey"),
                _ => bail!(Unsupported, "NIfTI data type {code} is not read; convert the file to float32"),
            },
        }
    }

    fn samples_offset(self) -> Result<u64> {
        let offset = if self.version == 0 {
            self.reals::<1>(VOX_OFFSET)[0]
        } else {
            self.fields.i64(self.at(VOX_OFFSET)) as f64
        };
        if offset < 0.0 || offset.fract() != 0.0 {
            bail!(Malformed, "the header puts the samples at byte {offset}; it is corrupt, so export the file again");
        }
        // The standard reads a smaller offset as the first byte after the header.
        let least = if self.kind() == Kind::Single { self.at(HEADER_BYTES) + 4 } else { 0 };
        Ok((offset as u64).max(least as u64))
    }

    fn header(self) -> Result<Header> {
        let [nx, ny, nz, others @ ..] = self.sizes()?;
        let mut header = Header::new([nx, ny, nz], self.sample_type()?)?;
        header.frames = others.into_iter().fold(1, usize::saturating_mul);
        header.content = match self.code(INTENT_CODE) {
            LABELS | 1003 => Content::Labels,
            _ if self.fields.bytes[self.at(INTENT_NAME)..].starts_with(DISTANCES) => Content::Distances,
            _ => Content::Intensities,
        };
        let [slope, intercept] = self.reals(SCL_SLOPE);
        if slope != 0.0 && slope.is_finite() {
            header.rescale = Rescale { slope, intercept: if intercept.is_finite() { intercept } else { 0.0 } };
        }

        let [_, steps @ ..]: [f64; 4] = self.reals(PIXDIM);
        // Writers leave zero for an axis that the image does not have.
        let steps = DVec3::from(
            [0, 1, 2].map(|axis| if steps[axis] == 0.0 && header.dims[axis] == 1 { 1.0 } else { steps[axis] }),
        );
        let oriented = self.sform(header.dims).or_else(|| self.qform(steps));
        if oriented.is_none() {
            header.notes.push("the header gives no orientation, so left and right may be swapped".into());
        }
        let units = match self.code(XYZT_UNITS) & 7 {
            1 => Some(Unit::Metre),
            2 => Some(Unit::Millimetre),
            3 => Some(Unit::Micrometre),
            _ => None,
        };
        header.placement = Placement {
            affine: oriented.unwrap_or(DAffine3::from_scale(steps)),
            system: CoordinateSystem { units, space: oriented.map(|_| Space::Ras), epsg: None },
            ..Placement::default()
        };
        Ok(header)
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
