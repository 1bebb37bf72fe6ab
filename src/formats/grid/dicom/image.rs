//! One DICOM file: the attributes of its frames, and their pixel data.

use std::sync::{Arc, OnceLock};

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use dicom_encoding::TransferSyntaxIndex;
use dicom_object::{DefaultDicomObject, InMemDicomObject, OpenFileOptions};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;
use glam::DVec3;

use crate::error::{Error, InFile, Result, bail, error};
use crate::formats::catch_panic;
use crate::formats::input::LazyInput;
use crate::grid::{Rescale, SampleType};

pub type DataSet = InMemDicomObject;

pub fn text(object: &DataSet, tag: Tag) -> Option<String> {
    Some(object.get(tag)?.to_str().ok()?.trim_matches([' ', '\0']).to_owned()).filter(|text| !text.is_empty())
}

pub fn numbers(object: &DataSet, tag: Tag) -> Option<Vec<f64>> {
    object.get(tag)?.to_multi_float64().ok().filter(|numbers| !numbers.is_empty())
}

pub fn number(object: &DataSet, tag: Tag) -> Option<f64> {
    numbers(object, tag).map(|numbers| numbers[0])
}

pub fn items(object: &DataSet, tag: Tag) -> &[DataSet] {
    object.get(tag).and_then(|element| element.items()).unwrap_or_default()
}

/// An error and all its causes, on one line.
fn corrupt(error: &dyn std::error::Error) -> Error {
    let causes: Vec<_> = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    error!(Malformed, "the file is truncated or corrupt ({}); export it again", causes.join(": "))
}

/// Parses a file. With `header_only`, stops before the pixel data.
pub fn parse(file: &LazyInput, header_only: bool) -> Result<DefaultDicomObject> {
    let options =
        if header_only { OpenFileOptions::new().read_until(tags::FLOAT_PIXEL_DATA) } else { OpenFileOptions::new() };
    let input = file.open()?;
    super::lengths::check(&input)?;
    catch_panic(|| options.from_reader(input.skip(128).stream()?).map_err(|error| corrupt(&error)))
}

/// How samples are stored; the same for all slices of a series.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PixelFormat {
    pub dims: [usize; 2],
    pub sample_type: SampleType,
    bits: usize,
    stored_bits: usize,
}

impl PixelFormat {
    pub fn of(object: &DataSet) -> Result<Self> {
        let count = |tag| number(object, tag).map(|number| number as usize);
        if text(object, tags::IMAGE_TYPE).is_some_and(|kind| kind.contains("MOSAIC")) {
            bail!(Unsupported, "a Siemens mosaic is not read; convert it to NIfTI with dcm2niix");
        }
        if count(tags::SAMPLES_PER_PIXEL).unwrap_or(1) != 1 {
            bail!(Unsupported, "colour DICOM has no level; export the grey series");
        }
        if !items(object, tags::MODALITY_LUT_SEQUENCE).is_empty() {
            bail!(Unsupported, "a modality look-up table is not read; convert the series to NIfTI with dcm2niix");
        }
        let bits = count(tags::BITS_ALLOCATED).unwrap_or(0);
        // Only float pixel data lacks Pixel Representation.
        let kind = count(tags::PIXEL_REPRESENTATION)
            .map_or(if bits >= 32 { 'f' } else { 'u' }, |signed| if signed == 1 { 'i' } else { 'u' });
        let Some(sample_type) =
            SampleType::of_kind(kind, bits.div_ceil(8)).filter(|_| bits == 1 || bits.is_multiple_of(8))
        else {
            bail!(Unsupported, "samples of {bits} bits are not read; convert the series to NIfTI");
        };
        let stored_bits =
            count(tags::BITS_STORED).filter(|stored| kind != 'f' && (1..bits).contains(stored)).unwrap_or(bits);
        if stored_bits < bits && count(tags::HIGH_BIT).is_some_and(|high| high >= stored_bits) {
            bail!(Unsupported, "samples that do not start at the lowest bit are not read; convert the series to NIfTI");
        }
        Ok(Self {
            dims: [tags::COLUMNS, tags::ROWS].map(|tag| count(tag).unwrap_or(0)),
            sample_type,
            bits,
            stored_bits,
        })
    }

    /// Zero- or sign-extends each sample from Bits Stored, since the higher bits may hold anything.
    fn extend_stored_bits(self, samples: &mut [u8]) {
        let unused_bits = self.bits - self.stored_bits;
        let is_signed = self.sample_type.kind() == 'i';
        macro_rules! shift {
            ($type:ty) => {
                bytemuck::cast_slice_mut::<u8, $type>(samples)
                    .iter_mut()
                    .for_each(|sample| *sample = *sample << unused_bits >> unused_bits)
            };
        }
        match (self.bits, is_signed) {
            _ if unused_bits == 0 => {}
            (8, false) => shift!(u8),
            (8, true) => shift!(i8),
            (16, false) => shift!(u16),
            (16, true) => shift!(i16),
            (32, false) => shift!(u32),
            (32, true) => shift!(i32),
            _ => {}
        }
    }
}

/// One frame of a file.
#[derive(Clone)]
pub struct Slice {
    pub file: LazyInput,
    /// The parsed file, shared by the slices of a multi-frame file so that it is parsed only once.
    parsed: Option<Arc<OnceLock<Result<DefaultDicomObject>>>>,
    frame: usize,
    pub pixels: PixelFormat,
    pub position: Option<DVec3>,
    /// The world vectors from one column to the next, and from one row to the next.
    pub steps: [DVec3; 2],
    pub has_spacing: bool,
    /// Spacing Between Slices, or else Slice Thickness.
    pub nominal_gap: Option<f64>,
    pub rescale: Rescale,
    pub segment: usize,
    /// Orders slices that have the same position, or none: by time, echo, acquisition, instance and frame.
    pub sort_key: [i64; 5],
}

impl Slice {
    pub fn all_of(file: &LazyInput, object: &DataSet) -> Result<Vec<Self>> {
        let pixels = PixelFormat::of(object)?;
        let count = number(object, tags::NUMBER_OF_FRAMES).unwrap_or(1.0).max(1.0) as usize;
        // No codec compresses a frame to fewer bytes than this.
        let least = (pixels.dims[0] * pixels.dims[1] * pixels.bits / (8 << 13)).max(1) as u64;
        if least.saturating_mul(count as u64) > file.open()?.size_limit() || count > 1 << 20 {
            bail!(
                Malformed,
                "the file cannot hold {count} frames of {} × {}; it is truncated or corrupt",
                pixels.dims[0],
                pixels.dims[1]
            );
        }
        let parsed = (count > 1).then(Arc::default);
        let offsets = numbers(object, tags::GRID_FRAME_OFFSET_VECTOR);
        let slice = |frame: usize| {
            // Look in the per-frame functional groups, then in the shared ones, then in the top-level
            // attributes.
            let groups = [
                items(object, tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).get(frame),
                items(object, tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE).first(),
            ];
            let own =
                |sequence, tag| groups.iter().flatten().find_map(|group| numbers(items(group, sequence).first()?, tag));
            let find = |sequence, tag| {
                let of_detector = || numbers(items(object, tags::DETECTOR_INFORMATION_SEQUENCE).first()?, tag);
                own(sequence, tag).or_else(|| numbers(object, tag)).or_else(of_detector)
            };
            let first =
                |sequence, tag| find(sequence, tag).map(|numbers| numbers[0]).filter(|number| number.is_finite());
            let [across, down] =
                match find(tags::PLANE_ORIENTATION_SEQUENCE, tags::IMAGE_ORIENTATION_PATIENT).as_deref() {
                    Some(six @ [_, _, _, _, _, _]) => {
                        [&six[..3], &six[3..]].map(|three| DVec3::from_slice(three).normalize_or_zero())
                    }
                    _ => [DVec3::X, DVec3::Y],
                };
            let spacing = find(tags::PIXEL_MEASURES_SEQUENCE, tags::PIXEL_SPACING)
                .or_else(|| numbers(object, tags::IMAGER_PIXEL_SPACING));
            let spacing = spacing.and_then(|spacing| <[f64; 2]>::try_from(spacing).ok());
            let [between_rows, between_columns] = spacing.unwrap_or([1.0; 2]);
            let gap = |tag| first(tags::PIXEL_MEASURES_SEQUENCE, tag).filter(|&gap| gap != 0.0);
            let nominal_gap = gap(tags::SPACING_BETWEEN_SLICES).or_else(|| gap(tags::SLICE_THICKNESS));

            // A frame without its own position is offset from the first frame along the normal.
            let is_placed = groups[0].is_some_and(|group| !items(group, tags::PLANE_POSITION_SEQUENCE).is_empty());
            let along = match offsets.as_ref().and_then(|offsets| Some(offsets.get(frame)? - offsets[0])) {
                _ if is_placed => 0.0,
                offset => offset.unwrap_or(frame as f64 * nominal_gap.unwrap_or(1.0)),
            };
            let position =
                find(tags::PLANE_POSITION_SEQUENCE, tags::IMAGE_POSITION_PATIENT).filter(|numbers| numbers.len() == 3);
            let scaling = |tag| first(tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE, tag);
            let slope =
                scaling(tags::DOSE_GRID_SCALING).or_else(|| scaling(tags::RESCALE_SLOPE)).filter(|&slope| slope != 0.0);
            let order = |tag| first(tags::FRAME_CONTENT_SEQUENCE, tag).unwrap_or(0.0) as i64;
            let time = order(tags::TEMPORAL_POSITION_INDEX) + order(tags::TEMPORAL_POSITION_IDENTIFIER);
            Self {
                file: file.clone(),
                parsed: parsed.clone(),
                frame,
                pixels,
                position: position.map(|position| DVec3::from_slice(&position) + across.cross(down) * along),
                steps: [across * between_columns, down * between_rows],
                has_spacing: spacing.is_some(),
                nominal_gap,
                rescale: Rescale {
                    slope: slope.unwrap_or(1.0),
                    intercept: scaling(tags::RESCALE_INTERCEPT).unwrap_or(0.0),
                },
                segment: first(tags::SEGMENT_IDENTIFICATION_SEQUENCE, tags::REFERENCED_SEGMENT_NUMBER).unwrap_or(0.0)
                    as usize,
                sort_key: [
                    time,
                    order(tags::ECHO_NUMBERS),
                    order(tags::ACQUISITION_NUMBER),
                    order(tags::INSTANCE_NUMBER),
                    frame as i64,
                ],
            }
        };
        Ok((0..count).map(slice).collect())
    }

    /// Fills an aligned plane with the stored values.
    pub fn read(&self, plane: &mut [u8]) -> Result<()> {
        match &self.parsed {
            Some(parsed) => parsed
                .get_or_init(|| parse(&self.file, false))
                .as_ref()
                .map_err(Error::clone)
                .and_then(|object| self.decode(object, plane)),
            None => parse(&self.file, false).and_then(|object| self.decode(&object, plane)),
        }
        .in_file(self.file.name())
    }

    fn decode(&self, object: &DefaultDicomObject, plane: &mut [u8]) -> Result<()> {
        let short = || error!(Malformed, "there are fewer samples than the header counts; the file is truncated");
        let element = [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA]
            .into_iter()
            .find_map(|tag| object.get(tag))
            .ok_or_else(short)?;
        let syntax = TransferSyntaxRegistry.get(object.meta().transfer_syntax()).ok_or_else(short)?;
        let (bytes, frame) = match (element.value().primitive(), syntax.pixel_data_reader()) {
            (Some(_), _)
                if syntax.name().contains("Big Endian")
                    && self.pixels.bits != 16
                    && element.vr() == dicom_core::VR::OW =>
            {
                bail!(
                    Unsupported,
                    "big-endian samples of {} bits are not read; convert the file to little-endian with dcmconv",
                    self.pixels.bits
                )
            }
            (Some(plain), _) => (plain.to_bytes(), self.frame),
            (None, Some(codec)) => {
                let mut decoded = Vec::new();
                catch_panic(|| {
                    codec.decode_frame(object, self.frame as u32, &mut decoded).map_err(|error| corrupt(&error))
                })?;
                (decoded.into(), 0)
            }
            (None, None) => {
                bail!(Unsupported, "the codec '{}' is not read; decompress the file with gdcmconv --raw", syntax.name())
            }
        };
        if self.pixels.bits == 1 {
            // Frames are bit-packed without padding between them, least significant bit first.
            for (bit, sample) in (frame * plane.len()..).zip(plane) {
                *sample = bytes.get(bit / 8).ok_or_else(short)? >> (bit % 8) & 1;
            }
            return Ok(());
        }
        let length = plane.len();
        if self.parsed.is_none() && bytes.len() >= 2 * length.max(2) {
            bail!(Malformed, "there are more samples than the header counts; the file is corrupt");
        }
        plane.copy_from_slice(bytes.get(frame * length..(frame + 1) * length).ok_or_else(short)?);
        self.pixels.extend_stored_bits(plane);
        Ok(())
    }
}
