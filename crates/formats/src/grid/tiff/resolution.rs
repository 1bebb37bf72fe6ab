//! The size of a pixel, by the resolution tags.

use glam::{DAffine3, DVec3};

use super::page::Page;
use super::tag;
use isomarch_core::error::Result;
use isomarch_core::geometry::{Unit, round_decimal};
use isomarch_core::grid::{Header, Placement};
use isomarch_core::hint::{SPACING, UNITS};

/// Dots an inch that writers put in when they know no size.
const DEFAULTS: [f64; 3] = [1.0, 72.0, 96.0];
/// Dots an inch that are usually a setting for print, though a scanner's are true.
const CUSTOMARY: [f64; 16] =
    [75.0, 100.0, 120.0, 144.0, 150.0, 180.0, 200.0, 220.0, 240.0, 300.0, 350.0, 360.0, 400.0, 600.0, 1200.0, 2400.0];

/// Sets the spacing, if the tags hold a measurement.
pub fn apply(page: &Page, is_transposed: bool, header: &mut Header) -> Result<()> {
    let Some(x) = page.step(tag::X_RESOLUTION) else { return Ok(()) };
    let y = page.step(tag::Y_RESOLUTION).unwrap_or(x);
    let [x, y] = if is_transposed { [y, x] } else { [x, y] };
    let millimetres = match page.integer_or(tag::RESOLUTION_UNIT, 2)? {
        2 => Some(25.4),
        3 => Some(10.0),
        // These two are DNG's, and tifffile writes them too.
        4 => Some(1.0),
        5 => Some(1e-3),
        _ => None,
    };
    let dots = millimetres.map_or(1.0, |unit| 25.4 / unit) / x;
    // Converted to dots a centimetre, a setting keeps only a few digits.
    let is_among = |settings: &[f64]| x == y && settings.iter().any(|setting| (dots / setting - 1.0).abs() < 1e-3);
    let [x, y] = match millimetres {
        _ if is_among(&DEFAULTS) || (x == y && x == 1.0 && millimetres == Some(10.0)) => return Ok(()),
        Some(unit) if is_among(&CUSTOMARY) => {
            let step = x * unit;
            header.notes.push(format!(
                "its {dots:.0} dpi is taken for a print setting, so a pixel is 1 wide; \
                 for that size give {SPACING} {step:.6} {UNITS} mm"
            ));
            return Ok(());
        }
        Some(unit) => [x, y].map(|step| round_decimal(step * unit)),
        None if x == y => {
            header
                .notes
                .push(format!("its resolution has no unit, so a pixel is 1 wide and not {x}; set it with {SPACING}"));
            return Ok(());
        }
        // Without a unit, the tags give only the shape of a pixel.
        None => [1.0, y / x],
    };
    header.placement = Placement::new(DAffine3::from_scale(DVec3::new(x, y, x)), [0, 1, 2]);
    header.placement.system.units = millimetres.map(|_| Unit::Millimetre);
    let [shown_x, shown_y] = [x, y].map(|step| step as f32);
    let unit = if millimetres.is_some() { " mm" } else { "" };
    let slices = if header.dims[2] > 1 { ", and the slices are taken to be a pixel's width apart" } else { "" };
    header.notes.push(format!(
        "by its resolution tags a pixel is {shown_x} × {shown_y}{unit}{slices}; change that with {SPACING}"
    ));
    Ok(())
}
