//! Which of a variable's dimensions are x, y, z and frames: chapter 4 of the CF conventions, and customary names.

use super::Attributes;
use crate::grid::Request;
use crate::grid::axes::Array;
use isomarch_core::error::Result;
use isomarch_core::geometry::Unit;
use isomarch_core::grid::SampleType;

const CUSTOMARY: [(char, &str); 4] = [
    ('x', "x nx width lon long longitude rlon grid_longitude easting west_east projection_x_coordinate"),
    ('y', "y ny lat latitude rlat grid_latitude northing south_north projection_y_coordinate"),
    ('z', "z nz depth height altitude alt elevation lev level plev pressure pressure_level bottom_top"),
    ('c', "t time times valid_time month frame c channel band member realization ensemble"),
];
const PRESSURES: &str = "pa hpa kpa pascal hectopascal bar mbar mb millibar dbar decibar atm";

#[derive(Clone, Default)]
pub struct Dimension {
    pub name: String,
    /// Those of its coordinate variable.
    pub attributes: Attributes,
    /// As stored: one for each sample, or none.
    pub coordinates: Vec<f64>,
}

impl Dimension {
    pub(super) fn unit(&self) -> Option<Unit> {
        Unit::named(self.attributes.text("units"))
    }

    /// Whether the coordinates grow downward. A pressure or a depth need not say so.
    pub(super) fn is_downward(&self) -> bool {
        let units = self.attributes.text("units").to_lowercase();
        match &*self.attributes.text("positive").to_lowercase() {
            "" if self.attributes.text("standard_name") == "depth" => true,
            "" => PRESSURES.split(' ').any(|known| known == units.trim_end_matches('s')),
            direction => direction == "down",
        }
    }

    pub(super) fn is_longitude(&self) -> bool {
        self.role() == Some('x')
            && (self.attributes.text("units").starts_with("degree") || self.name.to_lowercase().starts_with("lon"))
    }

    /// x, y or z, or c for frames.
    pub(super) fn role(&self) -> Option<char> {
        let text = |name| self.attributes.text(name).to_lowercase();
        let customary = |name: String| {
            CUSTOMARY.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|&(role, _)| role)
        };
        let units = text("units");
        let by_units = match units.strip_prefix("degree").map(|rest| rest.trim_start_matches(['s', '_'])) {
            Some("east" | "e") => Some('x'),
            Some("north" | "n") => Some('y'),
            _ if units.contains(" since ") => Some('c'),
            _ => (self.attributes.has("positive") || self.is_downward()).then_some('z'),
        };
        let by_name = || customary(text("standard_name")).or(customary(self.name.to_lowercase()));
        customary(text("axis")).or(by_units).or_else(by_name)
    }
}

/// One character for each axis of the array. The user's names come first, then the file's, then the order zyx.
pub fn axis_names(
    dimensions: &[Dimension],
    shape: &[usize],
    sample_type: SampleType,
    request: &Request,
) -> Result<String> {
    if let Some(names) = declared(dimensions, shape).filter(|_| request.axes.is_none()) {
        return Ok(names);
    }
    let named = Array { shape, first_is_fastest: false, sample_type }.named(request, "zyx")?;
    // `named` drops the first axes of size 1, which are put back as single frames.
    let mut names = Vec::from_iter(named.iter().map(|&(name, _)| name));
    let dropped = (0..shape.len()).filter(|&axis| shape[axis] == 1).take(shape.len() - named.len());
    dropped.for_each(|axis| names.insert(axis, 'c'));
    Ok(String::from_iter(names))
}

fn declared(dimensions: &[Dimension], shape: &[usize]) -> Option<String> {
    let mut roles = Vec::from_iter(dimensions.iter().map(Dimension::role));
    // Beside a width, a height is that of a picture.
    let position = |name| dimensions.iter().position(|dimension| dimension.name.eq_ignore_ascii_case(name));
    if let Some(height) = position("width").and(position("height")).filter(|_| !roles.contains(&Some('y'))) {
        roles[height] = Some('y');
    }
    let count = |roles: &[Option<char>], name| roles.iter().filter(|&&role| role == Some(name)).count();
    if roles.len() != shape.len() || roles.iter().all(Option::is_none) {
        return None;
    }
    if "xyz".chars().any(|name| count(&roles, name) > 1) {
        return None;
    }
    // Dimensions of unknown meaning take the axes that are left, the fastest first.
    let mut free = Vec::from_iter("zyx".chars().filter(|&name| count(&roles, name) == 0));
    for (role, &size) in roles.iter_mut().zip(shape).rev().filter(|(role, _)| role.is_none()) {
        *role = Some(if size == 1 { 'c' } else { free.pop()? });
    }
    let names = String::from_iter(roles.into_iter().flatten());
    // A vertical section lies in the xy plane, as every 2D grid does.
    match free[..] {
        [] | ['z'] => Some(names),
        ['y'] => Some(names.replace('z', "y")),
        ['x'] => Some(names.replace('y', "x").replace('z', "y")),
        _ => None,
    }
}
