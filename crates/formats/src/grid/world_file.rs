//! The files that place a picture on a map: ESRI's world file with its `.prj`, and GDAL's `.aux.xml`.
//!
//! A world file with fewer than six numbers, or with no area, is refused.

use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};
use roxmltree::{Document, Node};

use crate::entries::numbers;
use crate::{Input, text};
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::geometry::{CoordinateSystem, Unit};
use isomarch_core::grid::{Header, Placement};
use isomarch_core::hint::UNITS;

pub const SURVEY_FEET_NOTE: &str = "the unit is the US survey foot; it is called ft, which is 2 millionths shorter";

pub fn unknown_unit_note() -> String {
    format!("the unit of its coordinate system is not known; name it with {UNITS}")
}

/// Places a picture by the files beside it. As in GDAL, `.aux.xml` outranks a world file.
pub fn place_picture(input: &Input, header: &mut Header) -> Result<()> {
    if !header.is_picture {
        return Ok(());
    }
    let (mut found, mut wkt) = (None, None);
    if let Some(file) = sidecar(input, "aux.xml", Path::with_added_extension)?
        && let Some(document) = parse_aux(&file.text()?).in_file(&file.name)?
    {
        found = geo_transform(document.root_element()).in_file(&file.name)?;
        wkt = child_text(document.root_element(), "SRS").map(str::to_owned);
        header.notes.extend(found.as_ref().map(|_| format!("placed by {}", file.name)));
    }
    if found.is_none() {
        found = placement(input, &mut header.notes)?;
    }
    if let Some(placement) = found {
        let system = wkt.map_or(placement.system, |wkt| system_of_wkt(&wkt, &mut header.notes));
        (header.placement, header.is_picture) = (Placement { system, ..placement }, false);
    }
    Ok(())
}

/// `None` for an empty file.
pub fn parse_aux(xml: &str) -> Result<Option<Document<'_>>> {
    let document = (!xml.trim().is_empty()).then(|| Document::parse(xml)).transpose();
    document.map_err(|error| error!(Malformed, "this is not valid XML ({error}); mend it, or move it away"))
}

pub fn child_text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.children().find(|child| child.has_tag_name(name))?.text()
}

/// The placement under the root of an `.aux.xml`.
pub fn geo_transform(root: Node) -> Result<Option<Placement>> {
    let Some(text) = child_text(root, "GeoTransform") else { return Ok(None) };
    match numbers(text).as_deref() {
        Some(&[x, a, b, y, c, d]) => Ok(Some(of_corner([a, c], [b, d], [x, y]))),
        _ => bail!(Malformed, "its GeoTransform is not 6 numbers; mend it, or move it away"),
    }
}

/// From the steps along a row and down a column, and the outer corner of the first pixel.
pub fn of_corner(x: [f64; 2], y: [f64; 2], corner: [f64; 2]) -> Placement {
    let [x, y, corner] = [x, y, corner].map(|[east, north]| DVec3::new(east, north, 0.0));
    Placement { affine: DAffine3::from_cols(x, y, DVec3::Z, corner + (x + y) / 2.0), ..Placement::default() }
}

/// The placement in `a.tfw`, `a.tifw` or `a.wld`, for `a.tif`.
pub fn placement(input: &Input, notes: &mut Vec<String>) -> Result<Option<Placement>> {
    let Some(own) = input.path().and_then(Path::extension).and_then(|end| end.to_str()) else { return Ok(None) };
    let short = String::from_iter(own.chars().take(1).chain(own.chars().last()));
    for extension in [short + "w", format!("{own}w"), "wld".into()] {
        let Some(file) = sidecar(input, &extension, Path::with_extension)? else { continue };
        let affine = file.text().and_then(|text| parse(&text)).in_file(&file.name)?;
        notes.push(format!("placed by the world file {}", file.name));
        let system = match sidecar(input, "prj", Path::with_extension)? {
            Some(file) => system_of_wkt(&file.text()?, notes),
            None => CoordinateSystem::default(),
        };
        return Ok(Some(Placement { affine, system, ..Placement::default() }));
    }
    Ok(None)
}

/// The file beside the input whose name `rename` makes with this extension, in lower or upper case.
pub fn sidecar(input: &Input, extension: &str, rename: fn(&Path, String) -> PathBuf) -> Result<Option<Input>> {
    let Some(path) = input.path().filter(|_| input.folder().is_none()) else { return Ok(None) };
    let paths = [extension.to_lowercase(), extension.to_uppercase()].map(|extension| rename(path, extension));
    let name = paths.iter().find(|other| *other != path && other.is_file()).and_then(|other| other.file_name());
    name.map(|name| input.companion(name)).transpose()
}

fn parse(text: &str) -> Result<DAffine3> {
    let words = text::lines(text).flat_map(|(number, line)| line.split_whitespace().map(move |word| (number, word)));
    // Some programs add lines of their own.
    let numbers = words.take(6).map(|(line, word)| text::coordinate(line, word)).collect::<Result<Vec<_>>>()?;
    // Unlike GeoTIFF's, this origin is the centre of the first pixel.
    let [a, d, b, e, x, y] = numbers[..] else {
        bail!(Malformed, "a world file has 6 numbers, but this has {}; mend it, or move it away", numbers.len());
    };
    if a * e == b * d {
        bail!(Malformed, "the world file gives the pixels no area; mend it, or move it away");
    }
    Ok(DAffine3::from_cols(DVec3::new(a, d, 0.0), DVec3::new(b, e, 0.0), DVec3::Z, DVec3::new(x, y, 0.0)))
}

/// The unit and EPSG code of the horizontal system in a well-known text, of version 1 or 2.
pub fn system_of_wkt(wkt: &str, notes: &mut Vec<String>) -> CoordinateSystem {
    let wkt = wkt.to_uppercase();
    let node = |keywords: &[&str]| keywords.iter().find_map(|keyword| Some(inside(wkt.split_once(keyword)?.1)));
    let projected = node(&["PROJCS[", "PROJCRS[", "LOCAL_CS[", "ENGCRS["]);
    let Some(system) = projected.or_else(|| node(&["GEOGCS[", "GEOGCRS[", "GEODCRS["])) else {
        notes.push(unknown_unit_note());
        return CoordinateSystem::default();
    };
    let second_value = |rest: &str| text::number(rest.split([',', ']']).nth(1)?.trim().trim_matches('"'));
    // The system's own code is its last child. Any earlier one belongs to a part of it.
    let epsg = ["AUTHORITY[", "ID["]
        .iter()
        .filter_map(|keyword| Some(system.rsplit_once(keyword)?.1.trim_end()))
        .find(|rest| rest.starts_with("\"EPSG\"") && inside(rest).len() + 1 == rest.len())
        .and_then(second_value)
        .and_then(|code| u16::try_from(code as i64).ok());
    let metres_in = |system: &str| second_value(system.rsplit_once("UNIT[")?.1);
    let unit_of = |metres: f64| Unit::all().find(|unit| (metres / unit.in_terms_of(Unit::Metre) - 1.0).abs() < 3e-6);
    let metres = projected.and_then(metres_in);
    let units = metres.and_then(unit_of);
    if units == Some(Unit::Foot) && metres > Some(0.304_800_3) {
        notes.push(SURVEY_FEET_NOTE.into());
    } else if units.is_none() && projected.is_some() {
        notes.push(unknown_unit_note());
    }
    let heights = node(&["VERT_CS[", "VERTCS[", "VERTCRS["]).and_then(metres_in).and_then(unit_of);
    CoordinateSystem { units, epsg, space: None, heights, is_in_degrees: projected.is_none() }
}

/// The text up to the bracket that closes one opened just before it.
fn inside(text: &str) -> &str {
    let mut depth = 1;
    let end = text.find(|character| {
        depth += i64::from(character == '[') - i64::from(character == ']');
        depth == 0
    });
    &text[..end.unwrap_or(text.len())]
}

#[test]
fn a_part_of_a_system_does_not_lend_its_code() {
    let start = r#"PROJCS["a",GEOGCS["b",UNIT["degree",0.017]],UNIT["metre",1,AUTHORITY["EPSG","9001"]]"#;
    let read = |end| system_of_wkt(&format!("{start}{end}"), &mut vec![]);
    assert_eq!((read("]").units, read("]").epsg), (Some(Unit::Metre), None));
    assert_eq!(read(r#",AUTHORITY["EPSG","25832"]]"#).epsg, Some(25832));
}
