//! VTK's images and rectilinear grids.
//!
//! A legacy file is text or binary, with scalars, colour scalars or field arrays. XML is text, base64 or raw, plain or
//! with zlib or LZ4, and its extent and direction apply. Samples that `vtkGhostType` hides are missing, but hidden
//! cells do not blank point data, nor hidden points cell data.

pub mod ghosts;

use glam::{DAffine3, DMat3, DVec3};
use itertools::Itertools;

use self::ghosts::GHOSTS;
use super::payload::{Frames, Payload};
use super::{Format, Holds, Request, ascii};
use crate::Input;
use crate::entries::Entries;
use crate::vtk::{self, Array, Dataset, Kind, Role, Stored};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::{Grid, Header, Placement, SampleType, Stops};

pub const LEGACY: Format = Format {
    name: "vtk",
    holds: Holds::Volumes,
    extensions: &["vtk"],
    recognises: |head| vtk::is_legacy(head) && !vtk::is_surface(head),
    open,
};

pub const XML: Format = Format {
    name: "vti",
    extensions: &["vti", "vtr"],
    recognises: |head| vtk::is_xml(head) && !vtk::is_surface(head),
    ..LEGACY
};

/// Arrays that VTK's filters add for their own use.
const BOOKKEEPING: [&str; 5] =
    [GHOSTS, "vtkGhostLevels", "vtkValidPointMask", "vtkOriginalPointIds", "vtkOriginalCellIds"];

/// The default is the scalars of the points, then those of the cells, then the first array of single numbers. In XML that
/// has to be the only one.
fn open(input: &Input, request: &Request) -> Result<Grid<'static>> {
    let dataset = vtk::read(input)?;
    let piece = match &dataset.pieces[..] {
        _ if dataset.kind == Kind::Surface => bail!(Unsupported, "this is a VTK surface, not a grid"),
        [only] => only,
        all => bail!(Unsupported, "a VTK grid in {} pieces is not read; save it in one piece", all.len()),
    };
    let arrays = Vec::from_iter(piece.iter().filter(|array| array.role != Role::Geometry));
    let is_data = |array: &Array| !BOOKKEEPING.contains(&&*array.name);
    let is_scalar = |array: &&Array| is_data(array) && array.components == 1 && array.sample_type.is_ok();
    let active = |role| arrays.iter().position(|array| array.is_active && is_scalar(array) && array.role == role);
    let fallback = match vtk::is_xml(&input.head()?) {
        true => arrays.iter().positions(|array| is_data(array)).exactly_one().ok(),
        false => arrays.iter().position(is_scalar),
    };
    let names = Vec::from_iter(arrays.iter().map(|array| array.name.clone()));
    let (chosen, note) = request.dataset_of(&names, active(Role::Points).or(active(Role::Cells)).or(fallback))?;
    let mut grid = open_array(&dataset, arrays[chosen], request)?;
    grid.header.notes.extend(note);
    if !is_data(arrays[chosen]) {
        return Ok(grid);
    }
    ghosts::blanked(grid, arrays[chosen].role == Role::Cells, |in_cells| {
        let masks =
            |each: &&&Array| each.name == GHOSTS && each.components == 1 && (each.role == Role::Cells) == in_cells;
        arrays.iter().find(masks).map(|ghosts| open_array(&dataset, ghosts, &Request::default())).transpose()
    })
}

fn open_array(dataset: &Dataset, array: &Array, request: &Request) -> Result<Grid<'static>> {
    let (points, first) = extent(&dataset.fields)?;
    let count = array.components;
    let frames = Frames { count, index: request.component_of(count)?, after_axes: if count > 1 { 0 } else { 3 } };
    // The samples of cells lie at their centres.
    let is_between = points.map(|count| array.role == Role::Cells && count > 1);
    let dims = [0, 1, 2].map(|axis| points[axis] - usize::from(is_between[axis]));
    let mut header = Header { frames: count, ..Header::new(dims, array.sample_type.clone()?)? };
    header.placement = match dataset.kind {
        Kind::Rectilinear => rectilinear(&dataset.pieces[0], points, is_between)?,
        _ => regular(&dataset.fields, points, first + DVec3::from(is_between.map(f64::from)) / 2.0)?,
    };
    let mut grid = match array.stored(header.samples().saturating_mul(count as u64))? {
        Stored::Text { input, lines_before } => ascii::open_rest(&input, lines_before, header, frames)?,
        Stored::Binary { input, big_endian } => Payload::new(input, big_endian, frames).open(header)?,
    };
    if array.are_fractions {
        grid.header.stored_type = SampleType::U8;
        grid = grid.map(SampleType::U8, |fraction| (255.0 * fraction).round() as u8);
    }
    Ok(grid)
}

/// The number of points along each axis, and the indices of the first.
fn extent(fields: &Entries) -> Result<([usize; 3], DVec3)> {
    if let Some(extent) = fields.numbers("extent", 6)? {
        let [first, last] = [0, 1].map(|end| DVec3::new(extent[end], extent[2 + end], extent[4 + end]));
        return Ok(((last - first + 1.0).to_array().map(|count| count as usize), first));
    }
    match fields.sizes("dimensions")?[..] {
        [nx, ny, nz] => Ok(([nx, ny, nz], DVec3::ZERO)),
        _ => bail!(Malformed, "DIMENSIONS should be three sizes; mend the header"),
    }
}

/// `first` are the indices of the first sample.
fn regular(fields: &Entries, points: [usize; 3], first: DVec3) -> Result<Placement> {
    let direction =
        fields.numbers("direction", 9)?.map_or(DMat3::IDENTITY, |rows| DMat3::from_cols_slice(&rows).transpose());
    let steps = fields.vector("spacing|aspect_ratio")?.unwrap_or(DVec3::ONE);
    let origin = fields.vector("origin")?.unwrap_or_default() + direction * (steps * first);
    // A flat image may have a step of 0 across its plane.
    let steps = [0, 1, 2].map(|axis| if points[axis] == 1 && steps[axis] == 0.0 { 1.0 } else { steps[axis] });
    Ok(Placement::new(
        DAffine3::from_mat3_translation(direction * DMat3::from_diagonal(steps.into()), origin),
        [0, 1, 2],
    ))
}

fn rectilinear(piece: &[Array], points: [usize; 3], is_between: [bool; 3]) -> Result<Placement> {
    let (mut origin, mut axes) = (DVec3::ZERO, <[(f64, Stops); 3]>::default());
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let faulty = || error!(Malformed, "the {name} coordinates are missing, or out of order; export the grid again");
        let edges = vtk::geometry(piece, name).ok_or_else(faulty)?.numbers(points[axis] as u64)?;
        let centres = Vec::from_iter(edges.windows(2).map(|pair| pair[0].midpoint(pair[1])));
        origin[axis] = if is_between[axis] { centres[0] } else { edges[0] };
        axes[axis] =
            Stops::through(if is_between[axis] && centres.len() > 1 { &centres } else { &edges }).ok_or_else(faulty)?;
    }
    Ok(Placement::rectilinear(origin, axes, [0, 1, 2]))
}
