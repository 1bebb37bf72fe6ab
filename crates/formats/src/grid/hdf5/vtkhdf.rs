//! Image data in VTKHDF.

use glam::{DAffine3, DMat3, DVec3};
use rust_hdf5::H5File;

use super::{Layout, attributes};
use crate::grid::Request;
use crate::grid::vtk::ghosts::{self, GHOSTS};
use isomarch_core::error::{Result, bail, error};
use isomarch_core::grid::Grid;
use isomarch_core::hint::AXES;

const POINTS: &str = "VTKHDF/PointData";
const CELLS: &str = "VTKHDF/CellData";

/// `None` unless the dataset is an array on the points or in the cells of an image.
pub fn layout(file: &H5File, name: &str, shape: &[usize], request: &Request) -> Result<Option<Layout>> {
    let is_in_cells = match super::split(name).0 {
        POINTS => false,
        CELLS => true,
        _ => return Ok(None),
    };
    let image = attributes::of_group(file, "VTKHDF");
    let misfit = || error!(Unsupported, "a VTKHDF array that does not fill WholeExtent is not read; save it as .vti");
    let extent: [f64; 6] = image.numbers("WholeExtent").try_into().map_err(|_| misfit())?;
    let [first, last] = [0, 1].map(|end| DVec3::new(extent[end], extent[2 + end], extent[4 + end]));
    let between = if is_in_cells { (last - first).min(DVec3::ONE) } else { DVec3::ZERO };
    let [nx, ny, nz] = (last - first + 1.0 - between).to_array().map(|size| size as usize);
    let steps = attributes::of_group(file, "VTKHDF/Steps").numbers("NSteps").first().map_or(1, |&steps| steps as usize);

    // Writers leave out some of the axes of size 1.
    let mut sizes = shape.iter().copied().peekable();
    let mut axes = String::new();
    for (axis, size) in [('t', steps), ('z', nz), ('y', ny), ('x', nx)] {
        match sizes.next_if_eq(&size) {
            Some(_) => axes.push(axis),
            None if size == 1 => {}
            None => return Err(misfit()),
        }
    }
    if let Some(components) = sizes.next() {
        request.component_of(components)?;
        axes.push('c');
    }
    if sizes.next().is_some() {
        return Err(misfit());
    }
    let vector = |name, absent| image.numbers(name).try_into().map_or(absent, DVec3::from_array);
    let rows = image.numbers("Direction").try_into().map_or(DMat3::IDENTITY, |rows| DMat3::from_cols_array(&rows));
    let matrix = rows.transpose() * DMat3::from_diagonal(vector("Spacing", DVec3::ONE));
    let origin = vector("Origin", DVec3::ZERO) + matrix * (first + between / 2.0);
    Ok(Some(Layout {
        axes,
        shape: shape.to_vec(),
        affine: DAffine3::from_mat3_translation(matrix, origin),
        system: Default::default(),
    }))
}

/// The grid of the dataset `name`, without the samples that a ghost array among `paths` hides.
pub fn blanked(
    mut grid: Grid<'static>,
    name: &str,
    paths: &[String],
    request: &Request,
    open: impl Fn(&Request) -> Result<Grid<'static>>,
) -> Result<Grid<'static>> {
    let (group, array) = super::split(name);
    if ![POINTS, CELLS].contains(&group) || array == GHOSTS {
        return Ok(grid);
    }
    let ghosts_in = |group| paths.iter().find(|path| super::split(path) == (group, GHOSTS)).cloned();
    if request.axes.is_some() {
        let note = ghosts_in(POINTS).or(ghosts_in(CELLS)).map(|_| format!("with {AXES}, {GHOSTS} is not applied"));
        grid.header.notes.extend(note);
        return Ok(grid);
    }
    let (frame, frames) = (request.frame.unwrap_or(0), grid.header.frames);
    ghosts::blanked(grid, group == CELLS, |in_cells| {
        let Some(path) = ghosts_in(if in_cells { CELLS } else { POINTS }) else { return Ok(None) };
        let request = Request { dataset: Some(path), ..Request::default() };
        // The components of one time step are adjacent frames, and share its ghosts.
        let step = frame * open(&request)?.header.frames / frames;
        open(&Request { frame: Some(step), ..request }).map(Some)
    })
}

/// Refuses the kinds of VTKHDF that are no image.
pub fn check(file: &H5File) -> Result<()> {
    match attributes::of_group(file, "VTKHDF").text("Type") {
        "" | "ImageData" => Ok(()),
        kind => bail!(Unsupported, "a VTKHDF {kind} is not read; resample it to image data, and save that"),
    }
}

/// The path of the image's active scalars.
pub fn active(file: &H5File, paths: &[String]) -> Option<String> {
    [POINTS, CELLS].into_iter().find_map(|group| {
        let names = attributes::of_group(file, group);
        // Newer writers mark the array instead of naming it in its group.
        let is_marked = |path: &&String| {
            let role = |dataset| attributes::of_dataset(&dataset).text("Attribute").to_lowercase();
            super::split(path).0 == group && file.dataset(path).is_ok_and(|dataset| role(dataset) == "scalars")
        };
        let named = names.has("Scalars").then(|| format!("{group}/{}", names.text("Scalars")));
        named.or_else(|| paths.iter().find(is_marked).cloned())
    })
}
