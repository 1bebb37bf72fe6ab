//! The options that choose which surface of a grid is meshed.

use std::path::PathBuf;

use itertools::Itertools;

use super::{Threshold, are_finite, first_given, require};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::Inside;
use isomarch_core::hint::{BLOCKY, BORDER, CONFORMING, INSIDE, LABELS, LEVEL, SDF, SHARP, TOPOLOGY};
use isomarch_core::march::{Border, Topology};

/// Which surface of a grid is meshed: that at a level, or one for each label.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct SurfaceOptions {
    /// The values at which surfaces pass, as numbers or by a rule. Each gives a surface, from one read of the file.
    /// Without any, one is guessed, which takes a pass over the samples.
    pub level: Vec<Threshold>,
    /// The side of the level that is the object. `None` guesses it.
    pub inside: Option<Inside>,
    /// The samples are signed distances: the inside is below, and the level is 0 unless one is given.
    pub sdf: bool,
    /// What the surface does at the edge of the grid.
    pub border: Border,
    /// How ambiguous cells are cut.
    pub topology: Topology,
    /// Keeps the edges and corners of a distance field or a function, where its normals differ by more than so many
    /// degrees. The command's `--sharp` takes 30. Smoothing and shading keep such edges too, also in a mesh file.
    pub sharp: Option<f64>,
    /// Gives an empty mesh in place of an [`Empty`](crate::ErrorKind::Empty) error.
    pub allow_empty: bool,
    /// Makes a surface for each non-zero value of a label map.
    pub labels: bool,
    /// The same for these labels only, by number or by name. An entry may list several, between commas, and `1+2` is
    /// one surface around both.
    pub label: Vec<String>,
    /// Makes labels share their interfaces triangle for triangle, with no gap or overlap. It implies [`labels`](Self::labels).
    pub conforming: bool,
    /// Gives the faces of the voxels themselves.
    pub blocky: bool,
    /// A table of the labels' names and colours. It implies [`labels`](Self::labels).
    pub names: Option<PathBuf>,
}

/// The level and the side, as far as the options give them.
pub type LevelRequest = (Option<f64>, Option<Inside>);

impl SurfaceOptions {
    pub(super) fn check(&self) -> Result<()> {
        require(
            are_finite(&Vec::from_iter(self.thresholds().into_iter().filter_map(Threshold::number))),
            LEVEL,
            "finite",
        )?;
        require(self.sharp.is_none_or(|degrees| degrees > 0.0 && degrees < 180.0), SHARP, "between 0 and 180 degrees")?;
        if self.sdf && self.inside.is_some() {
            bail!(InvalidOptions, "{SDF} sets the inside, so it cannot be used with {INSIDE}");
        }
        if self.is_by_label() && self.has_level_or_side() {
            bail!(InvalidOptions, "labels have no level, so {LABELS} cannot be used with {LEVEL}, {INSIDE} or {SDF}");
        }
        if self.is_by_label() && self.topology != Topology::Classic {
            bail!(
                InvalidOptions,
                "{LABELS} keeps {TOPOLOGY} classic, since two labels cannot both join across one face"
            );
        }
        Ok(())
    }

    /// An option that is given, and has no meaning for a mesh file.
    pub(super) fn grid_option(&self) -> Option<&'static str> {
        first_given(&[
            (LEVEL, !self.thresholds().is_empty()),
            (INSIDE, self.inside.is_some()),
            (SDF, self.sdf),
            (BLOCKY, self.blocky),
            (BORDER, self.border != Border::default()),
            (TOPOLOGY, self.topology != Topology::default()),
        ])
    }

    /// An option that asks for surfaces made of the voxels' own faces.
    pub(super) fn partition_option(&self) -> Option<&'static str> {
        first_given(&[(BLOCKY, self.blocky), (CONFORMING, self.conforming)])
    }

    pub(super) fn is_by_label(&self) -> bool {
        self.labels || self.conforming || !self.label.is_empty() || self.names.is_some()
    }

    /// All the levels, each once.
    pub(super) fn thresholds(&self) -> Vec<Threshold> {
        self.level.iter().copied().unique_by(Threshold::to_string).collect()
    }

    fn has_level_or_side(&self) -> bool {
        self.level_request() != (None, None) || !self.level.is_empty()
    }

    /// The level, if there is just one and it is a number.
    pub(super) fn only_number(&self) -> Option<f64> {
        if let [Threshold::Value(level)] = self.level[..] { Some(level) } else { None }
    }

    /// It leaves out several levels, and one that is given by a rule.
    pub(super) fn level_request(&self) -> LevelRequest {
        let level = self.only_number();
        if self.sdf { (level.or(Some(0.0)), Some(Inside::Below)) } else { (level, self.inside) }
    }
}
