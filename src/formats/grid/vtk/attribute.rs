//! The arrays of a VTK image, in the legacy format and in XML alike.

use std::ops::Range;

use glam::{DAffine3, DVec3};

use crate::error::Result;
use crate::formats::grid::Request;
use crate::formats::grid::payload::Frames;
use crate::grid::{Access, Grid, Header, PlaneBuffer, PlaneSource, Sample, SampleType, with_sample_type};

const GHOSTS: &str = "vtkGhostType";
/// Arrays that VTK's filters add for their own use.
const BOOKKEEPING: [&str; 5] =
    [GHOSTS, "vtkGhostLevels", "vtkValidPointMask", "vtkOriginalPointIds", "vtkOriginalCellIds"];
const HIDDEN_POINT: u8 = 2;
const HIDDEN_CELL: u8 = 32;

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
    let masks =
        |each: &Attribute| each.name == GHOSTS && each.components == 1 && each.is_in_cells == chosen.is_in_cells;
    match attributes.iter().position(masks).filter(|_| chosen.is_data()) {
        Some(ghosts) => {
            let flag = if chosen.is_in_cells { HIDDEN_CELL } else { HIDDEN_POINT };
            without_hidden(grid, open(ghosts, &Request::default())?, flag)
        }
        None => Ok(grid),
    }
}

/// Makes hidden samples missing. They hold a placeholder, such as 0 where a resampled mesh has no cell.
fn without_hidden(grid: Grid<'static>, ghosts: Grid<'static>, flag: u8) -> Result<Grid<'static>> {
    let mut hidden = 0;
    if ghosts.header.sample_type == SampleType::U8 {
        ghosts.copy_samples(|flags| {
            hidden += flags.iter().filter(|&&flags| flags & flag != 0).count();
            Ok(())
        })?;
    }
    if hidden == 0 {
        return Ok(grid);
    }
    let stored = grid.header.sample_type;
    let sample_type = if stored.size() <= 2 || stored == SampleType::F32 { SampleType::F32 } else { SampleType::F64 };
    let mut header = Header { sample_type, ..grid.header };
    header.notes.push(format!("{GHOSTS} hides {hidden} of the samples, which count as missing"));
    Ok(Grid::new(header, Masked { values: grid.source, ghosts: ghosts.source, flag, stored, sample_type }))
}

struct Masked {
    values: Box<dyn PlaneSource>,
    ghosts: Box<dyn PlaneSource>,
    flag: u8,
    stored: SampleType,
    sample_type: SampleType,
}

impl Masked {
    fn convert<From: Sample, To: Sample>(&self, values: &[u8], ghosts: &[u8], into: &mut PlaneBuffer) {
        let slots: &mut [To] = bytemuck::cast_slice_mut(into.fill(ghosts.len() * size_of::<To>()));
        for ((slot, value), flags) in slots.iter_mut().zip(bytemuck::cast_slice::<_, From>(values)).zip(ghosts) {
            *slot = To::from_f64(if flags & self.flag == 0 { value.to_f64() } else { f64::NAN });
        }
    }
}

impl PlaneSource for Masked {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let (mut values, mut ghosts) = (PlaneBuffer::default(), PlaneBuffer::default());
        self.values.read(planes.clone(), &mut values)?;
        self.ghosts.read(planes, &mut ghosts)?;
        with_sample_type!(self.stored, T => match self.sample_type {
            SampleType::F32 => self.convert::<T, f32>(values.bytes(), ghosts.bytes(), into),
            _ => self.convert::<T, f64>(values.bytes(), ghosts.bytes(), into),
        });
        Ok(())
    }

    fn access(&self) -> Access {
        if self.ghosts.access() == Access::Random { self.values.access() } else { self.ghosts.access() }
    }
}
