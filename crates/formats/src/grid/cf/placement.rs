//! A grid's placement and unit, from its coordinate variables.

use glam::DVec3;

use super::{Dimension, packing};
use crate::grid::Request;
use isomarch_core::error::Result;
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Header, Placement, Stops};
use isomarch_core::hint::SPACING;

/// `axes` are the dimensions along x, y and z.
pub fn place(axes: [Option<&Dimension>; 3], header: &mut Header, request: &Request) -> Result<()> {
    let named_axes = header.placement.named_axes;
    let is_long = named_axes.map(|axis| header.dims[axis] > 1);
    let unit = (0..3).filter(|&index| is_long[index]).find_map(|index| axes[index]?.unit());
    let is_placed = (0..3).any(|index| is_long[index] && axes[index].is_some_and(|axis| !axis.coordinates.is_empty()));
    let (mut origin, mut steps) = (DVec3::ZERO, [(); 3].map(|()| (1.0, Stops::default())));
    let mut is_in_unit = true;
    for (index, axis) in axes.into_iter().enumerate().filter_map(|(index, axis)| Some((index, axis?))) {
        let Dimension { name, attributes, .. } = axis;
        if axis.coordinates.is_empty() {
            if is_placed && is_long[index] {
                let letter = &"xyz"[index..=index];
                header.notes.push(format!("{letter} has no coordinates, so its indices are taken; see {SPACING}"));
                is_in_unit = false;
            }
            continue;
        }
        let positions = positions(axis, unit, &mut header.notes)?;
        let first = positions[0];
        if positions.len() == 1 {
            origin[index] = if first.is_finite() { first } else { 0.0 };
            continue;
        }
        let Some(along) = Stops::through(&positions) else {
            request.check_may_ignore(&format!("the unordered coordinates of '{name}'"))?;
            is_in_unit = false;
            continue;
        };
        (origin[index], steps[index]) = (first, along);
        let units = attributes.text("units");
        if attributes.has("formula_terms") {
            request.check_may_ignore(&format!("the formula_terms of '{name}', which bend its levels,"))?;
            is_in_unit &= axis.unit().is_some();
        } else if !units.is_empty() && axis.unit().is_none() {
            header.notes.push(format!("'{name}' is in {units}, no known length, so its numbers are taken as they are"));
            is_in_unit = false;
        }
    }
    header.placement = Placement::rectilinear(origin, steps, named_axes);
    header.placement.system.is_in_degrees = is_placed && unit.is_none() && axes[0].is_some_and(Dimension::is_longitude);
    header.placement.system.units = unit.filter(|_| is_in_unit);
    Ok(())
}

/// The coordinates, unpacked and in the grid's unit.
fn positions(axis: &Dimension, unit: Option<Unit>, notes: &mut Vec<String>) -> Result<Vec<f64>> {
    let rescale = packing::rescale(&axis.attributes)?;
    let mut factor = axis.unit().zip(unit).map_or(1.0, |(own, common)| own.in_terms_of(common));
    // A depth taken for a height would mirror the mesh.
    if axis.is_downward() {
        notes.push(format!("'{}' is positive downward, so its negative is taken", axis.name));
        factor = -factor;
    }
    let mut positions = Vec::from_iter(axis.coordinates.iter().map(|&stored| rescale.apply(stored) * factor + 0.0));
    // Longitudes jump by a turn where a region crosses the date line or the prime meridian.
    if axis.is_longitude() && !is_monotonic(&positions) {
        for index in 1..positions.len() {
            positions[index] -= ((positions[index] - positions[index - 1]) / 360.0).round() * 360.0;
        }
    }
    Ok(positions)
}

fn is_monotonic(positions: &[f64]) -> bool {
    positions.is_sorted_by(|a, b| a < b) || positions.is_sorted_by(|a, b| a > b)
}
