//! Sorts the slices of a series, and derives the grid's placement from them.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use itertools::Itertools;

use super::segmentation::Segments;
use super::slice::Slice;
use super::values;
use crate::grid::Request;
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::geometry::{CoordinateSystem, Space, Unit};
use isomarch_core::grid::{Grid, Header};
use isomarch_core::hint::{INSIDE, SPACING};

/// The position of a plane's first sample, and the slices that lie in it.
pub type SlicesAt = (DVec3, Vec<Slice>);

/// There must be a slice.
pub fn open(slices: Vec<Slice>, segments: Option<Segments>, request: &Request) -> Result<Grid<'static>> {
    let first = slices[0].clone();
    let format = first.format();
    let is_like = |slice: &Slice| {
        let own = slice.format();
        (own.dims, own.is_inverted) == (format.dims, format.is_inverted)
            && (segments.is_none() || own.sample_type == format.sample_type)
            && (0..2).all(|axis| slice.steps[axis].abs_diff_eq(first.steps[axis], 1e-3 * first.steps[axis].length()))
    };
    if let Some(outlier) = slices.iter().find(|slice| !is_like(slice)) {
        let cause = format!(
            "its size, type, spacing or direction is not that of {}; a volume needs slices that are all alike",
            first.name()
        );
        return Err(error!(Unsupported, "{cause}")).in_file(outlier.name());
    }
    let mut notes = Vec::new();
    let count = slices.len();
    let mut slices = without_copies(slices)?;
    if segments.is_some() {
        super::segmentation::place_unplaced(&mut slices)?;
    }
    let mut planes = by_position(slices, &mut notes)?;
    if segments.is_none() {
        even_out(&mut planes)?;
    }
    let copies = count - planes.iter().map(|(_, slices)| slices.len()).sum::<usize>();
    if copies > 0 {
        notes.push(format!("copies of slices are passed over: {copies}"));
    }
    if format.is_inverted {
        notes.push(format!("the image is MONOCHROME1, so low values are bright; {INSIDE} below takes what is bright"));
    }
    if let Some(segments) = segments {
        return segments.open(&first, planes, notes, request);
    }
    let frames = planes[0].1.len();
    let frame = request.frame_of(frames)?;
    let side = |axis: usize| first.steps[axis].length() * format.dims[axis] as f64;
    for (origin, slices) in &mut planes {
        let is_beside = |own: DVec3| own.distance(*origin) > side(0).min(side(1)) / 2.0;
        if let Some(tile) = slices.iter().find(|slice| slice.position.is_some_and(is_beside)) {
            return Err(error!(Unsupported, "images side by side are not read; give each stack its own folder"))
                .in_file(tile.name());
        }
        // A later time point may have moved a little within its plane.
        *origin = slices[frame].position.unwrap_or(*origin);
    }
    let header = Header { frames, ..placed_header(&first, format.dims, &planes, notes)? };
    values::grid(header, planes.into_iter().map(|(_, mut slices)| slices.swap_remove(frame)).collect())
}

/// Drops the frames of files that are there twice. A UID alone does not tell: anonymisers give many files one.
fn without_copies(slices: Vec<Slice>) -> Result<Vec<Slice>> {
    let mut seen = HashMap::new();
    let mut kept = Vec::<Slice>::new();
    for slice in slices {
        let place = slice.position.map(|position| position.to_array().map(f64::to_bits));
        let earlier = *seen.entry((slice.instance.clone(), slice.numbering, place)).or_insert(kept.len());
        if earlier == kept.len() || slice.instance.is_empty() || !slice.has_samples_of(&kept[earlier])? {
            kept.push(slice);
        }
    }
    Ok(kept)
}

/// Sees to it that each plane has as many slices. A slice that was sent again may have a UID of its own.
fn even_out(planes: &mut [SlicesAt]) -> Result<()> {
    let least = planes.iter().map(|(_, slices)| slices.len()).min().unwrap_or(0);
    for (_, slices) in planes {
        let count = slices.len();
        for index in (1..count).rev() {
            if slices.len() > least && slices[index].has_samples_of(&slices[index - 1])? {
                slices.remove(index);
            }
        }
        if slices.len() != least {
            bail!(
                Unsupported,
                "{count} slices share the position of {}, but another position has {least}; \
                 give each acquisition its own folder, or add what is missing",
                slices[0].name()
            );
        }
    }
    Ok(())
}

/// Slices closer than this have the same position: files store positions with few digits.
pub fn tolerance(slice: &Slice) -> f64 {
    (2e-3 * slice.steps[0].length().min(slice.steps[1].length())).max(1e-4)
}

/// Whether Slice Location can place the slices. A writer may fill in a constant.
fn has_locations(slices: &[Slice]) -> bool {
    slices.iter().all(|slice| slice.location.is_some() && slice.pixels.frames == 1)
        && !slices.iter().map(|slice| slice.location).all_equal()
}

/// Groups the slices by position, sorted along the normal.
fn by_position(mut slices: Vec<Slice>, notes: &mut Vec<String>) -> Result<Vec<SlicesAt>> {
    let (normal, tolerance) = (slices[0].normal(), tolerance(&slices[0]));
    let is_unplaced = |slices: &[Slice]| slices.iter().all(|slice| slice.position.is_none());
    if is_unplaced(&slices) && has_locations(&slices) {
        notes.push("the slices have no positions, so they are stacked by Slice Location".into());
        slices.iter_mut().for_each(|slice| slice.position = slice.location.map(|location| normal * location));
    }
    if is_unplaced(&slices) {
        slices.sort_by_key(|slice| slice.numbering);
        slices.iter_mut().for_each(|slice| slice.needs_gap = true);
        notes.push("the slices have no positions, so they are stacked in the order of their numbers".into());
        let step = normal * slices[0].nominal_gap();
        return Ok((0..).zip(slices).map(|(index, slice)| (step * f64::from(index), vec![slice])).collect());
    }
    if let Some(outlier) = slices.iter().find(|slice| slice.position.is_none()) {
        return Err(error!(Malformed, "this slice has no position, though others have; remove it"))
            .in_file(outlier.name());
    }
    let height = |slice: &Slice| slice.position.unwrap_or_default().dot(normal);
    slices.sort_by(|a, b| height(a).total_cmp(&height(b)));
    let plane = |slices: &[Slice]| {
        let mut slices = slices.to_vec();
        slices.sort_by(|a, b| a.sort_key.cmp(&b.sort_key));
        (slices[0].position.unwrap_or_default(), slices)
    };
    Ok(slices.chunk_by(|a, b| height(b) - height(a) < tolerance).map(plane).collect())
}

/// A header with the planes' placement. The step between slices need not be along their normal: gantry tilt
/// shears the grid.
pub fn placed_header(first: &Slice, dims: [usize; 2], planes: &[SlicesAt], notes: Vec<String>) -> Result<Header> {
    let mut header = Header { notes, ..Header::new([dims[0], dims[1], planes.len()], first.format().sample_type)? };
    header.placement.affine =
        DAffine3::from_cols(first.steps[0], first.steps[1], first.normal() * first.nominal_gap(), DVec3::ZERO);
    header.placement.set_plane_origins(planes.iter().map(|(origin, _)| *origin).collect());
    header.placement.system =
        CoordinateSystem { units: Some(Unit::Millimetre), space: Some(Space::Lps), ..Default::default() };
    if !first.has_spacing {
        header.notes.push(format!("the pixels' spacing is not given, so they are 1 mm wide; set it with {SPACING}"));
    }
    let lacks_gap = |slice: &Slice| slice.needs_gap && slice.gap.or(slice.thickness).is_none();
    if planes.len() > 1 && planes.iter().flat_map(|(_, slices)| slices).any(lacks_gap) {
        header.notes.push(format!("the slices' spacing is not given, so it is 1 mm; set it with {SPACING}"));
    }
    if let Some(origins) = &header.placement.plane_origins {
        let gaps = || origins.windows(2).map(|pair| pair[0].distance(pair[1]));
        header.notes.push(format!(
            "the gaps between slices are uneven, from {:.3} to {:.3} mm; each slice is at its true position, and the affine has the mean step",
            gaps().fold(f64::INFINITY, f64::min),
            gaps().fold(0.0, f64::max)
        ));
    }
    Ok(header)
}
