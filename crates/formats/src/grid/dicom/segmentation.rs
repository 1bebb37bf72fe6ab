//! DICOM segmentations (PS3.3 C.8.20), which store only the frames in which something is marked.

use dicom_dictionary_std::tags;
use glam::{DMat3, DVec2, DVec3};
use itertools::Itertools;

use super::colour;
use super::dataset::DataSet;
use super::gaps::local_steps;
use super::series::{SlicesAt, placed_header};
use super::slice::Slice;
use crate::grid::{Request, stack};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Content, Grid, Header, LabelEntry, Rescale, SampleType};
use isomarch_core::parallel;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Binary,
    /// With the stored value that stands for 1.
    Fractional(f64),
    /// With the stored value that stands for no segment.
    LabelMap(u16),
}

#[derive(Clone)]
pub struct Segments {
    labels: Vec<LabelEntry>,
    kind: Kind,
}

/// A frame, and the column and row of the grid at which it starts.
type Tile = ([usize; 2], Slice);

impl Segments {
    /// `None` for an image.
    pub fn of(object: &DataSet) -> Result<Option<Self>> {
        let kind = match &*object.text(tags::SEGMENTATION_TYPE) {
            "" => return Ok(None),
            "BINARY" => Kind::Binary,
            "FRACTIONAL" => {
                Kind::Fractional(object.number(tags::MAXIMUM_FRACTIONAL_VALUE)?.filter(|&x| x > 0.0).unwrap_or(255.0))
            }
            "LABELMAP" => Kind::LabelMap(object.count(tags::PIXEL_PADDING_VALUE)?.unwrap_or(0) as u16),
            other => bail!(Unsupported, "a segmentation of the type {other} is not read; export it as a label map"),
        };
        let items = object.items(tags::SEGMENT_SEQUENCE);
        let is_zero = |segment: &DataSet| matches!(segment.count(tags::SEGMENT_NUMBER), Ok(Some(0)));
        if matches!(kind, Kind::LabelMap(1..)) && items.iter().any(is_zero) {
            bail!(Unsupported, "a segment 0 that is not the background is not read; number the segments from 1");
        }
        let label = |segment: &DataSet| {
            let number = segment.count(tags::SEGMENT_NUMBER).ok()??;
            let is_background = matches!(kind, Kind::LabelMap(none) if number == usize::from(none));
            (!is_background).then(|| LabelEntry {
                value: number as i128,
                layer: 0,
                name: Some(segment.text(tags::SEGMENT_LABEL)).filter(|name| !name.is_empty()),
                colour: colour::of_segment(object, segment, number),
            })
        };
        Ok(Some(Self { labels: items.iter().filter_map(label).collect(), kind }))
    }

    /// Gives one label map if no segments overlap, and otherwise one layer per segment.
    pub fn open(
        self,
        first: &Slice,
        planes: Vec<SlicesAt>,
        mut notes: Vec<String>,
        request: &Request,
    ) -> Result<Grid<'static>> {
        let Self { mut labels, kind } = self;
        let is_map = matches!(kind, Kind::LabelMap(_));
        let is_known = |slice: &Slice| is_map || labels.iter().any(|label| label.value == slice.segment as i128);
        if !matches!(first.format().sample_type, SampleType::U8 | SampleType::U16)
            || !planes.iter().flat_map(|(_, slices)| slices).all(is_known)
        {
            bail!(Malformed, "a frame is not of bits, bytes or words, or belongs to no segment; the file is corrupt");
        }
        let (dims, planes) = with_common_corner(first, planes)?;
        let planes = with_empty_planes(first, planes, &mut notes)?;
        let header = placed_header(first, dims, &planes, notes)?;
        let tiles = |(origin, slices): SlicesAt| -> Vec<Tile> {
            let corner = |slice: &Slice| pixels_from(origin, slice).round().to_array().map(|at| at as usize);
            slices.into_iter().map(|slice| (corner(&slice), slice)).collect()
        };
        let planes = Vec::from_iter(planes.into_iter().map(tiles));

        let samples = header.plane_samples();
        let overlaps = |tiles: &Vec<Tile>| paint(tiles.iter(), kind, dims[0], &mut vec![0; samples]);
        let crowded = planes.iter().filter(|tiles| kind == Kind::Binary && tiles.len() > 1);
        let overlaps = parallel::map(crowded, overlaps).into_iter().collect::<Result<Vec<_>>>()?;
        let (content, slope) = match kind {
            Kind::Fractional(whole) => (Content::Intensities, whole.recip()),
            _ => (Content::Labels, 1.0),
        };
        let is_layered = content == Content::Intensities || overlaps.contains(&true);
        if is_layered {
            labels.iter_mut().enumerate().for_each(|(layer, label)| label.layer = layer);
        }
        let frames = if is_layered { labels.len() } else { 1 };
        let only = labels.get(request.frame_of(frames)?).filter(|_| is_layered).map(|label| label.value as usize);
        if content == Content::Intensities {
            // In its layer, a whole fraction is 1 whatever the segment's number.
            labels.iter_mut().for_each(|label| label.value = 1);
        }
        let rescale = Rescale { slope, intercept: 0.0 };
        let header = Header { sample_type: SampleType::U16, rescale, frames, content, labels, ..header };
        Ok(stack::of_planes(header, move |plane, bytes| {
            let tiles = planes[plane].iter().filter(|(_, slice)| only.is_none_or(|segment| slice.segment == segment));
            paint(tiles, kind, dims[0], bytemuck::cast_slice_mut(bytes)).map(drop)
        }))
    }
}

/// Puts the segments of a single picture, which has no position, in one plane.
pub fn place_unplaced(slices: &mut [Slice]) -> Result<()> {
    if slices.iter().any(|slice| slice.position.is_some()) || slices.iter().map(|slice| slice.segment).all_equal() {
        return Ok(());
    }
    if !slices.iter().map(|slice| slice.segment).all_unique() {
        bail!(Unsupported, "segments of several frames without positions are not read; export them as a label map");
    }
    slices.iter_mut().for_each(|slice| slice.position = Some(DVec3::ZERO));
    Ok(())
}

/// How many columns and rows the slice starts from a point.
fn pixels_from(origin: DVec3, slice: &Slice) -> DVec2 {
    let axes = DMat3::from_cols(slice.steps[0], slice.steps[1], slice.normal());
    (axes.inverse() * (slice.position.unwrap_or(origin) - origin)).truncate()
}

/// If frames lie side by side or are cropped each by itself, moves each plane's origin to the corner of all of
/// them. Returns the size that covers them.
fn with_common_corner(first: &Slice, mut planes: Vec<SlicesAt>) -> Result<([usize; 2], Vec<SlicesAt>)> {
    let dims = first.format().dims;
    let is_shifted =
        |(origin, slices): &SlicesAt| slices.iter().any(|slice| pixels_from(*origin, slice).abs().max_element() > 0.05);
    let start = planes[0].0;
    let offsets = || planes.iter().flat_map(|(_, slices)| slices).map(|slice| pixels_from(start, slice));
    let is_aligned = offsets().all(|offset| offset.abs_diff_eq(offset.round(), 0.05));
    if !is_aligned {
        if planes.iter().any(is_shifted) {
            bail!(Unsupported, "frames that are not on one lattice of pixels are not read; export each segment alone");
        }
        // Planes that are each shifted as a whole are those of a tilted gantry.
        return Ok((dims, planes));
    }
    let [low, high] = [DVec2::min, DVec2::max].map(|outer| offsets().fold(DVec2::ZERO, outer).round());
    if low == high {
        return Ok((dims, planes));
    }
    let sides = high - low + DVec2::from(dims.map(|side| side as f64));
    if sides.element_product() > f64::from(1 << 28) {
        bail!(TooLarge, "the frames are spread over {} × {} pixels; export each segment alone", sides.x, sides.y);
    }
    for (origin, slices) in &mut planes {
        let shift = low - pixels_from(start, &slices[0]);
        *origin += first.steps[0] * shift.x + first.steps[1] * shift.y;
    }
    Ok((sides.to_array().map(|side| side as usize), planes))
}

/// Inserts the planes that are omitted because nothing is marked in them.
fn with_empty_planes(first: &Slice, planes: Vec<SlicesAt>, notes: &mut Vec<String>) -> Result<Vec<SlicesAt>> {
    let normal = first.normal();
    let gaps = Vec::from_iter(planes.windows(2).map(|pair| (pair[1].0 - pair[0].0).dot(normal)));
    let least = gaps.iter().copied().fold(f64::INFINITY, f64::min);
    let divides = |step: &f64| gaps.iter().all(|gap| (gap / step - (gap / step).round().max(1.0)).abs() < 0.05);
    // Slices may be thinner than their spacing, so a gap that recurs is believed before the thickness.
    let recurring = Some(least).filter(|_| gaps.iter().filter(|&gap| *gap < 1.05 * least).count() > 1);
    let stated = first.gap.filter(divides);
    let step = stated.or([recurring, first.thickness].into_iter().flatten().find(divides));
    let mut all = Vec::<SlicesAt>::new();
    let local_steps = local_steps(&gaps).into_iter().map(|local| local.filter(|&local| local > 1.05 * least));
    for ((origin, slices), local) in planes.into_iter().zip([None].into_iter().chain(local_steps)) {
        if let Some(&(last, _)) = all.last() {
            let gap = (origin - last).dot(normal);
            // Among uneven slices, those that touch have none between them.
            let touches = step.is_none() && first.thickness.is_some_and(|thickness| gap < 1.05 * thickness);
            let count = if touches { 1.0 } else { (gap / stated.or(local).or(step).unwrap_or(least)).round() };
            if all.len() as f64 + count > 1e5 {
                bail!(Malformed, "the frames lie over 100,000 steps apart; the file is corrupt");
            }
            all.extend((1..count as u32).map(|index| (last.lerp(origin, f64::from(index) / count), vec![])));
        }
        all.push((origin, slices));
    }
    if stated.is_none() && all.len() > gaps.len() + 1 {
        let step = step.unwrap_or(least);
        notes.push(format!("no Spacing Between Slices fits the frames, so empty ones are put in every {step:.3} mm"));
    }
    if let Some(step) = stated.filter(|step| gaps.len() > 1 && least > 1.5 * step) {
        notes.push(format!("by its Spacing Between Slices of {step} mm no frames touch, so each is a body of its own"));
    }
    Ok(all)
}

/// Paints the frames into one plane. Returns whether different segments overlap.
fn paint<'a>(tiles: impl Iterator<Item = &'a Tile>, kind: Kind, width: usize, plane: &mut [u16]) -> Result<bool> {
    let mut overlaps = false;
    plane.fill(0);
    for ([left, top], slice) in tiles {
        let stored = slice.stored()?;
        let values: Vec<u16> = match slice.format().sample_type {
            SampleType::U8 => stored.bytes().iter().map(|&value| value.into()).collect(),
            _ => bytemuck::cast_slice(stored.bytes()).to_vec(),
        };
        let none = if let Kind::LabelMap(none) = kind { none } else { 0 };
        for (row, values) in plane.chunks_mut(width).skip(*top).zip(values.chunks(slice.format().dims[0])) {
            for (sample, &value) in row.iter_mut().skip(*left).zip(values).filter(|(_, value)| **value != none) {
                let value = if kind == Kind::Binary { slice.segment as u16 } else { value };
                overlaps |= *sample != 0 && *sample != value;
                *sample = value;
            }
        }
    }
    Ok(overlaps)
}
