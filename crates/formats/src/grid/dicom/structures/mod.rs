//! Structure sets (PS3.3 C.8.8), whose structures are outlines in parallel planes.
//!
//! A structure that is meshed by itself gets a fine lattice through its own planes, with the places where its surface
//! crosses that. Otherwise the structures are painted onto their scan's grid, or onto one that covers them all.
//!
//! A structure ends half a step beyond its first and last contour. It also ends where it skips slices, unless it is
//! drawn on every second or third slice throughout.

mod outline;
mod slices;
mod solid;
mod structure;

use dicom_dictionary_std::tags;
use glam::{DAffine3, DMat3, DVec2, DVec3};
use itertools::Itertools;

use self::slices::{Slices, spaced};
use self::solid::Solid;
use self::structure::Structure;
use super::dataset::DataSet;
use crate::grid::{Request, stack};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Space, Unit};
use isomarch_core::grid::{Content, Grid, Header, LabelEntry, SampleType};
use isomarch_core::hint::DATASET;
use isomarch_core::parallel;

const MAX_STRUCTURES: usize = 4096;
/// A lattice is made no finer than to have so many samples, or so many steps across its planes.
const AMPLE_SAMPLES: f64 = (1 << 25) as f64;
const MAX_STEPS: f64 = 8192.0;
/// Of a lattice that several structures share.
const SHARED_STEPS: f64 = 384.0;
const WIDEST_STEP: f64 = 1.0;

/// A structure's name, number and colour, with its contours.
type Entry<'a> = (LabelEntry, &'a [DataSet]);

/// Whether a name, or several that `+` joins, include this one.
fn is_among(own: &str, names: &str) -> bool {
    names.split('+').chain([names]).any(|name| name.trim().eq_ignore_ascii_case(own))
}

/// Whether it has a structure of this name.
pub fn has(set: &DataSet, name: &str) -> bool {
    set.items(tags::STRUCTURE_SET_ROI_SEQUENCE).iter().any(|item| is_among(&item.text(tags::ROI_NAME), name))
}

/// How well a series fits as its scan: 2 if it refers to the series, 1 if their frames of reference may be one, or else 0.
pub fn fit(set: &DataSet, series: &str, frame_of_reference: &str) -> u8 {
    let frames = set.items(tags::REFERENCED_FRAME_OF_REFERENCE_SEQUENCE);
    let studies = frames.iter().flat_map(|frame| frame.items(tags::RT_REFERENCED_STUDY_SEQUENCE));
    let mut all_series = studies.flat_map(|study| study.items(tags::RT_REFERENCED_SERIES_SEQUENCE));
    let structures = set.items(tags::STRUCTURE_SET_ROI_SEQUENCE);
    let own = structures.first().map(|first| first.text(tags::REFERENCED_FRAME_OF_REFERENCE_UID)).unwrap_or_default();
    match all_series.any(|item| item.text(tags::SERIES_INSTANCE_UID) == series) {
        true => 2,
        false => u8::from(own.is_empty() || frame_of_reference.is_empty() || own == frame_of_reference),
    }
}

/// The structures that enclose something, and the names of the others.
fn entries(set: &DataSet) -> Result<(Vec<Entry<'_>>, Vec<String>)> {
    let (listed, drawn) = (set.items(tags::STRUCTURE_SET_ROI_SEQUENCE), set.items(tags::ROI_CONTOUR_SEQUENCE));
    if listed.len().max(drawn.len()) > MAX_STRUCTURES {
        bail!(TooLarge, "there are more than {MAX_STRUCTURES} structures; export fewer");
    }
    let numbers = listed.iter().map(|item| item.count(tags::ROI_NUMBER)).collect::<Result<Vec<_>>>()?;
    let (mut solids, mut others) = (Vec::new(), Vec::new());
    for (item, &number) in listed.iter().zip(&numbers).unique_by(|(_, number)| **number) {
        let own = drawn.iter().find(|own| own.count(tags::REFERENCED_ROI_NUMBER).is_ok_and(|own| own == number));
        let (name, contours) =
            (item.text(tags::ROI_NAME), own.map_or(&[][..], |own| own.items(tags::CONTOUR_SEQUENCE)));
        if !contours.iter().any(structure::is_closed) {
            others.push(name);
            continue;
        }
        // 0 is the background, so a structure of that number gets the next that is free.
        let value = number
            .filter(|&number| number > 0)
            .unwrap_or(numbers.iter().flatten().max().unwrap_or(&0).saturating_add(1));
        if value > i32::MAX as usize {
            bail!(Malformed, "the number of '{name}' is too large; mend it with dcmodify");
        }
        let colour = own.and_then(|own| own.numbers(tags::ROI_DISPLAY_COLOR).ok()?.try_into().ok());
        let colour = colour.map(|channels: [f64; 3]| channels.map(|channel| channel as u8));
        solids.push((
            LabelEntry { value: value as i128, layer: 0, name: Some(name).filter(|name| !name.is_empty()), colour },
            contours,
        ));
    }
    Ok((solids, others))
}

/// `name` chooses one structure, or several that `+` joins.
pub fn open(set: &DataSet, scan: Option<Header>, name: Option<&str>, request: &Request) -> Result<Grid<'static>> {
    let (mut all, others) = entries(set)?;
    let normals = all.iter().map(|(_, contours)| structure::normal(contours.iter())).collect::<Result<Vec<_>>>()?;
    let drawn =
        Vec::from_iter(all.iter().zip(normals).filter_map(|((_, contours), normal)| Some((*contours, normal?))));
    let names = Vec::from_iter(all.iter().filter_map(|(label, _)| label.name.clone()));
    let is_known = |part: &str| names.iter().any(|own| own.eq_ignore_ascii_case(part.trim()));
    if let Some(name) = name.filter(|name| !is_known(name) && !name.split('+').all(is_known)) {
        bail!(
            OptionMismatch,
            "'{name}' is no structure that encloses something; {DATASET} takes '{}'",
            names.join("', '")
        );
    }
    all.retain(|(label, _)| name.is_none_or(|name| label.name.as_ref().is_some_and(|own| is_among(own, name))));
    let is_apart = request.is_for_mesh && (request.labels || request.frame.is_some() || all.len() == 1);
    let shown =
        if is_apart && !all.is_empty() { std::slice::from_ref(&all[request.frame_of(all.len())?]) } else { &all[..] };
    let Some(own_normal) = structure::normal(shown.iter().flat_map(|(_, contours)| *contours))? else {
        bail!(
            Unsupported,
            "the structure set has no closed contour, and points and lines enclose nothing; export it again"
        );
    };
    // All that are drawn on the same slices tell where those lie.
    let parallel =
        drawn.iter().filter(|(_, normal)| normal.dot(own_normal).abs() > 0.999).flat_map(|(contours, _)| *contours);
    let normal = structure::normal(parallel.clone())?.unwrap_or(own_normal);
    let scan = scan.filter(|scan| is_across(scan, normal));
    let slices = Slices::of(parallel.filter(|contour| structure::is_closed(contour)), scan.as_ref(), normal);

    let read = |(label, contours): &Entry| Structure::new(label, contours, normal, &slices);
    let mut structures = parallel::map(shown, read).into_iter().collect::<Result<Vec<_>>>()?;
    let mut grid = if is_apart {
        let mut header = Header { is_of_outlines: true, ..lattice(&structures, normal, false)? };
        name_layers(&mut header, all, true);
        Grid::new(header.clone(), Solid::new(structures.remove(0), &header))
    } else {
        painted(structures, all, scan.filter(|_| !request.is_for_mesh), normal, request)?
    };
    if slices.0.is_empty() {
        grid.header
            .notes
            .push("the slices' step cannot be told, so each contour is as thick as it states, or else 1 mm".into());
    }
    if !others.is_empty() && name.is_none() {
        grid.header.notes.push(format!("left out, since they enclose nothing: {}", others.join(", ")));
    }
    Ok(grid)
}

fn is_across(scan: &Header, normal: DVec3) -> bool {
    (0..2).all(|axis| scan.placement.affine.matrix3.col(axis).normalize().dot(normal).abs() < 1e-3)
}

fn name_layers(header: &mut Header, all: Vec<Entry>, is_layered: bool) {
    let label = |(layer, (label, _)): (usize, Entry)| LabelEntry { layer: if is_layered { layer } else { 0 }, ..label };
    header.labels = all.into_iter().enumerate().map(label).collect();
    header.frames = if is_layered { header.labels.len() } else { 1 };
}

/// A lattice of square pixels through the planes of these structures, with a margin. One that they share has the slices between, too.
fn lattice(structures: &[Structure], normal: DVec3, is_shared: bool) -> Result<Header> {
    let across = DVec3::AXES[usize::from(normal.x.abs() > 0.7)].reject_from_normalized(normal).normalize();
    let turn = DMat3::from_cols(across, normal.cross(across), normal);
    let bounds = Bounds::of(structures.iter().flat_map(|each| each.points()).map(|point| turn.transpose() * point));
    let size = (bounds.max - bounds.min).truncate();
    let mut heights = spaced(structures.iter().flat_map(|each| &each.planes).map(|plane| plane.height).collect());
    if is_shared {
        heights = Some(Slices::through(&heights).0).filter(|all| !all.is_empty()).unwrap_or(heights);
    }
    let finest =
        (size.element_product() * heights.len() as f64 / AMPLE_SAMPLES).sqrt().max(size.max_element() / MAX_STEPS);
    let fitting = structures.iter().map(Structure::fitting_step).fold(WIDEST_STEP, f64::min);
    let step = fitting.max(finest).max(if is_shared { size.max_element() / SHARED_STEPS } else { 0.0 });
    // The odd offset keeps the samples off outlines that are drawn on round numbers.
    let first = bounds.min.truncate() - DVec2::new(1.4871, 1.5129) * step;
    let [width, height] = (size / step + 4.0).to_array().map(|count| count as usize);
    let mut header =
        Header { content: Content::Labels, ..Header::new([width, height, heights.len()], SampleType::I32)? };
    if !is_shared && step > 1.5 * fitting {
        header.notes.push("a structure is very thin for its size, so its volume may be more than 2% too small".into());
    }
    header.placement.affine = DAffine3::from_mat3(turn * step);
    header.placement.set_plane_origins(heights.into_iter().map(|height| turn * first.extend(height)).collect());
    header.placement.system =
        CoordinateSystem { units: Some(Unit::Millimetre), space: Some(Space::Lps), ..Default::default() };
    Ok(header)
}

/// One mask of them all for a mesh. Otherwise one label map, or a layer for each if any overlap.
fn painted(
    structures: Vec<Structure>,
    all: Vec<Entry>,
    scan: Option<Header>,
    normal: DVec3,
    request: &Request,
) -> Result<Grid<'static>> {
    let mut header = match scan {
        Some(Header { dims, placement, .. }) => {
            Header { placement, content: Content::Labels, ..Header::new(dims, SampleType::I32)? }
        }
        None => lattice(&structures, normal, true)?,
    };
    let lattice = header.clone();
    let paint = move |structures: &[Structure], plane: usize, samples: &mut [i32]| {
        samples.fill(0);
        let mut overlaps = false;
        for structure in structures {
            for run in structure.outline_on(&lattice, plane).runs([lattice.dims[0], lattice.dims[1]]) {
                overlaps |= samples[run.clone()].iter().any(|&sample| sample != 0);
                samples[run].fill(structure.value);
            }
        }
        overlaps
    };
    let overlaps = |plane| paint(&structures, plane, &mut vec![0; header.plane_samples()]);
    let is_layered = !request.is_for_mesh && (0..header.dims[2]).any(overlaps);
    name_layers(&mut header, all, is_layered);
    let frame = request.frame_of(header.frames)?;
    let shown = if is_layered { frame..frame + 1 } else { 0..structures.len() };
    Ok(stack::of_planes(header, move |plane, bytes| {
        paint(&structures[shown.clone()], plane, bytemuck::cast_slice_mut(bytes));
        Ok(())
    }))
}
