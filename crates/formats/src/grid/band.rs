//! What GDAL records of a band of a raster, and the `.aux.xml` file in which it may do so.

use std::path::Path;

use roxmltree::Node;

use super::world_file::{child_text, geo_transform, parse_aux, sidecar, system_of_wkt};
use crate::entries::numbers;
use crate::{Input, text};
use isomarch_core::error::{InFile, Result, bail};
use isomarch_core::geometry::{CoordinateSystem, Unit};
use isomarch_core::grid::{Grid, Placement, Rescale, SampleType};

#[derive(Default)]
pub struct Band {
    pub scale: Option<f64>,
    pub offset: Option<f64>,
    pub no_data: Option<f64>,
    /// If the first three bands are colours, the colour of a missing pixel.
    pub no_data_colour: Option<[f64; 3]>,
    /// The unit of the values, if they are lengths.
    pub unit: Option<Unit>,
    /// From `.aux.xml`, which outranks the GeoTIFF's own tags.
    pub placement: Option<Placement>,
    pub system: Option<CoordinateSystem>,
}

pub fn number(text: &str) -> Option<f64> {
    text::number(&text.trim().replace(',', "."))
}

/// The colour in the metadata item NODATA_VALUES, whose name is in this attribute.
pub fn listed_no_data(root: Node, attribute: &str) -> Option<[f64; 3]> {
    let item = root.descendants().find(|item| item.attribute(attribute) == Some("NODATA_VALUES"))?;
    numbers(item.text()?)?.first_chunk().copied()
}

impl Band {
    /// Lets the `.aux.xml` beside the input, if there is one, overrule what is known so far.
    pub fn with_aux(mut self, input: &Input, band: usize, notes: &mut Vec<String>) -> Result<Self> {
        if let Some(file) = sidecar(input, "aux.xml", Path::with_added_extension)? {
            self.read_aux(&file, band, notes).in_file(&file.name)?;
        }
        Ok(self)
    }

    fn read_aux(&mut self, file: &Input, band: usize, notes: &mut Vec<String>) -> Result<()> {
        let xml = file.text()?;
        let Some(document) = parse_aux(&xml)? else { return Ok(()) };
        let root = document.root_element();
        let value_of = |band: usize, name| {
            let is_own = |node: &Node| {
                node.has_tag_name("PAMRasterBand") && node.attribute("band").and_then(number) == Some((band + 1) as f64)
            };
            child_text(root.children().find(is_own)?, name)
        };
        let value = |name| value_of(band, name);
        if let [Some(red), Some(green), Some(blue)] = [0, 1, 2].map(|band| number(value_of(band, "NoDataValue")?)) {
            self.no_data_colour = Some([red, green, blue]);
        }
        self.no_data_colour = listed_no_data(root, "key").or(self.no_data_colour);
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
