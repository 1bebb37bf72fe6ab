//! Sorts the slices of a series, and derives the grid's placement from them.

use glam::{DAffine3, DVec3};

use super::image::Slice;
use super::segmentation::Segments;
use crate::error::{InFile, Result, bail, error};
use crate::formats::grid::{Request, stack};
use crate::geometry::{CoordinateSystem, Space, Unit};
use crate::grid::{Grid, Header, PlaneBuffer, Sample, SampleType, with_sample_type};
use crate::hint::SPACING;

/// Slices closer than this, in millimetres, have the same position: files store positions with few digits.
const POSITION_TOLERANCE: f64 = 1e-4;

pub struct Series {
    pub uid: String,
    pub number: String,
    pub title: String,
    pub segments: Option<Segments>,
    pub slices: Vec<Slice>,
}

fn is_parallel(a: &Slice, b: &Slice) -> bool {
    (0..2).all(|axis| a.steps[axis].normalize_or_zero().abs_diff_eq(b.steps[axis].normalize_or_zero(), 1e-3))
}

impl Series {
    /// Whether both belong to one volume. A scout image may have the series' UID, but has another orientation.
    pub fn is_same_volume(&self, other: &Self) -> bool {
        self.uid == other.uid && is_parallel(&self.slices[0], &other.slices[0])
    }

    pub fn open(self, request: &Request) -> Result<Grid<'static>> {
        let first = self.slices[0].clone();
        let is_like = |slice: &Slice| {
            let has_spacing =
                (0..2).all(|axis| slice.steps[axis].abs_diff_eq(first.steps[axis], 1e-3 * first.steps[axis].length()));
            (slice.pixels.dims, slice.pixels.sample_type) == (first.pixels.dims, first.pixels.sample_type)
                && has_spacing
        };
        if let Some(outlier) = self.slices.iter().find(|slice| !is_like(slice)) {
            let cause = format!(
                "its size, type, spacing or direction is not that of {}; a volume needs slices that are all alike",
                first.file.name()
            );
            return Err(error!(Unsupported, "{cause}")).in_file(outlier.file.name());
        }
        let normal = first.steps[0].cross(first.steps[1]).normalize_or_zero();
        let mut notes = Vec::new();
        let mut planes = by_position(self.slices, normal, &mut notes)?;
        if self.segments.is_some() {
            planes = with_empty_planes(planes, normal, first.nominal_gap)?;
        }

        let mut header = Header {
            notes,
            ..Header::new([first.pixels.dims[0], first.pixels.dims[1], planes.len()], first.pixels.sample_type)?
        };
        set_placement(&mut header, &first, normal, planes.iter().map(|(origin, _)| *origin).collect());
        let planes: Vec<_> = planes.into_iter().map(|(_, slices)| slices).collect();
        if let Some(segments) = self.segments {
            return segments.open(header, planes, request);
        }
        header.frames = planes[0].len();
        if let Some(outlier) = planes.iter().find(|slices| slices.len() != header.frames) {
            let count = outlier.len();
            let name = outlier[0].file.name();
            bail!(
                Malformed,
                "{count} slices share the position of {name}, but the first position has {}; remove the copies, or add what is missing",
                header.frames
            );
        }
        let frame = request.frame_of(header.frames)?;
        Ok(rescaled(header, planes.into_iter().map(|mut slices| slices.swap_remove(frame)).collect()))
    }
}

/// Groups the slices by position, sorted along the normal.
fn by_position(mut slices: Vec<Slice>, normal: DVec3, notes: &mut Vec<String>) -> Result<Vec<(DVec3, Vec<Slice>)>> {
    slices.sort_by_key(|slice| slice.sort_key);
    let placed = slices.iter().filter(|slice| slice.position.is_some()).count();
    if placed == 0 {
        notes.push("the slices have no positions, so they are stacked in the order of their numbers".into());
        let step = normal * slices[0].nominal_gap.unwrap_or(1.0).abs();
        return Ok((0..).zip(slices).map(|(index, slice)| (step * f64::from(index), vec![slice])).collect());
    }
    if let Some(outlier) = slices.iter().find(|slice| slice.position.is_none()) {
        return Err(error!(Malformed, "this slice has no position, though others have; remove it"))
            .in_file(outlier.file.name());
    }
    let height = |slice: &Slice| slice.position.unwrap_or_default().dot(normal);
    slices.sort_by(|a, b| height(a).total_cmp(&height(b)));
    let plane = |slices: &[Slice]| {
        let mut slices = slices.to_vec();
        slices.sort_by_key(|slice| slice.sort_key);
        (slices[0].position.unwrap_or_default(), slices)
    };
    Ok(slices.chunk_by(|a, b| height(b) - height(a) < POSITION_TOLERANCE).map(plane).collect())
}

/// Inserts the planes that a segmentation omits because nothing is marked in them.
fn with_empty_planes(
    planes: Vec<(DVec3, Vec<Slice>)>,
    normal: DVec3,
    nominal: Option<f64>,
) -> Result<Vec<(DVec3, Vec<Slice>)>> {
    let least = planes.windows(2).map(|pair| (pair[1].0 - pair[0].0).dot(normal)).fold(f64::INFINITY, f64::min);
    let divides = |step: &f64| (least / step - (least / step).round()).abs() < 0.01 && least / step > 0.5;
    let step = nominal.map(f64::abs).filter(divides).unwrap_or(least);
    let mut all = Vec::<(DVec3, _)>::new();
    for (origin, slices) in planes {
        if let Some(&(last, _)) = all.last() {
            let count = ((origin - last).dot(normal) / step).round();
            if all.len() as f64 + count > 1e5 {
                bail!(Malformed, "the frames lie over 100,000 steps apart; the file is corrupt");
            }
            all.extend((1..count as u32).map(|index| (last.lerp(origin, f64::from(index) / count), vec![])));
        }
        all.push((origin, slices));
    }
    Ok(all)
}

/// Sets the header's placement. The step between slices need not be along their normal: gantry tilt shears the
/// grid.
fn set_placement(header: &mut Header, first: &Slice, normal: DVec3, origins: Vec<DVec3>) {
    header.placement.affine = DAffine3::from_cols(
        first.steps[0],
        first.steps[1],
        normal * first.nominal_gap.unwrap_or(1.0).abs(),
        DVec3::ZERO,
    );
    header.placement.set_plane_origins(origins);
    header.placement.system = CoordinateSystem { units: Some(Unit::Millimetre), space: Some(Space::Lps), epsg: None };
    if !first.has_spacing {
        header.notes.push(format!("the pixels' spacing is not given, so it is 1 mm; set it with {SPACING}"));
    }
    if let Some(origins) = &header.placement.plane_origins {
        let gaps = || origins.windows(2).map(|pair| pair[0].distance(pair[1]));
        header.notes.push(format!(
            "the gaps between slices are uneven, from {:.3} to {:.3} mm; each slice is at its true position, and the affine has the mean step",
            gaps().fold(f64::INFINITY, f64::min),
            gaps().fold(0.0, f64::max)
        ));
    }
}

/// Keeps the stored values if all slices have the same rescale. Otherwise, as in PET, rescales each to `f32`.
fn rescaled(header: Header, slices: Vec<Slice>) -> Grid<'static> {
    if slices.iter().all(|slice| slice.rescale == slices[0].rescale) {
        return stack::of_planes(Header { rescale: slices[0].rescale, ..header }, move |plane, samples| {
            slices[plane].read(samples)
        });
    }
    let stored_type = header.sample_type;
    let stored_bytes = header.plane_bytes();
    stack::of_planes(Header { sample_type: SampleType::F32, ..header }, move |plane, values| {
        let slice = &slices[plane];
        let mut stored = PlaneBuffer::default();
        slice.read(stored.fill(stored_bytes))?;
        with_sample_type!(stored_type, T => {
            let pairs = bytemuck::cast_slice_mut::<u8, f32>(values).iter_mut().zip(bytemuck::cast_slice::<u8, T>(stored.bytes()));
            pairs.for_each(|(value, &sample)| *value = slice.rescale.apply(Sample::to_f64(sample)) as f32);
        });
        Ok(())
    })
}
