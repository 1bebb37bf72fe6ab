//! GeoTIFF's placement, and GDAL's no-data value.

use std::io::{Read, Seek};

use glam::{DAffine3, DVec3};
use tiff::decoder::Decoder;
use tiff::tags::Tag;

use crate::error::{Result, bail};
use crate::formats::text;
use crate::geometry::{CoordinateSystem, Unit};
use crate::grid::Placement;

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC_SYSTEM: u16 = 2048;
const PROJECTED_SYSTEM: u16 = 3072;
const LINEAR_UNITS: u16 = 3076;
const GEOGRAPHIC: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;

pub fn placement(decoder: &mut Decoder<impl Read + Seek>, notes: &mut Vec<String>) -> Result<Option<Placement>> {
    let mut reals = |tag| decoder.find_tag(tag)?.map_or(Ok(vec![]), |value| value.into_f64_vec());
    let matrix = reals(Tag::ModelTransformationTag)?;
    let scale = reals(Tag::ModelPixelScaleTag)?;
    let ties = reals(Tag::ModelTiepointTag)?;
    let ([x, y], origin) = match (&matrix[..], &scale[..], &ties[..]) {
        (&[a, b, _, x, c, d, _, y, ..], ..) => ([[a, c], [b, d]], [x, y]),
        (_, &[dx, dy, ..], &[column, row, _, x, y, ..]) => ([[dx, 0.0], [0.0, -dy]], [x - column * dx, y + row * dy]),
        (_, _, []) => return Ok(None),
        _ => bail!(
            Unsupported,
            "the GeoTIFF is placed by control points alone; warp it to a regular grid, as gdalwarp does"
        ),
    };
    let keys = decoder.find_tag_unsigned_vec::<u16>(Tag::GeoKeyDirectoryTag)?.unwrap_or_default();
    let key =
        |wanted| keys.chunks_exact(4).skip(1).find(|entry| entry[0] == wanted && entry[1] == 0).map(|entry| entry[3]);

    let [x, y, origin] = [x, y, origin].map(|[east, north]| DVec3::new(east, north, 0.0));
    // Unless the raster type is PixelIsPoint, the origin is a pixel's corner, and the sample is at its centre.
    let first = if key(RASTER_TYPE) == Some(PIXEL_IS_POINT) { origin } else { origin + (x + y) / 2.0 };
    let is_geographic = key(MODEL_TYPE) == Some(GEOGRAPHIC);
    if is_geographic {
        notes.push("the coordinates are degrees, so lengths and areas are in degrees too".into());
    }
    let units = match key(LINEAR_UNITS).filter(|_| !is_geographic) {
        Some(9001) => Some(Unit::Metre),
        Some(9002) => Some(Unit::Foot),
        Some(9036) => Some(Unit::Kilometre),
        _ => None,
    };
    let epsg = key(if is_geographic { GEOGRAPHIC_SYSTEM } else { PROJECTED_SYSTEM })
        .filter(|code| (1..USER_DEFINED).contains(code));
    let system = CoordinateSystem { units, epsg, space: None };
    Ok(Some(Placement { affine: DAffine3::from_cols(x, y, DVec3::Z, first), system, ..Placement::default() }))
}

pub fn no_data(decoder: &mut Decoder<impl Read + Seek>) -> Result<Option<f64>> {
    let Some(value) = decoder.find_tag(Tag::GdalNodata)? else { return Ok(None) };
    Ok(text::number(&value.into_string()?.trim().replace(',', ".")))
}
