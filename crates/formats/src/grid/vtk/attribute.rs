//! The arrays of a VTK image, in the legacy format and in XML alike.

use glam::{DAffine3, DVec3};

use super::ghosts::{self, GHOSTS};
use crate::grid::Request;
use crate::grid::payload::Frames;
use isomarch_core::error::Result;
use isomarch_core::grid::{Grid, Header, SampleType};

/// Arrays that VTK's filters add for their own use.
const BOOKKEEPING: [&str; 5] =
    [GHOSTS, "vtkGhostLevels", "vtkValidPointMask", "vtkOriginalPointIds", "vtkOriginalCellIds"];

/// An array of values on the points, or in the cells, of an image.
pub struct Attribute {
    pub name: String,
    pub components: usize,
    pub is_in_cells: bool,
    /// Whether the file marks it as the scalars.
    pub is_active: bool,
}

impl Attribute {
    pub fn is_data(&self) -> bool {
        !BOOKKEEPING.contains(&&*self.name)
    }

    /// `affine` places the image's points.
    pub fn header(
        &self,
        sample_type: SampleType,
        (points, affine): ([usize; 3], DAffine3),
        request: &Request,
    ) -> Result<(Header, Frames)> {
        let frames = Frames {
            count: self.components,
            index: request.component_of(self.components)?,
            after_axes: if self.components > 1 { 0 } else { 3 },
        };
        let between = points.map(|count| usize::from(self.is_in_cells && count > 1));
        let mut header = Header {
            frames: frames.count,
            ..Header::new([0, 1, 2].map(|axis| points[axis] - between[axis]), sample_type)?
        };
        header.placement.affine =
            affine * DAffine3::from_translation(DVec3::from(between.map(|cell| cell as f64)) / 2.0);
        Ok((header, frames))
    }
}

/// The spacing, with 1 for the 0 that a flat image may have across its plane.
pub fn usable_steps(steps: DVec3, points: [usize; 3]) -> DVec3 {
    [0, 1, 2].map(|axis| if points[axis] == 1 && steps[axis] == 0.0 { 1.0 } else { steps[axis] }).into()
}

/// Opens the requested array by `open(index, request)`. The default is the scalars of the points, then those
/// of the cells, then `fallback`.
pub fn open_chosen(
    attributes: &[Attribute],
    fallback: Option<usize>,
    request: &Request,
    open: impl Fn(usize, &Request) -> Result<Grid<'static>>,
) -> Result<Grid<'static>> {
    let names = Vec::from_iter(attributes.iter().map(|attribute| attribute.name.clone()));
    let active =
        |in_cells| attributes.iter().position(|each| each.is_active && each.is_data() && each.is_in_cells == in_cells);
    let (chosen, note) = request.dataset_of(&names, active(false).or(active(true)).or(fallback))?;
    let mut grid = open(chosen, request)?;
    grid.header.notes.extend(note);

    let chosen = &attributes[chosen];
    if !chosen.is_data() {
        return Ok(grid);
    }
    ghosts::blanked(grid, chosen.is_in_cells, |in_cells| {
        let masks = |each: &Attribute| each.name == GHOSTS && each.components == 1 && each.is_in_cells == in_cells;
        attributes.iter().position(masks).map(|index| open(index, &Request::default())).transpose()
    })
}
