//! What GDAL records of a band, in its own tags and in the `.aux.xml` and `.msk` files beside a TIFF.

use std::path::Path;

use roxmltree::{Document, Node};

use super::page::{self, Page};
use super::tag;
use crate::error::{InFile, Result, bail};
use crate::formats::grid::world_file::{child_text, geo_transform, parse_aux, sidecar, system_of_wkt};
use crate::formats::{Input, text};
use crate::geometry::{CoordinateSystem, Unit};
use crate::grid::{Grid, Placement, Rescale, SampleType};

#[derive(Default)]
pub struct Band {
    scale: Option<f64>,
    offset: Option<f64>,
    pub no_data: Option<f64>,
    /// The unit of the values, if they are lengths.
    pub unit: Option<Unit>,
    /// From `.aux.xml`, which outranks the GeoTIFF's own tags.
    pub placement: Option<Placement>,
    pub system: Option<CoordinateSystem>,
}

fn number(text: &str) -> Option<f64> {
    text::number(&text.trim().replace(',', "."))
}

impl Band {
    pub fn read(input: &Input, page: &Page, band: usize, notes: &mut Vec<String>) -> Result<Self> {
        let mut own = Self { no_data: number(&page.text(tag::GDAL_NO_DATA)?), ..Self::default() };
        let xml = page.text(tag::GDAL_METADATA)?;
        match Document::parse(&xml) {
            Ok(document) => {
                let item = |role| {
                    let mut items = document.descendants().filter(|item| item.attribute("role") == Some(role));
                    items.find(|item| item.attribute("sample").and_then(number) == Some(band as f64))?.text()
                };
                (own.scale, own.offset) = (item("scale").and_then(number), item("offset").and_then(number));
                own.unit = item("unittype").and_then(Unit::named);
            }
            Err(_) if xml.is_empty() => {}
            Err(error) => {
                notes.push(format!("GDAL's metadata is not valid XML ({error}), so no scale or offset is applied"))
            }
        }
        if let Some(file) = sidecar(input, "aux.xml", Path::with_added_extension)? {
            own.read_aux(&file, band, notes).in_file(&file.name)?;
        }
        Ok(own)
    }

    fn read_aux(&mut self, file: &Input, band: usize, notes: &mut Vec<String>) -> Result<()> {
        let xml = file.text()?;
        let Some(document) = parse_aux(&xml)? else { return Ok(()) };
        let root = document.root_element();
        let is_own = |node: &Node| {
            node.has_tag_name("PAMRasterBand") && node.attribute("band").and_then(number) == Some((band + 1) as f64)
        };
        let value = |name| child_text(root.children().find(is_own)?, name);
        self.unit = value("UnitType").and_then(Unit::named).or(self.unit);
        let values @ [scale, offset, no_data] = ["Scale", "Offset", "NoDataValue"].map(|name| number(value(name)?));
        (self.scale, self.offset, self.no_data) =
            (scale.or(self.scale), offset.or(self.offset), no_data.or(self.no_data));
        self.system = child_text(root, "SRS").map(|wkt| system_of_wkt(wkt, notes));
        self.placement = geo_transform(root)?;
        if self.placement.is_some() || self.system.is_some() || values.iter().any(Option::is_some) {
            notes.push(format!("the placement or values in {} are used", file.name));
        }
        if root.descendants().any(|node| node.has_tag_name("GCPList") || node.has_tag_name("SourceGCPs")) {
            notes.push(format!("the control points in {} are not used; warp the image, as gdalwarp does", file.name));
        }
        Ok(())
    }

    pub fn rescale(&self) -> Result<Option<Rescale>> {
        let (slope, intercept) = (self.scale.unwrap_or(1.0), self.offset.unwrap_or(0.0));
        if !slope.is_normal() || !intercept.is_finite() {
            bail!(
                Malformed,
                "a scale of {slope} and an offset of {intercept} leave no values; mend them, as gdal_edit does"
            );
        }
        Ok(Some(Rescale { slope, intercept }).filter(|rescale| *rescale != Rescale::default()))
    }

    pub fn mark_no_data(&self, grid: Grid<'static>) -> Grid<'static> {
        let Some(no_data) = self.no_data else { return grid };
        // A value near the limit of a float is often written with six digits, which no sample equals.
        let is_vast = no_data.is_finite() && no_data.abs() > 1e30;
        let mark = move |value: f64| {
            let is_near = (value.clamp(f64::MIN, f64::MAX) / no_data - 1.0).abs() < 1e-5;
            if is_near || value == f64::from(no_data as f32) { f64::NAN } else { value }
        };
        match grid.header.sample_type {
            SampleType::F32 if is_vast => grid.map(SampleType::F32, move |value| mark(value) as f32),
            SampleType::F64 if is_vast => grid.map(SampleType::F64, mark),
            _ => grid.with_no_data(no_data),
        }
    }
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
