//! Dimension scales, which are NetCDF-4's dimensions and coordinate variables, and NetCDF's default fill values.

use std::collections::BTreeMap;

use rust_hdf5::{FillValue, H5Dataset, H5File};

use super::attributes;
use crate::error::{Result, error};
use crate::formats::grid::cf::{Attributes, Dimension, MAX_COORDINATES, Variable};
use crate::grid::SampleType;
use crate::hint::{ORIGIN, SPACING};

struct Scale<'a> {
    path: &'a str,
    dataset: H5Dataset,
    attributes: Attributes,
}

pub fn variable(
    file: &H5File,
    names: &[String],
    dataset: &H5Dataset,
    shape: &[usize],
    sample_type: SampleType,
) -> Result<Variable> {
    let attributes = attributes::of_dataset(dataset);
    let mut dimensions = vec![Dimension::default(); shape.len()];
    let mut note = None;
    let mut is_netcdf = attributes.has("_Netcdf4Coordinates") || file.attr("_NCProperties").is_ok();
    if attributes.has("DIMENSION_LIST") {
        let scales = Vec::from_iter(names.iter().filter_map(|path| Scale::open(file, path)));
        is_netcdf |= scales.iter().any(|scale| scale.attributes.has("_Netcdf4Dimid"));
        match by_id(&scales, &attributes, shape).or_else(|| by_reference(&scales, shape)) {
            Some(attached) => {
                for (axis, scale) in attached {
                    dimensions[axis] = scales[scale].dimension(shape[axis])?;
                }
            }
            None => {
                note = Some(format!(
                    "the dimension scales cannot be told from another dataset's, or do not fit, and are not applied; \
                 place the grid with {SPACING} and {ORIGIN}"
                ))
            }
        }
    }
    let labels = dataset.attr("DIMENSION_LABELS").and_then(|labels| labels.read_strings_lossy()).unwrap_or_default();
    for (dimension, label) in dimensions.iter_mut().zip(labels).filter(|(_, label)| !label.is_empty()) {
        dimension.name = label;
    }
    let is_prefilled = is_netcdf && matches!(dataset.fill_value(), Ok(FillValue::UserDefined(_)));
    Ok(Variable { attributes, dimensions, note, implied_fill: default_fill(sample_type).filter(|_| is_prefilled) })
}

/// What NetCDF leaves where nothing was written. Its guide says to assume none for bytes.
fn default_fill(sample_type: SampleType) -> Option<f64> {
    Some(match sample_type {
        SampleType::I16 => -32767.0,
        SampleType::U16 => 65535.0,
        SampleType::I32 => -2_147_483_647.0,
        SampleType::U32 => 4_294_967_295.0,
        SampleType::I64 => (i64::MIN + 2) as f64,
        SampleType::U64 => (u64::MAX - 1) as f64,
        SampleType::F32 | SampleType::F64 => 9.969_209_968_386_869e36,
        _ => return None,
    })
}

/// The index of the scale on each axis that has one.
type Attached = BTreeMap<usize, usize>;

fn by_id(scales: &[Scale], attributes: &Attributes, shape: &[usize]) -> Option<Attached> {
    let ids = Some(attributes.numbers("_Netcdf4Coordinates")).filter(|ids| ids.len() == shape.len())?;
    let scale = |id| scales.iter().position(|scale| scale.attributes.numbers("_Netcdf4Dimid") == [id]);
    ids.into_iter().enumerate().map(|(axis, id)| Some((axis, scale(id)?))).collect()
}

/// rust-hdf5 cannot follow a dataset's `DIMENSION_LIST`, nor tell its address. So this gathers the scales of every
/// address that they refer back to, and takes the one set that fits the shape.
fn by_reference(scales: &[Scale], shape: &[usize]) -> Option<Attached> {
    let mut users = BTreeMap::<u64, Attached>::new();
    for (index, scale) in scales.iter().enumerate() {
        for (address, axis) in scale.users().unwrap_or_default() {
            users.entry(address).or_default().entry(axis).or_insert(index);
        }
    }
    let fits = |(&axis, &scale): (&usize, &usize)| shape.get(axis).is_some_and(|&size| scales[scale].fits(size));
    let fitting = Vec::from_iter(users.into_values().filter(|attached| attached.iter().all(fits)));
    let fullest = fitting.iter().max_by_key(|attached| attached.len())?;
    fitting.iter().all(|other| other.len() < fullest.len() || other == fullest).then(|| fullest.clone())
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

    fn has_size(&self, size: usize) -> bool {
        self.dataset.shape().is_ok_and(|shape| shape == [size as u64])
    }

    fn fits(&self, size: usize) -> bool {
        self.has_size(size) || self.dataset.max_shape().is_ok_and(|limits| limits == [None])
    }

    fn dimension(&self, size: usize) -> Result<Dimension> {
        let name = super::split(self.path).1;
        let mut dimension = Dimension { name: name.into(), attributes: self.attributes.clone(), coordinates: vec![] };
        // Coordinates that are no numbers, such as the names of channels, place nothing.
        let is_numeric = self.dataset.datatype().is_ok_and(|datatype| super::sample_type(&datatype).is_ok());
        if is_numeric && !self.is_placeholder() && self.has_size(size) && size as u64 <= MAX_COORDINATES {
            dimension.coordinates = attributes::numbers_of(&self.dataset).map_err(|error| {
                error!(Unsupported, "the coordinates '{name}' are not read ({error}); save them as float64")
            })?;
        }
        Ok(dimension)
    }
}
