//! The Cartesian meshes of openPMD, in SI units.

use glam::{DAffine3, DMat3, DVec3};
use rust_hdf5::H5File;

use super::{Layout, attributes, split};
use crate::grid::Request;
use crate::grid::cf::Attributes;
use isomarch_core::error::Result;
use isomarch_core::geometry::{CoordinateSystem, Unit};

/// `None` unless the dataset is a mesh, or a component of one. `own` are its attributes.
pub fn layout(
    file: &H5File,
    name: &str,
    own: &Attributes,
    shape: &[usize],
    request: &Request,
) -> Result<Option<Layout>> {
    let group = attributes::of_group(file, split(name).0);
    let Some(record) = [own, &group].into_iter().find(|each| each.has("gridSpacing") && each.has("axisLabels")) else {
        return Ok(None);
    };
    let layout = of_record(record, own, shape);
    if layout.is_none() {
        request.check_may_ignore("an openPMD geometry that is not Cartesian, or does not fit the axes,")?;
    }
    Ok(layout)
}

fn of_record(record: &Attributes, component: &Attributes, shape: &[usize]) -> Option<Layout> {
    let mut axes = record.texts("axisLabels").concat().to_lowercase();
    let is_named =
        axes.len() == shape.len() && "xyz".chars().filter(|&name| axes.contains(name)).count() == shape.len();
    if !is_named || shape.len() < 2 || !matches!(record.text("geometry"), "cartesian" | "") {
        return None;
    }
    // A section lies in the xy plane, as every 2D grid does.
    if shape.len() == 2 {
        axes = if axes[..1] < axes[1..] { "xy" } else { "yx" }.into();
    }
    let vector = |of: &Attributes, name: &str, absent: f64| {
        let numbers = of.numbers(name);
        let entry = |place: usize| numbers.get(if numbers.len() == 1 { 0 } else { place }).copied();
        DVec3::from(['x', 'y', 'z'].map(|axis| axes.find(axis).and_then(entry).unwrap_or(absent)))
    };
    let (metres, steps) = (vector(record, "gridUnitSI", 1.0), vector(record, "gridSpacing", 1.0));
    let origin = vector(record, "gridGlobalOffset", 0.0) + steps * vector(component, "position", 0.0);
    let mut affine = DAffine3::from_mat3_translation(DMat3::from_diagonal(steps * metres), origin * metres);
    if shape.len() == 2 {
        affine.matrix3.z_axis.z = affine.matrix3.x_axis.x;
    }
    // Fortran lists the axes fastest first.
    let axes = if record.text("dataOrder") == "F" { axes.chars().rev().collect() } else { axes };
    let system = CoordinateSystem { units: Some(Unit::Metre), ..Default::default() };
    Some(Layout { axes, shape: shape.to_vec(), affine, system })
}
