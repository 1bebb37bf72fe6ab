//! The files that place a picture on a map: ESRI's world file, and the `.prj` beside it.

use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};

use crate::error::{InFile, Result, bail};
use crate::formats::{Input, text};
use crate::geometry::{CoordinateSystem, Unit};
use crate::grid::{Header, Placement};
use crate::hint::UNITS;

pub const DEGREES_NOTE: &str = "the coordinates are degrees, so lengths and areas are in degrees too";
pub const SURVEY_FEET_NOTE: &str = "the unit is the US survey foot; it is called ft, which is 2 millionths shorter";

pub fn unknown_unit_note() -> String {
    format!("the unit of its coordinate system is not known; name it with {UNITS}")
}

/// Says so if the values are heights in another unit than x and y.
pub fn note_heights(heights: Option<Unit>, system: CoordinateSystem, notes: &mut Vec<String>) {
    if let Some((heights, ground)) = heights.zip(system.units).filter(|(heights, ground)| heights != ground) {
        let note =
            format!("its heights are in {}, but x and y in {}; they are not converted", heights.name(), ground.name());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
}

/// Places a picture by its world file, if it has one.
pub fn place_picture(input: &Input, header: &mut Header) -> Result<()> {
    if header.is_picture
        && let Some(placement) = placement(input, &mut header.notes)?
    {
        (header.placement, header.is_picture) = (placement, false);
    }
    Ok(())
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
    if projected.is_none() {
        notes.push(DEGREES_NOTE.into());
    } else if units == Some(Unit::Foot) && metres > Some(0.304_800_3) {
        notes.push(SURVEY_FEET_NOTE.into());
    } else if units.is_none() {
        notes.push(unknown_unit_note());
    }
    let system = CoordinateSystem { units, epsg, space: None };
    note_heights(node(&["VERT_CS[", "VERTCS[", "VERTCRS["]).and_then(metres_in).and_then(unit_of), system, notes);
    system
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
