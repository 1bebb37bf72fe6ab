//! OME-TIFF, whose XML maps each plane to a page in one of its files.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use roxmltree::{Document, Node};

use super::Series;
use super::order::PageOrder;
use super::page::{self, Page};
use crate::error::{InFile, Result, bail, error};
use crate::formats::grid::Request;
use crate::formats::text;
use crate::geometry::Unit;
use crate::grid::Placement;
use crate::hint::SPACING;

const MAX_PLANES: usize = 1 << 22;

fn parse(xml: &str) -> Result<Document<'_>> {
    Document::parse(xml).map_err(|error| error!(Malformed, "the OME-XML is corrupt ({error}); export the file again"))
}

fn descendants_named<'a, 'i>(node: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.descendants().filter(move |node| node.tag_name().name() == name)
}

fn count(node: Node, key: &str) -> Option<usize> {
    node.attribute(key)?.parse().ok()
}

pub fn series(xml: &str, own: Vec<Page>, request: &Request) -> Result<Series> {
    let input = own[0].file.open()?;
    // In a multi-file set, a file's XML may be just a reference to the file with the full metadata.
    let elsewhere = descendants_named(parse(xml)?.root(), "BinaryOnly")
        .find_map(|node| node.attribute("MetadataFile").map(str::to_owned));
    let xml = match elsewhere.map(|name| input.companion(name)).transpose()? {
        Some(file) if (super::FORMAT.recognises)(&file.head()?) => page::pages(&file)?[0].description()?,
        Some(file) => file.text()?,
        None => xml.into(),
    };
    let document = parse(&xml)?;
    let images: Vec<_> = descendants_named(document.root(), "Pixels").collect();
    let name = |(index, pixels): (usize, &Node)| {
        pixels.parent().and_then(|image| image.attribute("Name")).map_or(index.to_string(), str::to_owned)
    };
    let (chosen, note) = request.dataset_of(&Vec::from_iter(images.iter().enumerate().map(name)), Some(0))?;
    let (pixels, mut notes) = (images[chosen], Vec::from_iter(note));

    // SizeC also counts channels that are interleaved within a page.
    let interleaved =
        descendants_named(pixels, "Channel").find_map(|channel| count(channel, "SamplesPerPixel")).unwrap_or(1).max(1);
    let size = |axis: char| {
        (count(pixels, &format!("Size{axis}")).unwrap_or(1) / if axis == 'C' { interleaved } else { 1 }).max(1)
    };
    let axes: Vec<_> =
        pixels.attribute("DimensionOrder").unwrap_or("XYZCT").chars().skip(2).map(|axis| (axis, size(axis))).collect();
    let order = PageOrder::new(axes.iter().copied());
    let total = order.frames().saturating_mul(order.depth);
    if total > MAX_PLANES {
        bail!(TooLarge, "the OME-XML counts {total} planes, past the limit of 2^22");
    }

    let own_id =
        document.root_element().attribute("UUID").filter(|_| own[0].description().is_ok_and(|text| text == xml));
    let mut files = HashMap::from([(None, own)]);
    let mut pages = vec![None; total];
    for data in descendants_named(pixels, "TiffData") {
        // Match this file by its UUID, since it may have been renamed.
        let name = descendants_named(data, "UUID")
            .find(|id| id.text().map(str::trim) != own_id)
            .and_then(|id| id.attribute("FileName"));
        if let Some(name) = name.filter(|_| !files.contains_key(&name)) {
            files.insert(Some(name), page::pages_of_companion(&input, name).in_file(name)?);
        }
        let first = axes.iter().rev().fold(0usize, |index, (axis, size)| {
            index.saturating_mul(*size).saturating_add(count(data, &format!("First{axis}")).unwrap_or(0))
        });
        let length = count(data, "PlaneCount").unwrap_or(if data.has_attribute("IFD") { 1 } else { total });
        let run = files[&name].iter().skip(count(data, "IFD").unwrap_or(0)).take(length);
        pages.iter_mut().skip(first).zip(run).for_each(|(slot, page)| *slot = Some(page.clone()));
    }
    let pages = match pages.into_iter().collect() {
        Some(pages) => pages,
        None if descendants_named(pixels, "TiffData").next().is_none() => files.remove(&None).unwrap_or_default(),
        None => bail!(Malformed, "the OME-XML counts {total} planes, and some have no page; the file is truncated"),
    };

    let step = |axis: char| {
        let unit = pixels.attribute(&*format!("PhysicalSize{axis}Unit")).map_or(Some(Unit::Micrometre), Unit::named);
        Some((text::number(pixels.attribute(&*format!("PhysicalSize{axis}"))?).filter(|&step| step > 0.0)?, unit))
    };
    let units = step('X').and_then(|(_, unit)| unit);
    let in_units = |axis| {
        step(axis).map_or(1.0, |(step, unit)| step * unit.zip(units).map_or(1.0, |(own, units)| own.in_terms_of(units)))
    };
    if units.is_some() && step('Z').is_none() && order.depth > 1 {
        notes.push(format!("the slices' spacing is not given, so it is 1; set it with {SPACING}"));
    }
    if let Some(axis) = "XYZ".chars().find(|&axis| step(axis).is_some_and(|(_, unit)| unit.is_none())) {
        notes.push(format!(
            "the unit of PhysicalSize{axis} is not known, so it is not converted; check the steps, or set {SPACING}"
        ));
    }
    let mut placement = Placement::new(DAffine3::from_scale(DVec3::from(['X', 'Y', 'Z'].map(in_units))), [0, 1, 2]);
    placement.system.units = units;
    Ok(Series { pages, order, placement: Some(placement), notes, ..Series::default() })
}
