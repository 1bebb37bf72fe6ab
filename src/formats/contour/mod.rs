//! Writers of contours. A new format is one file here, and one line in `FORMATS`.

mod dxf;
mod geojson;
mod ply;
mod svg;

use std::io::{self, Write};

use super::FileType;
use crate::contour::Contour;
use crate::error::Result;
use crate::geometry::{Bounds, CoordinateSystem, Plane};
use crate::grid::Inside;
use crate::march::Region;

pub struct Format {
    pub file_type: FileType,
    /// What the user should know of how this drawing comes out.
    pub note: fn(&Drawing) -> Option<String>,
    write: fn(&Drawing, &mut dyn Write) -> io::Result<()>,
}

pub const FORMATS: &[Format] = &[ply::FORMAT, svg::FORMAT, dxf::FORMAT, geojson::FORMAT];

impl Format {
    pub fn write(&self, drawing: &Drawing, out: &mut dyn Write) -> Result<()> {
        Ok((self.write)(drawing, out)?)
    }
}

pub struct Drawing {
    /// Sorted by plane, then by rising level.
    pub figures: Vec<Figure>,
    /// The extent of the grid in the planes' coordinates.
    pub page: Bounds,
    pub system: CoordinateSystem,
    /// Set where the levels are the heights of a map: the length of one unit of height.
    pub height_scale: Option<f64>,
    pub ascii: bool,
}

/// The contour of one level or band on one plane.
pub struct Figure {
    pub contour: Contour,
    pub region: Region,
    pub plane: Plane,
    /// The plane's index, if it is one of a stack of layers.
    pub layer: Option<usize>,
}

impl Figure {
    /// The level, and for a band the upper one.
    pub fn levels(&self) -> (f64, Option<f64>) {
        match self.region {
            Region::Inside(level) => (level.value, None),
            Region::Band([lower, upper]) => (lower, Some(upper)),
        }
    }

    pub fn is_below_its_level(&self) -> bool {
        matches!(self.region, Region::Inside(level) if level.inside == Inside::Below)
    }

    /// An identifier such as `layer_2_level_0.5`, of only letters, digits, full stops, hyphens and underscores.
    fn name(&self) -> String {
        let digits = |value: f64| ryu::Buffer::new().format(value).trim_end_matches(".0").to_owned();
        let layer = self.layer.map(|layer| format!("layer_{layer}_")).unwrap_or_default();
        match self.levels() {
            (level, None) => format!("{layer}level_{}", digits(level)),
            (lower, Some(upper)) => format!("{layer}band_{}_{}", digits(lower), digits(upper)),
        }
    }
}

/// Writes two numbers, each with the fewest digits that read back the same.
fn write_pair(
    out: &mut dyn Write,
    [x, y]: [impl ryu::Float; 2],
    [before, between, after]: [&str; 3],
) -> io::Result<()> {
    let parts = [before, ryu::Buffer::new().format(x), between, ryu::Buffer::new().format(y), after].concat();
    out.write_all(parts.as_bytes())
}
