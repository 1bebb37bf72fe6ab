//! GeoTIFF's placement, coordinate system and scale of heights.

use glam::{DAffine3, DVec3};

use super::page::Page;
use super::{epsg, tag};
use crate::error::{Result, bail};
use crate::formats::grid::world_file::{DEGREES_NOTE, SURVEY_FEET_NOTE};
use crate::geometry::{CoordinateSystem, Unit};
use crate::grid::{Placement, Rescale};
use crate::hint::UNITS;

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC_SYSTEM: u16 = 2048;
const PROJECTED_SYSTEM: u16 = 3072;
const LINEAR_UNITS: u16 = 3076;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;
const GEOGRAPHIC: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;

/// A key whose value is in the directory itself.
fn key(page: &Page, wanted: u16) -> Result<Option<u16>> {
    let keys = page.integers(tag::GEO_KEY_DIRECTORY)?;
    let entry = keys.chunks_exact(4).skip(1).find(|entry| entry[0] == u64::from(wanted) && entry[1] == 0);
    Ok(entry.map(|entry| entry[3] as u16))
}

/// From the steps along a row and down a column, and the outer corner of the first pixel.
pub fn of_corner(x: [f64; 2], y: [f64; 2], corner: [f64; 2]) -> Placement {
    let [x, y, corner] = [x, y, corner].map(|[east, north]| DVec3::new(east, north, 0.0));
    Placement { affine: DAffine3::from_cols(x, y, DVec3::Z, corner + (x + y) / 2.0), ..Placement::default() }
}

pub fn placement(page: &Page) -> Result<Option<Placement>> {
    let matrix = page.reals(tag::MODEL_TRANSFORMATION)?;
    let scale = page.reals(tag::MODEL_PIXEL_SCALE)?;
    let ties = page.reals(tag::MODEL_TIEPOINT)?;
    let (x, y, origin) = match (&matrix[..], &scale[..], &ties[..]) {
        (&[a, b, _, x, c, d, _, y, ..], ..) => ([a, c], [b, d], [x, y]),
        (_, &[dx, dy, ..], &[column, row, _, x, y, ..]) => ([dx, 0.0], [0.0, -dy], [x - column * dx, y + row * dy]),
        (_, &[dx, dy, ..], []) if dx != 0.0 && dy != 0.0 => ([dx, 0.0], [0.0, -dy], [0.0, 0.0]),
        (_, _, []) => return Ok(None),
        _ => bail!(
            Unsupported,
            "the GeoTIFF is placed by control points alone; warp it to a regular grid, as gdalwarp does"
        ),
    };
    let mut placement = of_corner(x, y, origin);
    if key(page, RASTER_TYPE)? == Some(PIXEL_IS_POINT) {
        placement.affine.translation = DVec3::new(origin[0], origin[1], 0.0);
    }
    Ok(Some(placement))
}

/// `None` if the page has no keys.
pub fn system(page: &Page, notes: &mut Vec<String>) -> Result<Option<CoordinateSystem>> {
    if page.count(tag::GEO_KEY_DIRECTORY) == 0 {
        return Ok(None);
    }
    let is_geographic = key(page, MODEL_TYPE)? == Some(GEOGRAPHIC);
    let epsg = key(page, if is_geographic { GEOGRAPHIC_SYSTEM } else { PROJECTED_SYSTEM })?
        .filter(|code| (1..USER_DEFINED).contains(code));
    if is_geographic {
        notes.push(DEGREES_NOTE.into());
        return Ok(Some(CoordinateSystem { units: None, epsg, space: None }));
    }
    let code = key(page, LINEAR_UNITS)?.or_else(|| epsg::unit_of(epsg?));
    let units = match code {
        Some(epsg::METRE) => Some(Unit::Metre),
        Some(epsg::FOOT | epsg::US_SURVEY_FOOT) => Some(Unit::Foot),
        Some(epsg::KILOMETRE) => Some(Unit::Kilometre),
        _ => None,
    };
    if code == Some(epsg::US_SURVEY_FOOT) {
        notes.push(SURVEY_FEET_NOTE.into());
    } else if units.is_none() && code.or(epsg).is_some() {
        notes.push(format!("the unit of its coordinate system is not known; name it with {UNITS}"));
    }
    if key(page, VERTICAL_UNITS)?.zip(code).is_some_and(|(vertical, horizontal)| vertical != horizontal) {
        notes.push("its heights are in another unit than x and y, and are not converted".into());
    }
    Ok(Some(CoordinateSystem { units, epsg, space: None }))
}

/// The scale and tie point along z. Like GDAL, this trusts them only if there is a vertical system.
pub fn heights(page: &Page) -> Result<Option<Rescale>> {
    let (scale, ties) = (page.reals(tag::MODEL_PIXEL_SCALE)?, page.reals(tag::MODEL_TIEPOINT)?);
    let (&[_, _, slope], &[_, _, stored, _, _, height, ..]) = (&scale[..], &ties[..]) else { return Ok(None) };
    let intercept = height - stored * slope;
    let applies = slope.is_normal() && intercept.is_finite() && key(page, VERTICAL_SYSTEM)?.is_some();
    Ok(applies.then_some(Rescale { slope, intercept }))
}
