//! ImageJ's description of a stack.

use glam::{DAffine3, DVec3};
use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use super::{Page, PageOrder, Series};
use crate::error::{Error, Result};
use crate::formats::grid::entries::{Entries, size};
use crate::geometry::Unit;
use crate::grid::{Placement, Rescale};
use crate::hint::SPACING;

pub fn series(description: &str, pages: Vec<Page>) -> Result<Series> {
    let mut fields = Entries::default();
    description.lines().filter_map(|line| line.split_once('=')).for_each(|(key, value)| fields.insert(key, value));
    let count = |key| Ok::<_, Error>(fields.number(key)?.and_then(size));
    let (channels, frames) = (count("channels")?.unwrap_or(1), count("frames")?.unwrap_or(1));
    let depth = count("slices")?.unwrap_or((count("images")?.unwrap_or(pages.len()) / channels / frames).max(1));

    let mut decoder = pages[0].decoder()?;
    let mut step = |tag| match decoder.find_tag(tag) {
        Ok(Some(Value::Rational(pixels @ 1.., length @ 1..))) => f64::from(length) / f64::from(pixels),
        _ => 1.0,
    };
    let unit = |keys| {
        fields
            .get(keys)
            .and_then(|name| Unit::named(&name.to_lowercase().replace("\\u00b5", "u").replace('\u{fffd}', "u")))
    };
    let units = unit("unit");
    let in_units = |keys| unit(keys).zip(units).map_or(1.0, |(own, units)| own.in_terms_of(units));
    let spacing = fields.number("spacing")?.filter(|&spacing| spacing != 0.0);
    let steps = DVec3::new(
        step(Tag::XResolution),
        step(Tag::YResolution) * in_units("yunit"),
        spacing.unwrap_or(1.0).abs() * in_units("zunit"),
    );
    // ImageJ gives the origin as the pixel coordinates of the world's zero.
    let [x, y, z] = ["xorigin", "yorigin", "zorigin"].map(|key| fields.number(key).map(Option::unwrap_or_default));
    let mut placement =
        Placement::new(DAffine3::from_scale(steps) * DAffine3::from_translation(-DVec3::new(x?, y?, z?)), [0, 1, 2]);
    placement.system.units = units;

    // Calibration function 0 is a straight line, which is how ImageJ stores signed integers.
    let rescale = match (fields.number("cf")?, fields.number("c0")?, fields.number("c1")?) {
        (Some(0.0), Some(intercept), Some(slope)) if slope.is_normal() && intercept.is_finite() => {
            Rescale { slope, intercept }
        }
        _ => Rescale::default(),
    };
    let note = (units.is_some() && spacing.is_none() && depth > 1)
        .then(|| format!("the slices' spacing is not given, so it is 1; set it with {SPACING}"));
    Ok(Series {
        pages,
        order: PageOrder { before: channels, depth, after: frames },
        placement: Some(placement),
        rescale,
        note,
    })
}
