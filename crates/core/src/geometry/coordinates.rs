//! What coordinates mean: their unit, and their anatomical frame.

use glam::{DAffine3, DVec2, DVec3};

use crate::error::{Result, bail};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CoordinateSystem {
    pub units: Option<Unit>,
    pub space: Option<Space>,
    /// The EPSG code of a map's coordinate system.
    pub epsg: Option<u16>,
    /// The unit of a map's heights, if it states one.
    pub heights: Option<Unit>,
    /// Whether x and y are longitude and latitude.
    pub is_in_degrees: bool,
}

impl CoordinateSystem {
    /// Parses what `words` writes, from anywhere in a header's text.
    pub fn find_in(text: &str) -> Self {
        let text = text.to_lowercase();
        let value = |key| {
            text.split_once(key).and_then(|(_, rest)| rest.split(|character: char| !character.is_alphanumeric()).next())
        };
        Self {
            units: value("units=").and_then(Unit::named),
            space: value("space=").and_then(Space::named),
            epsg: value("epsg=").and_then(|code| code.parse().ok()),
            ..Self::default()
        }
    }

    /// The transform into another system. The unit and the frame are each converted only if both systems give one.
    pub fn conversion_to(self, other: Self) -> DAffine3 {
        let factor = self.units.zip(other.units).map_or(1.0, |(from, to)| from.in_terms_of(to));
        let xy_sign = if self.space.zip(other.space).is_some_and(|(from, to)| from != to) { -1.0 } else { 1.0 };
        DAffine3::from_scale(DVec3::new(xy_sign, xy_sign, 1.0) * factor)
    }

    /// The `KEY=value` words for a file header. `SPACE=` is the form that 3D Slicer reads.
    pub fn words(self) -> Vec<String> {
        let space = self.space.map(|space| format!("SPACE={}", space.name()));
        let units = self.units.map(|unit| format!("UNITS={}", unit.name()));
        [space, units, self.epsg.map(|code| format!("EPSG={code}"))].into_iter().flatten().collect()
    }

    /// Refuses coordinates that are those of another map projection.
    pub fn check_same_map(self, other: Self) -> Result<()> {
        match self.epsg.zip(other.epsg) {
            Some((own, other)) if own != other => {
                bail!(
                    OptionMismatch,
                    "one input is in EPSG:{own} and another in EPSG:{other}; warp them to one system first"
                )
            }
            _ => Ok(()),
        }
    }

    /// The length of one unit of a map's heights, in the unit of its x and y.
    pub fn height_scale(self) -> f64 {
        self.heights.zip(self.units).map_or(1.0, |(heights, ground)| heights.in_terms_of(ground))
    }
}

/// An anatomical frame: the directions in the patient along which x, y and z increase.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// Right, anterior and superior, as in NIfTI.
    Ras,
    /// Left, posterior and superior, as in DICOM.
    Lps,
}

impl Space {
    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        [Self::Ras, Self::Lps].into_iter().find(|space| space.name().eq_ignore_ascii_case(name))
    }

    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Ras => "RAS",
            Self::Lps => "LPS",
        }
    }
}

/// A unit of length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Unit {
    Kilometre,
    Metre,
    Centimetre,
    Millimetre,
    Micrometre,
    Nanometre,
    Angstrom,
    Bohr,
    Inch,
    Foot,
}

/// Each unit with its length in metres and its spellings. The first spelling is the one that is written.
const UNITS: [(Unit, f64, &[&str]); 10] = [
    (Unit::Kilometre, 1e3, &["km", "kilometer", "kilometre"]),
    (Unit::Metre, 1.0, &["m", "meter", "metre"]),
    (Unit::Centimetre, 1e-2, &["cm", "centimeter", "centimetre"]),
    (Unit::Millimetre, 1e-3, &["mm", "millimeter", "millimetre"]),
    (Unit::Micrometre, 1e-6, &["um", "µm", "μm", "micron", "micrometer", "micrometre"]),
    (Unit::Nanometre, 1e-9, &["nm", "nanometer", "nanometre"]),
    (Unit::Angstrom, 1e-10, &["angstrom", "å", "ångström"]),
    (Unit::Bohr, 5.291_772_105e-11, &["bohr"]),
    (Unit::Inch, 0.0254, &["in", "inch", "inches"]),
    (Unit::Foot, 0.3048, &["ft", "foot", "feet"]),
];

impl Unit {
    #[doc(hidden)]
    pub fn all() -> impl Iterator<Item = Self> {
        UNITS.into_iter().map(|(unit, ..)| unit)
    }

    /// The unit with this name, such as `mm` or `microns`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        let singular = name.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(&name);
        Self::all().find(|&unit| UNITS[unit as usize].2.iter().any(|known| *known == name || *known == singular))
    }

    /// The short name, such as `mm`.
    pub fn name(self) -> &'static str {
        UNITS[self as usize].2[0]
    }

    /// How many of the other unit make one of this.
    #[doc(hidden)]
    pub fn in_terms_of(self, other: Self) -> f64 {
        round_decimal(UNITS[self as usize].1 / UNITS[other as usize].1)
    }
}

/// The length of a degree of longitude and of latitude, on the WGS 84 ellipsoid at this latitude.
pub fn metres_per_degree(latitude: f64) -> DVec2 {
    const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
    const SQUARED_ECCENTRICITY: f64 = 0.006_694_379_990_14;
    let (sin, cos) = latitude.to_radians().sin_cos();
    let factor = 1.0 - SQUARED_ECCENTRICITY * sin * sin;
    DVec2::new(cos, (1.0 - SQUARED_ECCENTRICITY) / factor) * (EQUATORIAL_RADIUS / factor.sqrt()).to_radians()
}

/// Rounds to 15 significant digits, which removes the binary error from a product or quotient of decimals: 3 ×
/// 0.1 becomes 0.3.
pub fn round_decimal(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}
