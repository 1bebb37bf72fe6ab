//! Which surface of a grid is meshed.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::Declaration;
use super::values::*;
use isomarch_core::error::{Error, Result, error};
use isomarch_core::grid::Inside;
use isomarch_core::march::{Border, Topology};
use isomarch_core::number::exact;

options! {
    /// Which surface of a grid is meshed: that at a level, or one for each label.
    SurfaceOptions at pipeline.surface, "Choosing the surface" {
        /// The value at which the surface lies: a number, a count of standard deviations such as 3sigma, or bone or skin
        /// for CT. Default: guessed.
        ///
        /// Each level gives a surface, from one read of the file. A guess takes a pass over the samples.
        level: Vec<Threshold> => LEVEL = THRESHOLD.aliases(&["iso"]);
        /// Which side of the level is the object; above includes the level itself. Default: guessed.
        inside: Option<Inside> => INSIDE = choice!("SIDE": "above" => Inside::Above, "below" => Inside::Below);
        /// The samples are signed distances: the inside is below, and the level is 0 unless one is given.
        sdf: bool => SDF = SWITCH;
        /// How the surface ends at the edge of the grid: voxel closes it half a step outside the last samples, sample
        /// closes it on them, open leaves it open, and periodic joins it to the opposite edge. Default: voxel.
        border: Border => BORDER = choice!("BORDER": "voxel" => Border::Voxel, "sample" => Border::Sample, "open" => Border::Open, "periodic" => Border::Periodic);
        /// How ambiguous cells are cut: classic keeps diagonal neighbours apart, and trilinear follows the interpolated
        /// samples. Default: classic.
        topology: Topology => TOPOLOGY = choice!("TOPOLOGY": "classic" => Topology::Classic, "trilinear" => Topology::Trilinear);
        /// Keep the edges and corners of a distance field or formula, where normals differ by more than this angle.
        ///
        /// Smoothing and shading keep such edges too, also in a mesh file.
        sharp: Option<f64> => SHARP =
            FINITE.called("DEGREES").bare("30").range("between 0 and 180 degrees", |&degrees| degrees > 0.0 && degrees < 180.0);
        /// Mesh the voxels as cubes.
        blocky: bool => BLOCKY = SWITCH;
        /// Accept a level that gives no surface, in place of failing.
        allow_empty: bool => ALLOW_EMPTY = SWITCH;
        /// The samples are labels: make a surface for each label except the background.
        labels: bool => LABELS = SWITCH;
        /// Take only these labels: numbers, names, a range such as 10:20 (10 to 19) or a pattern such as 'rib*'; 1+2
        /// makes one surface of two labels.
        ///
        /// An entry may list several, between commas.
        label: Vec<String> => LABEL = Value::new(Form::Label, "N,NAME,...", |text| Ok(text.to_owned()));
        /// Take all labels except these, given as numbers, names, ranges or patterns.
        without: Vec<String> => WITHOUT = Value::new(Form::Label, "N,NAME,...", |text| Ok(text.to_owned()));
        /// The value of the background, or none if every value is a label. Implies labels. Default: 0, unless 0 is
        /// chosen as a label.
        background: Option<Background> => BACKGROUND = Value::new(Form::Label, "N|none", background);
        /// A table of the labels' names and colours: CSV, or that of 3D Slicer, FreeSurfer or ITK-SNAP. Implies labels.
        names: Option<PathBuf> => NAMES = PATH;
        /// Make labels share their interfaces triangle for triangle, with no gap or overlap. Implies labels.
        conforming: bool => CONFORMING = SWITCH;
    }
}

pub const PERIODIC: Declaration =
    BORDER.narrowed("periodic", |options| options.pipeline.surface.border == Border::Periodic);
pub const OPEN_BORDER: Declaration = BORDER.narrowed("open", |options| options.pipeline.surface.border == Border::Open);
/// Each of these asks for a surface for each label.
pub const BY_LABEL: &[Declaration] = &[LABELS, LABEL, WITHOUT, BACKGROUND, NAMES, CONFORMING];

/// The value of a label map that is no label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Background {
    /// This one.
    Value(i128),
    /// Every value is a label.
    None,
}

fn background(text: &str) -> Parsed<Background> {
    match text.trim() {
        word if word.eq_ignore_ascii_case("none") => Ok(Background::None),
        word => word.parse().map(Background::Value).map_err(|_| format!("'{text}' is not a whole number, nor none")),
    }
}

const THRESHOLD: Value<Threshold> =
    Value::new(Form::Level, "L", |text| text.parse().map_err(|error: Error| error.to_string()))
        .range("finite", |threshold: &Threshold| threshold.number().is_none_or(f64::is_finite));

/// A level, as a number or by a rule. It parses from text such as `0.5`, `3sigma`, `bone` or `skin`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Threshold {
    /// This value.
    Value(f64),
    /// The samples' mean, plus so many standard deviations.
    Sigmas(f64),
    /// 300 Hounsfield units.
    Bone,
    /// −300 Hounsfield units.
    Skin,
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().to_lowercase();
        let finite = |number: &str| number.trim().parse().ok().filter(|number: &f64| number.is_finite());
        let parsed = match (&*word, word.strip_suffix("sigma").or(word.strip_suffix('σ'))) {
            ("bone", _) => Some(Self::Bone),
            ("skin", _) => Some(Self::Skin),
            (_, Some(count)) => finite(count).map(Self::Sigmas),
            (_, None) => finite(&word).map(Self::Value),
        };
        parsed.ok_or_else(|| {
            error!(InvalidOptions, "'{text}' is not a finite number, nor a rule such as 3sigma, bone or skin")
        })
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(value) => f.write_str(&exact(value)),
            Self::Sigmas(count) => write!(f, "{}sigma", exact(count)),
            Self::Bone => f.write_str("bone"),
            Self::Skin => f.write_str("skin"),
        }
    }
}

impl Threshold {
    /// The number that was written, if any was.
    pub(crate) fn number(self) -> Option<f64> {
        if let Self::Value(number) | Self::Sigmas(number) = self { Some(number) } else { None }
    }
}
