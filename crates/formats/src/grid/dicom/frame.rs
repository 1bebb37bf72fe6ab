//! The attributes that apply to one frame: where it lies, and where it comes among frames that lie there too.

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use glam::DVec3;

use super::dataset::{DataSet, keyword};
use isomarch_core::error::{Result, bail};

/// The vectors by which nuclear medicine numbers its frames, other than by slice (PS3.3 C.8.4.8).
const NM_VECTORS: [Tag; 6] = [
    tags::ENERGY_WINDOW_VECTOR,
    tags::DETECTOR_VECTOR,
    tags::PHASE_VECTOR,
    tags::RR_INTERVAL_VECTOR,
    tags::TIME_SLOT_VECTOR,
    tags::TIME_SLICE_VECTOR,
];

/// Where a position may be: the functional group, and the attribute. The last is from before DICOM 3.
const POSITIONS: [(Tag, Tag); 3] = [
    (tags::PLANE_POSITION_SEQUENCE, tags::IMAGE_POSITION_PATIENT),
    (tags::PLANE_POSITION_VOLUME_SEQUENCE, tags::IMAGE_POSITION_VOLUME),
    (tags::PLANE_POSITION_SEQUENCE, Tag(0x20, 0x30)),
];

/// How far a frame lies from the position that the file gives, in millimetres along the normal.
#[derive(Clone, Copy)]
pub enum Offset {
    /// The position is the frame's own.
    None,
    Stated(f64),
    /// From the number of the frame's slice.
    Numbered(f64),
    /// From the frame's place in the file.
    Assumed(f64),
}

/// What a file says of all its frames at once, parsed once.
pub struct Layout {
    /// Each frame's distance from the first along the normal, in millimetres.
    offsets: Vec<f64>,
    /// Each frame's slice, counted from 1.
    slices: Vec<f64>,
    vectors: Vec<Vec<f64>>,
    /// Whether all frames show one plane.
    is_planar: bool,
}

impl Layout {
    pub fn of(object: &DataSet, frames: usize) -> Result<Self> {
        let pointers = object.pointers(tags::FRAME_INCREMENT_POINTER);
        if pointers.contains(&tags::ANGULAR_VIEW_VECTOR) {
            bail!(Unsupported, "projections are not read, since they are no slices; export the reconstructed series");
        }
        let is_tiled = |total, own| Ok::<_, isomarch_core::error::Error>(object.count(total)? > object.count(own)?);
        if is_tiled(tags::TOTAL_PIXEL_MATRIX_COLUMNS, tags::COLUMNS)?
            || is_tiled(tags::TOTAL_PIXEL_MATRIX_ROWS, tags::ROWS)?
            // Such frames do not say which segment they are of.
            || (object.has_term(tags::DIMENSION_ORGANIZATION_TYPE, "TILED_FULL")
                && ["BINARY", "FRACTIONAL"].contains(&&*object.text(tags::SEGMENTATION_TYPE)))
        {
            bail!(Unsupported, "the tiles of a microscope slide are not read; save the total pixel matrix as TIFF");
        }
        let vector = |tag| match object.numbers(tag)? {
            values if frames > 1 && (1..frames).contains(&values.len()) => {
                bail!(Malformed, "{} has {} values for {frames} frames; export it again", keyword(tag), values.len())
            }
            values => Ok(values),
        };
        let mut offsets = vector(tags::GRID_FRAME_OFFSET_VECTOR)?;
        if offsets.is_empty() {
            offsets = vector(tags::SLICE_LOCATION_VECTOR)?;
        }
        let slices = vector(tags::SLICE_VECTOR)?;
        // Writers of volumes point to Frame Time too, for want of anything better.
        let is_cine = pointers.iter().any(|tag| [tags::FRAME_TIME, tags::FRAME_TIME_VECTOR].contains(tag))
            && ["US", "XA", "RF", "NM"].contains(&&*object.text(tags::MODALITY))
            && [tags::SPACING_BETWEEN_SLICES, tags::SLICE_THICKNESS].iter().all(|&tag| object.text(tag).is_empty());
        let is_planar = slices.is_empty() && (is_cine || pointers.iter().any(|tag| NM_VECTORS.contains(tag)));
        let vectors = NM_VECTORS.iter().map(|&tag| object.numbers(tag).unwrap_or_default()).collect();
        Ok(Self { offsets, slices, vectors, is_planar })
    }
}

pub struct FrameTags<'a> {
    pub object: &'a DataSet,
    pub layout: &'a Layout,
    pub index: usize,
}

impl FrameTags<'_> {
    /// The frame's own functional groups, and then the shared ones.
    fn groups(&self) -> impl Iterator<Item = &DataSet> {
        let own = self.object.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).get(self.index);
        own.into_iter().chain(self.object.items(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE).first())
    }

    /// The items of a sequence that is a functional group, or else at the top level.
    pub fn items(&self, sequence: Tag) -> &[DataSet] {
        let mut all = self.groups().chain([self.object]).map(|holder| holder.items(sequence));
        all.find(|items| !items.is_empty()).unwrap_or_default()
    }

    /// The data set that has the attribute: a functional group of the frame, a shared one, the top level, or the
    /// detector of a gamma camera.
    fn holder(&self, sequence: Tag, tag: Tag) -> &DataSet {
        let in_groups = self.groups().filter_map(|group| group.items(sequence).first());
        let mut all = in_groups.chain([self.object]).chain(self.object.items(tags::DETECTOR_INFORMATION_SEQUENCE));
        all.find(|holder| !holder.bytes(tag).trim_ascii().is_empty()).unwrap_or(self.object)
    }

    pub fn number(&self, sequence: Tag, tag: Tag) -> Result<Option<f64>> {
        self.holder(sequence, tag).number(tag)
    }

    pub fn nonzero(&self, sequence: Tag, tag: Tag) -> Result<Option<f64>> {
        Ok(self.number(sequence, tag)?.filter(|number| number.is_normal()))
    }

    /// The values of the first of these attributes that is there.
    fn array<const N: usize>(&self, places: &[(Tag, Tag)]) -> Result<Option<[f64; N]>> {
        for &(sequence, tag) in places {
            let mut numbers = self.holder(sequence, tag).numbers(tag)?;
            // Some writers give square pixels one spacing.
            if let (2, &[only]) = (N, &numbers[..]) {
                numbers.push(only);
            }
            match numbers[..].try_into() {
                Ok(array) if numbers.iter().all(|number| number.is_finite()) => return Ok(Some(array)),
                _ if numbers.is_empty() => {}
                _ => bail!(Malformed, "{} needs {N} finite numbers; mend it with dcmodify", keyword(tag)),
            }
        }
        Ok(None)
    }

    /// The directions along a row and down a column.
    pub fn directions(&self) -> Result<[DVec3; 2]> {
        let six = self.array::<6>(&[
            (tags::PLANE_ORIENTATION_SEQUENCE, tags::IMAGE_ORIENTATION_PATIENT),
            (tags::PLANE_ORIENTATION_VOLUME_SEQUENCE, tags::IMAGE_ORIENTATION_VOLUME),
            // Image Orientation, from before DICOM 3.
            (tags::PLANE_ORIENTATION_SEQUENCE, Tag(0x20, 0x35)),
        ])?;
        let Some(six) = six.filter(|six| *six != [0.0; 6]) else { return Ok([DVec3::X, DVec3::Y]) };
        let [across, down] = [&six[..3], &six[3..]].map(|three| DVec3::from_slice(three).normalize_or_zero());
        if across.cross(down).length() < 1e-3 {
            bail!(Malformed, "ImageOrientationPatient spans no plane; mend it with dcmodify");
        }
        Ok([across, down])
    }

    /// The distances between rows and between columns, in millimetres.
    pub fn spacing(&self) -> Result<Option<[f64; 2]>> {
        let is_valid = |spacing: &[f64; 2]| spacing.iter().all(|step| step.is_normal());
        let spacing = self.array(&[
            (tags::PIXEL_MEASURES_SEQUENCE, tags::PIXEL_SPACING),
            (tags::FRAME_PIXEL_DATA_PROPERTIES_SEQUENCE, tags::IMAGER_PIXEL_SPACING),
            (tags::PIXEL_MEASURES_SEQUENCE, tags::IMAGE_PLANE_PIXEL_SPACING),
            (tags::PIXEL_MEASURES_SEQUENCE, tags::NOMINAL_SCANNED_PIXEL_SPACING),
        ])?;
        const CENTIMETRES: usize = 3;
        let of_region = |region: &DataSet| {
            let step = |unit, delta| match region.count(unit).ok()? {
                Some(CENTIMETRES) => Some(10.0 * region.number(delta).ok()??.abs()),
                _ => None,
            };
            Some([
                step(tags::PHYSICAL_UNITS_Y_DIRECTION, tags::PHYSICAL_DELTA_Y)?,
                step(tags::PHYSICAL_UNITS_X_DIRECTION, tags::PHYSICAL_DELTA_X)?,
            ])
        };
        let of_regions = || self.object.items(tags::SEQUENCE_OF_ULTRASOUND_REGIONS).iter().find_map(of_region);
        Ok(spacing.or_else(of_regions).filter(is_valid))
    }

    /// The height of a pixel over its width, for want of a spacing.
    pub fn aspect_ratio(&self) -> f64 {
        match self.object.numbers(tags::PIXEL_ASPECT_RATIO).as_deref() {
            Ok(&[height, width]) if height > 0.0 && (height / width).is_normal() => height / width.abs(),
            _ => 1.0,
        }
    }

    /// The frame's position, or that of the file's first frame.
    pub fn position(&self) -> Result<Option<DVec3>> {
        Ok(self.array(&POSITIONS)?.map(DVec3::from_array))
    }

    /// `gap` is signed.
    pub fn offset(&self, gap: f64) -> Offset {
        // A position in the shared group is that of every frame, as in a cine of one slice.
        if self.groups().any(|group| POSITIONS.iter().any(|place| !group.items(place.0).is_empty())) {
            return Offset::None;
        }
        let Layout { offsets, slices, is_planar, .. } = self.layout;
        match (offsets.get(self.index), slices.get(self.index)) {
            (Some(offset), _) => Offset::Stated(offset - offsets[0]),
            (_, Some(slice)) => Offset::Numbered((slice - 1.0) * gap),
            _ if *is_planar => Offset::Stated(0.0),
            _ => Offset::Assumed(self.index as f64 * gap),
        }
    }

    /// Orders frames of one position. What was measured comes first, since instance numbers need not follow it.
    pub fn sort_key(&self) -> Vec<i64> {
        let content = tags::FRAME_CONTENT_SEQUENCE;
        let cardiac = tags::CARDIAC_SYNCHRONIZATION_SEQUENCE;
        let measures = [
            (content, tags::TEMPORAL_POSITION_INDEX),
            (content, tags::TEMPORAL_POSITION_IDENTIFIER),
            (tags::TEMPORAL_POSITION_SEQUENCE, tags::TEMPORAL_POSITION_TIME_OFFSET),
            (content, tags::FRAME_REFERENCE_TIME),
            (cardiac, tags::NOMINAL_PERCENTAGE_OF_CARDIAC_PHASE),
            (cardiac, tags::NOMINAL_CARDIAC_TRIGGER_DELAY_TIME),
            (cardiac, tags::TRIGGER_TIME),
            (tags::RESPIRATORY_SYNCHRONIZATION_SEQUENCE, tags::NOMINAL_PERCENTAGE_OF_RESPIRATORY_PHASE),
            (content, tags::ECHO_NUMBERS),
            (tags::MR_ECHO_SEQUENCE, tags::EFFECTIVE_ECHO_TIME),
            (content, tags::ECHO_TIME),
            (content, tags::ACQUISITION_NUMBER),
        ];
        let measure = |(sequence, tag)| self.number(sequence, tag).ok().flatten().unwrap_or(0.0);
        let mut key = Vec::from(measures.map(measure));
        // The magnitude of a complex image comes first, as does the water of a Dixon one.
        let is_part = |terms: &[&str; 2]| terms.iter().any(|term| self.object.has_term(tags::IMAGE_TYPE, term));
        let complex = [["R", "REAL"], ["I", "IMAGINARY"], ["P", "PHASE"]];
        let dixon = [["F", "FAT"], ["IP", "IN_PHASE"], ["OP", "OUT_PHASE"]];
        let part = complex.iter().chain(&dixon).position(is_part);
        key.push(part.map_or(0.0, |part| part as f64 + 1.0));
        key.extend([tags::ACQUISITION_DATE, tags::ACQUISITION_TIME].map(|tag| measure((content, tag))));
        key.extend(self.layout.vectors.iter().filter_map(|vector| vector.get(self.index)));
        let indices = self.holder(content, tags::DIMENSION_INDEX_VALUES).numbers(tags::DIMENSION_INDEX_VALUES);
        key.extend(indices.unwrap_or_default());
        let contrasts = [
            (tags::MR_MODIFIER_SEQUENCE, tags::INVERSION_TIME),
            (tags::MR_DIFFUSION_SEQUENCE, tags::DIFFUSION_B_VALUE),
        ];
        key.extend(contrasts.map(measure));
        key.extend(self.numbering().map(|number| number as f64));
        key.into_iter().map(|number| (number * 1e3).round() as i64).collect()
    }

    /// Orders frames that have no position: by time, echo, acquisition, instance and index.
    pub fn numbering(&self) -> [i64; 7] {
        let number = |tag| self.number(tags::FRAME_CONTENT_SEQUENCE, tag).ok().flatten().unwrap_or(0.0) as i64;
        [
            number(tags::TEMPORAL_POSITION_INDEX),
            number(tags::TEMPORAL_POSITION_IDENTIFIER),
            number(tags::ECHO_NUMBERS),
            number(tags::ACQUISITION_NUMBER),
            number(tags::INSTANCE_NUMBER),
            number(tags::CONCATENATION_FRAME_OFFSET_NUMBER),
            self.index as i64,
        ]
    }
}
