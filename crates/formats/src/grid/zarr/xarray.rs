//! How xarray keeps NetCDF's dimensions, coordinate variables and fill values in Zarr.

use std::path::{Path, PathBuf};

use base64::Engine;
use serde_json::Value;
use zarrs::array::ArrayBytes;

use super::nodes::Node;
use crate::catch_panic;
use crate::grid::cf::{self, Attribute, Attributes, Auxiliary, Dimension, MAX_COORDINATES, Variable};
use crate::grid::folder::ZARR_NAMES;
use isomarch_core::error::{ErrorKind, Result, bail, error};

pub fn variable(node: &Node, shape: &[usize]) -> Result<Variable> {
    let attributes = attributes(node);
    let folder = node.folder.canonicalize()?;
    let group = folder.parent().unwrap_or(&folder);
    let (mut dimensions, mut unread) = (Vec::new(), None);
    for (name, &size) in dimension_names(node).into_iter().zip(shape) {
        let mut dimension = Dimension { name: name.into(), ..Dimension::default() };
        // A dimension's coordinate variable is the array of its name.
        if let Some(namesake) = nearest(group, name)?.filter(|found| found.metadata["shape"] == Value::from([size])) {
            dimension.attributes = self::attributes(&namesake);
            match coordinates(&namesake) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    unread = Some(format!("the coordinates '{name}', which are of a kind that is not read,"));
                }
                result => dimension.coordinates = result?,
            }
        }
        dimensions.push(dimension);
    }
    // In version 2, xarray keeps `_FillValue` as Zarr's own `fill_value`. Other writers name dimensions too, but
    // leave that at 0, which in an image is data.
    let is_cf = attributes.has("scale_factor") || dimensions.iter().any(|each| !each.coordinates.is_empty());
    let is_named = node.metadata["zarr_format"] == 2 && !dimensions.is_empty();
    let implied_fill = number(&node.metadata["fill_value"]).filter(|&fill| is_named && (fill != 0.0 || is_cf));
    let grid_mapping = nearest(group, attributes.grid_mapping())?.as_ref().map(self::attributes).unwrap_or_default();
    let mut auxiliaries = Vec::new();
    for name in attributes.text("coordinates").split_whitespace() {
        let Some(found) = nearest(group, name)? else { continue };
        let coordinates = coordinates(&found).unwrap_or_default();
        auxiliaries.push(Auxiliary {
            variable: Dimension { name: name.into(), attributes: self::attributes(&found), coordinates },
            shape: serde_json::from_value(found.metadata["shape"].clone()).unwrap_or_default(),
        });
    }
    let groups = group.ancestors().take_while(|folder| is_node(folder));
    let groups =
        groups.map(|folder| Ok(self::attributes(&Node::read(folder, String::new())?))).collect::<Result<_>>()?;
    Ok(Variable { attributes, dimensions, implied_fill, grid_mapping, auxiliaries, groups, unread })
}

/// The folders of the arrays that `variable` reads beside this one.
pub fn placing_arrays(node: &Node, folder: &Path) -> Result<Vec<PathBuf>> {
    let attributes = attributes(node);
    let others = attributes.text("coordinates").split_whitespace().chain([attributes.grid_mapping()]);
    let found =
        dimension_names(node).into_iter().chain(others).map(|name| nearest(folder.parent().unwrap_or(folder), name));
    found.filter_map(Result::transpose).map(|found| Ok(found?.folder)).collect()
}

fn is_node(folder: &Path) -> bool {
    ZARR_NAMES.iter().any(|metadata| folder.join(metadata).is_file())
}

/// The array of this name in the group, or in the nearest group above. A name that leads elsewhere has none.
fn nearest(group: &Path, name: &str) -> Result<Option<Node>> {
    if Path::new(name).file_name().is_none_or(|last| last != name) {
        return Ok(None);
    }
    let above = group.ancestors().skip(1).take_while(|folder| is_node(folder));
    let found = [group].into_iter().chain(above).map(|folder| folder.join(name)).find(|folder| is_node(folder));
    found.map(|folder| Node::read(&folder, name.into())).transpose()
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
    let convert = |(name, value): (String, &Value)| {
        let attribute = match value {
            Value::String(text) => match encoded_float(text).filter(|_| name == "_FillValue") {
                Some(fill) => Attribute::Floats(vec![fill]),
                None => Attribute::Text(text.clone()),
            },
            Value::Bool(truth) => Attribute::Text(truth.to_string()),
            Value::Array(items) if items.iter().any(|item| item.is_string() && number(item).is_none()) => {
                Attribute::Texts(items.iter().map(|item| item.as_str().unwrap_or_default().into()).collect())
            }
            Value::Array(rows) if rows.iter().all(Value::is_array) => {
                numbers(&Vec::from_iter(rows.iter().filter_map(Value::as_array).flatten().cloned()))
            }
            Value::Array(items) => numbers(items),
            other => numbers(std::slice::from_ref(other)),
        };
        (name, attribute)
    };
    let mut all = Vec::new();
    for (name, value) in node.attributes.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(fields) => all.extend(fields.iter().map(|(field, value)| (format!("{name}.{field}"), value))),
            None => all.push((name.clone(), value)),
        }
    }
    Attributes(all.into_iter().map(convert).collect())
}

/// In version 3, xarray writes a float's `_FillValue` in base64, since JSON has no NaN.
fn encoded_float(text: &str) -> Option<f64> {
    Some(f64::from_le_bytes(base64::engine::general_purpose::STANDARD.decode(text).ok()?.try_into().ok()?))
}

fn coordinates(node: &Node) -> Result<Vec<f64>> {
    // Coordinates that are no numbers, such as the names of channels, place nothing.
    let Ok(sample_type) = super::sample_type(&node.metadata) else { return Ok(Vec::new()) };
    let array = super::open_array(node)?;
    let chunk = array.chunk_shape(&vec![0; array.shape().len()]).unwrap_or_default();
    let counts = [
        chunk.iter().map(|side| side.get()).fold(1, u64::saturating_mul),
        array.shape().iter().copied().fold(1, u64::saturating_mul),
    ];
    if counts.into_iter().any(|count| count > MAX_COORDINATES) {
        bail!(Unsupported, "the coordinates are too many");
    }
    let undecodable = |error: &dyn std::fmt::Display| {
        error!(Malformed, "the coordinates '{}' cannot be decoded ({error}); copy or save them again", node.name)
    };
    catch_panic(|| {
        let bytes: ArrayBytes =
            array.retrieve_array_subset(&array.subset_all()).map_err(|error| undecodable(&error))?;
        Ok(cf::numbers(&bytes.into_fixed().map_err(|error| undecodable(&error))?, sample_type))
    })
}
