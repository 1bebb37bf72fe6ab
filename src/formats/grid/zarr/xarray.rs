//! How xarray keeps NetCDF's dimensions, coordinate variables and fill values in Zarr.

use std::path::Path;

use base64::Engine;
use serde_json::Value;
use zarrs::array::ArrayBytes;

use super::nodes::Node;
use crate::error::{Result, error};
use crate::formats::catch_panic;
use crate::formats::grid::cf::{self, Attribute, Attributes, Dimension, MAX_COORDINATES, Variable};

pub fn variable(node: &Node, shape: &[usize]) -> Result<Variable> {
    let attributes = attributes(node);
    let folder = node.folder.canonicalize()?;
    let group = folder.parent().unwrap_or(&folder);
    let dimensions = dimension_names(node).into_iter().zip(shape).map(|(name, &size)| dimension(group, name, size));
    let dimensions = dimensions.collect::<Result<Vec<_>>>()?;
    // In version 2, xarray keeps `_FillValue` as Zarr's own `fill_value`. Other writers name dimensions too, but
    // leave that at 0, which in an image is data.
    let is_cf = attributes.has("scale_factor") || dimensions.iter().any(|each| !each.coordinates.is_empty());
    let is_named = node.metadata["zarr_format"] == 2 && !dimensions.is_empty();
    let implied_fill = number(&node.metadata["fill_value"]).filter(|&fill| is_named && (fill != 0.0 || is_cf));
    let grid_mapping = sibling(group, attributes.grid_mapping())?.as_ref().map(self::attributes).unwrap_or_default();
    Ok(Variable { attributes, dimensions, implied_fill, grid_mapping, note: None })
}

/// The node of this name in the group. A name that leads elsewhere has none.
fn sibling(group: &Path, name: &str) -> Result<Option<Node>> {
    let is_plain = Path::new(name).file_name().is_some_and(|last| last == name);
    is_plain.then(|| Node::read(&group.join(name), name.into())).transpose()
}

/// NaN and the infinities are strings.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn numbers(items: &[Value]) -> Attribute {
    let variant = if items.iter().any(Value::is_f64) { Attribute::Floats } else { Attribute::Integers };
    variant(items.iter().filter_map(number).collect())
}

pub fn dimension_names(node: &Node) -> Vec<&str> {
    let names = node.metadata["dimension_names"].as_array().or(node.attributes["_ARRAY_DIMENSIONS"].as_array());
    names.into_iter().flatten().map(|name| name.as_str().unwrap_or_default()).collect()
}

pub fn attributes(node: &Node) -> Attributes {
    let convert = |(name, value): (&String, &Value)| {
        let attribute = match value {
            Value::String(text) => match encoded_float(text).filter(|_| name == "_FillValue") {
                Some(fill) => Attribute::Floats(vec![fill]),
                None => Attribute::Text(text.clone()),
            },
            Value::Bool(truth) => Attribute::Text(truth.to_string()),
            Value::Array(items) => numbers(items),
            other => numbers(std::slice::from_ref(other)),
        };
        (name.clone(), attribute)
    };
    Attributes(node.attributes.as_object().into_iter().flatten().map(convert).collect())
}

/// In version 3, xarray writes a float's `_FillValue` in base64, since JSON has no NaN.
fn encoded_float(text: &str) -> Option<f64> {
    Some(f64::from_le_bytes(base64::engine::general_purpose::STANDARD.decode(text).ok()?.try_into().ok()?))
}

/// A dimension's coordinate variable is the array of its name in the same group.
fn dimension(group: &Path, name: &str, size: usize) -> Result<Dimension> {
    let mut dimension = Dimension { name: name.into(), ..Dimension::default() };
    let Some(node) = sibling(group, name)? else { return Ok(dimension) };
    if node.metadata["shape"] != Value::from([size]) || size as u64 > MAX_COORDINATES {
        return Ok(dimension);
    }
    dimension.attributes = attributes(&node);
    // Coordinates that are no numbers, such as the names of channels, place nothing.
    if let Ok(sample_type) = super::sample_type(&node.metadata) {
        let array = super::open_array(&node)?;
        let undecodable = |error: &dyn std::fmt::Display| {
            error!(Malformed, "the coordinates '{name}' cannot be decoded ({error}); copy or save them again")
        };
        dimension.coordinates = catch_panic(|| {
            let bytes: ArrayBytes =
                array.retrieve_array_subset(&array.subset_all()).map_err(|error| undecodable(&error))?;
            Ok(cf::numbers(&bytes.into_fixed().map_err(|error| undecodable(&error))?, sample_type))
        })?;
    }
    Ok(dimension)
}
