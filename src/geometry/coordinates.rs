//! What coordinates mean: their unit, and their anatomical frame.

use glam::{DAffine3, DVec3};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CoordinateSystem {
    pub units: Option<Unit>,
    pub space: Option<Space>,
    /// The EPSG code of a map's coordinate system.
    pub epsg: Option<u16>,
}

impl CoordinateSystem {
    /// Reads `words` back from a header's text.
    pub fn find_in(text: &str) -> Self {
        let text = text.to_lowercase();
        let value =
            |key| text.split_once(key).and_then(|(_, rest)| rest.split(|letter: char| !letter.is_alphabetic()).next());
        Self { units: value("units=").and_then(Unit::named), space: value("space=").and_then(Space::named), epsg: None }
    }

    /// To another unit and frame, as far as both are known.
    pub fn conversion_to(self, other: Self) -> DAffine3 {
        let factor = self.units.zip(other.units).map_or(1.0, |(from, to)| from.in_terms_of(to));
        let turn = if self.space.zip(other.space).is_some_and(|(from, to)| from != to) { -1.0 } else { 1.0 };
        DAffine3::from_scale(DVec3::new(turn, turn, 1.0) * factor)
    }

    /// The words for a file header. `SPACE=` is the form that 3D Slicer reads.
    pub fn words(self) -> Vec<String> {
        let space = self.space.map(|space| format!("SPACE={}", space.name()));
        space.into_iter().chain(self.units.map(|unit| format!("UNITS={}", unit.name()))).collect()
    }
}

/// The directions in the patient towards which x, y and z grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// Right, anterior and superior, as in NIfTI.
    Ras,
    /// Left, posterior and superior, as in DICOM.
    Lps,
}

impl Space {
    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Ras, Self::Lps].into_iter().find(|space| space.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ras => "RAS",
            Self::Lps => "LPS",
        }
    }
}

/// A unit of length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it")]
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

/// Each unit with its length in metres and its spellings, of which the first is ours.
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
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        UNITS.into_iter().map(|(unit, ..)| unit)
    }

    /// The unit that is spelled so, such as `mm` or `microns`.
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
    pub(crate) fn in_terms_of(self, other: Self) -> f64 {
        round_decimal(UNITS[self as usize].1 / UNITS[other as usize].1)
    }
}

/// The decimal that a product or a quotient of decimals was meant to be: 0.3 for 3 × 0.1.
pub fn round_decimal(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}
