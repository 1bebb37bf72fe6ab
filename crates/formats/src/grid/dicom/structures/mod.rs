//! Structure sets (PS3.3 C.8.8), whose structures are outlines in parallel planes.
//!
//! A structure that is meshed by itself gets a fine lattice through its own planes, with the places where its surface
//! crosses that. Otherwise the structures are painted onto their scan's grid, or onto one that covers them all.

mod outline;
mod solid;
mod structure;

use dicom_dictionary_std::tags;
use glam::{DAffine3, DMat3, DVec2, DVec3};
use itertools::Itertools;

use self::solid::Solid;
use self::structure::{Structure, spaced};
use super::dataset::DataSet;
use crate::grid::{Request, stack};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Space, Unit};
use isomarch_core::grid::{Content, Grid, Header, LabelEntry, SampleType};
use isomarch_core::parallel;

const MAX_STRUCTURES: usize = 4096;
/// A lattice has at most so many steps across its planes.
const MAX_STEPS: f64 = 512.0;
const WIDEST_STEP: f64 = 1.0;

/// A structure's name, number and colour, with its contours.
type Entry<'a> = (LabelEntry, &'a [DataSet]);

/// Whether it has a structure of this name.
pub fn has(set: &DataSet, name: &str) -> bool {
    set.items(tags::STRUCTURE_SET_ROI_SEQUENCE).iter().any(|item| item.text(tags::ROI_NAME).eq_ignore_ascii_case(name))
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

/// `name` chooses one structure.
pub fn open(set: &DataSet, scan: Option<Header>, name: Option<&str>, request: &Request) -> Result<Grid<'static>> {
    let (mut all, others) = entries(set)?;
    // The slices that the whole set is drawn on.
    let normal = structure::normal(all.iter().flat_map(|(_, contours)| *contours))?;
    let scan = scan.filter(|scan| normal.is_some_and(|normal| is_across(scan, normal)));
    let step = normal.and_then(|normal| structure::usual_step(all.iter().map(|(_, contours)| *contours), normal));
    let step =
        scan.as_ref().zip(normal).map(|(scan, normal)| scan.placement.affine.matrix3.z_axis.dot(normal).abs()).or(step);
    all.retain(|(label, _)| {
        name.is_none_or(|name| label.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    });
    let (Some(normal), false) = (normal, all.is_empty()) else {
        bail!(
            Unsupported,
            "no closed contour is drawn, and points and lines enclose nothing; export the structures again"
        );
    };

    let read = |(label, contours): &Entry| Structure::new(label, contours, normal, step);
    let is_apart = request.is_for_mesh && (request.labels || request.frame.is_some());
    let mut grid = if is_apart || (all.len() == 1 && (request.is_for_mesh || scan.is_none())) {
        let structure = read(&all[request.frame_of(all.len())?])?;
        let mut header = lattice(&[&structure], structure.fitting_step(), normal)?;
        name_layers(&mut header, all, true);
        Grid::new(header.clone(), Solid::new(structure, &header))
    } else {
        let structures = parallel::map(&all, read).into_iter().collect::<Result<Vec<_>>>()?;
        painted(structures, all, scan.filter(|_| !request.is_for_mesh), normal, request)?
    };
    if step.is_none() {
        grid.header.notes.push("the contours lie in one plane, so each is as thick as it states, or else 1 mm".into());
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

/// A lattice of square pixels through the planes of these structures, with a margin.
fn lattice(structures: &[&Structure], step: f64, normal: DVec3) -> Result<Header> {
    let across = DVec3::AXES[usize::from(normal.x.abs() > 0.7)].reject_from_normalized(normal).normalize();
    let turn = DMat3::from_cols(across, normal.cross(across), normal);
    let bounds = Bounds::of(structures.iter().flat_map(|each| each.points()).map(|point| turn.transpose() * point));
    let size = (bounds.max - bounds.min).truncate();
    let step = step.min(WIDEST_STEP).max(size.max_element() / MAX_STEPS);
    // The odd offset keeps the samples off outlines that are drawn on round numbers.
    let first = bounds.min.truncate() - DVec2::new(1.4871, 1.5129) * step;
    let heights = match structures {
        [only] => only.planes.iter().map(|plane| plane.height).collect(),
        _ => spaced(structures.iter().flat_map(|each| &each.planes).map(|plane| plane.height).collect()),
    };
    let [width, height] = (size / step + 4.0).to_array().map(|count| count as usize);
    let mut header =
        Header { content: Content::Labels, ..Header::new([width, height, heights.len()], SampleType::I32)? };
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
        None => lattice(
            &Vec::from_iter(&structures),
            structures.iter().map(Structure::fitting_step).fold(WIDEST_STEP, f64::min),
            normal,
        )?,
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
