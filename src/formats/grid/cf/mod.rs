//! The Climate and Forecast (CF) conventions, which NetCDF and xarray follow in HDF5 and in Zarr.

mod dimensions;
mod packing;
mod placement;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::dimensions::Dimension;
use self::packing::Packing;
pub use self::packing::numbers;
use super::Request;
use super::chunks::Chunked;
use crate::error::Result;
use crate::grid::{Content, Grid};
use crate::hint::{ORIGIN, SPACING};

/// A longer coordinate variable would take too much memory, and is left aside.
pub const MAX_COORDINATES: u64 = 1 << 24;

/// Attributes by which various programs place an array. They agree on neither the order of axes nor the unit.
const INFORMAL_PLACEMENT: [&str; 9] =
    ["resolution", "voxel_size", "voxelSize", "pixel_size", "pixelResolution", "spacing", "origin", "offset", "affine"];

#[derive(Clone)]
pub enum Attribute {
    Numbers(Vec<f64>),
    Text(String),
}

#[derive(Clone, Default)]
pub struct Attributes(pub BTreeMap<String, Attribute>);

impl Attributes {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Empty if the attribute is absent. Some writers store numbers as text.
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        match self.0.get(name) {
            Some(Attribute::Numbers(numbers)) => numbers.clone(),
            _ => self.text(name).split([' ', ',']).filter_map(|word| word.parse().ok()).collect(),
        }
    }

    /// Empty if the attribute is absent.
    pub fn text(&self, name: &str) -> &str {
        if let Some(Attribute::Text(text)) = self.0.get(name) { text.trim() } else { "" }
    }

    /// The variables that only describe this one, and so are no grids of their own.
    pub fn auxiliaries(&self) -> impl Iterator<Item = &str> {
        ["bounds", "climatology", "coordinates"].into_iter().flat_map(|name| self.text(name).split_whitespace())
    }
}

/// What a file says of an array, besides its shape and type.
#[derive(Default)]
pub struct Variable {
    pub attributes: Attributes,
    /// One for each axis, or none.
    pub dimensions: Vec<Dimension>,
    /// What the container marks as missing, unless there is a `_FillValue`.
    pub implied_fill: Option<f64>,
    pub note: Option<String>,
}

impl Variable {
    pub fn open(
        &self,
        array: Chunked<impl Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync + 'static>,
        request: &Request,
    ) -> Result<Grid<'static>> {
        let names = dimensions::axis_names(&self.dimensions, &array.shape, array.sample_type, request)?;
        let packing = Packing::of(&self.attributes, array.sample_type, self.implied_fill)?;
        let (stored_type, rescale) = (packing.stored_type, packing.rescale);
        let mut grid = packing.masked(array).open(Some(&names), request)?;
        let header = &mut grid.header;
        (header.stored_type, header.rescale) = (stored_type, rescale);
        // Integers that became floats only to hold NaN must not be taken for signed distances.
        if header.sample_type != stored_type && rescale == Default::default() && request.axes.is_none() {
            header.content = Content::Intensities;
        }
        header.notes.extend(self.note.clone());
        let axes = ['x', 'y', 'z'].map(|name| self.dimensions.get(names.find(name)?));
        placement::place(axes, header, request)?;
        if axes.iter().flatten().all(|axis| axis.coordinates.is_empty()) {
            header.notes.extend(self.unplaced_note());
        }
        Ok(grid)
    }

    fn unplaced_note(&self) -> Option<String> {
        let unused = match self.attributes.text("coordinates") {
            "" => format!("the attribute '{}' is", INFORMAL_PLACEMENT.iter().find(|name| self.attributes.has(name))?),
            names => format!("the auxiliary coordinates '{names}' are"),
        };
        Some(format!("{unused} not applied; place the grid with {SPACING} and {ORIGIN}"))
    }
}
