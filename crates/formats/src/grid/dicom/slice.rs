//! One frame of a file, with all that is needed to place and read it.

use std::sync::Arc;

use dicom_dictionary_std::tags;
use glam::DVec3;

use super::dataset::DataSet;
use super::format::PixelFormat;
use super::frame::{FrameTags, Layout, Offset};
use super::mapping::{Mapping, Table};
use super::parser::PixelData;
use super::pixels::Pixels;
use crate::Input;
use crate::input::LazyInput;
use isomarch_core::error::{InFile, Result};
use isomarch_core::grid::PlaneBuffer;

#[derive(Clone)]
pub struct Slice {
    pub pixels: Arc<Pixels>,
    frame: usize,
    /// The SOP Instance UID.
    pub instance: Arc<str>,
    pub position: Option<DVec3>,
    /// Whether the file gives no position of this very frame, so that `nominal_gap` places it.
    pub needs_gap: bool,
    /// Slice Location.
    pub location: Option<f64>,
    /// The world vectors from one column to the next, and from one row to the next.
    pub steps: [DVec3; 2],
    pub has_spacing: bool,
    /// Spacing Between Slices, without its sign.
    pub gap: Option<f64>,
    pub thickness: Option<f64>,
    pub mapping: Mapping,
    pub acquisition: i64,
    pub segment: usize,
    pub sort_key: Vec<i64>,
    pub numbering: [i64; 7],
}

impl Slice {
    pub fn all_of(file: LazyInput, input: &Input, object: &DataSet, data: PixelData) -> Result<Vec<Self>> {
        let format = PixelFormat::of(object, data.is_float)?;
        let count = object.count(tags::NUMBER_OF_FRAMES)?.unwrap_or(1).max(1);
        let pixels = Arc::new(Pixels::new(file, input, data, format, count)?);
        let layout = Layout::of(object, count)?;
        let table = Table::of(object, format)?.map(Arc::new);
        let instance: Arc<str> = object.text(tags::SOP_INSTANCE_UID).into();
        let slice = |index: usize| {
            let frame = FrameTags { object, layout: &layout, index };
            let [across, down] = frame.directions()?;
            let spacing = frame.spacing()?;
            let [between_rows, between_columns] = spacing.unwrap_or_else(|| [frame.aspect_ratio(), 1.0]);
            // These seldom matter, so a broken one counts as absent. If they are missed, a note says so.
            let [gap, thickness] = [tags::SPACING_BETWEEN_SLICES, tags::SLICE_THICKNESS]
                .map(|tag| frame.nonzero(tags::PIXEL_MEASURES_SEQUENCE, tag).ok().flatten());
            let position = frame.position()?;
            let offset = frame.offset(gap.or(thickness).unwrap_or(1.0));
            let moved = |offset| position.unwrap_or_default() + across.cross(down) * offset;
            let segment = frame.number(tags::SEGMENT_IDENTIFICATION_SEQUENCE, tags::REFERENCED_SEGMENT_NUMBER)?;
            Ok(Self {
                pixels: Arc::clone(&pixels),
                frame: index,
                instance: Arc::clone(&instance),
                position: match offset {
                    Offset::None => position,
                    Offset::Stated(offset) | Offset::Numbered(offset) => Some(moved(offset)),
                    Offset::Assumed(offset) => position.map(|_| moved(offset)),
                },
                needs_gap: count > 1 && matches!(offset, Offset::Numbered(_) | Offset::Assumed(_)),
                location: object.number(tags::SLICE_LOCATION).ok().flatten(),
                steps: [across * between_columns, down * between_rows],
                has_spacing: spacing.is_some(),
                gap: gap.map(f64::abs),
                thickness: thickness.map(f64::abs),
                mapping: Mapping::of(&frame, table.clone())?,
                acquisition: object.number(tags::ACQUISITION_NUMBER).ok().flatten().unwrap_or(0.0) as i64,
                segment: segment.unwrap_or(0.0) as usize,
                sort_key: frame.sort_key(),
                numbering: frame.numbering(),
            })
        };
        (0..count).map(slice).collect()
    }

    pub fn name(&self) -> String {
        self.pixels.file.name()
    }

    pub fn format(&self) -> PixelFormat {
        self.pixels.format
    }

    pub fn normal(&self) -> DVec3 {
        self.steps[0].cross(self.steps[1]).normalize_or_zero()
    }

    /// The step to the next slice, for want of its position.
    pub fn nominal_gap(&self) -> f64 {
        self.gap.or(self.thickness).unwrap_or(1.0)
    }

    pub fn is_parallel(&self, other: &Self) -> bool {
        let direction = |slice: &Self, axis: usize| slice.steps[axis].normalize_or_zero();
        (0..2).all(|axis| direction(self, axis).abs_diff_eq(direction(other, axis), 1e-3))
    }

    /// Fills an aligned plane with the stored values.
    pub fn read(&self, plane: &mut [u8]) -> Result<()> {
        self.pixels.read(self.frame, plane).in_file(self.name())
    }

    pub fn stored(&self) -> Result<PlaneBuffer<'static>> {
        let mut stored = PlaneBuffer::default();
        self.read(stored.fill(self.format().samples() * self.format().sample_type.size()))?;
        Ok(stored)
    }

    pub fn has_samples_of(&self, other: &Self) -> Result<bool> {
        Ok(self.mapping == other.mapping && self.stored()?.bytes() == other.stored()?.bytes())
    }
}
