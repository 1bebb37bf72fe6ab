//! The Climate and Forecast (CF) conventions, which NetCDF and xarray follow in HDF5 and in Zarr.
//!
//! `scale_factor`, `add_offset` and `_Unsigned` apply, and a scale or an offset must be one number. Samples at
//! `_FillValue`, the default fill or `missing_value`, or outside the valid range, are missing. `flag_values` and
//! `flag_meanings` name labels. An axis is known by `axis`, `units`, `standard_name` or a customary name. Each
//! coordinate variable has its own unit, and longitudes may wrap. Auxiliary coordinates place an axis that has no
//! others, if they change along it alone.

mod auxiliary;
mod customary;
mod dimensions;
mod grid_mapping;
mod packing;
mod placement;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use self::auxiliary::Auxiliary;
pub use self::dimensions::Dimension;
use self::packing::Packing;
pub use self::packing::numbers;
use super::Request;
use super::chunks::Chunked;
use isomarch_core::error::Result;
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Content, Grid, LabelEntry};

/// A longer coordinate variable would take too much memory, and is left aside.
pub const MAX_COORDINATES: u64 = 1 << 24;

/// Attributes by which other conventions pack or mask samples. They disagree on whether the offset comes first.
const INFORMAL_PACKING: &str = "ScaleFactor Scale_Factor scaling_factor Slope MissingValue FillValue nodata";

#[derive(Clone)]
pub enum Attribute {
    Integers(Vec<f64>),
    Floats(Vec<f64>),
    Text(String),
    Texts(Vec<String>),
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
            Some(Attribute::Integers(numbers) | Attribute::Floats(numbers)) => numbers.clone(),
            _ => self.words(name).map_while(|word| word.parse().ok()).collect(),
        }
    }

    /// Empty if the attribute is absent.
    pub fn text(&self, name: &str) -> &str {
        if let Some(Attribute::Text(text)) = self.0.get(name) { text.trim() } else { "" }
    }

    /// Those of a text that may be a list, as Python prints one.
    fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.text(name)
            .split(|character: char| character.is_whitespace() || ",;()[]".contains(character))
            .filter(|word| !word.is_empty())
    }

    /// Empty if the attribute is absent. One text is a list of one.
    pub fn texts(&self, name: &str) -> &[String] {
        match self.0.get(name) {
            Some(Attribute::Text(text)) => std::slice::from_ref(text),
            Some(Attribute::Texts(texts)) => texts,
            _ => &[],
        }
    }

    /// The name of the variable that describes the map's projection. Empty if there is none.
    pub fn grid_mapping(&self) -> &str {
        self.text("grid_mapping").split([':', ' ']).next().unwrap_or_default()
    }

    fn first_of(&self, names: &'static str) -> Option<&'static str> {
        names.split(' ').find(|name| self.has(name))
    }
}

/// The only grid among a file's arrays, or else the only one that is not there to describe another.
pub fn only_grid(
    paths: &[String],
    is_grid: impl Fn(usize) -> bool,
    attributes: impl Iterator<Item = Attributes>,
) -> Option<usize> {
    const DESCRIBING: [&str; 6] =
        ["bounds", "climatology", "coordinates", "ancillary_variables", "cell_measures", "formula_terms"];
    let name_of = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let mut grids = Vec::from_iter((0..paths.len()).filter(|&index| is_grid(index)));
    if grids.len() > 1 {
        let mut auxiliaries = BTreeSet::new();
        for each in attributes {
            auxiliaries.extend(DESCRIBING.iter().flat_map(|name| each.text(name).split_whitespace()).map(name_of));
        }
        grids.retain(|&index| !auxiliaries.contains(&name_of(&paths[index])));
    }
    grids.pop().filter(|_| grids.is_empty())
}

/// What a file says of an array, besides its shape and type.
#[derive(Default)]
pub struct Variable {
    pub attributes: Attributes,
    /// One for each axis, or none.
    pub dimensions: Vec<Dimension>,
    /// What the container marks as missing, unless there is a `_FillValue`.
    pub implied_fill: Option<f64>,
    /// Those of the variable that the attribute `grid_mapping` names.
    pub grid_mapping: Attributes,
    /// The variables that the attribute `coordinates` names.
    pub auxiliaries: Vec<Auxiliary>,
    /// The attributes of the groups that it lies in, the nearest first.
    pub groups: Vec<Attributes>,
    /// Coordinates that it has, and that cannot be read.
    pub unread: Option<String>,
}

impl Variable {
    pub fn open(
        &self,
        array: Chunked<impl Fn(&[Range<usize>]) -> Result<Vec<u8>> + Send + Sync + 'static>,
        request: &Request,
    ) -> Result<Grid<'static>> {
        let shape = array.shape.clone();
        let mut dimensions = self.dimensions.clone();
        dimensions.resize(shape.len(), Dimension::default());
        let stated =
            customary::Stated::find([&self.attributes, &self.grid_mapping].into_iter().chain(&self.groups), &shape);
        stated.iter().for_each(|stated| stated.name_axes(&mut dimensions));
        let names = dimensions::axis_names(&dimensions, &shape, array.sample_type, request)?;
        let packing = Packing::of(&self.attributes, array.sample_type, self.implied_fill)?;
        let (stored_type, rescale) = (packing.stored_type, packing.rescale);
        let mut grid = packing.masked(array).open(Some(&names), request)?;
        let header = &mut grid.header;
        (header.stored_type, header.rescale) = (stored_type, rescale);
        // Integers that became floats only to hold NaN must not be taken for signed distances.
        if header.sample_type != stored_type && rescale == Default::default() && request.axes.is_none() {
            header.content = Content::Intensities;
        }
        if rescale == Default::default() {
            header.labels = self.flags();
            let unused = self.attributes.first_of(INFORMAL_PACKING);
            header.notes.extend(unused.map(|name| format!("'{name}' is not applied, so the samples are as stored")));
        }
        let unapplied = auxiliary::adopt(&self.auxiliaries, &mut dimensions, &shape, &names);
        self.unread.iter().chain(&unapplied).try_for_each(|what| request.check_may_ignore(what))?;
        let factors = customary::downsampling(&self.attributes);
        let has_coordinates =
            |(name, dimension): (char, &Dimension)| "xyz".contains(name) && dimension.coordinates.len() > 1;
        let stated = match stated {
            Some(stated) if names.chars().zip(&dimensions).any(has_coordinates) => {
                stated.complete(&names, &shape, &mut dimensions);
                None
            }
            other => other,
        };
        let axes = ['x', 'y', 'z'].map(|name| dimensions.get(names.find(name)?));
        placement::place(axes, header, request)?;
        match (axes.map(|axis| axis.filter(|axis| !axis.coordinates.is_empty())), stated) {
            ([Some(x), Some(_), _], _) if request.axes.is_none() => grid_mapping::apply(&self.grid_mapping, x, header),
            ([Some(_), Some(_), _], _) | (_, None) => {}
            ([x, ..], Some(stated)) => {
                stated.place(&names, factors, header, request)?;
                grid_mapping::apply(&self.grid_mapping, x.unwrap_or(&Dimension::default()), header);
            }
        }
        let system = &mut header.placement.system;
        system.heights = Unit::named(self.attributes.text("units")).or(system.heights);
        Ok(grid)
    }

    /// The names of categories: section 3.5. Bit masks are no labels.
    fn flags(&self) -> Vec<LabelEntry> {
        let values = self.attributes.numbers("flag_values");
        let names = Vec::from_iter(self.attributes.text("flag_meanings").split_whitespace());
        if values.len() != names.len() || self.attributes.has("flag_masks") {
            return Vec::new();
        }
        let label = |(value, name): (f64, &str)| LabelEntry {
            value: value as i128,
            layer: 0,
            name: Some(name.into()),
            colour: None,
        };
        values.into_iter().zip(names).map(label).collect()
    }
}
