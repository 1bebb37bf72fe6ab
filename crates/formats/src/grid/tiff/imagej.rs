//! ImageJ's description of a stack.

use glam::{DAffine3, DVec3};

use super::order::PageOrder;
use super::page::Page;
use super::{Series, tag};
use crate::entries::{Entries, size};
use crate::grid::Request;
use isomarch_core::error::{Error, Result};
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Placement, Rescale};
use isomarch_core::hint::{AXES, SPACING, UNITS};

pub fn series(description: &str, pages: Vec<Page>, request: &Request) -> Result<Series> {
    let mut fields = Entries::default();
    for (key, value) in description.lines().filter_map(|line| line.split_once('=')) {
        fields.insert(key, &unescaped(value));
    }
    let count = |key| Ok::<_, Error>(fields.number(key)?.and_then(size));
    let (channels, frames) = (count("channels")?.unwrap_or(1), count("frames")?.unwrap_or(1));
    // Slices that were saved singly and then joined each still say that there is one.
    let several = |key| Ok::<_, Error>(count(key)?.filter(|&count| count > 1));
    let depth = several("slices")?.unwrap_or((several("images")?.unwrap_or(pages.len()) / channels / frames).max(1));
    // Bio-Formats counts the samples of a pixel as channels.
    let planes = depth.saturating_mul(frames);
    let is_within_page = channels == pages[0].integer_or(tag::SAMPLES_PER_PIXEL, 1)?
        && (count("images")? == Some(planes) || (pages.len() == planes && planes > 1));
    let channels = if is_within_page { 1 } else { channels };

    let mut axes = [('C', channels), ('Z', depth), ('T', frames)];
    // Micro-Manager and tifffile may give another order, the fastest axis first.
    let names = fields.lowercase("order").to_uppercase();
    if axes.iter().all(|&(axis, _)| names.contains(axis)) {
        axes.sort_by_key(|&(axis, _)| names.find(axis));
    }
    let order = match &request.axes {
        Some(names) => PageOrder::requested(names, &Vec::from_iter(axes.iter().rev().map(|&(_, size)| size)))?,
        None => PageOrder::new(axes),
    };

    let width = pages[0].step(tag::X_RESOLUTION).unwrap_or(1.0);
    let unit = |keys| fields.get(keys).and_then(Unit::named);
    let is_metric = fields.get("unit").is_none() && width != 1.0 && pages[0].integer_or(tag::RESOLUTION_UNIT, 1)? == 3;
    let units = if is_metric { Some(Unit::Centimetre) } else { unit("unit") };
    let in_units = |keys| unit(keys).zip(units).map_or(1.0, |(own, units)| own.in_terms_of(units));
    let spacing = fields.number("spacing")?.filter(|&spacing| spacing != 0.0);
    let steps = DVec3::new(
        width,
        pages[0].step(tag::Y_RESOLUTION).unwrap_or(width) * in_units("yunit"),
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

    let mut notes = Vec::new();
    if units.is_some() && spacing.is_none() && order.depth > 1 {
        notes.push(format!("the slices' spacing is not given, so it is 1; set it with {SPACING}"));
    }
    let is_unknown = |name: &&str| Unit::named(name).is_none() && !["", "pixel", "pixels"].contains(name);
    if let Some(name) = ["unit", "yunit", "zunit"].into_iter().filter_map(|key| fields.get(key)).find(is_unknown) {
        notes.push(format!("the unit '{name}' is not known; give {UNITS} and {SPACING}"));
    }
    if fields.number("cf")?.is_some_and(|function| function != 0.0) {
        notes.push("ImageJ's calibration is not a straight line, so the values are read as stored".into());
    }
    // Unless told otherwise, tifffile calls the first of three axes channels.
    if request.axes.is_none() && depth == 1 && (channels > 1) != (frames > 1) {
        let kind = if channels > 1 { "channels" } else { "time points" };
        notes.push(format!("its pages are marked as {kind}; if they are slices, give {AXES} zyx"));
    }
    Ok(Series { pages, order, placement: Some(placement), rescale, notes })
}

/// ImageJ writes each character past ASCII as `\u` and four hexadecimal digits.
fn unescaped(value: &str) -> String {
    let mut pieces = value.split("\\u");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        match piece.get(..4).and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?)) {
            Some(character) => format!("{text}{character}{}", &piece[4..]),
            None => format!("{text}\\u{piece}"),
        }
    })
}
