//! OME-TIFF, whose XML maps each plane to a page in one of its files.

use std::collections::HashMap;

use itertools::Itertools;
use roxmltree::{Document, Node};

use super::order::PageOrder;
use super::page::{self, Page};
use super::{Series, tag};
use crate::grid::Request;
use crate::text;
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::geometry::Unit;
use isomarch_core::grid::{Placement, Stops};
use isomarch_core::hint::{AXES, SPACING};

const MAX_PLANES: usize = 1 << 22;

pub fn is_xml(description: &str) -> bool {
    let is_root = |tag: &str| {
        let name = tag.split(|letter: char| letter.is_whitespace() || letter == '>').next();
        name.is_some_and(|name| name == "OME" || name.ends_with(":OME"))
    };
    description.split('<').skip(1).any(is_root)
}

fn parse(xml: &str) -> Result<Document<'_>> {
    Document::parse(xml.trim_start())
        .map_err(|error| error!(Malformed, "the OME-XML is corrupt ({error}); export the file again"))
}

fn descendants_named<'a, 'i>(node: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.descendants().filter(move |node| node.tag_name().name() == name)
}

fn count(node: Node, key: &str) -> Option<usize> {
    node.attribute(key)?.trim().parse().ok()
}

/// How many angles, phases or the like are folded into each step along z.
fn modulo_along_z(pixels: Node) -> Option<usize> {
    let references =
        Vec::from_iter(descendants_named(pixels.parent()?, "AnnotationRef").map(|node| node.attribute("ID")));
    let modulo = descendants_named(pixels.document().root(), "XMLAnnotation")
        .filter(|annotation| references.contains(&annotation.attribute("ID")))
        .find_map(|annotation| descendants_named(annotation, "ModuloAlongZ").next())?;
    let number = |key| text::number(modulo.attribute(key)?);
    Some(match number("Start").zip(number("End")) {
        Some((start, end)) => (((end - start) / number("Step").unwrap_or(1.0)).round() + 1.0) as usize,
        None => descendants_named(modulo, "Label").count(),
    })
}

/// The order of the pages, from the axes of DimensionOrder.
fn page_order(pixels: Node, axes: &[(char, usize)], request: &Request) -> Result<PageOrder> {
    if let Some(names) = &request.axes {
        return PageOrder::requested(names, &Vec::from_iter(axes.iter().rev().map(|&(_, size)| size)));
    }
    let folded = modulo_along_z(pixels).unwrap_or(1);
    Ok(PageOrder::new(axes.iter().flat_map(|&(axis, size)| match axis {
        'Z' if size.is_multiple_of(folded) => vec![('A', folded), ('Z', size / folded)],
        _ => vec![(axis, size)],
    })))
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
    // The UUID finds this file even if it was renamed.
    let is_own_xml = own[0].description()? == xml;
    let own_id = document.root_element().attribute("UUID").filter(|_| is_own_xml);
    let own_name = input.path().and_then(|path| path.file_name()?.to_str());
    let ids = || descendants_named(document.root(), "UUID");
    let is_only_file = is_own_xml && own_id.is_none() && ids().map(|id| id.attribute("FileName")).all_equal();
    let is_own = |id: Node| {
        is_only_file || own_id.map_or(id.attribute("FileName") == own_name, |own| id.text().map(str::trim) == Some(own))
    };
    // Each file of a set of stage positions describes them all.
    let holds_planes = |pixels: &Node| descendants_named(*pixels, "UUID").any(is_own);
    let default = images.iter().position(holds_planes).unwrap_or(0);
    let (chosen, note) = request.dataset_of(&Vec::from_iter(images.iter().enumerate().map(name)), Some(default))?;
    let (pixels, mut notes) = (images[chosen], Vec::from_iter(note));

    // SizeC also counts channels that are interleaved within a page.
    let interleaved = match descendants_named(pixels, "Channel").find_map(|channel| count(channel, "SamplesPerPixel")) {
        Some(samples) => samples.max(1),
        None => own[0].integer_or(tag::SAMPLES_PER_PIXEL, 1)?.max(1),
    };
    let size = |axis: char| {
        (count(pixels, &format!("Size{axis}")).unwrap_or(1) / if axis == 'C' { interleaved } else { 1 }).max(1)
    };
    let axes: Vec<_> =
        pixels.attribute("DimensionOrder").unwrap_or("XYZCT").chars().skip(2).map(|axis| (axis, size(axis))).collect();
    let mut order = page_order(pixels, &axes, request)?;
    let total = order.pages();
    if total > MAX_PLANES {
        bail!(TooLarge, "the OME-XML counts {total} planes, past the limit of 2^22");
    }

    let mut files = HashMap::from([(None, own)]);
    let mut pages = vec![None; total];
    for data in descendants_named(pixels, "TiffData") {
        let name = descendants_named(data, "UUID").find(|&id| !is_own(id)).and_then(|id| id.attribute("FileName"));
        if let Some(name) = name.filter(|_| !files.contains_key(&name)) {
            files.insert(Some(name), page::pages_of_companion(&input, name).in_file(name)?);
        }
        let first = axes.iter().rev().fold(0usize, |index, (axis, size)| {
            index.saturating_mul(*size).saturating_add(count(data, &format!("First{axis}")).unwrap_or(0))
        });
        // Before 2010, PlaneCount was called NumPlanes.
        let length = count(data, "PlaneCount").or(count(data, "NumPlanes")).unwrap_or(if data.has_attribute("IFD") {
            1
        } else {
            total
        });
        let run = files[&name].iter().skip(count(data, "IFD").unwrap_or(0)).take(length);
        pages.iter_mut().skip(first).zip(run).for_each(|(slot, page)| *slot = Some(page.clone()));
    }
    let mut pages = Vec::from_iter(pages.into_iter().map_while(|page| page));
    if descendants_named(pixels, "TiffData").next().is_none() {
        pages = files.remove(&None).unwrap_or_default();
    } else if pages.len() < total {
        // An acquisition that is stopped early keeps the sizes that were planned.
        let (held, each) = (pages.len(), order.before * order.depth);
        if held < each {
            bail!(
                Unsupported,
                "the OME-XML counts {total} planes, but plane {held} has no page; \
                 export the planes that there are as a new stack"
            );
        }
        order.after = held / each;
        pages.truncate(order.pages());
        notes.push(format!("plane {held} of its {total} has no page, so only the whole frames before it are read"));
    }
    // Unless told otherwise, tifffile calls the first of three axes channels.
    if request.axes.is_none() && order.depth == 1 && (size('C') > 1) != (size('T') > 1) {
        let kind = if size('C') > 1 { "channels" } else { "time points" };
        notes.push(format!("its pages are marked as {kind}; if they are slices, give {AXES} zyx"));
    }
    let stage = stage_positions(pixels, order.depth);
    let placement = placement(pixels, order.depth, stage, &mut notes);
    Ok(Series { pages, order, placement: Some(placement), notes, ..Series::default() })
}

/// A number, and its unit if that is known.
type Length = (f64, Option<Unit>);

/// Along x, y and z, where the planes of the first frame were taken. It is empty unless the first plane says.
fn stage_positions(pixels: Node, depth: usize) -> [Vec<Length>; 3] {
    let is_first = |plane: &Node| ["TheC", "TheT"].iter().all(|key| count(*plane, key).unwrap_or(0) == 0);
    let planes = descendants_named(pixels, "Plane").filter(is_first).sorted_by_key(|&plane| count(plane, "TheZ"));
    let planes = Vec::from_iter(planes.take(if count(pixels, "SizeZ") == Some(depth) { depth } else { 1 }));
    ['X', 'Y', 'Z'].map(|axis| {
        let position = |plane: &Node| {
            // Before 2010, the position was an element of its own.
            let holder = descendants_named(*plane, "StagePosition").next().unwrap_or(*plane);
            let number =
                text::number(holder.attribute(&*format!("Position{axis}"))?).filter(|number| number.is_finite())?;
            Some((number, holder.attribute(&*format!("Position{axis}Unit")).and_then(Unit::named)))
        };
        planes.iter().map_while(position).collect()
    })
}

fn placement(pixels: Node, depth: usize, stage: [Vec<Length>; 3], notes: &mut Vec<String>) -> Placement {
    let step = |axis: char| {
        let unit = pixels.attribute(&*format!("PhysicalSize{axis}Unit")).map_or(Some(Unit::Micrometre), Unit::named);
        Some((text::number(pixels.attribute(&*format!("PhysicalSize{axis}"))?).filter(|&step| step > 0.0)?, unit))
    };
    let units = step('X').and_then(|(_, unit)| unit);
    let in_units = |(number, unit): Length| number * unit.zip(units).map_or(1.0, |(own, units)| own.in_terms_of(units));
    let mut axes = ['X', 'Y', 'Z'].map(|axis| (step(axis).map_or(1.0, in_units), Stops::default()));
    let heights = Vec::from_iter(stage[2].iter().copied().map(in_units));
    match Stops::through(&heights).filter(|_| heights.len() == depth && depth > 1) {
        Some(measured) if step('Z').is_some() => axes[2] = depth_steps(axes[2].0, measured),
        Some((mean, stops)) if stage[2][0].1.is_some() => {
            notes.push("the slices' spacing is not given, so it is taken from the stage's positions".into());
            axes[2] = depth_steps(mean.abs(), (mean, stops));
        }
        _ if units.is_some() && step('Z').is_none() && depth > 1 => {
            notes.push(format!("the slices' spacing is not given, so it is 1; set it with {SPACING}"))
        }
        _ => {}
    }
    if let Some(axis) = "XY".chars().find(|&axis| step(axis).is_none())
        && "XYZ".chars().any(|axis| step(axis).is_some())
    {
        notes.push(format!("PhysicalSize{axis} is not given, so it is 1; set it with {SPACING}"));
    }
    if let Some(axis) = "XYZ".chars().find(|&axis| step(axis).is_some_and(|(_, unit)| unit.is_none())) {
        notes.push(format!(
            "the unit of PhysicalSize{axis} is not known, so it is not converted; check the steps, or set {SPACING}"
        ));
    }
    // Without the size of a pixel, a position is in no unit of the grid's.
    let origin = stage.map(|positions| positions.first().filter(|_| units.is_some()).copied().map_or(0.0, in_units));
    let mut placement = Placement::rectilinear(origin.into(), axes, [0, 1, 2]);
    placement.system.units = units;
    placement
}

/// A stage's readings jitter, drift while a piezo moves the focus, and may be in a unit of their own. So they give only
/// the direction of a stated step, unless they are plainly uneven and of its size.
fn depth_steps(stated: f64, (mean, stops): (f64, Stops)) -> (f64, Stops) {
    const JITTER: f64 = 0.25;
    let is_even = (0..).zip(&stops.0).all(|(index, stop)| (stop - f64::from(index)).abs() < JITTER);
    match (0.25..4.0).contains(&(mean.abs() / stated)) {
        true if !is_even => (mean, stops),
        true => (stated.copysign(mean), Stops::default()),
        false => (stated, Stops::default()),
    }
}
