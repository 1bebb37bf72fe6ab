//! NIfTI-1 and NIfTI-2, as one file or as a pair, and the Analyze 7.5 header that they grew from.
//!
//! Either byte order is read. The slope and intercept apply, the label and vector intents are honoured, and axes after
//! the third are frames. A negative `vox_offset` is refused.
//!
//! Analyze is read as SPM reads it, with the `.mat` file, the origin voxel, the scale or calibration, and SPM's extra
//! types. SPM gives the `orient` code no meaning, so it has none here.

mod analyze;
mod labels;
mod layout;
mod placement;
mod spm_matrix;
pub mod write;

use std::io;

use self::layout::*;
use super::payload::{Frames, Payload};
use super::{Format, Holds, Request};
use crate::Input;
use crate::bytes::Fields;
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Content, Grid, Header, LabelEntry, Rescale, SampleType};

pub(super) const FORMAT: Format = Format {
    name: "nifti",
    holds: Holds::Volume,
    extensions: &["nii", "hdr", "img"],
    recognises: |head| Nifti::new(head).is_some_and(|nifti| nifti.kind() != Kind::Analyze),
    open,
};

/// How much of the extensions is searched for labels.
const MAX_EXTENSION_BYTES: u64 = 16 << 20;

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
    let header_file = if is_image { paired_file(input, "hdr")? } else { input.clone() };
    let head = header_file.head()?;
    let Some(nifti) = Nifti::new(&head) else {
        bail!(Malformed, "there is no complete NIfTI header; the file is truncated, corrupt or of another format");
    };
    if let 3000..=3099 = nifti.code(INTENT_CODE) {
        bail!(Unsupported, "CIFTI holds a matrix, not a grid; take its volume out with wb_command -cifti-separate");
    }
    let mut header = nifti.header()?;
    nifti.place(input, &mut header);
    // The intent codes of matrices, displacements and vectors.
    if let 1004..=1007 = nifti.code(INTENT_CODE) {
        request.component_of(header.frames)?;
    }
    let frames = Frames::whole(header.frames, request.frame_of(header.frames)?);
    header.labels = nifti.labels(&header_file, frames.index)?;
    if !header.labels.is_empty() {
        header.content = Content::Labels;
    }
    let samples = match nifti.kind() {
        Kind::Pair | Kind::Analyze if !is_image => paired_file(input, "img")?,
        _ => input.clone(),
    };
    Payload::new(samples.skip(nifti.samples_offset()?), nifti.fields.big_endian, frames).open(header)
}

/// Opens the other file of a `.hdr`/`.img` pair, compressed or not.
fn paired_file(input: &Input, extension: &str) -> Result<Input> {
    let Some(path) = input.path() else { return input.companion(extension) };
    let stem = crate::uncompressed(path);
    // The other file is most likely compressed as this one is.
    let own = path.extension().filter(|_| stem != path).map_or("".into(), |end| format!(".{}", end.display()));
    let ends = [own, "".into()].into_iter().chain(crate::COMPRESSED.map(|end| format!(".{end}")));
    let names = ends.flat_map(|end| [extension.into(), extension.to_uppercase()].map(|start: String| start + &end));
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

    fn dim(self) -> [i64; 8] {
        std::array::from_fn(|index| match self.version {
            0 => self.fields.i16(self.at(DIM) + 2 * index).into(),
            _ => self.fields.i64(self.at(DIM) + 8 * index),
        })
    }

    /// The seven sizes, with 1 for each unused axis. The reference library reads 0 as 1 too, but for the first.
    fn sizes(self) -> Result<[usize; 7]> {
        let [rank, sizes @ ..] = self.dim();
        if sizes[..3] == [-1, 1, 1] {
            bail!(Unsupported, "these are FreeSurfer's values on a surface, not a grid; use mri_surf2vol first");
        }
        if !(1..=7).contains(&rank) || sizes[0] == 0 || sizes[..rank as usize].iter().any(|&size| size < 0) {
            bail!(
                Malformed,
                "the header gives {rank} axes of sizes {sizes:?}; it is corrupt, so export the file again"
            );
        }
        Ok(std::array::from_fn(|axis| if axis < rank as usize { sizes[axis].max(1) as usize } else { 1 }))
    }

    fn sample_type(self) -> Result<SampleType> {
        let code = self.fields.i16(self.at(DATATYPE));
        match TYPES.iter().chain(&SPM_TYPES).find(|&&(known, _)| known == code) {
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
        if offset < 0.0 && self.kind() == Kind::Analyze {
            bail!(Unsupported, "a negative vox_offset, which pads every slice, is not read; convert the file to NIfTI");
        }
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
        } else if self.kind() == Kind::Analyze {
            header.rescale = analyze::calibration(self.fields, &mut header.notes).unwrap_or_default();
        }
        Ok(header)
    }

    fn labels(self, header_file: &Input, frame: usize) -> Result<Vec<LabelEntry>> {
        let start = self.at(HEADER_BYTES) + 4;
        let has_extensions = self.fields.bytes.get(start - 4).is_some_and(|&flag| flag != 0);
        let end = match self.kind() {
            Kind::Single if has_extensions || self.code(INTENT_CODE) == LABELS => self.samples_offset()?,
            Kind::Pair if has_extensions => u64::MAX,
            _ => return Ok(vec![]),
        };
        let bytes = header_file.first_bytes(end.min(MAX_EXTENSION_BYTES))?;
        let bytes = bytes.get(start..).unwrap_or_default();
        Ok(match has_extensions {
            true => labels::in_extensions(Fields { bytes, ..self.fields }, frame),
            false => labels::in_lines(bytes),
        })
    }
}
