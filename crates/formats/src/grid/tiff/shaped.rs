//! Stacks that are neither ImageJ's nor OME's: a page for each plane, or the array that tifffile describes in JSON.

use super::layout::Layout;
use super::order::PageOrder;
use super::page::Page;
use super::{Series, images, tag};
use crate::grid::Request;
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::AXES;

/// What tifffile has noted of the array that starts at this page. Its early versions wrote `shape=(2, 3, 4)`.
fn metadata_of(page: &Page) -> Result<serde_json::Value> {
    let mut text = page.last_description()?;
    if let Some(sizes) = text.strip_prefix("shape=(").and_then(|rest| rest.strip_suffix(')')) {
        text = format!(r#"{{"shape": [{sizes}]}}"#);
    }
    Ok(serde_json::from_str(&text).unwrap_or_default())
}

pub fn series(pages: Vec<Page>, request: &Request) -> Result<Series> {
    let metadata = metadata_of(&pages[0])?;
    let shape: Vec<usize> = serde_json::from_value(metadata["shape"].clone()).unwrap_or_default();
    let mut notes = Vec::from_iter(images::order_note(&pages));
    let names = metadata["axes"].as_str().filter(|names| names.len() == shape.len()).unwrap_or_default().to_uppercase();
    let axes = Vec::from_iter(names.chars().chain(std::iter::repeat('Q')).zip(shape.iter().copied()));
    let (mut outer, mut page_axes) = split(axes, &pages[0], request)?.unwrap_or((vec![], ['Q', 'Q']));

    let counted = outer.iter().fold(1usize, |all, &(_, size)| all.saturating_mul(size));
    // Like ImageJ, tifffile and MetaMorph may list only the first page.
    let held = match pages.len() {
        1 if metadata["truncated"] == true => counted,
        1 => pages[0].count(tag::METAMORPH_PLANES).max(1) as usize,
        listed => listed,
    };
    let is_unnamed = |axis| "QI".contains(axis);
    let is_plain_stack = matches!(outer[..], [(axis, _)] if is_unnamed(axis));
    let is_repeated = (2..pages.len()).contains(&counted)
        && held.is_multiple_of(counted)
        && metadata_of(&pages[counted])?["shape"] == metadata["shape"];
    if is_repeated && request.axes.as_ref().map_or(!is_plain_stack, |axes| axes.count() == outer.len() + 3) {
        outer.insert(0, ('T', held / counted));
    } else if counted != held && (counted == 1 || is_plain_stack) {
        // A description stays behind when pages are appended or taken out.
        if counted > 1 && request.axes.is_none() {
            let way_out =
                if is_repeated { format!("; if they are several volumes, give {AXES} tzyx") } else { "".into() };
            notes.push(format!("its description counts {counted} pages, but all {held} are read as slices{way_out}"));
        }
        outer = vec![('Q', held)];
    }
    if page_axes.into_iter().all(is_unnamed) {
        page_axes = ['Y', 'X'];
    }
    let order = match &request.axes {
        Some(axes) => PageOrder::requested(axes, &Vec::from_iter(outer.iter().map(|&(_, size)| size)))?,
        None => {
            let has_planes = outer.iter().any(|&(axis, _)| "XYZ".contains(axis));
            let third = "ZYX".chars().find(|axis| !page_axes.contains(axis)).unwrap_or('Z');
            match &mut Vec::from_iter(outer.iter_mut().filter(|(axis, _)| is_unnamed(*axis)))[..] {
                _ if has_planes => {}
                [] => notes.push(format!(
                    "its axes are {names}, so its pages are frames; if they are slices, give {AXES} zyx"
                )),
                [only] => only.0 = third,
                _ => bail!(
                    Unsupported,
                    "the pages make an array of shape {shape:?} whose axes have no names; name them with {AXES}, such as tzyx"
                ),
            }
            PageOrder::named(&outer, page_axes)?
        }
    };
    notes.retain(|_| held > 1);
    Ok(Series { pages, order, notes, ..Series::default() })
}

type Axis = (char, usize);

/// The axes over the pages, and the names of a page's rows and columns. `None` if the pages do not have this shape.
fn split(mut axes: Vec<Axis>, page: &Page, request: &Request) -> Result<Option<(Vec<Axis>, [char; 2])>> {
    let Layout { dims: [width, height], channels, .. } = Layout::of(page)?;
    let is_planar = page.integer_or(tag::PLANAR_CONFIGURATION, 1)? == 2;
    let mut take = |wanted: usize| {
        while axes.pop_if(|&mut (_, size)| size == 1 && wanted > 1).is_some() {}
        axes.pop().filter(|&(_, size)| size == wanted).map(|(axis, _)| axis)
    };
    let mut samples = if channels > 1 && !is_planar { take(channels) } else { Some('S') };
    let (columns, rows) = (take(width), take(height));
    if channels > 1 && is_planar {
        samples = take(channels);
    }
    let (Some(samples), Some(rows), Some(columns)) = (samples, rows, columns) else { return Ok(None) };
    if "XYZ".contains(samples) && request.axes.is_none() {
        bail!(
            Unsupported,
            "the axis {samples} is stored as the channels of each pixel; save the array with photometric='minisblack'"
        );
    }
    axes.retain(|&(_, size)| size != 1);
    Ok(Some((axes, if width == 1 || height == 1 { ['Y', 'X'] } else { [rows, columns] })))
}
