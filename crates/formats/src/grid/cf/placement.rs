//! A grid's placement and unit, from its coordinate variables.

use glam::{DAffine3, DMat3, DVec3};

use super::{Dimension, packing};
use crate::grid::Request;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Header, Placement};
use isomarch_core::hint::{AXES, SPACING};

/// How far a coordinate may be from its evenly spaced position, in steps. Gaussian latitudes are within this.
const TOLERANCE: f64 = 0.02;

/// `axes` are the dimensions along x, y and z.
pub fn place(axes: [Option<&Dimension>; 3], header: &mut Header, request: &Request) -> Result<()> {
    let named_axes = header.placement.named_axes;
    let is_long = named_axes.map(|axis| header.dims[axis] > 1);
    let unit = (0..3).filter(|&index| is_long[index]).find_map(|index| axes[index]?.unit());
    let is_placed = (0..3).any(|index| is_long[index] && axes[index].is_some_and(|axis| !axis.coordinates.is_empty()));
    let (mut origin, mut steps, mut planes) = (DVec3::ZERO, DVec3::ONE, None);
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
        let (first, last) = (positions[0], positions[positions.len() - 1]);
        if positions.len() == 1 {
            origin[index] = if first.is_finite() { first } else { 0.0 };
            continue;
        }
        let step = (last - first) / (positions.len() - 1) as f64;
        let is_monotonic = step.is_finite() && is_monotonic(&positions);
        let is_even = is_even(&positions, step);
        // Only the planes of a grid can lie at uneven gaps.
        if !(is_even || (is_monotonic && named_axes[index] == 2)) {
            let fault = if is_monotonic { "unevenly spaced" } else { "unordered" };
            if request.axes.is_none() {
                bail!(
                    Unsupported,
                    "the {fault} coordinates of '{name}' are not read; resample it to even steps, as xarray's \
                     interp does, or name the axes with {AXES} to take its indices"
                );
            }
            header.notes.push(format!("'{name}' has {fault} coordinates, so its indices are taken; see {SPACING}"));
            is_in_unit = false;
            continue;
        }
        (origin[index], steps[index]) = (first, step);
        if !is_even {
            planes = Some((index, positions));
        }
        let units = attributes.text("units");
        if attributes.has("formula_terms") {
            header
                .notes
                .push(format!("the formula_terms of '{name}' are not applied, so its levels are taken as flat"));
            is_in_unit &= axis.unit().is_some();
        } else if !units.is_empty() && axis.unit().is_none() {
            header.notes.push(format!("'{name}' is in {units}, no known length, so its numbers are taken as they are"));
            is_in_unit = false;
        }
    }
    let affine = DAffine3::from_mat3_translation(DMat3::from_diagonal(steps), origin);
    header.placement = Placement::new(affine, named_axes);
    header.placement.system.is_in_degrees = is_placed && unit.is_none() && axes[0].is_some_and(Dimension::is_longitude);
    header.placement.system.units = unit.filter(|_| is_in_unit);
    if let Some((index, positions)) = planes {
        let origins = positions.into_iter().map(|position| origin + DVec3::AXES[index] * (position - origin[index]));
        header.placement.set_plane_origins(origins.collect());
    }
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

fn is_even(positions: &[f64], step: f64) -> bool {
    // Coordinates are often stored in single precision.
    let rounding = |position: f64| (position.abs() * f64::from(f32::EPSILON)).min(step.abs() / 4.0);
    let is_in_place = |(index, &position): (usize, &f64)| {
        (positions[0] + step * index as f64 - position).abs() <= TOLERANCE * step.abs() + rounding(position)
    };
    step != 0.0 && positions.iter().enumerate().all(is_in_place)
}
