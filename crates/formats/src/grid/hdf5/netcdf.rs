//! Dimension scales, which are NetCDF-4's dimensions and coordinate variables, and other names of axes.

use std::collections::BTreeMap;

use rust_hdf5::{FillValue, H5Dataset, H5File};

use super::attributes;
use crate::grid::cf::{Attributes, Auxiliary, Dimension, MAX_COORDINATES, Variable};
use crate::grid::netcdf::default_fill;
use isomarch_core::error::{Result, error};
use isomarch_core::grid::SampleType;

struct Scale<'a> {
    path: &'a str,
    dataset: H5Dataset,
    attributes: Attributes,
}

pub fn variable(
    file: &H5File,
    names: &[String],
    name: &str,
    dataset: &H5Dataset,
    shape: &[usize],
    sample_type: SampleType,
) -> Result<Variable> {
    let attributes = attributes::of_dataset(dataset);
    let mut dimensions = vec![Dimension::default(); shape.len()];
    let mut unread = None;
    let mut is_netcdf = attributes.has("_Netcdf4Coordinates") || file.attr("_NCProperties").is_ok();
    if attributes.has("DIMENSION_LIST") {
        let scales = Vec::from_iter(names.iter().filter_map(|path| Scale::open(file, path)));
        is_netcdf |= scales.iter().any(|scale| scale.attributes.has("_Netcdf4Dimid"));
        match by_id(&scales, &attributes, shape).or_else(|| by_reference(&scales, dataset, shape)) {
            Some(attached) => {
                for (axis, scale) in attached {
                    dimensions[axis] = scales[scale].dimension(shape[axis])?;
                }
            }
            None => unread = Some("dimension scales that do not fit, or cannot be told from another dataset's,".into()),
        }
    }
    let labels = labels(dataset, &attributes).filter(|labels| labels.len() == shape.len()).unwrap_or_default();
    for (dimension, label) in dimensions.iter_mut().zip(labels).filter(|(_, label)| !label.is_empty()) {
        dimension.name = label;
    }
    let is_prefilled = is_netcdf && matches!(dataset.fill_value(), Ok(FillValue::UserDefined(_)));
    let implied_fill = default_fill(sample_type, &attributes).filter(|_| is_prefilled);
    let grid_mapping = nearest(file, name, attributes.grid_mapping()).map(|found| attributes::of_dataset(&found));
    let auxiliary = |own: &str| {
        let found = nearest(file, name, own)?;
        let shape = Vec::from_iter(found.shape().ok()?.into_iter().map(|size| size as usize));
        Some(Auxiliary { variable: values(own, &found), shape })
    };
    let auxiliaries = attributes.text("coordinates").split_whitespace().filter_map(auxiliary).collect();
    let groups = groups_above(name).map(|group| attributes::of_group(file, group)).collect();
    let grid_mapping = grid_mapping.unwrap_or_default();
    Ok(Variable { attributes, dimensions, implied_fill, grid_mapping, auxiliaries, groups, unread })
}

/// A dataset with all its values as coordinates, unless they are text or too many.
pub fn values(name: &str, dataset: &H5Dataset) -> Dimension {
    let is_short = dataset.total_elements().is_ok_and(|count| count <= MAX_COORDINATES);
    let coordinates = is_short.then(|| attributes::numbers_of(dataset).ok()).flatten().unwrap_or_default();
    Dimension { name: name.into(), attributes: attributes::of_dataset(dataset), coordinates }
}

/// The nearest first, each with its final slash.
pub fn groups_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..=end]).chain([""])
}

/// The dataset of this name in the group of the one at `path`, or in the nearest group above.
fn nearest(file: &H5File, path: &str, name: &str) -> Option<H5Dataset> {
    groups_above(path).filter(|_| !name.is_empty()).find_map(|group| file.dataset(&format!("{group}{name}")).ok())
}

/// The names of the axes: HDF5's own, those of its image specification, or the tags of VIGRA and ilastik.
fn labels(dataset: &H5Dataset, attributes: &Attributes) -> Option<Vec<String>> {
    if let Ok(labels) = dataset.attr("DIMENSION_LABELS") {
        return labels.read_strings_lossy().ok();
    }
    if attributes.text("IMAGE_SUBCLASS") == "IMAGE_TRUECOLOR" {
        let order = if attributes.text("INTERLACE_MODE") == "INTERLACE_PLANE" { "cyx" } else { "yxc" };
        return Some(order.chars().map(String::from).collect());
    }
    let tags: serde_json::Value = serde_json::from_str(attributes.text("axistags")).ok()?;
    tags["axes"].as_array()?.iter().map(|axis| axis["key"].as_str().map(String::from)).collect()
}

/// The index of the scale on each axis that has one.
type Attached = BTreeMap<usize, usize>;

fn by_id(scales: &[Scale], attributes: &Attributes, shape: &[usize]) -> Option<Attached> {
    let ids = Some(attributes.numbers("_Netcdf4Coordinates")).filter(|ids| ids.len() == shape.len())?;
    let scale = |id| scales.iter().position(|scale| scale.attributes.numbers("_Netcdf4Dimid") == [id]);
    ids.into_iter().enumerate().map(|(axis, id)| Some((axis, scale(id)?))).collect()
}

/// rust-hdf5 cannot follow a dataset's `DIMENSION_LIST`, nor tell its address. So this gathers the scales of every
/// address that they refer back to, and takes the one set that fits the shape and has scales on the same axes.
fn by_reference(scales: &[Scale], dataset: &H5Dataset, shape: &[usize]) -> Option<Attached> {
    // The list has an entry for each axis, which starts with the number of its scales.
    let list = dataset.attr("DIMENSION_LIST").ok()?.read_raw().ok()?;
    let size = list.len().checked_div(shape.len()).filter(|&size| size >= 4)?;
    let axes = Vec::from_iter((0..shape.len()).filter(|axis| list[axis * size..][..4] != [0; 4]));
    if axes.is_empty() {
        return Some(Attached::new());
    }
    let mut users = BTreeMap::<u64, Attached>::new();
    for (index, scale) in scales.iter().enumerate() {
        for (address, axis) in scale.users().unwrap_or_default() {
            users.entry(address).or_default().entry(axis).or_insert(index);
        }
    }
    let fits = |(&axis, &scale): (&usize, &usize)| shape.get(axis).is_some_and(|&size| scales[scale].fits(size));
    let mut fitting = users.into_values().filter(|attached| attached.keys().eq(&axes) && attached.iter().all(fits));
    let first = fitting.next()?;
    fitting.all(|other| other == first).then_some(first)
}

impl<'a> Scale<'a> {
    fn open(file: &H5File, path: &'a str) -> Option<Self> {
        let dataset = file.dataset(path).ok().filter(|dataset| dataset.attr("CLASS").is_ok())?;
        let attributes = attributes::of_dataset(&dataset);
        (attributes.text("CLASS") == "DIMENSION_SCALE").then_some(Self { path, dataset, attributes })
    }

    /// The address and the axis of each dataset that the scale is attached to.
    fn users(&self) -> Option<Vec<(u64, usize)>> {
        let list = self.dataset.attr("REFERENCE_LIST").ok()?;
        let bytes = list.read_raw().ok()?;
        let size = bytes.len().checked_div(*list.shape().ok()?.first()? as usize).filter(|&size| size >= 12)?;
        let user = |entry: &[u8]| Some((u64::from_le_bytes(*entry.first_chunk()?), usize::from(entry[8])));
        bytes.chunks_exact(size).map(user).collect()
    }

    /// Whether NetCDF made this scale only to stand for a dimension.
    fn is_placeholder(&self) -> bool {
        self.attributes.text("NAME").starts_with("This is a netCDF dimension but not")
    }

    fn fits(&self, size: usize) -> bool {
        self.dataset.shape().is_ok_and(|shape| shape == [size as u64])
            || self.dataset.max_shape().is_ok_and(|limits| limits == [None])
    }

    fn dimension(&self, size: usize) -> Result<Dimension> {
        let name = super::split(self.path).1;
        let mut dimension = Dimension { name: name.into(), attributes: self.attributes.clone(), coordinates: vec![] };
        // Coordinates that are no numbers, such as the names of channels, place nothing.
        let is_numeric = self.dataset.datatype().is_ok_and(|datatype| super::sample_type(&datatype).is_ok());
        // Along an unlimited dimension, a variable may end before its coordinates do.
        let covers = |length: u64| (size as u64..=MAX_COORDINATES).contains(&length) && self.fits(size);
        if is_numeric && !self.is_placeholder() && matches!(self.dataset.shape().as_deref(), Ok(&[all]) if covers(all))
        {
            dimension.coordinates = attributes::numbers_of(&self.dataset).map_err(|error| {
                error!(Unsupported, "the coordinates '{name}' are not read ({error}); save them as float64")
            })?;
            dimension.coordinates.truncate(size);
        }
        Ok(dimension)
    }
}
