//! Writers of contours. A new format is one file here, and one line in `FORMATS`.

mod dxf;
mod geojson;
mod ply;
mod svg;

use std::io::{self, Write};

use glam::DVec3;
use itertools::Itertools;

use super::FileType;
use isomarch_core::contour::Contour;
use isomarch_core::error::Result;
use isomarch_core::geometry::polygon::Point;
use isomarch_core::geometry::{Bounds, CoordinateSystem, Plane};
use isomarch_core::grid::{Inside, Rescale};
use isomarch_core::march::Region;
use isomarch_core::mesh::Label;
use isomarch_core::parallel;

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
    /// Sorted by plane, then by rising level or label.
    pub figures: Vec<Figure>,
    /// The extent of the grid in the planes' coordinates.
    pub page: Bounds,
    pub system: CoordinateSystem,
    /// Set where the levels are the heights of a map: from a level to its z.
    pub heights: Option<Rescale>,
    /// The point about which solids that are extruded from it are rounded.
    pub origin: DVec3,
    pub ascii: bool,
}

/// The contour of one level, band or label on one plane.
pub struct Figure {
    pub contour: Contour,
    pub region: Region,
    /// With its colour.
    pub label: Option<(Label, [u8; 3])>,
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
        if let Some((label, _)) = &self.label {
            let own_layer = label.layer.map(|layer| format!("_in_{layer}")).unwrap_or_default();
            return format!("{layer}label_{}{own_layer}", label.values().replace('+', "_"));
        }
        match self.levels() {
            (level, None) => format!("{layer}level_{}", digits(level)),
            (lower, Some(upper)) => format!("{layer}band_{}_{}", digits(lower), digits(upper)),
        }
    }
}

/// Appends two numbers, each with the fewest digits that read back the same.
fn push_pair(text: &mut Vec<u8>, [x, y]: [impl ryu::Float; 2], [before, between, after]: [&str; 3]) {
    for part in [before, ryu::Buffer::new().format(x), between, ryu::Buffer::new().format(y), after] {
        text.extend_from_slice(part.as_bytes());
    }
}

/// Encodes paths on all cores, and writes them in order. Each comes with what `encode` has to know of it.
fn write_paths<'a, T: Send>(
    out: &mut dyn Write,
    paths: impl Iterator<Item = (&'a [Point], T)>,
    encode: impl Fn(&mut Vec<u8>, &[Point], T) + Sync,
) -> io::Result<()> {
    const BATCH_POINTS: usize = 1 << 12;
    const BATCHES_AT_ONCE: usize = 64;
    let batches = paths.batching(|paths| {
        let mut points = 0;
        let batch = paths.take_while_inclusive(|(path, _)| {
            points += path.len();
            points < BATCH_POINTS
        });
        Some(Vec::from_iter(batch)).filter(|batch| !batch.is_empty())
    });
    let encoded = |batch: Vec<(&[Point], T)>| {
        let mut text = Vec::with_capacity(48 * BATCH_POINTS);
        batch.into_iter().for_each(|(path, about)| encode(&mut text, path, about));
        text
    };
    for batches in &batches.chunks(BATCHES_AT_ONCE) {
        parallel::map(batches, encoded).iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

/// The rings of all polygons, each with whether it is the first and the last of its own.
fn rings(contour: &Contour) -> impl Iterator<Item = (&[Point], [bool; 2])> {
    contour.polygons().flat_map(|polygon| {
        let last = polygon.holes().count();
        polygon.rings().enumerate().map(move |(index, ring)| (ring, [index == 0, index == last]))
    })
}
