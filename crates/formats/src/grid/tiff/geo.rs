//! GeoTIFF's placement, coordinate system and scale of heights.
//!
//! A tie point and a scale, or a matrix, place the raster, and PixelIsPoint is honoured. As in GDAL, a negative scale
//! along y is north up. A scale of 0 is refused. The unit is m, km or ft, whether it is stated or implied by the EPSG
//! code.

use glam::DVec3;

use super::page::Page;
use super::{epsg, tag};
use crate::grid::world_file::{SURVEY_FEET_NOTE, of_corner, unknown_unit_note};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::{CoordinateSystem, Unit};
use isomarch_core::grid::{Placement, Rescale};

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

/// By a tie point and the size of a pixel, or by a matrix.
pub fn placement(page: &Page, notes: &mut Vec<String>) -> Result<Option<Placement>> {
    let (ties, matrix) = (page.reals(tag::MODEL_TIEPOINT)?, page.reals(tag::MODEL_TRANSFORMATION)?);
    let (x, y, origin) = match (pixel_size(page)?, &ties[..], &matrix[..]) {
        (Some([dx, dy]), &[column, row, _, x, y, ..], _) => {
            // By the standard this is south up, but its writers mostly mean the sign of a world file.
            if dy < 0.0 {
                notes.push("its ModelPixelScale is negative along y; as in GDAL, the first row is the north".into());
            }
            ([dx, 0.0], [0.0, -dy.abs()], [x - column * dx, y + row * dy.abs()])
        }
        (.., &[a, b, _, x, c, d, _, y, ..]) => ([a, c], [b, d], [x, y]),
        _ => return Ok(None),
    };
    let mut placement = of_corner(x, y, origin);
    if key(page, RASTER_TYPE)? == Some(PIXEL_IS_POINT) {
        placement.affine.translation = DVec3::new(origin[0], origin[1], 0.0);
    }
    Ok(Some(placement))
}

/// For a page that nothing places in full.
pub fn partial_placement(page: &Page) -> Result<Option<Placement>> {
    if page.count(tag::MODEL_TIEPOINT) > 0 {
        bail!(
            Unsupported,
            "the GeoTIFF is placed by control points alone; warp it to a regular grid, as gdalwarp does"
        );
    }
    Ok(pixel_size(page)?.map(|[dx, dy]| of_corner([dx, 0.0], [0.0, -dy.abs()], [0.0, 0.0])))
}

fn pixel_size(page: &Page) -> Result<Option<[f64; 2]>> {
    Ok(page.reals(tag::MODEL_PIXEL_SCALE)?.first_chunk().copied().filter(|size| !size.contains(&0.0)))
}

fn unit(code: u16) -> Option<Unit> {
    match code {
        epsg::METRE => Some(Unit::Metre),
        epsg::FOOT | epsg::US_SURVEY_FOOT => Some(Unit::Foot),
        epsg::KILOMETRE => Some(Unit::Kilometre),
        _ => None,
    }
}

/// `None` if the page has no keys.
pub fn system(page: &Page, notes: &mut Vec<String>) -> Result<Option<CoordinateSystem>> {
    if page.count(tag::GEO_KEY_DIRECTORY) == 0 {
        return Ok(None);
    }
    let is_geographic = match key(page, MODEL_TYPE)? {
        Some(model) => model == GEOGRAPHIC,
        None => key(page, GEOGRAPHIC_SYSTEM)?.is_some() && key(page, PROJECTED_SYSTEM)?.is_none(),
    };
    let epsg = key(page, if is_geographic { GEOGRAPHIC_SYSTEM } else { PROJECTED_SYSTEM })?
        .filter(|code| (1..USER_DEFINED).contains(code));
    if is_geographic {
        return Ok(Some(CoordinateSystem { epsg, is_in_degrees: true, ..Default::default() }));
    }
    let code = key(page, LINEAR_UNITS)?.or_else(|| epsg::unit_of(epsg?));
    let units = code.and_then(unit);
    if code == Some(epsg::US_SURVEY_FOOT) {
        notes.push(SURVEY_FEET_NOTE.into());
    } else if units.is_none() && code.or(epsg).is_some() {
        notes.push(unknown_unit_note());
    }
    // A unit that overrides the code's own makes another system.
    let epsg = epsg.filter(|&system| epsg::unit_of(system).is_none_or(|own| Some(own) == code));
    Ok(Some(CoordinateSystem { units, epsg, ..Default::default() }))
}

pub fn height_unit(page: &Page) -> Result<Option<Unit>> {
    Ok(key(page, VERTICAL_UNITS)?.or(key(page, VERTICAL_SYSTEM)?.and_then(epsg::vertical_unit_of)).and_then(unit))
}

/// The scale and tie point along z. Like GDAL, this trusts them only if there is a vertical system.
pub fn heights(page: &Page) -> Result<Option<Rescale>> {
    let (scale, ties) = (page.reals(tag::MODEL_PIXEL_SCALE)?, page.reals(tag::MODEL_TIEPOINT)?);
    let (&[_, _, slope], &[_, _, stored, _, _, height, ..]) = (&scale[..], &ties[..]) else { return Ok(None) };
    let intercept = height - stored * slope;
    let applies = slope.is_normal() && intercept.is_finite() && key(page, VERTICAL_SYSTEM)?.is_some();
    Ok(applies.then_some(Rescale { slope, intercept }))
}
