//! What GDAL records of a band, in its own tags and in the `.aux.xml` and `.msk` files beside a TIFF.

use std::path::Path;

use roxmltree::Document;

use super::page::{self, Page};
use super::tag;
use crate::Input;
use crate::grid::band::{Band, listed_no_data, number};
use crate::grid::world_file::sidecar;
use isomarch_core::error::{InFile, Result};
use isomarch_core::geometry::Unit;

pub fn band(input: &Input, page: &Page, band: usize, notes: &mut Vec<String>) -> Result<Band> {
    let no_data = number(&page.text(tag::GDAL_NO_DATA)?);
    let mut own = Band { no_data, no_data_colour: no_data.map(|value| [value; 3]), ..Band::default() };
    let xml = page.text(tag::GDAL_METADATA)?;
    match Document::parse(&xml) {
        Ok(document) => {
            let item = |role| {
                let mut items = document.descendants().filter(|item| item.attribute("role") == Some(role));
                items.find(|item| item.attribute("sample").and_then(number) == Some(band as f64))?.text()
            };
            (own.scale, own.offset) = (item("scale").and_then(number), item("offset").and_then(number));
            own.unit = item("unittype").and_then(Unit::named);
            own.no_data_colour = listed_no_data(document.root(), "name").or(own.no_data_colour);
        }
        Err(_) if xml.is_empty() => {}
        Err(error) => {
            notes.push(format!("GDAL's metadata is not valid XML ({error}), so no scale or offset is applied"))
        }
    }
    own.with_aux(input, band, notes)
}

/// A page's no-data value, scales and offsets, as a text to compare with another page's.
pub fn value_tags(page: &Page) -> Result<String> {
    let (xml, mut text) = (page.text(tag::GDAL_METADATA)?, page.text(tag::GDAL_NO_DATA)?);
    if let Ok(document) = Document::parse(&xml) {
        let items = document.descendants().filter(|item| matches!(item.attribute("role"), Some("scale" | "offset")));
        text.extend(items.map(|item| &xml[item.range()]));
    }
    Ok(text)
}

/// The mask in `a.tif.msk`, which is a TIFF itself.
pub fn external_mask(input: &Input, notes: &mut Vec<String>) -> Result<Option<Page>> {
    let Some(file) = sidecar(input, "msk", Path::with_added_extension)? else { return Ok(None) };
    notes.push(format!("masked by {}", file.name));
    Ok(page::pages(&file).in_file(&file.name)?.into_iter().next())
}
