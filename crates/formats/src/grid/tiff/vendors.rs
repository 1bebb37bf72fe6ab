//! The axes and the spacing that microscopes keep in tags of their own.

use glam::{DAffine3, DVec3};

use super::order::PageOrder;
use super::page::{Page, read_at};
use super::{Series, tag};
use crate::bytes::Fields;
use crate::entries::{Entries, numbers};
use crate::grid::Request;
use crate::text;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Unit;
use isomarch_core::grid::Placement;
use isomarch_core::hint::{AXES, SPACING};

#[derive(Default)]
struct Stated {
    /// Those over the pages, the fastest first. Without any, each page is a slice.
    axes: Vec<(char, usize)>,
    /// Along x, y and z, in micrometres.
    steps: [Option<f64>; 3],
}

/// Mends a series whose pages have all been taken for slices.
pub fn apply(mut series: Series, request: &Request) -> Result<Series> {
    let (first, pages) = (&series.pages[0], series.order.pages());
    let (vendor, stated) = if first.count(tag::METAMORPH_PLANES) > 0 {
        ("MetaMorph", metamorph(first))
    } else if first.count(tag::FLUOVIEW_HEADER) > 0 {
        ("FluoView", fluoview(first))
    } else if first.text(tag::SOFTWARE)?.starts_with("SI.") {
        ("ScanImage", scan_image(first, pages))
    } else if first.count(tag::MICRO_MANAGER) > 0 {
        ("Micro-Manager", None)
    } else {
        return Ok(series);
    };
    let fits = |stated: &Stated| stated.axes.is_empty() || PageOrder::new(stated.axes.clone()).pages() == pages;
    let stated = stated.filter(fits);
    if stated.is_none() && pages > 1 && request.axes.is_none() {
        bail!(
            Unsupported,
            "{vendor}'s order of these pages is not read; export them as OME-TIFF, or give {AXES} zyx if each is a slice"
        );
    }
    let Stated { axes, steps } = stated.unwrap_or_default();
    if !axes.is_empty() && request.axes.is_none() {
        series.order = PageOrder::new(axes);
    }
    match steps.map(|step| step.filter(|step| step.is_normal())) {
        [Some(x), Some(y), z] if z.is_some() || series.order.depth == 1 => {
            let mut placement = Placement::new(DAffine3::from_scale(DVec3::new(x, y, z.unwrap_or(x))), [0, 1, 2]);
            placement.system.units = Some(Unit::Micrometre);
            series.placement = Some(placement);
        }
        _ if series.order.depth > 1 => {
            series.notes.push(format!("{vendor} has not stated a voxel's size; give {SPACING}"))
        }
        _ => {}
    }
    Ok(series)
}

fn in_micrometres(length: f64, unit: &[u8]) -> Option<f64> {
    let name = encoding_rs::WINDOWS_1252.decode(unit.split(|&byte| byte == 0).next()?).0;
    Some(length * Unit::named(&name)?.in_terms_of(Unit::Micrometre))
}

fn metamorph(page: &Page) -> Option<Stated> {
    const IS_CALIBRATED: u32 = 3;
    const STEPS: [u32; 2] = [4, 5];
    const UNIT: u32 = 6;
    let settings = page.bytes_at(tag::METAMORPH_SETTINGS, 8 * page.count(tag::METAMORPH_SETTINGS)).ok()?;
    let pairs = || settings.chunks_exact(8).map(|bytes| Fields { bytes, big_endian: page.big_endian });
    let value = |key| pairs().find(|pair| pair.u32(0) == key).map(|pair| u64::from(pair.u32(4)));
    let bytes = |offset, length| read_at(&page.file.open().ok()?, offset, length).ok();
    let word = |offset| Some(Fields { bytes: &bytes(offset, 4)?, big_endian: page.big_endian }.u32(0));
    let [x, y] = STEPS.map(|key| {
        let (at, unit) = (value(key).filter(|_| value(IS_CALIBRATED) != Some(0))?, value(UNIT)?);
        in_micrometres(f64::from(word(at)?) / f64::from(word(at + 4)?), &bytes(unit + 4, word(unit)?.min(64).into())?)
    });
    // Each plane's record starts with its distance from the next, which is 0 in a time lapse.
    let planes = page.bytes(tag::METAMORPH_PLANES).ok().filter(|bytes| bytes.len() >= 8)?;
    let distance = Fields { bytes: &planes, big_endian: page.big_endian };
    let z = f64::from(distance.i32(0)) / f64::from(distance.i32(4));
    Some(Stated { axes: vec![], steps: [x, y, Some(z)] })
}

fn fluoview(page: &Page) -> Option<Stated> {
    /// Ten records of a name, a size, an origin, a step and a unit, the fastest axis first.
    const DIMENSIONS: std::ops::Range<usize> = 284..1284;
    let header = page.bytes_at(tag::FLUOVIEW_HEADER, DIMENSIONS.end as u64).ok()?;
    let mut stated = Stated::default();
    for bytes in header[DIMENSIONS].chunks_exact(100) {
        let fields = Fields { bytes, big_endian: page.big_endian };
        let name = text::decode(bytes[..16].split(|&byte| byte == 0).next()?).to_uppercase();
        let axis = ["X", "Y", "Z"].iter().position(|&axis| axis == name);
        axis.inspect(|&axis| stated.steps[axis] = in_micrometres(fields.f64(28), &bytes[36..]));
        if !matches!(axis, Some(0 | 1)) {
            stated.axes.push((if axis.is_some() { 'Z' } else { 'T' }, fields.i32(16).max(1) as usize));
        }
    }
    Some(stated)
}

/// The pages run through the channels, the repeats of a slice, the slices and the volumes. `None` if there are frames
/// among them that were taken while the focus flew back.
fn scan_image(page: &Page, pages: usize) -> Option<Stated> {
    let mut settings = Entries::default();
    let text = page.text(tag::SOFTWARE).ok()?;
    text::lines(&text)
        .filter_map(|(_, line)| line.split_once('='))
        .for_each(|(key, value)| settings.insert(key, value));
    let list = |keys| numbers(&settings.get(keys)?.replace(['[', ']', ';'], " "));
    let number = |keys| list(keys)?.first().copied().filter(|number| number.is_finite());
    let channels = list("SI.hChannels.channelSave")?.len().max(1);
    let is_stack = settings.get("SI.hStackManager.enable") != Some("false");
    let slices = number("SI.hStackManager.actualNumSlices|SI.hStackManager.numSlices")
        .filter(|_| is_stack)
        .unwrap_or(1.0) as usize;
    let averaged = number("SI.hScan2D.logAverageFactor").unwrap_or(1.0);
    let repeats = number("SI.hStackManager.framesPerSlice")
        .filter(|_| slices > 1)
        .map_or(1, |frames| (frames / averaged) as usize);
    if number("SI.hFastZ.numDiscardFlybackFrames") > Some(0.0) && settings.get("SI.hFastZ.enable") == Some("true") {
        return None;
    }
    let volumes = pages.checked_div(channels.checked_mul(repeats)?.checked_mul(slices)?)?;
    // The resolution tags are in pixels a centimetre.
    let [x, y] = [tag::X_RESOLUTION, tag::Y_RESOLUTION].map(|tag| page.step(tag).map(|step| 1e4 * step));
    let z = number("SI.hStackManager.actualStackZStepSize|SI.hStackManager.stackZStepSize");
    Some(Stated { axes: vec![('C', channels), ('T', repeats), ('Z', slices), ('T', volumes)], steps: [x, y, z] })
}
